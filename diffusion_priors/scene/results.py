"""A fit to the user's points, and its way into the scene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import slicer
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk

from ..files.planes import lifted, points_in_space
from ..geometry.anatomy import Landmarks
from ..geometry.volume import Array
from ..models.fitting import Observation
from ..models.prior import Prior
from ..models.result import Result
from .nodes import Node, add_node, flip, points_of, require_class, scan_behind
from .segments import write_segments

_MOST_LABELS = 60


class Nodes(NamedTuple):
    segmentation: Node | None = None
    markups: Node | None = None


def boundary_of(points: Node | None) -> Array:
    return np.empty((0, 3)) if points is None else points_of(points)


def refit(
    model: Prior,
    observation: Observation,
    boundary: Array,
    pins: Mapping[str, Sequence[float]],
    weight: float | None = None,
) -> Result:
    """`pins` are in RAS. It touches no node, so it may run beside the event loop."""
    result = model.refit(
        observation,
        points=boundary if len(boundary) else None,
        pins={name: flip(np.array(point, float)) for name, point in pins.items()},
        prior_weight=weight,
    )
    _ = result.label_map  # Painted now, not later while the window waits.
    return result


def show_result(
    model: Prior, result: Result, source: Node, into: Nodes, *, overwrite: bool = False
) -> Nodes:
    """Write into the given nodes, or new ones."""
    segmentation, markups = into
    if result.label_map is not None:
        scan = scan_behind(source)
        if segmentation is None:
            verb = "segmentation" if scan is source else "repaired"
            segmentation = add_node("vtkMRMLSegmentationNode", f"{source.GetName()} {verb}")
        volume = lifted(result.label_map.volume, result.plane)
        write_segments(segmentation, replace(result.label_map, volume=volume), overwrite=overwrite)
        role = segmentation.GetReferenceImageGeometryReferenceRole()
        if scan is not None and segmentation.GetNodeReference(role) is None:
            segmentation.SetNodeReferenceID(role, scan.GetID())
    if result.landmarks is not None:
        if markups is None:
            markups = add_markups(f"{source.GetName()} landmarks")
        points = points_in_space(result.landmarks.points, result.plane)
        write_points(markups, Landmarks(points, result.landmarks.names), len(model.landmark_names))
    return Nodes(segmentation, markups)


def add_markups(name: str) -> Node:
    node = add_node("vtkMRMLMarkupsFiducialNode", name)
    node.CreateDefaultDisplayNodes()
    return node


def write_points(node: Node, landmarks: Landmarks, named: int) -> None:
    """Set all points in one change. If the last `named` are the user's own, only these show."""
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
        display = node.GetDisplayNode()
        display.SetPointLabelsVisibility(few)
        display.SetGlyphScale(2.0 if few else 0.6)
        display.SetSelectedColor(1.0, 1.0, 1.0)  # The default red is lost on a red segment.
