"""Above the tabs: the model, and the running job."""

from pathlib import Path

import qt
from slicer.i18n import tr as _

from ...files.output import whole_file
from ...study.analysis_names import file_name
from ..jobs import Steps
from ..stored import KIND, write_text
from ..workspace import Workspace
from .bench import Bench
from .dialogs import confirm
from .panel import HERE, Panel

_SUFFIX = ".dprior"


class Header(Panel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench, HERE / "header.ui")
        self.ui.modelSelector.addAttribute("vtkMRMLTextNode", KIND, bench.logic.kind)
        self.parameters.bind(self.ui.modelSelector)
        self.on(self.ui.loadButton, self._load)
        self.on(self.ui.saveButton, self._save)
        self.on(self.ui.cancelButton, self._cancel)
        bench.on_progress = self._show_progress

    def refresh(self) -> None:
        model, job = self.bench.model, self.bench.job
        if self.is_new(self.ui.summaryFold, model):
            facts = model.summary() if model else {}
            self.fill_table(self.ui.summaryTable, [(name, _text(v)) for name, v in facts.items()])
        self.enable(self.ui.modelSelector)
        self.enable(self.ui.loadButton)
        self.enable(self.ui.saveButton, self.bench.why_no_model(), during_job=True)
        self.ui.jobBar.visible = job is not None
        self.ui.cancelButton.enabled = job is not None and not job.cancelled
        self._show_progress()

    def _show_progress(self) -> None:
        self.ui.progressBar.value = round(100 * self.bench.done)
        self.ui.statusLabel.text = self.bench.status
        self.ui.statusLabel.visible = bool(self.bench.status)

    def _cancel(self) -> None:
        if self.bench.job is not None:
            self.bench.job.cancel()
            self.bench.say(_("Cancelling..."))

    def _load(self) -> None:
        chosen = qt.QFileDialog.getOpenFileName(self.widget, _("Load a model"), "", _filter())

        def steps(files: Workspace) -> Steps:
            yield from self.bench.adopt_model(Path(chosen), Path(chosen).stem)
            return _("Loaded {name}.").format(name=Path(chosen).name)

        if chosen:
            self.bench.run(_("Loading the model"), steps)

    def _save(self) -> None:
        node = self.ui.modelSelector.currentNode()
        name = file_name(node.GetName()) + _SUFFIX
        chosen = qt.QFileDialog.getSaveFileName(self.widget, _("Save the model"), name, _filter())
        if not chosen:
            return
        path = Path(chosen if chosen.endswith(_SUFFIX) else chosen + _SUFFIX)
        # The dialog has asked about the name as it was typed, but not about this one.
        unasked = path != Path(chosen) and path.exists()
        if unasked and not confirm(_("Replace {path}?").format(path=path)):
            return
        with whole_file(path, overwrite=True) as temporary:
            write_text(node.GetText(), temporary)
        self.bench.say(_("Saved {path}.").format(path=path))


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _filter() -> str:
    return f"{_('Models')} (*{_SUFFIX})"
