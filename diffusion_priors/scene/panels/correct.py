"""The Correct tab: boundary points for the current result, and repair."""

import slicer
from slicer.i18n import tr as _

from ...geometry.anatomy import Landmarks
from .. import views
from ..cases import NodeCase
from ..jobs import Steps
from ..nodes import Node, landmarks_of, scan_behind
from ..results import Nodes, add_markups, write_points
from ..segments import mark_as_drawn
from ..workspace import Workspace
from .bench import Bench
from .dialogs import open_segment_editor
from .panel import HERE, Panel
from .training_set import SceneCases


class CorrectPanel(Panel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench, HERE / "correct.ui")
        ui, fit = self.ui, bench.fit
        self.parameters.bind(ui.repairSelector)
        self.on(ui.placeButton, self._toggle_placing)
        self.on(ui.clearButton, fit.clear_points)
        self.on(ui.editButton, lambda: open_segment_editor(fit.nodes.segmentation, fit.source))
        self.on(ui.learnButton, self._add_to_training_set)
        self.on(ui.repairButton, lambda: bench.run(_("Repairing"), self._repair))
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        self.parameters.follow(interaction, interaction.InteractionModeChangedEvent)

    def refresh(self) -> None:
        ui, fit, model = self.ui, self.bench.fit, self.bench.model
        source, nothing = fit.source, _("Segment a scan or repair a shape first.")
        count = fit.points.GetNumberOfDefinedControlPoints() if fit.points else 0
        ui.fitLabel.text = nothing if source is None else self._advice(source, count)
        reason = source is None and nothing
        no_surface = model and not model.structures and _("This model has only landmarks.")
        self.enable(ui.placeButton, reason, no_surface)
        ui.placeButton.checked = views.is_placing(fit.points)
        self.enable(ui.clearButton, reason, not (count or fit.pins) and _("There are no points."))
        gone = not any(fit.nodes) and nothing
        self.enable(ui.editButton, reason, no_surface, fit.nodes.segmentation is None and nothing)
        self.enable(ui.learnButton, reason, gone)

        shape = ui.repairSelector.currentNode()
        names = [segment.GetName() for segment in self._segments().values()]
        self.fill_box(ui.segmentBox, [_("Matched by name"), *names], ui.segmentBox.currentText)
        self.enable(ui.segmentBox, not names and _("Only for a model of one structure."))
        no_shape = shape is None and _("Choose a shape.")
        self.enable(ui.repairButton, self.bench.why_no_model(), no_shape)

    def _advice(self, source: Node, count: int) -> str:
        fit = self.bench.fit
        text = _("{name}: click on the true boundary where the result is wrong. Points: {count}.")
        text = text.format(name=source.GetName(), count=count)
        if fit.nodes.markups is not None:
            text += " " + _("Drag a landmark to pin it. Pins: {count}.").format(count=len(fit.pins))
        return str(text)

    def _segments(self) -> dict[str, Node]:
        """Those that may stand for a model's lone structure."""
        shape, model = self.ui.repairSelector.currentNode(), self.bench.model
        lone = model is not None and len(model.structures) == 1
        if not (lone and shape and shape.IsA("vtkMRMLSegmentationNode")):
            return {}
        segmentation = shape.GetSegmentation()
        return {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}

    def _toggle_placing(self) -> None:
        if views.is_placing(self.bench.fit.points):
            views.stop_placing(self.bench.fit.points)
        else:
            self.bench.fit.place_points()

    def _add_to_training_set(self) -> None:
        fit, model = self.bench.fit, self.bench.model
        assert fit.source is not None and model is not None
        views.stop_placing(fit.points)
        segmentation, markups = fit.nodes
        if segmentation is not None:
            mark_as_drawn(segmentation)  # A later fit must not change a training case unasked.
        named = None
        if markups is not None and (names := model.landmark_names):
            # Training makes its own surface points, and wants the named ones alone.
            named = add_markups(f"{fit.source.GetName()} named landmarks")
            points = landmarks_of(markups).points[-len(names) :]
            write_points(named, Landmarks(points, names), len(names))
            named.GetDisplayNode().SetVisibility(False)
        case = NodeCase(scan_behind(fit.source) if model.segments else None, segmentation, named)
        SceneCases(self.parameters).add(case)
        self.bench.say(_("Added {name} to the Train tab's cases.").format(name=case.name))

    def _repair(self, files: Workspace) -> Steps:
        shape, fit, model = self.ui.repairSelector.currentNode(), self.bench.fit, self.bench.model
        assert model is not None
        only = [None, *self._segments()][self.ui.segmentBox.currentIndex]
        path = files.shape(shape, only=only, rename=only and model.structures[0].name)
        yield from fit.observe(files, shape, [path, "--shape"], Nodes())
        status = fit.show()
        views.look_at(fit.nodes.segmentation or fit.nodes.markups)
        return status
