"""The Segment tab."""

import slicer
from slicer.i18n import tr as _

from .. import views
from ..jobs import Steps
from ..nodes import add_node
from ..results import Nodes
from ..segments import require_writable
from ..workspace import Workspace
from .bench import Bench
from .panel import HERE, Panel
from .stage import show_scan


class SegmentPanel(Panel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench, HERE / "segment.ui")
        ui = self.ui
        self.parameters.bind(ui.volumeSelector, then=self._on_scan)
        self.parameters.bind(ui.hintSelector, ui.outputSelector, ui.mirrorBox, ui.weightBox)
        self.on(ui.boxButton, lambda: self._draw_hint("vtkMRMLMarkupsROINode"))
        self.on(ui.pointButton, lambda: self._draw_hint("vtkMRMLMarkupsFiducialNode"))
        self.on(ui.applyButton, lambda: bench.run(_("Segmenting"), self._segment))

    def refresh(self) -> None:
        no_scan = self.ui.volumeSelector.currentNode() is None and _("Choose a scan.")
        self.enable(self.ui.applyButton, self.bench.why_no_model(to_segment=True), no_scan)
        result = self.bench.fit.result
        if self.is_new(self.ui.applyButton, result):
            facts = (result.structures, result.volumes, result.quality) if result else ()
            rows = [(s.name, f"{v:.5g}", f"{q:.2f}") for s, v, q in zip(*facts, strict=False)]
            self.fill_table(self.ui.resultTable, rows)

    def offer_a_scan(self) -> None:
        """Save the user a click."""
        scans = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        scans = [scan for scan in scans if scan.GetClassName() == "vtkMRMLScalarVolumeNode"]
        if scans and self.parameters.reference("volumeSelector") is None:
            self.parameters.refer(volumeSelector=scans[-1], hintSelector=None, outputSelector=None)

    def _on_scan(self) -> None:
        # The last scan's hint and result have nothing to do with this one.
        self.parameters.refer(hintSelector=None, outputSelector=None)
        if (scan := self.ui.volumeSelector.currentNode()) is not None:
            show_scan(self.parameters, scan)

    def _draw_hint(self, class_name: str) -> None:
        node = add_node(class_name, _("Where to look"))
        node.CreateDefaultDisplayNodes()
        self.parameters.refer(hintSelector=node)
        views.start_placing(node, several=False)

    def _segment(self, files: Workspace) -> Steps:
        ui, fit = self.ui, self.bench.fit
        scan, output = ui.volumeSelector.currentNode(), ui.outputSelector.currentNode()
        if output is not None:
            require_writable(output, (), overwrite=True)
        again = scan is fit.source and output is fit.nodes.segmentation
        into = Nodes(output, fit.nodes.markups if again else None)
        yield from fit.observe_scan(files, scan, into, ui.hintSelector.currentNode())
        status = fit.show()
        if ui.volumeSelector.currentNode() is scan:
            self.parameters.refer(outputSelector=fit.nodes.segmentation)
        show_scan(self.parameters, scan)
        views.look_at(fit.nodes.segmentation or fit.nodes.markups)
        return status
