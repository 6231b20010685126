"""The diffusion-map module's Explore tab: the embedding as a plot, and morphs along it."""

from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtkmodules.util.numpy_support import numpy_to_vtk

from ...geometry.volume import Array
from ...models.shape_prior import ShapePrior
from ..nodes import Node, add_node
from ..surfaces import add_surface_node, show_shape
from ..timers import one_shot
from .bench import Bench
from .panel import Panel
from .stage import put_on_stage

_SELECTED = "dataSelected(vtkStringArray*,vtkCollection*)"


class ManifoldPanel(Panel):
    def __init__(self, bench: Bench, designer_file: str) -> None:
        super().__init__(bench, designer_file)
        ui = self.ui
        self._view: Any = None
        # A drag sends values faster than shapes are made; only the latest counts.
        self.soon = one_shot(self.guarded(self._morph))
        self.on(ui.plotButton, self._plot)
        for widget in (ui.firstBox, ui.secondBox, ui.morphSlider):
            self.on(widget, lambda: self.soon.start(0), "valueChanged(int)")

    @property
    def model(self) -> ShapePrior:
        assert isinstance(self.bench.model, ShapePrior)
        return self.bench.model

    def refresh(self) -> None:
        ui, model = self.ui, self.bench.model
        for widget in (ui.plotButton, ui.firstBox, ui.secondBox, ui.morphSlider):
            self.enable(widget, self.bench.why_no_model(), during_job=True)
        if model is None:
            return
        for box in (ui.firstBox, ui.secondBox):
            was_blocked = box.blockSignals(True)
            box.maximum = len(self.model.embedding)
            box.blockSignals(was_blocked)
        chart, result = self.parameters.reference("chart"), self.bench.fit.result
        if chart is not None and self.is_new(ui.plotButton, (chart, model, result)):
            places = np.empty((0, 2)) if result is None else result.coordinates[None]
            self._fill("trainingSeries", self.model.embedding, _("Shape"))
            self._fill("resultSeries", places, _("Result"))

    def exhibit(self) -> Node | None:
        return self.parameters.reference("exploredShape")

    def forget_scene(self) -> None:
        self.soon.stop()
        if self._view is not None:
            self._view.disconnect(_SELECTED, self._on_selected)
            self._view = None

    def _plot(self) -> None:
        chart = self.parameters.reference("chart") or self._add_chart()
        layout = slicer.app.layoutManager()
        layout.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalPlotView)
        widget = layout.plotWidget(0)
        widget.mrmlPlotViewNode().SetPlotChartNodeID(chart.GetID())
        self.forget_scene()
        self._view = widget.plotView()
        self._view.connect(_SELECTED, self._on_selected)
        self._morph()

    def _add_chart(self) -> Node:
        chart = add_node("vtkMRMLPlotChartNode", _("Map of shapes"))
        chart.SetXAxisTitle(_("Diffusion coordinate 1"))
        chart.SetYAxisTitle(_("Diffusion coordinate 2"))
        style, nodes = slicer.vtkMRMLPlotSeriesNode, {}
        for role, name, marker, size, color in (
            ("trainingSeries", _("Training shapes"), style.MarkerStyleCircle, 10, (0.2, 0.4, 0.7)),
            ("resultSeries", _("Current result"), style.MarkerStyleCross, 16, (0.8, 0.1, 0.1)),
            ("shownSeries", _("Shape in 3D"), style.MarkerStyleDiamond, 14, (0.95, 0.6, 0.0)),
        ):
            series = nodes[role] = add_node("vtkMRMLPlotSeriesNode", name)
            table = add_node("vtkMRMLTableNode", name + " " + _("table"))
            table.SetAndObserveTable(_table(np.empty((0, 2)), name))
            series.SetAndObserveTableNodeID(table.GetID())
            series.SetXColumnName("x")
            series.SetYColumnName("y")
            series.SetLabelColumnName("label")
            series.SetPlotType(style.PlotTypeScatter)
            series.SetLineStyle(style.LineStyleNone)
            series.SetMarkerStyle(marker)
            series.SetMarkerSize(size)
            series.SetColor(*color)
            chart.AddAndObservePlotSeriesNodeID(series.GetID())
        self.parameters.refer(chart=chart, **nodes)
        return chart

    def _fill(self, role: str, coordinates: Array, label: str) -> None:
        series = self.parameters.reference(role)
        if series is not None and series.GetTableNode() is not None:
            series.GetTableNode().SetAndObserveTable(_table(coordinates, label))

    def _on_selected(self, series_ids: Any, selections: Any) -> None:
        training = self.parameters.reference("trainingSeries")
        for at in range(series_ids.GetNumberOfValues()):
            if training is not None and series_ids.GetValue(at) == training.GetID():
                self.ui.firstBox.value = int(selections.GetItemAsObject(at).GetValue(0)) + 1
                self.ui.morphSlider.value = 0
                self.soon.start(0)

    def _morph(self) -> None:
        if self.bench.model is None:
            return
        ui, node = self.ui, self.exhibit()
        share = ui.morphSlider.value / ui.morphSlider.maximum
        result = self.model.morph(ui.firstBox.value - 1, ui.secondBox.value - 1, share)
        shape: Node = node or add_surface_node(_("Explored shape"))
        show_shape(shape, result)
        self._fill("shownSeries", result.coordinates[None], _("Shown"))
        if node is None:
            self.parameters.refer(exploredShape=shape)
        put_on_stage(self.parameters, shape)


def _table(coordinates: Array, label: str) -> Any:
    """The first two coordinates; a manifold that is a curve lies along the x axis."""
    table, labels = vtk.vtkTable(), vtk.vtkStringArray()
    for name, values in zip("xy", np.pad(coordinates, ((0, 0), (0, 1))).T, strict=False):
        column = numpy_to_vtk(values.astype(float), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    labels.SetName("label")
    for number in range(1, len(coordinates) + 1):
        labels.InsertNextValue(f"{label} {number}" if len(coordinates) > 1 else label)
    table.AddColumn(labels)
    return table
