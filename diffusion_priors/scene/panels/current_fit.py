"""The result that the user is working on, and its refits. Its state is all in the scene."""

from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ...files.records import load_record
from ...models.fitting import Observation
from ...models.result import Result
from .. import views
from ..jobs import Steps
from ..nodes import Node, flip, landmarks_of, remove_node, volume_of
from ..results import Nodes, add_markups, boundary_of, refit, show_result
from ..segments import drawn_segments, mark_as_drawn, require_writable
from ..stored import add_stored, text_of, write_text
from ..tasks import Aside, Worker
from ..timers import one_shot
from ..workspace import Workspace
from .dialogs import confirm
from .stage import hide_other_results

if TYPE_CHECKING:
    from .bench import Bench

_PAUSE_MILLISECONDS = 40


class CurrentFit(slicer.util.VTKObservationMixin):
    def __init__(self, bench: "Bench") -> None:
        super().__init__()
        self._bench, self._parameters = bench, bench.parameters
        self._observation: tuple[Node | None, Any] = (None, None)
        self._result: Result | None = None
        self._followed: tuple[Node | None, Node | None] = (None, None)
        self._fitted_to: object = None
        self._before_drag: dict[str, list[float]] = {}
        self.pause = one_shot(self._after_pause)

    @property
    def source(self) -> Node | None:
        """The scan or shape, while the model that observed it is the selected one."""
        reference = self._parameters.reference
        if reference("observation") and reference("fitModel") is self._bench.model_node is not None:
            return reference("fitSource")
        return None

    @property
    def nodes(self) -> Nodes:
        return Nodes(*map(self._parameters.reference, ("fitSegmentation", "fitMarkups")))

    @property
    def points(self) -> Node | None:
        return self._parameters.reference("boundaryPoints")

    @property
    def pins(self) -> dict[str, list[float]]:
        return dict(self._parameters.get("pins", {}))

    @property
    def result(self) -> Result | None:
        """In a scene that was just opened it is fitted again, without changing any node."""
        if self.source is None or self._bench.model is None:
            return None
        if self._result is None or self._observation[0] is not self._stored:
            try:
                self._result = self._fit()
            except InputError as error:
                self._result, self._bench.status = None, str(error)
        return self._result

    def observe_scan(self, files: Workspace, scan: Node, into: Nodes, hint: Node | None) -> Steps:
        """Start on a scan, with the Segment tab's settings. `show` then writes the result."""
        mirror, weight = self._parameters.get("mirrorBox"), self._parameters.get("weightBox", 1.0)
        options = ["--mirror"] * bool(mirror) + (["--hint", files.hint(hint)] if hint else [])
        path = yield Aside(files.volume, volume_of(scan), scan.GetName())
        yield from self.observe(files, scan, [path, *options], into, weight)

    def observe(
        self, files: Workspace, source: Node, arguments: list[Any], into: Nodes, weight: float = 1.0
    ) -> Steps:
        bench, parameters, place = self._bench, self._parameters, _place_of(source)
        model_node, model, saved = bench.model_node, bench.model, files.path("observation", ".zip")
        assert model is not None and model_node is not None
        model_file = yield from bench.model_file(files)
        yield Worker(files, ["observe", model_file, *arguments, "-o", saved])
        observation = yield Aside(_load, saved)
        text = yield Aside(text_of, saved)
        again = source is self.source
        points, pins = (self.points, self.pins) if again else (None, {})
        result = yield Aside(refit, model, observation, boundary_of(points), pins, weight)
        if source.GetScene() is None or bench.model_node is not model_node:
            raise InputError(_("The input or the model changed meanwhile. Start again."))

        hide_other_results(parameters, source)
        if not again:
            self._keep_corrected()
            views.stop_placing(self.points)
            remove_node(self.points)
        remove_node(self._stored)
        # Slicer 5.10 saves hidden nodes by name, in one place for all the scenes of a folder.
        stored = add_stored(text, f"Observation {uuid4().hex[:12]}", "observation", hidden=True)
        self._observation, self._result = (stored, observation), result
        self._fitted_to = None
        parameters.store(pins=pins, fitWeight=weight, fitPlace=place)
        segmentation, markups = (node if node and node.GetScene() else None for node in into)
        parameters.refer(
            observation=stored,
            fitModel=model_node,
            fitSource=source,
            fitSegmentation=segmentation,
            fitMarkups=markups,
        )
        for node in filter(None, self.nodes):
            node.SetDisplayVisibility(True)

    def show(self) -> str:
        """Write the result into its nodes, and say how good it is."""
        result, model, target = self.result, self._bench.model, self.nodes.segmentation
        assert result is not None and model is not None
        if target is not None:
            require_writable(target, result.structures, overwrite=True)
            if (names := drawn_segments(target, result.structures)) and not _may_replace(names):
                views.stop_placing(self.points)
                return _("Your segments were kept, and the new fit was not written.")
        nodes = show_result(model, result, self.source, self.nodes, overwrite=True)
        self._parameters.refer(fitSegmentation=nodes.segmentation, fitMarkups=nodes.markups)
        if result.status == "flagged":
            return _("Check this result. {reason}").format(reason=result.message)
        return result.message or _("Done. Where it is wrong, add points in the Correct tab.")

    def refit(self) -> None:
        if self.source is None:
            return
        if not np.allclose(_place_of(self.source), self._parameters.get("fitPlace"), atol=0.01):
            views.stop_placing(self.points)
            raise InputError(_("The scan has moved since it was segmented. Segment it again."))
        self._result = self._fit()
        self._bench.say(self.show())

    def place_points(self) -> None:
        assert self.source is not None
        if self.points is None:
            node = add_markups(f"{self.source.GetName()} boundary")
            node.GetDisplayNode().SetPointLabelsVisibility(False)
            node.GetDisplayNode().SetSelectedColor(1.0, 1.0, 0.0)
            self._parameters.refer(boundaryPoints=node)
        views.start_placing(self.points, several=True)

    def clear_points(self) -> None:
        views.stop_placing(self.points)
        remove_node(self.points)
        self._parameters.store(pins={})
        self.refit()

    def follow_points(self) -> None:
        """Watch the boundary points, and the result's landmarks for one that is dragged."""
        points, markups = followed = (self.points, self.nodes.markups)
        if self._fitted_to is None:
            self._fitted_to = self._corrections()
        if followed == self._followed:
            return
        self._followed = followed
        self.removeObservers()
        events = slicer.vtkMRMLMarkupsNode
        if points is not None:
            for event in (
                events.PointPositionDefinedEvent,
                events.PointModifiedEvent,
                events.PointRemovedEvent,
            ):
                self.addObserver(points, event, self._on_points)
        if markups is not None:
            self.addObserver(markups, events.PointStartInteractionEvent, self._on_grab)
            self.addObserver(markups, events.PointEndInteractionEvent, self._on_release)

    def forget(self) -> None:
        self.pause.stop()
        self.removeObservers()
        views.stop_placing(self._followed[0])
        self._observation = self._followed = (None, None)
        self._result = self._fitted_to = None

    @property
    def _stored(self) -> Node | None:
        return self._parameters.reference("observation")

    def _fit(self) -> Result:
        stored, model = self._stored, self._bench.model
        assert stored is not None and model is not None
        if self._observation[0] is not stored:
            with Workspace() as files:
                path = write_text(stored.GetText(), files.path("observation", ".zip"))
                self._observation = (stored, _load(path))
        self._fitted_to = self._corrections()
        weight = self._parameters.get("fitWeight")
        return refit(model, self._observation[1], boundary_of(self.points), self.pins, weight)

    def _corrections(self) -> object:
        return boundary_of(self.points).tolist(), self.pins

    def _keep_corrected(self) -> None:
        """Once its points are gone, a corrected result cannot be made again: it is the user's."""
        if self.nodes.segmentation is not None and (len(boundary_of(self.points)) or self.pins):
            mark_as_drawn(self.nodes.segmentation)

    def _on_points(self, caller: Node, event: str) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self.pause.start(_PAUSE_MILLISECONDS)

    def _on_grab(self, markups: Node, event: str) -> None:
        self._before_drag = _positions(markups)

    def _on_release(self, markups: Node, event: str) -> None:
        """The landmarks that the drag has moved are pinned."""
        before, now = self._before_drag, _positions(markups)
        moved = {name: place for name, place in now.items() if place != before.get(name, place)}
        self._parameters.store(pins=self.pins | moved)
        self._on_points(markups, event)

    def _after_pause(self) -> None:
        # The point that follows the mouse sends events too, before it is placed.
        if self._corrections() != self._fitted_to:
            with self._bench.errors_shown():
                self.refit()


def _load(path: Path) -> Observation:
    observation: Observation = load_record(path, {"observation": Observation})
    return observation


def _positions(markups: Node) -> dict[str, list[float]]:
    landmarks = landmarks_of(markups, placed_only=True)
    return dict(zip(landmarks.names, flip(landmarks.points).tolist(), strict=True))


def _place_of(source: Node) -> list[float]:
    """A scan's bounds in the world. A shape's change as it is edited, so they do not count."""
    bounds = [0.0] * 6
    if source.IsA("vtkMRMLVolumeNode"):
        source.GetRASBounds(bounds)
    return bounds


def _may_replace(names: list[str]) -> bool:
    question = _("Replace {names}, which you drew or edited, with the model's fit?")
    return confirm(question.format(names=", ".join(names)))
