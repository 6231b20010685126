"""The Train tab."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ...files.cohorts import find_inputs
from ...files.volumes import read_voxels
from ...models.loading import MODELS
from .. import packages
from ..cases import NodeCase, cases_in_scene, named
from ..installer import ask_to_install
from ..jobs import Steps
from ..nodes import add_volume
from ..samples import SAMPLES, Sample
from ..tasks import Aside, Worker
from ..workspace import Workspace
from .bench import Bench
from .panel import HERE, Panel, full_path
from .settings_form import SettingsForm
from .stage import show_scan
from .training_set import SceneCases

_LANDMARKS_COLUMN = 4


class TrainPanel(Panel):
    def __init__(self, bench: Bench, *, landmarks: bool) -> None:
        super().__init__(bench, HERE / "train.ui")
        ui, self.cases, self._landmarks = self.ui, SceneCases(self.parameters), landmarks
        self._folders = (ui.imagesFolder, ui.labelsFolder, ui.landmarksFolder)
        self._findings: tuple[object, dict[str, Any]] = (None, {})
        self.bind_folders(*self._folders)
        self.parameters.bind(ui.caseScan, ui.caseLabels, ui.caseLandmarks)
        self.parameters.bind(ui.mergeBox, ui.effortBox, ui.seedBox, ui.channelEdit)
        self.form = SettingsForm(
            ui.settingsArea, MODELS[bench.logic.kind].Settings, self.parameters
        )
        self.keep_ticks(ui.structureList)
        ui.landmarksFolder.visible = ui.landmarksFolderLabel.visible = landmarks
        ui.caseLandmarks.visible = ui.caseLandmarksLabel.visible = landmarks
        ui.caseTable.setColumnHidden(_LANDMARKS_COLUMN, not landmarks)
        self.fill_box(ui.sampleBox, [_(sample.name) for sample in SAMPLES])
        self.on(ui.sampleButton, lambda: self.use_sample(SAMPLES[ui.sampleBox.currentIndex]))
        self.on(ui.addAllButton, self._add_all)
        self.on(ui.addButton, lambda: self.cases.add(self._chosen()))
        self.on(ui.removeButton, self._remove)
        self.on(ui.checkButton, lambda: bench.run(_("Checking the cases"), self._check))
        self.on(ui.trainButton, self._start_training)
        self.on(ui.caseTable, self._show_problems, "itemSelectionChanged()")

    def refresh(self) -> None:
        ui, chosen = self.ui, self._chosen()
        self.fill_table(ui.caseTable, self._rows())
        self._show_problems()
        ticked = self.parameters.get("structureList", [])
        names = {key: key for key in ticked} | self.parameters.get("structureNames", {})
        self.fill_ticks(ui.structureList, names, ticked)
        self.enable(ui.mergeBox, len(ticked) < 2 and _("Tick two or more structures."))
        unlabelled = not (chosen.labels or chosen.landmarks)
        self.enable(ui.addButton, unlabelled and _("Choose the case's labels."))
        self.enable(ui.removeButton, not self.cases.all() and _("No case is from the scene."))
        self.enable(ui.addAllButton)
        self.enable(ui.sampleButton)
        self.enable(ui.checkButton, self.why_no_cases())
        self.enable(ui.trainButton, self.why_no_cases())

    def why_no_cases(self) -> str:
        if self.cases.all() or any(edit.currentPath for edit in self._folders[1:]):
            return ""
        return _("In the Train tab, choose a folder of labels or add cases from the scene.")

    def request(self, files: Workspace) -> Steps:
        """The training set and the settings, for the worker."""
        ui, ticked = self.ui, self.parameters.get("structureList", [])
        return {
            "kind": self.bench.logic.kind,
            "folders": [full_path(edit) for edit in self._folders],
            "channel": ui.channelEdit.text.strip() or None,
            "label": ["+".join(ticked)] if ticked and ui.mergeBox.checked else ticked,
            "settings": dict(self.form.values(), effort=ui.effortBox.value, seed=ui.seedBox.value),
            "cases": (yield from self.cases.written(files)),
        }

    def use_sample(self, sample: Sample) -> None:
        def steps(files: Workspace) -> Steps:
            cache = Path(slicer.app.cachePath, "DiffusionPriors")
            yield Worker.of_request(files, "sample", sample=sample, cache=cache)
            name, path = min(find_inputs([cache / sample.folder / sample.unseen]).items())
            scan = add_volume((yield Aside(read_voxels, path)), name)
            show_scan(self.parameters, scan)
            self.parameters.store(
                imagesFolder=str(cache / sample.folder / sample.images),
                labelsFolder=str(cache / sample.folder / sample.labels),
                landmarksFolder="",
                batchInput=str(path.parent),
                structureList=[],
            )
            self.parameters.refer(volumeSelector=scan, hintSelector=None, outputSelector=None)
            yield from self._check(files)
            return _("The sample is ready. Press Train, then Apply in the Segment tab.")

        self.bench.run(_("Getting the sample"), steps)

    def _chosen(self) -> NodeCase:
        selectors = (self.ui.caseScan, self.ui.caseLabels, self.ui.caseLandmarks)
        return NodeCase(*(selector.currentNode() for selector in selectors))

    def _add_all(self) -> None:
        if not (cases := cases_in_scene(landmarks=self._landmarks)):
            raise InputError(_("The scene has no segmentation or label map. Load the cases first."))
        self.cases.add(*cases)

    def _selected_rows(self) -> set[int]:
        return {item.row() for item in self.ui.caseTable.selectedItems()}

    def _remove(self) -> None:
        rows = self._selected_rows()
        self.cases.replace([case for row, case in enumerate(self.cases.all()) if row not in rows])

    def _subject(self) -> object:
        """What findings are about. They are shown for as long as this stays the same."""
        paths = [edit.currentPath for edit in self._folders]
        ticked, cases = self.parameters.get("structureList", []), self.cases.all()
        return named(cases), paths, ticked, self.ui.mergeBox.checked

    def _found(self) -> dict[str, Any]:
        return self._findings[1] if self._findings[0] == self._subject() else {}

    def _problems(self) -> dict[str, list[str]]:
        texts = defaultdict(list)
        for problem in self._found().get("problems", []):
            kind = _("Error") if problem["fatal"] else _("Warning")
            texts[problem["case"]].append(f"{kind}: {problem['cause']}. {problem['remedy']}")
        return texts

    def _rows(self) -> list[list[str]]:
        cases, found, problems = self.cases.all(), self._found(), self._problems()
        rows = [
            [name, *(node.GetName() if node else "" for node in case)]
            for name, case in named(cases).items()
        ] + found.get("cases", [])[len(cases) :]
        fine = _("None") if found else _("Not checked")
        return [[name, " ".join(problems[name]) or fine, *rest] for name, *rest in rows]

    def _show_problems(self) -> None:
        """The selected cases' problems in full, after those of the set as a whole."""
        problems, names = self._problems(), [row[0] for row in self._rows()]
        chosen = [names[row] for row in sorted(self._selected_rows()) if row < len(names)]
        cases = [case for case in problems if case not in names] + chosen[:3]
        lines = [f"{case}. {text}" for case in cases for text in problems[case]]
        if not self._found() and any(edit.currentPath for edit in self._folders):
            lines = [_("Press Check cases to list the folders' cases.")]
        self.ui.problemLabel.text = "\n".join(lines)
        self.ui.problemLabel.visible = bool(lines)

    def _ask_worker(self, files: Workspace, verb: str, **more: Any) -> Steps:
        subject, findings = self._subject(), files.path("findings", ".json")
        request = yield from self.request(files)
        try:
            yield Worker.of_request(files, verb, findings=findings, **request, **more)
        finally:
            # Also when the problems stop the training, since the table then says where they are.
            if findings.exists() and not (self.bench.job and self.bench.job.cancelled):
                found = json.loads(findings.read_text("utf-8"))
                for problem in found["problems"]:
                    problem["cause"] = files.readable(problem["cause"])
                self._findings = (subject, found)
                self.parameters.set("structureNames", found["structures"])

    def _check(self, files: Workspace) -> Steps:
        yield from self._ask_worker(files, "check")
        found = self._findings[1]
        errors = sum(problem["fatal"] for problem in found["problems"])
        return _("Cases: {cases}. Errors: {errors}. Warnings: {warnings}.").format(
            cases=len(found["cases"]), errors=errors, warnings=len(found["problems"]) - errors
        )

    def _start_training(self) -> None:
        if ask_to_install(packages.TRAINING):
            self.bench.run(_("Training"), self._train)

    def _train(self, files: Workspace) -> Steps:
        output = files.path("model", ".dprior")
        yield from self._ask_worker(files, "train", output=output)
        yield from self.bench.adopt_model(output, _("Trained model"))
        model = self.bench.model
        assert model is not None
        scores = zip(model.structures, model.trained.calibration.dice, strict=False)
        dice = ", ".join(f"{structure.name} {value:.2f}" for structure, value in scores)
        scored = _("Dice on held-out cases: {dice}. ").format(dice=dice) if dice else ""
        return _("Trained. {score}Use it in the next tabs, and Save it.").format(score=scored)
