"""Learning the appearance from posed training scans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.alignment import boundary_points
from ..geometry.frames import snap
from ..geometry.resampling import covered, resample
from ..geometry.volume import Array, Grid, Volume, affine_of, apply
from ..progress import Progress, part
from . import evidence, evidence_lesson, locator_lesson
from .augmentation import patch_shape
from .dilation import fluid_level
from .evidence_lesson import EvidenceLesson, Study
from .intensities import Window, compressed, local_range, overview
from .locator import Locator, covering_grid
from .model import Appearance, coarsened, crop, surroundings
from .network import Network
from .training import Lesson, train

_MOST_COARSE_VOXELS = 1_500_000
_LEAST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Learned:
    appearance: Appearance
    early: Appearance
    """As it stood before it saw the held-out cases."""
    images: list[Array]
    """Each case on the working grid."""


@dataclass(frozen=True)
class Schedule:
    held_out: Sequence[int]
    effort: float
    seed: int


def learn_appearance(
    scans: Sequence[Callable[[], Volume]],
    labels: Sequence[Volume | None],
    poses: Sequence[Array],
    grid: Grid,
    mean: Array,
    schedule: Schedule,
    progress: Progress,
) -> Learned:
    """Scans are read one at a time; only a coarse copy and a crop of each are kept."""
    sides = grid.spacing * grid.shape
    coarse, studies, images, voxels = [], [], [], []
    spacing = float(np.prod(sides) ** (1 / grid.ndim)) / (15 if grid.ndim == 3 else 32)
    for index, (read, pose) in enumerate(zip(scans, poses, strict=True)):
        progress(0.04 * index / len(scans), "Reading the scans")
        scan = read()
        if index == 0:
            content = scan.array.size * scan.grid.voxel_size
            spacing = max(spacing, (content / _MOST_COARSE_VOXELS) ** (1 / grid.ndim))
        voxels.append(scan.spacing.min())
        window = Window.of(scan.array)
        coarse.append(overview(scan, window, spacing))
        study, image = _study(
            scan, window, labels[index], snap(pose, grid.spacing, scan.grid), grid, mean
        )
        studies.append(study)
        images.append(image)
    rng = np.random.default_rng(schedule.seed)

    def trained(
        network: Network, lesson: Lesson, steps: float, step: str, span: tuple[float, float]
    ) -> tuple[Network, Network]:
        report = part(progress, *span)
        return train(
            network,
            lesson,
            cases=len(scans),
            held_out=schedule.held_out,
            steps=max(_LEAST_STEPS, round(steps * schedule.effort)),
            seed=schedule.seed,
            progress=lambda done, _: report(done, step),
        )

    lattice = np.full(grid.ndim, spacing)
    network = Network.random(lattice, locator_lesson.PLAN, 1, 2 + grid.ndim, rng)
    region = affine_of(np.diag(sides * 0.5), grid.centre)
    finder = Locator(network, spacing, region, locator_lesson.orientations_of(poses))
    axes = finder.orientations[0] * spacing
    whole = np.median(
        [covering_grid(each.grid, axes, network.stride).shape for each in coarse], axis=0
    )
    shape = patch_shape(whole, lattice, network.stride, locator_lesson.PATCH_VOXELS)
    patch = Grid(tuple(shape.tolist()), affine_of(np.diag(lattice), -lattice * (shape - 1) / 2))
    lesson: Lesson = locator_lesson.LocatorLesson(region, coarse, poses, patch)
    # A scan that is little more than the structure is soon learned.
    steps = 600 * float(np.clip(np.sqrt(whole.prod() / 8000), 1, 2))
    some = slice(None, None, 1 + len(scans) // 12)
    finders = [
        replace(finder, network=each).calibrated(coarse[some], poses[some])
        for each in trained(network, lesson, steps, "Learning to locate", (0.04, 0.25))
    ]

    readers: Sequence[Network | None] = (None, None)
    if len(mean):
        known = evidence.context(grid, mean)
        network = Network.random(
            grid.spacing, evidence_lesson.PLAN, known.shape[-1] + 1, len(mean) + 2, rng
        )
        shape = patch_shape(
            np.array(grid.shape), grid.spacing, network.stride, evidence_lesson.PATCH_VOXELS
        )
        lesson = EvidenceLesson(studies, grid, mean, shape)
        # A larger grid has more to learn, and a larger cohort more to learn it from.
        work = np.clip(np.sqrt(np.prod(grid.shape) / shape.prod() / 2), 1, 2.4)
        steps = 1600 * float(work * np.clip(len(scans) / 45, 1, 4))
        readers = trained(network, lesson, steps, "Learning the evidence", (0.25, 1.0))
    template = coarsened(Volume(np.mean(images, axis=0), grid.affine))
    final, early = (
        Appearance(grid, mean, template, float(np.median(voxels)), found, reader)
        for found, reader in zip(finders, readers, strict=True)
    )
    return Learned(final, early, images)


def _study(
    scan: Volume, window: Window, labels: Volume | None, pose: Array, grid: Grid, mean: Array
) -> tuple[Study, Array]:
    posed = grid.moved(pose)
    near = crop(scan, window, posed, 0.15 * float(np.max(posed.spacing * posed.shape)))
    values, view = resample(near, posed, fill=None), covered(posed, scan.grid)
    centre, spread = local_range(values[view & surroundings(grid, mean)])
    drawn, boundaries = np.zeros(near.array.shape, np.uint8), []
    if labels is not None:
        drawn = resample(labels, near.grid, nearest=True)
        masks = (labels.with_array(labels.array == index + 1) for index in range(len(mean)))
        boundaries = [apply(np.linalg.inv(pose), boundary_points(mask)) for mask in masks]
    fluids = [fluid_level(near.array[drawn == k + 1], centre, spread) for k in range(len(mean))]
    study = Study(near, near.with_array(drawn), pose, centre, spread, boundaries, fluids)
    return study, compressed(values, centre, spread) * view
