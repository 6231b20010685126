"""A module's whole panel."""

from collections.abc import Callable

import slicer
from slicer.i18n import tr as _

from ..logic import PriorLogic
from .batch import BatchPanel
from .bench import Bench
from .correct import CorrectPanel
from .header import Header
from .panel import Panel
from .segment import SegmentPanel
from .stage import put_on_stage
from .study import StudyPanel
from .train import TrainPanel


class Window:
    def __init__(self, logic: PriorLogic, explore: Callable[[Bench], Panel]) -> None:
        self.bench = bench = Bench(logic)
        self.header = Header(bench)
        self.train = TrainPanel(bench, landmarks=logic.kind == "wavelet")
        self.segment = SegmentPanel(bench)
        self.correct = CorrectPanel(bench)
        self.explore = explore(bench)
        self.batch = BatchPanel(bench)
        self.study = StudyPanel(bench, self.train)
        tabs = {
            _("Train"): self.train,
            _("Segment"): self.segment,
            _("Correct"): self.correct,
            _("Explore"): self.explore,
            _("Batch"): self.batch,
            _("Study"): self.study,
        }
        for title, panel in tabs.items():
            self.header.ui.tabs.addTab(panel.widget, title)
        self.header.on(self.header.ui.tabs, self._on_tab, "currentChanged(int)")
        bench.panels = [*tabs.values(), self.header]  # Last, to show the status that tabs may set.
        scene = slicer.mrmlScene
        bench.parameters.addObserver(scene, scene.StartCloseEvent, self._on_close)
        bench.parameters.restore()

    def enter(self) -> None:
        """Nodes and files may have changed while the user was elsewhere."""
        self.segment.offer_a_scan()
        self.bench.parameters.restore()

    def close(self) -> None:
        self.bench.parameters.close()
        self.bench.forget_scene()

    def _on_tab(self) -> None:
        self.enter()
        panel = self.bench.panels[self.header.ui.tabs.currentIndex]
        put_on_stage(self.bench.parameters, panel.exhibit())

    def _on_close(self, caller: object, event: str) -> None:
        self.bench.forget_scene()
