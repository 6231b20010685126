"""A result into the scene."""

from dataclasses import replace
from typing import NamedTuple

import slicer
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk

from ..files.planes import lifted, points_in_space
from ..geometry.anatomy import Landmarks
from ..models.result import Result
from .nodes import Node, add_node, flip, require_class
from .segments import write_segments

_MOST_LABELS = 60


class Nodes(NamedTuple):
    segmentation: Node | None = None
    markups: Node | None = None


def show_result(
    result: Result, source: Node, into: Nodes, named: int, *, overwrite: bool = False
) -> Nodes:
    """Write into the given nodes, or new ones. The last `named` landmarks are the user's own."""
    segmentation, markups = into
    if result.label_map is not None:
        if segmentation is None:
            verb = "segmentation" if source.IsA("vtkMRMLScalarVolumeNode") else "repaired"
            segmentation = add_node("vtkMRMLSegmentationNode", f"{source.GetName()} {verb}")
        volume = lifted(result.label_map.volume, result.plane)
        write_segments(segmentation, replace(result.label_map, volume=volume), overwrite=overwrite)
        role = segmentation.GetReferenceImageGeometryReferenceRole()
        scan = source if source.IsA("vtkMRMLVolumeNode") else source.GetNodeReference(role)
        if scan is not None and segmentation.GetNodeReference(role) is None:
            segmentation.SetNodeReferenceID(role, scan.GetID())
    if result.landmarks is not None:
        if markups is None:
            markups = add_markups(f"{source.GetName()} landmarks")
        points = points_in_space(result.landmarks.points, result.plane)
        write_points(markups, Landmarks(points, result.landmarks.names), named)
    return Nodes(segmentation, markups)


def add_markups(name: str) -> Node:
    node = add_node("vtkMRMLMarkupsFiducialNode", name)
    node.CreateDefaultDisplayNodes()
    return node


def write_points(node: Node, landmarks: Landmarks, named: int) -> None:
    """Set all points in one change. Surface points step back where there are named ones."""
    require_class(node, "vtkMRMLMarkupsFiducialNode", needed="a point list")
    points, count = vtk.vtkPoints(), len(landmarks.names)
    points.SetData(numpy_to_vtk(flip(landmarks.points).astype(float), deep=True))
    fresh = node.GetNumberOfControlPoints() != count
    with slicer.util.NodeModify(node):
        node.SetControlPointPositionsWorld(points)
        for index, name in enumerate(landmarks.names):
            if node.GetNthControlPointLabel(index) != name:
                node.SetNthControlPointLabel(index, name)
        if fresh:
            for index in range(count - named if named else 0):
                node.SetNthControlPointVisibility(index, False)
    if fresh:
        node.CreateDefaultDisplayNodes()
        few = 0 < named <= _MOST_LABELS
        node.GetDisplayNode().SetPointLabelsVisibility(few)
        node.GetDisplayNode().SetGlyphScale(2.0 if few else 0.6)
