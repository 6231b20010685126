"""What the two Slicer modules have in common. It stays light, as Slicer loads it at start-up."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from . import packages
from .logic import PriorLogic
from .samples import SAMPLES, Sample

if TYPE_CHECKING:
    from .panels.bench import Bench
    from .panels.panel import Panel


def describe(module: Any, title: str, help_text: str, paper: str) -> None:
    """Fill in what Slicer shows about a module, and offer its sample data."""
    module.parent.title = title
    module.parent.categories = [slicer.i18n.translate("qSlicerAbstractCoreModule", "Segmentation")]
    module.parent.dependencies = ["Markups", "Models", "Plots", "Segmentations", "Texts"]
    module.parent.contributors = ["The Diffusion Priors contributors"]
    module.parent.helpText = help_text + _(
        "<ol><li><b>Train</b> on 15 to 40 labelled scans, or try the sample.</li>"
        "<li><b>Segment</b> a scan, and <b>Correct</b> it with a few points.</li>"
        "<li>Run a <b>Batch</b>, review it worst first, and <b>Study</b> the shapes.</li></ol>"
        "For research use; check every result that matters."
    )
    module.parent.acknowledgementText = _("This module implements {paper}").format(paper=paper)
    slicer.app.connect("startupCompleted()", lambda: _offer_samples(module, title))


def _offer_samples(module: Any, title: str) -> None:
    import SampleData

    def use(sample: Sample) -> None:
        slicer.util.selectModule(module.moduleName)
        window = slicer.util.getModuleWidget(module.moduleName).window
        with window.bench.errors_shown():
            window.train.use_sample(sample)

    for sample in SAMPLES:
        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category=title,
            sampleName=sample.name,
            uris=sample.url,
            fileNames=sample.folder,
            nodeNames=sample.folder,
            thumbnailFileName=module.resourcePath(f"Icons/{module.moduleName}.png"),
            customDownloader=lambda source, sample=sample: use(sample),
        )


class PriorWidget(ScriptedLoadableModuleWidget):
    Logic: ClassVar[type[PriorLogic]]

    def explorePanel(self, bench: "Bench", designerFile: str) -> "Panel":
        raise NotImplementedError

    def setup(self) -> None:
        from .panels.window import Window

        super().setup()
        designer_file = self.resourcePath(f"UI/{self.moduleName}.ui")
        self.logic = self.Logic()
        self.window = Window(self.logic, lambda bench: self.explorePanel(bench, designer_file))
        self.layout.addWidget(self.window.header.widget)

    def enter(self) -> None:
        self.window.enter()

    def exit(self) -> None:
        """Jobs and corrections go on while another module is open."""

    def cleanup(self) -> None:
        self.window.close()


class PriorSelfTest:
    """The test of both modules. It is a mixin so that test discovery does not run it alone."""

    Logic: ClassVar[type[PriorLogic]]
    delayDisplay: Any

    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_trains_on_nodes_and_segments_an_unseen_scan(self) -> None:
        from ..files.planes import lifted
        from ..files.segmentations import read_labels
        from ..geometry.anatomy import LabelMap
        from ..models.synthetic import make_case
        from .nodes import add_node, add_volume
        from .segments import write_segments
        from .workspace import Workspace

        assert packages.ask_to_install(packages.TRAINING), "Training needs threadpoolctl."
        self.delayDisplay(_("Training on synthetic pictures"))
        scans, segmentations = [], []
        for seed in range(9):
            scan, truth, _landmarks = make_case(seed, ndim=2)
            scans.append(add_volume(lifted(scan, None), f"Case {seed}"))
            segmentations.append(add_node("vtkMRMLSegmentationNode", f"Case {seed} labels"))
            write_segments(segmentations[-1], LabelMap(lifted(truth.volume, None), truth.structures))
        logic = self.Logic()
        model = logic.train(scans[:-1], segmentations[:-1], effort=0.05)

        self.delayDisplay(_("Segmenting the last picture"))
        output = add_node("vtkMRMLSegmentationNode", "Result")
        logic.segment(model, scans[-1], output=output)
        with Workspace() as files:
            found = read_labels(files.labels(output))
        assert [one.name for one in found.structures] == [one.name for one in truth.structures]
        ours, true = found.volume.array > 0, truth.volume.array > 0
        dice = 2 * (ours & true).sum() / (ours.sum() + true.sum())
        assert dice > 0.8, f"Dice is only {dice:.2f}"
        self.delayDisplay(_("Test passed"))
