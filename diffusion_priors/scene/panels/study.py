"""The Study tab: cross-validation, and group differences with their maps."""

from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ...files.tables import read_table
from ...study.analysis_names import MAPS, WITH_SIZE, WITHOUT_SIZE
from .. import packages
from ..installer import ask_to_install
from ..jobs import Steps
from ..nodes import Node, remove_node
from ..surfaces import colour_by, load_hidden
from ..tasks import Worker
from ..workspace import Workspace
from .bench import Bench
from .panel import HERE, Panel, full_path, stamp_of, typed_path
from .stage import put_on_stage
from .train import TrainPanel

_MAPS = {"mapWithoutSize": MAPS[WITHOUT_SIZE], "mapWithSize": MAPS[WITH_SIZE]}


def _measures() -> dict[str, str]:
    return {
        _("Difference (mm)"): "difference_mm",
        _("Significant difference (mm)"): "significant_mm",
        _("Corrected p"): "p_corrected",
        _("Share of variance explained"): "r_squared",
    }


class StudyPanel(Panel):
    def __init__(self, bench: Bench, train: TrainPanel) -> None:
        super().__init__(bench, HERE / "study.ui")
        ui, self._train = self.ui, train
        self._columns: list[str] = []
        self.bind_folders(ui.evaluateOutput, ui.analyzeInput, ui.analyzeOutput)
        self.fill_box(ui.mapBox, list(_measures()))
        self.parameters.bind(ui.tablePath, ui.byBox, ui.subjectBox, ui.foldsBox, ui.useModelBox)
        self.parameters.bind(ui.mapBox, ui.sizeBox, then=self._show_map)
        self.keep_ticks(ui.covariateList)
        self.bind_report(ui.evaluateReportButton, ui.evaluateOutput)
        self.bind_report(ui.analyzeReportButton, ui.analyzeOutput)
        self.on(ui.evaluateButton, lambda: self._start(_("Evaluating"), self._evaluate))
        self.on(ui.analyzeButton, lambda: self._start(_("Analyzing"), self._analyze))

    def refresh(self) -> None:
        ui, get = self.ui, self.parameters.get
        self._read_columns()
        no_table = not self._columns and _("Choose a table first.")
        for box in (ui.byBox, ui.subjectBox):
            self.fill_box(box, ["", *self._columns], get(box.objectName, ""))
            self.enable(box, no_table, during_job=True)
        columns = {column: column for column in self._covariates()}
        self.fill_ticks(ui.covariateList, columns, get("covariateList", []))
        no_output = not ui.evaluateOutput.currentPath and _("Choose an output folder.")
        self.enable(ui.evaluateButton, self._train.why_no_cases(), no_output)
        no_folders = not (ui.analyzeInput.currentPath and ui.analyzeOutput.currentPath)
        no_model = ui.useModelBox.checked and self.bench.why_no_model()
        self.enable(ui.analyzeButton, no_folders and _("Choose both folders."), no_model)
        self.enable_report(ui.evaluateReportButton, ui.evaluateOutput)
        self.enable_report(ui.analyzeReportButton, ui.analyzeOutput)
        no_map = not any(map(self.parameters.reference, _MAPS))
        for widget in (ui.mapBox, ui.sizeBox):
            self.enable(widget, no_map and _("Analyze with a table first."), during_job=True)

    def exhibit(self) -> Node | None:
        return self.parameters.reference(list(_MAPS)[self.ui.sizeBox.checked])

    def _read_columns(self) -> None:
        path = typed_path(self.ui.tablePath)
        stamp = stamp_of(path)
        if self.is_new(self.ui.tablePath, stamp):
            try:
                self._columns = list(filter(None, read_table(path).header)) if stamp else []
            except InputError as error:
                self._columns, self.bench.status = [], str(error)

    def _covariates(self) -> list[str]:
        taken = (self.ui.byBox.currentText, self.ui.subjectBox.currentText)
        return [column for column in self._columns if column not in taken]

    def _design(self) -> dict[str, Any]:
        ticked = self.parameters.get("covariateList", [])
        return {
            "table": full_path(self.ui.tablePath),
            "by": self.ui.byBox.currentText or None,
            "subject": self.ui.subjectBox.currentText or None,
            "covariates": [column for column in self._covariates() if column in ticked],
        }

    def _start(self, title: str, steps: Any) -> None:
        if ask_to_install(packages.TRAINING + packages.REPORTS):
            self.bench.run(title, steps)

    def _evaluate(self, files: Workspace) -> Steps:
        output = full_path(self.ui.evaluateOutput)
        options = self._design() | {"folds": self.ui.foldsBox.value}
        request = yield from self._train.request(files)
        yield Worker.of_request(files, "evaluate", output=output, options=options, **request)
        return _("Evaluated. Open the report for the scores.")

    def _analyze(self, files: Workspace) -> Steps:
        output, design = Path(str(full_path(self.ui.analyzeOutput))), self._design()
        arguments = [full_path(self.ui.analyzeInput), "-o", output]
        arguments += [f"--covariate={column}" for column in design.pop("covariates")]
        arguments += [f"--{name}={value}" for name, value in design.items() if value]
        if self.ui.useModelBox.checked:
            arguments += ["--model", (yield from self.bench.model_file(files))]
        yield Worker(files, ["analyze", *arguments])
        for role, name in _MAPS.items():
            remove_node(self.parameters.reference(role))
            if design["table"] and (output / name).is_file():
                self.parameters.refer(**{role: load_hidden(output / name)})
        self._show_map()
        if self.exhibit() is None:
            return _("Analyzed. Open the report; with a table there would be maps too.")
        return _("Analyzed. The map is in the 3D view, and the tests are in the report.")

    def _show_map(self) -> None:
        if (shown := self.exhibit()) is not None:
            title = self.ui.mapBox.currentText
            scalars = _measures()[title]
            most = float(np.abs(slicer.util.arrayFromModelPointData(shown, scalars)).max()) or 1.0
            if scalars == "p_corrected":
                colour_by(shown, scalars, title, "p", (0, 0.1))
            elif scalars == "r_squared":
                colour_by(shown, scalars, title, "amount", (0, most))
            else:
                colour_by(shown, scalars, title, "signed", (-most, most))
        put_on_stage(self.parameters, shown)
