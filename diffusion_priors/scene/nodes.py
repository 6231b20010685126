"""Volumes and points out of nodes: in the world's LPS millimetres, and without changing a node."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ..errors import InputError
from ..files.seg_nrrd import RAS_TO_LPS
from ..files.volumes import read_voxels
from ..geometry.anatomy import Landmarks
from ..geometry.resampling import resample
from ..geometry.volume import Array, Grid, Volume, affine_of, apply

Node = Any
"""A MRML node. Slicer's classes come without type information."""

_REVERSED = affine_of(np.eye(3)[::-1], np.zeros(3))
_MOST_SKEW = 1e-4


def require_class(node: Node, *classes: str, needed: str) -> None:
    if not (isinstance(node, slicer.vtkMRMLNode) and any(map(node.IsA, classes))):
        name = node.GetName() if isinstance(node, slicer.vtkMRMLNode) else repr(node)
        raise InputError(f"{name}: it is not {needed}. Choose a node of that kind.")


def flip(points: Array) -> Array:
    """RAS points as LPS, or LPS points as RAS."""
    return apply(RAS_TO_LPS, points)


def ijk_to_ras(affine: Array) -> Any:
    return slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ affine @ _REVERSED)


def transform_between(source: Node | None, target: Node | None) -> Any:
    """From one node's own coordinates to another's. None is the world."""
    transform = vtk.vtkGeneralTransform()
    parents = (node and node.GetParentTransformNode() for node in (source, target))
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    return transform


def volume_of(node: Node) -> Volume:
    """A volume node as it is seen. Without a warp or a shear, it shares the node's voxels."""
    require_class(node, "vtkMRMLScalarVolumeNode", needed="a volume")
    if node.GetImageData() is None or node.GetImageData().GetPointData().GetScalars() is None:
        raise InputError(f"{node.GetName()}: the volume is empty. Choose one that holds a scan.")
    image, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    image.ShallowCopy(node.GetImageData())
    node.GetIJKToRASMatrix(matrix)
    image.SetImageToWorldMatrix(matrix)
    labels = bool(node.IsA("vtkMRMLLabelMapVolumeNode"))
    fill = 0.0
    if node.GetParentTransformNode() is not None:
        fill = 0.0 if labels else image.GetScalarRange()[0]
        slicer.vtkOrientedImageDataResample.TransformOrientedImage(
            image, transform_between(node, None), False, False, not labels, [fill] * 4
        )
    return rectangular(Volume(_grey(voxels_of(image), node), affine_in(image)), labels, fill)


def affine_in(image: Any) -> Array:
    """From an index of `voxels_of` an oriented image to LPS."""
    image.GetImageToWorldMatrix(matrix := vtk.vtkMatrix4x4())
    start = affine_of(np.eye(3), np.array(image.GetExtent()[::2]))
    return np.asarray(RAS_TO_LPS @ slicer.util.arrayFromVTKMatrix(matrix) @ start @ _REVERSED)


def image_of(array: Array, affine: Array, start: Sequence[int] = (0, 0, 0)) -> Any:
    """An oriented image with a copy of the voxels, which begin at the index `start`."""
    image, sides = slicer.vtkOrientedImageData(), zip(start[::-1], array.shape[::-1], strict=True)
    image.SetExtent([end for first, size in sides for end in (first, first + size - 1)])
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel(), deep=True))
    image.SetImageToWorldMatrix(ijk_to_ras(affine))
    return image


def voxels_of(image: Any) -> Array:
    """A view of an image's voxels, (k, j, i, components)."""
    scalars = image.GetPointData().GetScalars()
    return np.reshape(vtk_to_numpy(scalars), (*image.GetDimensions()[::-1], -1))


def drawn_extent(node: Node) -> Any:
    """An image without voxels, whose extent just holds the segments."""
    segmentation, image = node.GetSegmentation(), slicer.vtkOrientedImageData()
    text = segmentation.DetermineCommonLabelmapGeometry(
        segmentation.EXTENT_UNION_OF_EFFECTIVE_SEGMENTS, None
    )
    if text:
        slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, image, False)
    return image


def points_of(node: Node) -> Array:
    """The placed points of a markups node, or the corners of a box, (n, 3)."""
    require_class(node, "vtkMRMLMarkupsNode", needed="a markups node")
    if node.IsA("vtkMRMLMarkupsROINode") and node.GetNumberOfDefinedControlPoints():
        corners = np.array(list(product((-0.5, 0.5), repeat=3))) * node.GetSize()
        corners = apply(slicer.util.arrayFromVTKMatrix(node.GetObjectToNodeMatrix()), corners)
        to_world = transform_between(node, None)
        return flip(np.array([to_world.TransformPoint(corner) for corner in corners]))
    return landmarks_of(node, placed_only=True).points


def landmarks_of(node: Node, *, placed_only: bool = False) -> Landmarks:
    require_class(node, "vtkMRMLMarkupsNode", needed="a markups node")
    names, points = [], []
    for index in range(node.GetNumberOfControlPoints()):
        name = node.GetNthControlPointLabel(index)
        if node.GetNthControlPointPositionStatus(index) == node.PositionDefined:
            names.append(name)
            points.append(tuple(node.GetNthControlPointPositionWorld(index)))
        elif not placed_only:
            raise InputError(
                f"{node.GetName()}: the point '{name}' is not placed. "
                "Place it, or leave this case out."
            )
    return Landmarks(flip(np.reshape(points, (-1, 3))), tuple(names))


def scan_behind(node: Node) -> Node | None:
    """The node itself if it is a scan, or else the scan that a segmentation was drawn on."""
    if node.IsA("vtkMRMLSegmentationNode"):
        node = node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())
    is_scan = node and node.IsA("vtkMRMLVolumeNode") and not node.IsA("vtkMRMLLabelMapVolumeNode")
    return node if is_scan else None


def add_volume(volume: Volume, name: str) -> Node:
    """A new volume node with a copy of a 3D volume."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    node.SetIJKToRASMatrix(ijk_to_ras(volume.affine))
    slicer.util.updateVolumeFromArray(node, volume.array)
    node.CreateDefaultDisplayNodes()
    return node


def add_node(class_name: str, name: str) -> Node:
    return slicer.mrmlScene.AddNewNodeByClass(class_name, unused_name(name))


def unused_name(name: str) -> str:
    scene = slicer.mrmlScene
    return name if scene.GetFirstNodeByName(name) is None else str(scene.GenerateUniqueName(name))


def remove_node(node: Node | None) -> None:
    if node is not None and node.GetScene() is not None:
        slicer.mrmlScene.RemoveNode(node)


def _grey(array: Array, node: Node) -> Array:
    if array.shape[-1] == 1:
        return array[..., 0]
    try:
        return read_voxels(sitk.GetImageFromArray(array, True)).array
    except InputError as error:
        raise InputError(f"{node.GetName()}: {str(error).partition(': ')[2]}") from error


def rectangular(volume: Volume, labels: bool, fill: float) -> Volume:
    """A sheared volume on the nearest grid with right angles."""
    axes = volume.affine[:3, :3] / volume.spacing
    if np.abs(axes.T @ axes - np.eye(3)).max() < _MOST_SKEW:
        return volume
    # From the last axis back, so that the slices keep their plane.
    square, parts = np.linalg.qr(volume.affine[:3, 2::-1])
    lattice = Grid((1, 1, 1), affine_of((square * np.diag(parts))[:, ::-1], volume.affine[:3, 3]))
    corners = lattice.to_index(volume.grid.corners()).round(6)
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
    grid = lattice.cropped(tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True)))
    return Volume(resample(volume, grid, fill=fill, nearest=labels), grid.affine)
