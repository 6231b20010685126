"""Nodes in and out through Slicer's own readers and exporters, not through the product's."""

from pathlib import Path

import numpy as np
import slicer
import vtk


def load_volume(path, *, labels=False):
    logic = slicer.modules.volumes.logic()
    options = logic.SingleFile | (logic.LabelMap if labels else 0)
    return logic.AddArchetypeVolume(str(path), Path(path).name.split(".")[0], options)


def load_segmentation(path):
    name = Path(path).name.split(".")[0] + "_seg"
    return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path), True, name)


def load_markups(path):
    name = Path(path).name.split(".")[0]
    return slicer.mrmlScene.GetNodeByID(slicer.modules.markups.logic().LoadMarkups(str(path), name))


def load_case(folder, name):
    scan = load_volume(folder / f"images/{name}.nrrd")
    return scan, load_segmentation(folder / f"labels/{name}.seg.nrrd")


def segment_names(node):
    segmentation = node.GetSegmentation()
    return [segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()]


def labels_of(node, scan, names=("Body", "Tail")):
    """The named segments as 1, 2... on a volume's grid."""
    keys = map(node.GetSegmentation().GetSegmentIdBySegmentName, names)
    masks = [slicer.util.arrayFromSegmentBinaryLabelmap(node, key, scan) > 0 for key in keys]
    return np.select(masks, range(1, len(masks) + 1))


def paint(node, scan, name, mask):
    """Replace a segment's voxels, or add the segment, as the Segment Editor would."""
    segmentation = node.GetSegmentation()
    key = segmentation.GetSegmentIdBySegmentName(name) or segmentation.AddEmptySegment("", name)
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), node, key, scan)


def dice(first, second):
    first, second = first > 0, second > 0
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def ras_of(scan, index):
    """The place of a voxel, given as NumPy indexes it."""
    matrix = vtk.vtkMatrix4x4()
    scan.GetIJKToRASMatrix(matrix)
    return np.array(matrix.MultiplyPoint([*map(float, index[::-1]), 1.0])[:3])


def nodes():
    """The data that a user would notice in the scene."""
    storable = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    return [node for node in storable if not (node.GetSingletonTag() or node.GetHideFromEditors())]


def contents():
    return sorted((node.GetClassName(), node.GetName()) for node in nodes())
