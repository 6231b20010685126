"""Copies of segmentations and models as they are seen in the world, outside the scene."""

from pathlib import Path

import slicer
import vtk

from ..errors import InputError
from ..geometry.volume import Volume
from .nodes import (
    Node,
    affine_in,
    drawn_extent,
    image_of,
    rectangular,
    transform_between,
    voxels_of,
)

LABELMAP = "Binary labelmap"
GEOMETRY = "Reference image geometry"


def world_copy(node: Node, only: str | None = None) -> Node:
    """A segmentation as label maps on a rectangular grid, with its transform applied."""
    copy = slicer.vtkMRMLSegmentationNode()
    copy.SetName(node.GetName())
    segmentation = copy.GetSegmentation()
    segmentation.DeepCopy(node.GetSegmentation())
    for segment in segmentation.GetSegmentIDs():
        if only not in (None, segment):
            segmentation.RemoveSegment(segment)
    if not segmentation.GetNumberOfSegments():
        raise InputError(f"{node.GetName()}: it has no segments. Draw one, or choose another node.")
    segmentation.CreateRepresentation(LABELMAP)
    segmentation.SetSourceRepresentationName(LABELMAP)
    segmentation.InvalidateNonSourceRepresentations()
    if node.GetParentTransformNode() is not None:
        copy.ApplyTransform(transform_between(node, None))
    _remove_shear(copy)
    if not segmentation.GetConversionParameter(GEOMETRY):
        _add_room(copy)
    return copy


def drawn_size(node: Node) -> list[int]:
    """In voxels, of the box that just holds the segments."""
    image = drawn_extent(node)
    if image.IsEmpty():
        raise InputError(f"{node.GetName()}: its segments are empty. Draw the structure first.")
    return list(image.GetDimensions())


def write_segmentation(node: Node, path: Path, *, crop: bool = False) -> Path:
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetCropToMinimumExtent(crop)
    return _write(storage, node, path)


def write_model(node: Node, path: Path) -> Path:
    if node.GetPolyData() is None:
        raise InputError(f"{node.GetName()}: the model has no surface. Choose another node.")
    mover, copy = vtk.vtkTransformPolyDataFilter(), slicer.vtkMRMLModelNode()
    mover.SetInputData(node.GetPolyData())
    mover.SetTransform(transform_between(node, None))
    mover.Update()
    copy.SetAndObservePolyData(mover.GetOutput())
    return _write(slicer.vtkMRMLModelStorageNode(), copy, path)


def _write(storage: Node, node: Node, path: Path) -> Path:
    storage.SetFileName(str(path))
    if not storage.WriteData(node):
        raise OSError(f"{path} could not be written")
    return path


def _remove_shear(node: Node) -> None:
    segmentation = node.GetSegmentation()
    for image in map(segmentation.GetLayerDataObject, range(segmentation.GetNumberOfLayers())):
        if not image.IsEmpty():
            volume = Volume(voxels_of(image)[..., 0], affine_in(image))
            if (squared := rectangular(volume, True, 0)) is not volume:
                image.DeepCopy(image_of(squared.array, squared.affine))
                segmentation.SetConversionParameter(GEOMETRY, "")


def _add_room(node: Node) -> None:
    """Without a reference volume, the segments' own edge would pass for the edge of a scan."""
    image, room = drawn_extent(node), max(drawn_size(node)) // 2 + 2
    image.SetExtent([end + (room if at % 2 else -room) for at, end in enumerate(image.GetExtent())])
    text = slicer.vtkSegmentationConverter.SerializeImageGeometry(image)
    node.GetSegmentation().SetConversionParameter(GEOMETRY, text)
