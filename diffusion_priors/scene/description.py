"""What Slicer shows about a module, and its entries in Sample Data."""

from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate

from .samples import SAMPLES, Sample

_DEPENDENCIES = ["Colors", "Markups", "Models", "Plots", "SampleData", "SegmentEditor", "Texts"]


def describe(module: Any, title: str, help_text: str, paper: str) -> None:
    module.parent.title = title
    module.parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
    module.parent.dependencies = _DEPENDENCIES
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

    for sample in SAMPLES:
        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category=title,
            sampleName=sample.name,
            uris=sample.url,
            fileNames=sample.folder,
            nodeNames=sample.folder,
            thumbnailFileName=module.resourcePath(f"Icons/{module.moduleName}.png"),
            customDownloader=partial(_use, module.moduleName, sample),
        )


def _use(module_name: str, sample: Sample, source: object) -> None:
    slicer.util.selectModule(module_name)
    window = slicer.util.getModuleWidget(module_name).window
    with window.bench.errors_shown():
        window.train.use_sample(sample)
