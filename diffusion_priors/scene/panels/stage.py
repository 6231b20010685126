"""What the views show: one scan with its own results, or a model that would overlap them."""

import slicer

from .. import views
from ..nodes import Node, scan_behind
from .parameters import Parameters

_RESULTS = {
    "fitSource": ("fitSegmentation", "fitMarkups", "boundaryPoints"),
    "reviewScan": ("reviewSegmentation", "reviewMarkups"),
}


def show_scan(parameters: Parameters, scan: Node) -> None:
    hide_other_results(parameters, scan)
    slicer.util.setSliceViewerLayers(background=scan, fit=True)


def hide_other_results(parameters: Parameters, source: Node) -> None:
    """Cases often lie at the same place, where another's result would pass for this one's."""
    for role, results in _RESULTS.items():
        own = parameters.reference(role)
        belongs = own is not None and source in (own, scan_behind(own))
        for node in filter(None, map(parameters.reference, results)):
            node.SetDisplayVisibility(belongs)


def put_on_stage(parameters: Parameters, model: Node | None) -> None:
    """Show a model in 3D in the place of the results. None brings them back."""
    before = parameters.reference("onStage")
    if model is before and parameters.get("staged", False) == (model is not None):
        return
    roles = [role for roles in _RESULTS.values() for role in roles]
    results = list(filter(None, map(parameters.reference, roles)))
    for node in filter(None, (before, model)):
        node.SetDisplayVisibility(node is model)
    for display in filter(None, (node.GetDisplayNode() for node in results)):
        display.SetVisibility3D(model is None)
    parameters.store(staged=model is not None)  # It outlasts a model that the user deletes.
    parameters.refer(onStage=model)
    if subject := model or next((node for node in results if node.GetDisplayVisibility()), None):
        views.look_at(subject, slices=False)
