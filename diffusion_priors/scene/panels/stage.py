"""The 3D view shows one thing at a time: the results, or a model that would overlap them."""

from .. import views
from ..nodes import Node
from .parameters import Parameters

_RESULTS = ("fitSegmentation", "fitMarkups", "reviewSegmentation", "reviewMarkups")


def put_on_stage(parameters: Parameters, model: Node | None) -> None:
    """None brings the results back."""
    before = parameters.reference("onStage")
    if model is before:
        return
    results = list(filter(None, map(parameters.reference, _RESULTS)))
    for node in filter(None, (before, model)):
        node.SetDisplayVisibility(node is model)
    for display in filter(None, (node.GetDisplayNode() for node in results)):
        display.SetVisibility3D(model is None)
    parameters.refer(onStage=model)
    if subject := model or next(iter(results), None):
        views.look_at(subject, slices=False)
