"""Nodes as temporary files, so that they enter the library just as a user's files do."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Self

import SimpleITK as sitk
import slicer

from ..errors import InputError
from ..files.markups import write_landmarks
from ..files.volumes import to_image
from ..geometry.anatomy import Landmarks
from ..geometry.volume import Volume
from .nodes import (
    Node,
    drawn_extent,
    landmarks_of,
    points_of,
    require_class,
    transform_between,
    volume_of,
)

LABELMAP = "Binary labelmap"
GEOMETRY = "Reference image geometry"
_UNNAMED = "The input"


class Workspace:
    """A temporary folder. Its files are named after their nodes, and so are errors about them."""

    def __init__(self, subject: str = _UNNAMED) -> None:
        """`subject` names the input that is passed in memory."""
        self._subject = subject
        self.folder = Path(tempfile.mkdtemp(prefix="DiffusionPriors-"))
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.remove()
        if isinstance(error, InputError):
            error.args = (self.readable(str(error)),)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def readable(self, message: str) -> str:
        """The message with the nodes' names in place of their files' paths."""
        message = message.replace(f"{_UNNAMED}: ", f"{self._subject}: ")
        folder, separator = re.escape(str(self.folder)), re.escape(os.sep)
        return re.sub(rf"{folder}{separator}\d+{separator}([^.]*)[.a-z]*", r"\1", message)

    def path(self, name: str, suffix: str) -> Path:
        self._count += 1
        folder = self.folder / str(self._count)
        folder.mkdir()
        return folder / (re.sub(r"[^\w ()+-]", "_", name)[:60] + suffix)

    def volume(self, volume: Volume, name: str) -> Path:
        path = self.path(name, ".nrrd")
        sitk.WriteImage(to_image(volume), str(path))
        return path

    def labels(self, node: Node, *, only: str | None = None, rename: str | None = None) -> Path:
        """A label map or a segmentation; of the latter, perhaps one segment under another name."""
        kinds = ("vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode")
        require_class(node, *kinds, needed="a segmentation or a label map")
        if node.IsA("vtkMRMLLabelMapVolumeNode"):
            return self.volume(volume_of(node), node.GetName())
        copy = world_copy(node, only)
        if rename is not None:
            copy.GetSegmentation().GetSegment(only).SetName(rename)
        path = self.path(node.GetName(), ".seg.nrrd")
        # The reader restores the reference volume's extent, but takes a single slice for 2D.
        write_segmentation(copy, path, crop=min(_sizes(_drawn_extent(copy))) > 1)
        return path

    def landmarks(self, node: Node) -> Path:
        path = self.path(node.GetName(), ".mrk.json")
        write_landmarks(path, landmarks_of(node))
        return path

    def shape(self, node: Node, *, only: str | None = None, rename: str | None = None) -> Path:
        if isinstance(node, slicer.vtkMRMLMarkupsNode):
            return self.landmarks(node)
        return self.labels(node, only=only, rename=rename)

    def hint(self, node: Node) -> Path:
        if not isinstance(node, slicer.vtkMRMLMarkupsNode):
            return self.labels(node)
        points = points_of(node)
        if not len(points):
            raise InputError(f"{node.GetName()}: the hint has no placed point. Place it first.")
        path = self.path(node.GetName(), ".mrk.json")
        write_landmarks(path, Landmarks(points, tuple(map(str, range(len(points))))))
        return path


def world_copy(node: Node, only: str | None = None) -> Node:
    """A segmentation node outside the scene, as label maps, with its transform applied."""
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
    if not segmentation.GetConversionParameter(GEOMETRY):
        _add_room(copy)
    if node.GetParentTransformNode() is not None:
        copy.ApplyTransform(transform_between(node, None))
    return copy


def write_segmentation(node: Node, path: Path, *, crop: bool = False) -> None:
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetFileName(str(path))
    storage.SetCropToMinimumExtent(crop)
    if not storage.WriteData(node):
        raise OSError(f"{node.GetName()} could not be written to {path}")


def _drawn_extent(node: Node) -> Any:
    image = drawn_extent(node)
    if min(_sizes(image)) < 1:
        raise InputError(f"{node.GetName()}: its segments are empty. Draw the structure first.")
    return image


def _sizes(image: Any) -> list[int]:
    extent = image.GetExtent()
    return [high - low + 1 for low, high in zip(extent[::2], extent[1::2], strict=True)]


def _add_room(node: Node) -> None:
    """Without a reference volume, the segments' own edge would pass for the edge of a scan."""
    image = _drawn_extent(node)
    room = max(_sizes(image)) // 2 + 2
    image.SetExtent([end + (room if at % 2 else -room) for at, end in enumerate(image.GetExtent())])
    text = slicer.vtkSegmentationConverter.SerializeImageGeometry(image)
    node.GetSegmentation().SetConversionParameter(GEOMETRY, text)
