"""Pointing the slice and 3D views at a node, and the mouse at a markups node."""

import numpy as np
import slicer

from ..geometry.volume import Array
from .nodes import Node, drawn_extent


def look_at(node: Node, *, slices: bool = True) -> None:
    low, high = _corners(node)
    if (high < low).any():
        return
    centre = (low + high) / 2
    if slices:
        slicer.vtkMRMLSliceNode.JumpAllSlices(
            slicer.mrmlScene, *centre.tolist(), slicer.vtkMRMLSliceNode.OffsetJumpSlice
        )
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        away = np.subtract(camera.GetPosition(), camera.GetFocalPoint())
        away *= 2.2 * max(float(np.linalg.norm(high - low)), 1e-3) / np.linalg.norm(away)
        camera.SetFocalPoint(centre.tolist())
        camera.SetPosition((centre + away).tolist())
        camera.ResetClippingRange()


def start_placing(node: Node, *, several: bool) -> None:
    logic = slicer.app.applicationLogic()
    logic.GetSelectionNode().SetReferenceActivePlaceNodeClassName(node.GetClassName())
    logic.GetSelectionNode().SetActivePlaceNodeID(node.GetID())
    interaction = logic.GetInteractionNode()
    interaction.SetPlaceModePersistence(int(several))
    interaction.SetCurrentInteractionMode(interaction.Place)


def stop_placing(node: Node | None) -> None:
    if is_placing(node):
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()


def is_placing(node: Node | None) -> bool:
    logic = slicer.app.applicationLogic()
    interaction = logic.GetInteractionNode()
    return bool(
        node is not None
        and interaction.GetCurrentInteractionMode() == interaction.Place
        and logic.GetSelectionNode().GetActivePlaceNodeID() == node.GetID()
    )


def _corners(node: Node) -> tuple[Array, Array]:
    bounds = np.zeros(6)
    if node.IsA("vtkMRMLSegmentationNode") and node.GetParentTransformNode() is None:
        # Its own bounds are those of its label maps, which may span the whole scan.
        drawn = drawn_extent(node)
        if not drawn.IsEmpty():
            drawn.GetBounds(bounds)
            return bounds[::2], bounds[1::2]
    node.GetRASBounds(bounds)
    return bounds[::2], bounds[1::2]
