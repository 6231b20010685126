"""The Batch tab: segment a folder, then review the results, worst first."""

from pathlib import Path

from slicer.i18n import tr as _

from ...errors import InputError
from ...study.results import read_results, review_order, set_status
from ...study.sheet import RESULTS, REVIEWED, Row
from .. import packages, views
from ..installer import ask_to_install
from ..jobs import Steps
from ..tasks import Aside, Worker
from ..workspace import Workspace
from .bench import Bench
from .dialogs import confirm, open_segment_editor
from .panel import HERE, Panel, full_path, stamp_of, typed_path
from .review import CaseInReview


class BatchPanel(Panel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench, HERE / "batch.ui")
        ui, self.case = self.ui, CaseInReview(bench)
        self._worst: dict[str, Row] = {}
        self.bind_folders(ui.batchInput, ui.batchOutput)
        self.parameters.bind(ui.reportBox)
        self.bind_report(ui.batchReportButton, ui.batchOutput)
        self.on(ui.batchButton, self._start_batch)
        self.on(ui.reviewTable, self._open_clicked, "cellClicked(int,int)")
        self.on(ui.nextButton, lambda: self._open(self._next()))
        self.on(ui.acceptButton, lambda: bench.run(_("Saving the review"), self._accept))
        self.on(ui.excludeButton, self._exclude)
        self.on(ui.reviewPointsButton, lambda: bench.run(_("Preparing to correct"), self._correct))
        self.on(ui.reviewEditButton, self._edit)

    def refresh(self) -> None:
        ui = self.ui
        self._read_results()
        no_folders = not (ui.batchInput.currentPath and ui.batchOutput.currentPath)
        no_model = self.bench.why_no_model(to_segment=True)
        self.enable(ui.batchButton, no_model, no_folders and _("Choose both folders."))
        self.enable_report(ui.batchReportButton, ui.batchOutput)
        self.enable(ui.nextButton, self._next() is None and _("No case is left to review."))
        current = self._current()
        closed = current is None and _("Press Next, or click a case.")
        self.enable(ui.acceptButton, closed)
        self.enable(ui.excludeButton, closed)
        no_labels = self.case.nodes.segmentation is None and _("The result has only landmarks.")
        self.enable(ui.reviewPointsButton, closed, no_model, no_labels)
        self.enable(ui.reviewEditButton, closed, no_labels)
        if current is None:
            ui.reviewTable.clearSelection()
        else:
            ui.reviewTable.selectRow(list(self._worst).index(current))

    def _current(self) -> str | None:
        """The open case, if it is the table's and not another folder's or an earlier run's."""
        case = self.case
        if case.name not in self._worst or case.folder != typed_path(self.ui.batchOutput):
            return None
        return case.name if not case.outdated() or case.edited() else None

    def _read_results(self) -> None:
        """Each case's worst row, with the failed cases last."""
        folder = typed_path(self.ui.batchOutput)
        stamp = self.ui.batchOutput.currentPath and stamp_of(folder / RESULTS)
        if not self.is_new(self.ui.batchOutput, stamp):
            return
        try:
            rows = read_results(folder) if stamp else []
        except InputError as error:
            rows, self.bench.status = [], str(error)
        worst = {row.case: row for row in sorted(rows, key=lambda row: -(row.quality or 0))}
        self._worst = {case: worst[case] for case in (*review_order(rows), *worst)}
        cells = [
            (case, "" if row.quality is None else f"{row.quality:.2f}", row.status, row.message)
            for case, row in self._worst.items()
        ]
        self.fill_table(self.ui.reviewTable, cells)

    def _next(self) -> str | None:
        """The first case to review after the open one, going round."""
        cases, current = list(self._worst), self._current()
        at = -1 if current is None else cases.index(current)
        waiting = cases[at + 1 :] + cases[: max(at, 0)]
        done = (*REVIEWED, "failed")
        return next((case for case in waiting if self._worst[case].status not in done), None)

    def _start_batch(self) -> None:
        if not self.ui.reportBox.checked or ask_to_install(packages.REPORTS):
            self.bench.run(_("Segmenting the folder"), self._segment)

    def _segment(self, files: Workspace) -> Steps:
        ui, get = self.ui, self.parameters.get
        arguments = [full_path(ui.batchInput), "-o", full_path(ui.batchOutput)]
        arguments += ["--report"] * ui.reportBox.checked + ["--mirror"] * get("mirrorBox", False)
        if get("weightBox", 1.0) != 1:
            arguments.append(f"--prior-weight={get('weightBox')}")
        if channel := get("channelEdit", "").strip():
            arguments.append(f"--channel={channel}")
        model = yield from self.bench.model_file(files)
        if not get("analyzeInput"):
            self.parameters.store(analyzeInput=ui.batchOutput.currentPath)
        yield Worker(files, ["segment", model, *arguments])
        return _("The folder is segmented. Press Next to review the worst case.")

    def _open_clicked(self) -> None:
        case = list(self._worst)[self.ui.reviewTable.currentRow()]
        if self._worst[case].status == "failed":
            self.bench.say(self._worst[case].message)
        elif case != self._current() and self.bench.job is None:
            self._open(case)

    def _may_leave(self) -> bool:
        question = _("Discard your corrections to {case}? Accept would save them.")
        return not self.case.edited() or confirm(question.format(case=self.case.name))

    def _open(self, case: str | None) -> None:
        if self._may_leave():
            self.bench.run(_("Loading the case"), lambda files: self._load(case))
        else:
            self.parameters.restore()

    def _load(self, case: str | None) -> Steps:
        if case is None:
            self.case.close()
            return _("Every case is reviewed.")
        yield from self.case.open(Path(str(full_path(self.ui.batchOutput))), case)
        return f"{case}. {self._worst[case].message}"

    def _accept(self, files: Workspace) -> Steps:
        corrected = self.case.edited() or self.case.was_corrected()
        if self.case.edited():
            yield from self.case.save(files)
        return (yield from self._record("corrected" if corrected else "accepted"))

    def _exclude(self) -> None:
        if self._may_leave():
            self.bench.run(_("Saving the review"), lambda files: self._record("excluded"))

    def _record(self, status: str) -> Steps:
        following = self._next()
        yield Aside(set_status, self.case.folder, self.case.name, status)
        return (yield from self._load(following))

    def _correct(self, files: Workspace) -> Steps:
        fit, case = self.bench.fit, self.case
        if fit.source is not case.scan:
            yield from fit.observe_scan(files, case.scan, case.nodes, None)
        fit.place_points()
        return _("Click on the true boundary in a slice view, then press Accept.")

    def _edit(self) -> None:
        views.stop_placing(self.bench.fit.points)
        open_segment_editor(self.case.nodes.segmentation, self.case.scan)
