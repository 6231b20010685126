"""Cross-validation: how well a method does on cases of a cohort that it has not seen."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..errors import InputError
from ..files.cohorts import Case, complete
from ..files.markups import match_landmarks
from ..files.selection import Labels
from ..files.tables import write_table
from ..files.volumes import Spacing
from ..geometry.anatomy import LabelMap, Landmarks
from ..models.examples import Example, Examples, prepare
from ..models.prior import Prior
from ..progress import Progress, part, silent
from .evaluation_report import write_evaluation_report
from .folds import Member, assign_folds, read_members
from .ledger import Entry, contents, start_writing
from .overlays import overlay
from .report import REPORT, picture_uri, require_report_packages
from .results import endings_of
from .scores import Score, Summary, score_labels, score_landmarks, summarise

_SCORES, _SUMMARY, _HELD_OUT = "scores.csv", "summary.csv", "segmentations"


@dataclass(frozen=True)
class Evaluation:
    scores: list[Score]
    summary: list[Summary]

    @property
    def failed(self) -> dict[str, str]:
        """Each case that got no result, and its message."""
        return {score.case: score.message for score in self.scores if score.status == "failed"}


def evaluate(
    model: Prior,
    cases: Sequence[Case],
    output: str | PathLike[str],
    *,
    folds: int = 5,
    table: str | PathLike[str] | None = None,
    by: str | None = None,
    subject: str | None = None,
    covariates: Sequence[str] = (),
    label: Labels = (),
    spacing: Spacing = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Train a copy of the untrained `model` for each fold, and score it on the fold's cases.

    Writes scores.csv, summary.csv, report.html and the held-out results. Without scans, each
    held-out shape is fitted instead, which shows how well the model represents new shapes.
    """
    output, given, cases = Path(output), cases, complete(cases)
    names = [case.name for case in cases]
    members = read_members(names, table, by, subject, covariates)
    require_report_packages()
    examples = prepare(given, label=label, spacing=spacing, progress=part(progress, 0, 0.02))
    fold_of = assign_folds(members, folds, model.seed)
    endings = endings_of(model.kind, examples.structures, "seg.nrrd")
    files = [f"{_HELD_OUT}/{name}{ending}" for name in names for ending in endings]
    sources = [source for case in given for source in (case.scan, case.labels, case.landmarks)]
    Entry.read(output, "evaluate").require_room(
        [_SCORES, _SUMMARY, REPORT, *files], [table, *sources], overwrite=overwrite
    )
    start_writing(output)

    scores: list[Score] = []
    pictures = {}
    with TemporaryDirectory() as temporary:
        draft = Path(temporary)
        for fold in range(folds):
            report = _fold_progress(progress, fold, folds)
            training = [case for case, its in zip(cases, fold_of, strict=True) if its != fold]
            try:
                trained = copy.copy(model).fit_cases(
                    training, label=label, spacing=spacing, progress=part(report, 0, 0.9)
                )
            except InputError as error:
                raise InputError(f"Training without fold {fold + 1} of {folds}: {error}") from None
            for case, member, its in zip(cases, members, fold_of, strict=True):
                if its == fold:
                    report(0.9, f"Scoring {case.name}")
                    start = Score(case.name, member.subject, member.group, fold + 1, "failed", "")
                    rows, pictures[case.name] = _try_case(
                        trained, case, examples, start, spacing, draft / _HELD_OUT
                    )
                    scores += rows
        progress(0.99, "Drawing the report")
        scores.sort(key=lambda score: score.case)
        evaluation = Evaluation(scores, summarise(scores))
        by_name = dict(zip(names, members, strict=True))
        _write_tables(draft, evaluation, by_name)
        write_evaluation_report(
            draft / REPORT, trained, scores, by_name, pictures, examples.notes, bool(subject)
        )
        Entry.read(output, "evaluate").deliver(contents(draft), {}, overwrite=overwrite)
    return evaluation


def _fold_progress(progress: Progress, fold: int, folds: int) -> Progress:
    whole = part(progress, 0.02, 0.99)
    return lambda done, step: whole((fold + done) / folds, f"Fold {fold + 1} of {folds}: {step}")


def _try_case(
    model: Prior, case: Case, examples: Examples, start: Score, spacing: Spacing, folder: Path
) -> tuple[list[Score], str]:
    """A held-out case's scores and its picture."""
    example = next(example for example in examples.cases if example.name == case.name)
    reference = _reference(example, examples, model)
    landmarks = None
    if example.landmarks is not None:
        # A fold may agree on other names than the whole cohort does.
        own, names = Landmarks(example.landmarks, examples.landmark_names), model.landmark_names
        landmarks = Landmarks(match_landmarks(own, names, case.name), names)
    found, placed = None, None
    quality: Sequence[float] = ()
    try:
        if case.scan is None:
            result = model.describe(reference or landmarks)
        else:
            result = model.segment(case.scan, spacing=spacing)
        result.save(folder, case.name)
        found, placed, quality = result.label_map, result.landmarks, result.quality
        start = start._replace(status=result.status, message=result.message)
    except InputError as error:
        start = start._replace(message=str(error))
    scores = []
    if reference and example.view:
        scores += score_labels(start, found, reference, example.view, quality)
    if landmarks and model.kind == "wavelet":
        scores.append(score_landmarks(start, placed, landmarks))
    points = placed.points if placed and not found else None
    if reference is None and points is None:
        return scores, ""
    scan = example.scan() if example.scan else None
    return scores, picture_uri(overlay(scan, found, reference, points))


def _reference(example: Example, examples: Examples, model: Prior) -> LabelMap | None:
    """The case's labels as training would take them, in the order of this fold's structures."""
    if example.labels is None:
        return None
    names = [structure.name for structure in model.structures]
    places = [
        names.index(structure.name) if structure.name in names else index
        for index, structure in enumerate(examples.structures)
    ]
    values = np.array([0, *np.add(places, 1)], np.uint8)
    structures = tuple(examples.structures[index] for index in np.argsort(places))
    return LabelMap(example.labels.with_array(values[example.labels.array]), structures)


def _write_tables(folder: Path, evaluation: Evaluation, members: dict[str, Member]) -> None:
    covariates = list(next(iter(members.values())).covariates)
    write_table(
        folder / _SCORES,
        [*Score._fields, *covariates],
        ([*score, *members[score.case].covariates.values()] for score in evaluation.scores),
    )
    write_table(folder / _SUMMARY, Summary._fields, evaluation.summary)
