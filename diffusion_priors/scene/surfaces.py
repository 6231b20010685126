"""Shapes as model nodes, plain or coloured by a value at each point."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from ..files.planes import points_in_space
from ..geometry.surfaces import Surface
from ..geometry.volume import Array
from ..models.result import Result
from .nodes import Node, add_node, flip

_SCALES = {
    "amount": [(0.85, 0.85, 0.85), (0.99, 0.75, 0.25), (0.75, 0.05, 0.1)],
    "support": [(0.75, 0.05, 0.1), (0.99, 0.85, 0.45), (0.15, 0.4, 0.75)],
    "p": [(0.75, 0.05, 0.1), (0.99, 0.75, 0.25), (0.85, 0.85, 0.85)],
    "signed": [(0.15, 0.3, 0.75), (0.9, 0.9, 0.9), (0.75, 0.05, 0.1)],
}
_STRUCTURE = "Structure"


def add_surface_node(name: str) -> Node:
    node = add_node("vtkMRMLModelNode", name)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetPointSize(8)
    node.GetDisplayNode().SetLineWidth(3)
    return node


def load_hidden(path: Path) -> Node:
    """A mesh file as a model node, shaded smoothly."""
    node, normals = slicer.modules.models.logic().AddModel(str(path)), vtk.vtkPolyDataNormals()
    normals.SetInputData(node.GetPolyData())
    normals.SplittingOff()
    normals.Update()
    node.SetAndObservePolyData(normals.GetOutput())
    node.SetDisplayVisibility(False)
    return node


def show_shape(node: Node, result: Result) -> None:
    """All the result's structures in their own colours, or its landmarks if it has no surface."""
    parts = _parts(result)
    colors = [structure.color for structure in result.structures] or [(0.9, 0.8, 0.3)]
    tints = np.repeat(np.multiply(colors, 255), [len(part.points) for part in parts], axis=0)
    node.SetAndObservePolyData(_polydata(parts, result.plane, _STRUCTURE, tints.astype(np.uint8)))
    display = node.GetDisplayNode()
    display.SetActiveScalar(_STRUCTURE, vtk.vtkAssignAttribute.POINT_DATA)
    display.SetScalarRangeFlag(display.UseDirectMapping)
    display.SetScalarVisibility(True)
    if (legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(node)) is not None:
        legend.SetVisibility(False)


def show_values(
    node: Node, result: Result, values: Array, title: str, scale: str, span: Sequence[float]
) -> None:
    """The result's shape, coloured by one value for each of its landmarks."""
    parts = _parts(result)
    values = values[: sum(len(part.points) for part in parts)]  # Named landmarks come last.
    node.SetAndObservePolyData(_polydata(parts, result.plane, title, values))
    colour_by(node, title, title, scale, span)


def colour_by(node: Node, scalars: str, title: str, scale: str, span: Sequence[float]) -> None:
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetActiveScalar(scalars, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetAndObserveColorNodeID(_colour_table(scale).GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(*map(float, span))
        display.SetScalarVisibility(True)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(title)
    legend.SetLabelFormat("%.2g")
    legend.SetVisibility(True)


def _parts(result: Result) -> list[Surface]:
    if result.surfaces:
        return list(result.surfaces)
    assert result.landmarks is not None
    points = result.landmarks.points
    return [Surface(points, np.arange(len(points))[:, None])]


def _polydata(parts: list[Surface], plane: Array | None, name: str, values: Array) -> Any:
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=False)])
    whole = Surface(np.vstack([part.points for part in parts]), faces)
    mesh, points, cells = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
    points.SetData(numpy_to_vtk(flip(points_in_space(whole.points, plane)), deep=True))
    mesh.SetPoints(points)
    corners = faces.shape[1]
    cells.SetData(corners, numpy_to_vtkIdTypeArray(faces.astype(np.int64).ravel(), deep=True))
    (mesh.SetVerts, mesh.SetLines, mesh.SetPolys)[corners - 1](cells)
    if corners == 3:
        normals = flip(whole.normals).astype(np.float32)
        mesh.GetPointData().SetNormals(numpy_to_vtk(normals, deep=True))
    scalars = numpy_to_vtk(values, deep=True)
    scalars.SetName(name)
    mesh.GetPointData().SetScalars(scalars)
    return mesh


def _colour_table(scale: str) -> Node:
    name = f"Diffusion Priors {scale}"
    node = slicer.mrmlScene.GetFirstNode(name, "vtkMRMLColorTableNode")
    if node is None:
        node = add_node("vtkMRMLColorTableNode", name)
        steps = np.linspace(0, 2, 255)
        channels = [np.interp(steps, (0, 1, 2), stops) for stops in np.transpose(_SCALES[scale])]
        with slicer.util.NodeModify(node):
            node.SetTypeToUser()
            node.SetNumberOfColors(len(steps))
            for index, color in enumerate(np.transpose(channels).tolist()):
                node.SetColor(index, str(index), *color, 1.0)
    return node
