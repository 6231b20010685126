"""The wavelet module's Explore tab: a slider for each mode, and the image support as a map."""

from functools import partial

import qt
from slicer.i18n import tr as _

from ...models.wavelet_prior import WaveletPrior
from ..nodes import Node
from ..surfaces import add_surface_node, show_shape, show_values
from .bench import Bench
from .panel import Panel
from .parameters import Widget
from .stage import put_on_stage

_STEPS_A_DEVIATION, _MOST_DEVIATIONS = 10, 3


class ModesPanel(Panel):
    def __init__(self, bench: Bench, designer_file: str) -> None:
        super().__init__(bench, designer_file)
        ui = self.ui
        self.rows: list[tuple[Widget, Widget, Widget]] = []
        """The name, the slider and the value of each mode of the level; spare rows are hidden."""
        self._levels: list[list[int]] = []
        self._deviations: dict[int, float] = {}
        self._grid = qt.QGridLayout(ui.modeArea)
        self.parameters.bind(ui.supportBox, then=self._toggle_support)
        self.on(ui.levelBox, self._show_level, "currentIndexChanged(int)")
        self.on(ui.resetButton, self._reset)

    @property
    def model(self) -> WaveletPrior:
        assert isinstance(self.bench.model, WaveletPrior)
        return self.bench.model

    def refresh(self) -> None:
        ui, model, result = self.ui, self.bench.model, self.bench.fit.result
        for widget in (ui.levelBox, ui.resetButton):
            self.enable(widget, self.bench.why_no_model(), during_job=True)
        unsupported = result is None or result.support is None
        self.enable(ui.supportBox, unsupported and _("Segment a scan first."), during_job=True)
        if self.is_new(ui.modeArea, model):
            levels: dict[int, list[int]] = {}
            for number, mode in enumerate(self.model.modes if model else ()):
                levels.setdefault(mode.level, []).append(number)
            self._levels, self._deviations = list(levels.values()), {}
            self.fill_box(ui.levelBox, [self._level_name(at) for at in range(len(levels))])
            self._show_level()
        node = self.parameters.reference("supportMap") if ui.supportBox.checked else None
        if self.is_new(ui.supportBox, (node, result)) and node is not None:
            if result is not None and result.support is not None:
                show_values(node, result, result.support, _("Image support"), "support", (0, 1))
            else:
                node.SetAndObservePolyData(None)

    def exhibit(self) -> Node | None:
        role = "supportMap" if self.ui.supportBox.checked else "exploredShape"
        return self.parameters.reference(role)

    def _level_name(self, at: int) -> str:
        ends = {len(self._levels) - 1: _(", finest"), 0: _(", coarsest")}
        text = _("{number}{end} (modes: {count})")
        return str(text.format(number=at + 1, end=ends.get(at, ""), count=len(self._levels[at])))

    def _modes(self) -> list[int]:
        return self._levels[self.ui.levelBox.currentIndex] if self._levels else []

    def _show_level(self) -> None:
        modes = self._modes()
        while len(self.rows) < len(modes):
            self._add_row()
        for at, (name, slider, value) in enumerate(self.rows):
            name.visible = slider.visible = value.visible = at < len(modes)
            deviations = self._deviations.get(modes[at], 0.0) if at < len(modes) else 0.0
            was_blocked = slider.blockSignals(True)
            slider.value = round(deviations * _STEPS_A_DEVIATION)
            slider.blockSignals(was_blocked)
            value.text = _("{0:+.1f} SD").format(deviations)

    def _add_row(self) -> None:
        at = len(self.rows)
        slider = qt.QSlider(qt.Qt.Horizontal)
        slider.objectName = f"modeSlider{at}"
        slider.maximum = _STEPS_A_DEVIATION * _MOST_DEVIATIONS
        slider.minimum = -slider.maximum
        slider.toolTip = _("Standard deviations along this mode.")
        self.on(slider, partial(self._slide, at), "valueChanged(int)")
        self.rows.append((qt.QLabel(_("Mode {0}").format(at + 1)), slider, qt.QLabel()))
        for column, widget in enumerate(self.rows[-1]):
            self._grid.addWidget(widget, at, column)
        self._grid.setRowStretch(at, 0)
        self._grid.setRowStretch(at + 1, 1)

    def _slide(self, at: int) -> None:
        mode, (_name, slider, value) = self._modes()[at], self.rows[at]
        self._deviations[mode] = slider.value / _STEPS_A_DEVIATION
        value.text = _("{0:+.1f} SD").format(self._deviations[mode])
        self._show_shape(mode)

    def _reset(self) -> None:
        self._deviations = {}
        self._show_level()
        self._show_shape(None)

    def _show_shape(self, mode: int | None) -> None:
        shape = self._surface("exploredShape", _("Explored shape"))
        result = self.model.mode_shape(self._deviations)
        if mode is None:
            show_shape(shape, result)
        else:
            extent = self.model.mode_extent(mode)
            show_values(shape, result, extent, _("mm per SD"), "amount", (0, extent.max()))
        put_on_stage(self.parameters, shape)
        self.ui.supportBox.checked = False

    def _toggle_support(self) -> None:
        if self.ui.supportBox.checked:
            self._surface("supportMap", _("Image support"))
        put_on_stage(self.parameters, self.exhibit())

    def _surface(self, role: str, name: str) -> Node:
        if self.parameters.reference(role) is None:
            self.parameters.refer(**{role: add_surface_node(name)})
        return self.parameters.reference(role)
