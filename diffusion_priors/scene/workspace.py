"""Nodes as temporary files, so that they enter the library just as a user's files do."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Self

import SimpleITK as sitk
import slicer

from ..errors import InputError
from ..files.markups import write_landmarks
from ..files.volumes import to_image
from ..geometry.anatomy import Landmarks
from ..geometry.volume import Volume
from .copies import LABELMAP, drawn_size, world_copy, write_model, write_segmentation
from .nodes import Node, landmarks_of, points_of, require_class, volume_of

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
        """A label map, a model or a segmentation; of that, perhaps one segment, renamed."""
        kinds = ("vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode", "vtkMRMLModelNode")
        require_class(node, *kinds, needed="a segmentation, a label map or a model")
        if node.IsA("vtkMRMLModelNode"):
            return write_model(node, self.path(node.GetName(), ".vtk"))
        if node.IsA("vtkMRMLLabelMapVolumeNode"):
            return self.volume(volume_of(node), node.GetName())
        copy = world_copy(node, only)
        if rename is not None:
            copy.GetSegmentation().GetSegment(only).SetName(rename)
        # The reader restores the reference volume's extent, but takes a single slice for 2D.
        crop = min(drawn_size(copy)) > 1
        path = write_segmentation(copy, self.path(node.GetName(), ".seg.nrrd"), crop=crop)
        # Otherwise Slicer erases the segments from their shared layer one by one.
        copy.GetSegmentation().RemoveRepresentation(LABELMAP)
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
