"""The part of training that both methods share: model space, appearance and held-out trials."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ..appearance.learning import Schedule, learn_appearance
from ..appearance.model import Appearance
from ..appearance.trials import damaged_sights
from ..geometry.frames import Frames, align_labels, distances_on, settle, snap
from ..geometry.procrustes import generalised_procrustes
from ..geometry.resampling import covered, resample
from ..geometry.topology import Topology
from ..geometry.volume import Array, Grid, Volume, apply
from ..limits import MAX_TRAINING_VALUES, require_at_most
from ..progress import Progress, part, silent
from .calibration import Trial, overlaps
from .examples import Example, Examples
from .fitting import AlignedCase, AlignedCohort, Fit
from .observing import observation_of
from .painting import labels_on
from .problems import COHORT

_MOST_HELD_OUT = 6


@dataclass(frozen=True, eq=False)
class Basis:
    """What a model knows besides its shape prior."""

    grid: Grid
    mean: Array
    """(structures, *grid.shape) mean signed distances."""
    mean_landmarks: Array | None
    topology: Topology
    appearance: Appearance | None
    cases: int
    kept: tuple[float, ...]
    """The Dice of each structure after a trip to the working grid and back."""


@dataclass(frozen=True, eq=False)
class Groundwork:
    basis: Basis
    cohort: AlignedCohort
    held_out: list[int]
    trials: list[Trial]


def lay_groundwork(
    examples: Examples, *, effort: float = 1.0, seed: int = 0, progress: Progress = silent
) -> Groundwork:
    count, structures = len(examples.cases), len(examples.structures)
    scans = [example.scan for example in examples.cases if example.scan]
    share = 0.05 if scans else 1.0
    progress(0, "Aligning the shapes")
    frames = _frames(examples, part(progress, 0, share / 2))
    grid = frames.grid
    values, what = count * structures * prod(grid.shape), "values (cases x structures x voxels)"
    remedy = "Train on fewer cases, or choose fewer structures with --label."
    require_at_most(values, MAX_TRAINING_VALUES, what, COHORT, remedy)
    cases: list[AlignedCase] = []
    for example, pose in zip(examples.cases, frames.poses, strict=True):
        progress(share * (1 + len(cases) / count) / 2, "Aligning the shapes")
        cases.append(_aligned(example, pose, grid, structures))
    mean = sum((case.distances for case in cases if case.distances is not None), np.float32(0))
    # Half precision is ample, and halves the model file.
    mean = np.broadcast_to(mean / count, (structures, *grid.shape)).astype(np.float16)
    points = [case.landmarks for case in cases if case.landmarks is not None]
    shapes = [example.labels for example in examples.cases if example.labels]
    # Cases come ordered by size, so these cover the range without taking its ends.
    shares = (np.arange(held := int(np.clip(count // 5, 1, _MOST_HELD_OUT))) + 0.5) / held
    held_out = (shares * count).astype(int).tolist()
    basis = Basis(
        grid,
        mean.astype(np.float32),
        np.mean(points, axis=0) if points else None,
        Topology.of(shapes, structures),
        None,
        count,
        _kept([(shapes[index], cases[index]) for index in held_out], grid) if shapes else (),
    )
    trials: list[Trial] = []
    if scans:
        labels = [example.labels for example in examples.cases]
        schedule, learning = Schedule(held_out, effort, seed), part(progress, share, 0.97)
        learned = learn_appearance(
            scans, labels, frames.poses, grid, basis.mean, schedule, learning
        )
        basis = replace(basis, appearance=learned.appearance)
        cases = [replace(case, image=i) for case, i in zip(cases, learned.images, strict=True)]
        for index in held_out:
            progress(0.97 + 0.01 * len(trials) / held, "Trying held-out cases")
            rng = np.random.default_rng([seed, index])
            trials += _trials(learned.early, scans[index](), labels[index], rng)
    cohort = AlignedCohort(grid, examples.structures, examples.landmark_names, cases)
    return Groundwork(basis, cohort, held_out, trials)


def _frames(examples: Examples, progress: Progress) -> Frames:
    points = [example.landmarks for example in examples.cases if example.landmarks is not None]
    shapes = [example.labels for example in examples.cases if example.labels]
    poses = list(generalised_procrustes(np.stack(points))[2]) if points else None
    if shapes or poses is None:
        anchored = poses if points and len(points[0]) > points[0].shape[1] else None
        return align_labels(shapes, len(examples.structures), anchored, progress)
    lattices = [example.scan().grid for example in examples.cases if example.scan]
    return settle(poses, points, lattices or None, sparse=True)


def _aligned(example: Example, pose: Array, grid: Grid, structures: int) -> AlignedCase:
    distances, known = None, np.ones(grid.shape, bool)
    if example.labels and example.view:
        pose = snap(pose, grid.spacing, example.view)
        distances = distances_on(example.labels.moved(np.linalg.inv(pose)), structures, grid)
        known = covered(grid.moved(pose), example.view)
    elif example.scan:
        pose = snap(pose, grid.spacing, example.scan().grid)
    points = None if example.landmarks is None else apply(np.linalg.inv(pose), example.landmarks)
    return AlignedCase(pose, distances, known, points, None)


def _kept(pairs: list[tuple[Volume, AlignedCase]], grid: Grid) -> tuple[float, ...]:
    scores = []
    for labels, case in pairs:
        fields = np.asarray(case.distances)
        back = labels_on(Fit(np.zeros(0), 0, fields), grid.moved(case.pose), case.pose, labels.grid)
        scores.append(overlaps(back, labels.array, len(fields)))
    return tuple(np.mean(scores, axis=0).tolist())


def _trials(
    early: Appearance, scan: Volume, labels: Volume | None, rng: np.random.Generator
) -> list[Trial]:
    sights = [early.see(scan)]
    if labels is not None:
        sights += damaged_sights(early, scan, labels, sights[0], rng)
    return [
        Trial(
            observation_of(sight, early.grid, scan.grid, None),
            resample(labels, early.grid.moved(sight.pose), nearest=True) if labels else None,
            sight is sights[0],
        )
        for sight in sights
    ]
