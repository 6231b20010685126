"""A cohort, checked and made ready to learn from."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import InputError
from ..files.cohorts import Case, lacking
from ..files.markups import match_landmarks
from ..files.selection import Labels, as_list
from ..files.volumes import Spacing, read_scan
from ..geometry.anatomy import Structure
from ..geometry.procrustes import centroid_size
from ..geometry.volume import Array, Grid, Volume
from ..limits import MAX_CASES, MIN_CASES, require_at_most
from ..progress import Progress, part, silent
from . import agreement, drawings, outliers
from .problems import COHORT, Problem, noted
from .readings import Reading, read_case


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    scan: Callable[[], Volume] | None
    """Reads the scan, so that a cohort's scans need not all be in memory."""
    labels: Volume | None
    """0, or 1 + a structure's index; without strays or gaps, and cropped with a margin."""
    view: Grid | None
    """The labels' whole field of view. A structure that touches its border is cut there."""
    landmarks: Array | None

    @property
    def size(self) -> float:
        """A length in mm."""
        if self.labels is None:
            return float(centroid_size(np.asarray(self.landmarks)))
        content = np.count_nonzero(self.labels.array) * self.labels.grid.voxel_size
        return float(content ** (1 / self.labels.ndim))


@dataclass(frozen=True, eq=False)
class Examples:
    structures: tuple[Structure, ...]
    landmark_names: tuple[str, ...]
    cases: list[Example]
    """Ordered by content, so that neither their names nor their given order affects a model."""
    notes: tuple[str, ...]
    """Warnings for the user. They name cases, so they must stay out of the model file."""


def prepare(
    cases: Sequence[Case],
    *,
    label: Labels = (),
    spacing: Spacing = None,
    progress: Progress = silent,
) -> Examples:
    """The cohort's examples, or one error that lists every problem that stops training."""
    examples, problems = survey(cases, label=label, spacing=spacing, progress=progress)
    if any(problem.fatal for problem in problems):
        raise InputError("\n".join(map(str, problems)))
    return examples


def survey(
    cases: Sequence[Case],
    *,
    label: Labels = (),
    spacing: Spacing = None,
    progress: Progress = silent,
) -> tuple[Examples, list[Problem]]:
    """The examples that could be made, and every problem, the fatal ones first."""
    require_at_most(len(cases), MAX_CASES, "cases", COHORT, "Train on a sample of them.")
    problems: list[Problem] = []
    readings = []
    for index, case in enumerate(_paired(cases, problems)):
        progress(0.7 * index / len(cases), f"Reading {case.name}")
        readings.append(read_case(case, label, spacing, problems))
    readings = _of_one_dimension(readings, problems)
    structures, labels = _labels(readings, as_list(label), problems, part(progress, 0.7, 0.9))
    names, points = _landmarks(readings, problems)

    failed = {problem.case for problem in problems if problem.fatal}
    keyed = []
    usable = labels.keys() | points.keys()
    for reading in (one for one in readings if one in usable and one.case.name not in failed):
        source = reading.case.scan
        scan = None if source is None else partial(read_scan, source, spacing=spacing)
        volume, view = labels.get(reading, (None, None))
        example = Example(reading.case.name, scan, volume, view, points.get(reading))
        keyed.append((float(f"{example.size:.6g}"), _digest(example, reading), example))
    keyed.sort(key=lambda entry: entry[:2])
    examples = [example for _, _, example in keyed]
    progress(0.9, "Comparing the shapes")
    problems += _duplicates([(digest, example.name) for _, digest, example in keyed])
    problems += _outliers(examples)
    problems.sort(key=lambda problem: not problem.fatal)
    notes = tuple(str(problem) for problem in problems if not problem.fatal)
    return Examples(structures, names, examples, notes), problems


def _paired(cases: Sequence[Case], problems: list[Problem]) -> list[Case]:
    paired = []
    for case in cases:
        if absent := lacking(case, cases):
            cause = f"it is unpaired, with no {' and no '.join(absent)}, and is left out"
            problems.append(Problem(case.name, cause, "Give its files one name.", fatal=False))
        elif case.labels is None and case.landmarks is None:
            problems.append(Problem(case.name, "it has no labels", "Give some.", fatal=True))
        else:
            paired.append(case)
    if len(paired) < MIN_CASES:
        cause = f"a model needs at least {MIN_CASES} complete cases, and it has {len(paired)}"
        problems.append(Problem(COHORT, cause, "Add cases; 15 or more do well.", fatal=True))
    return paired


def _of_one_dimension(readings: list[Reading], problems: list[Problem]) -> list[Reading]:
    counts = Counter(reading.ndim for reading in readings)
    odd = 2 if counts[2] <= counts[3] else 3
    for reading in (reading for reading in readings if reading.ndim == odd):
        cause = f"it is {odd}D, and most cases are not"
        problems.append(Problem(reading.case.name, cause, "Leave it out.", fatal=True))
    return [reading for reading in readings if reading.ndim != odd]


def _labels(
    readings: list[Reading], label: list[str], problems: list[Problem], progress: Progress
) -> tuple[tuple[Structure, ...], dict[Reading, tuple[Volume, Grid]]]:
    found = {reading: reading.segmentation for reading in readings if reading.segmentation}
    structures: tuple[Structure, ...] | None = None
    with noted(COHORT, problems):
        structures = agreement.agree_on_structures(list(found.values()), label) if found else ()
    if structures is None:
        return (), {}
    lone = not label and agreement.are_lone_masks(list(found.values()))
    problems += agreement.differing_values(list(found.values())) if lone else []
    drawn, labels = {}, {}
    for index, (reading, own) in enumerate(found.items()):
        name = reading.case.name
        progress(index / len(found), f"Checking {name}")
        with noted(name, problems):
            if not own.segments:
                raise InputError(f"{own.name}: the label map is empty. Draw it, or leave it out.")
            groups = [own.segments] if lone else agreement.segments_of(own, structures, label)
            drawn[reading] = drawings.draw(name, groups, own.grid, reading.scan_grid)
    anatomy = drawings.parts_of_anatomy(list(drawn.values())) if drawn else np.zeros(0)
    for reading, drawing in drawn.items():
        progress(1, f"Checking {drawing.name}")
        with noted(drawing.name, problems):
            labels[reading] = drawings.finish(drawing, structures, anatomy, problems), drawing.view
    return agreement.without_rare_names(structures, list(found.values()), label), labels


def _landmarks(
    readings: list[Reading], problems: list[Problem]
) -> tuple[tuple[str, ...], dict[Reading, Array]]:
    found = {reading: reading.landmarks for reading in readings if reading.landmarks}
    names = agreement.agree_on_landmarks(list(found.values())) if found else ()
    points = {}
    for reading, landmarks in found.items():
        with noted(reading.case.name, problems):
            points[reading] = match_landmarks(landmarks, names, reading.case.name)
    return names, points


def _digest(example: Example, reading: Reading) -> bytes:
    digest = hashlib.sha256(str(reading.scan_checksum).encode())
    arrays = (example.labels.array, example.labels.affine) if example.labels else ()
    for array in (*arrays, example.landmarks):
        digest.update(b"" if array is None else array.tobytes())
    return digest.digest()


def _duplicates(digests: list[tuple[bytes, str]]) -> list[Problem]:
    first: dict[bytes, str] = {}
    problems = []
    for digest, name in digests:
        if (original := first.setdefault(digest, name)) != name:
            cause = f"it is a copy of {original}, so the model will seem better than it is"
            problems.append(Problem(name, cause, "Remove one of the two.", fatal=False))
    return problems


def _outliers(examples: list[Example]) -> list[Problem]:
    names = [example.name for example in examples]
    sizes = np.array([example.size for example in examples])
    problems = outliers.odd_sizes(names, sizes) if len(sizes) and sizes.all() else []
    if shapes := [example.labels for example in examples if example.labels is not None]:
        problems += outliers.odd_labels(names, shapes)
    if points := [example.landmarks for example in examples if example.landmarks is not None]:
        problems += outliers.odd_landmarks(names, np.stack(points))
    return list(dict.fromkeys(problems))
