"""Learning the appearance from posed training scans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.alignment import boundary_points, scale_of
from ..geometry.frames import snap
from ..geometry.resampling import covered, resample
from ..geometry.volume import Array, Grid, Volume, affine_of, apply
from ..progress import Progress, part
from . import evidence_lesson, locator_lesson
from .augmentation import patch_shape
from .dilation import Fluid
from .evidence_lesson import EvidenceLesson, Study
from .intensities import Window, compressed, local_range, overview
from .locator import Locator, covering_grid
from .model import Appearance, coarsened, coarseness, crop, surroundings, unblended
from .network import Network
from .training import Lesson, train

_MOST_COARSE_VOXELS = 1_500_000
_LEAST_STEPS = 60
_BLOCKY = 1.4  # The usual coarseness from which voxels are not blended.
_REACH = 0.15  # How far beyond the working grid a warped patch may look, as a share of its side.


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

    def run(
        self, network: Network, lesson: Lesson, cases: int, steps: float, progress: Progress
    ) -> tuple[Network, Network]:
        """The trained network, and its state before it saw the held-out cases."""
        return train(
            network,
            lesson,
            cases=cases,
            held_out=self.held_out,
            steps=max(_LEAST_STEPS, round(steps * self.effort)),
            seed=self.seed,
            progress=progress,
        )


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
    coarse, crops, snapped, voxels = [], [], [], []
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
        snapped.append(snap(pose, grid.spacing, scan.grid))
        reach = _REACH * scale_of(pose) * sides.max()
        crops.append(crop(scan, window, grid.moved(snapped[-1]), reach))
    blocky = bool(np.median([coarseness(near.grid, grid).max() for near in crops]) > _BLOCKY)
    studies, images = [], []
    for near, drawn, pose in zip(crops, labels, snapped, strict=True):
        progress(0.04, "Reading the scans")
        study, image = _study(unblended(near, grid) if blocky else near, drawn, pose, grid, mean)
        studies.append(study)
        images.append(image)

    rng = np.random.default_rng(schedule.seed)
    finders = _locators(coarse, poses, grid, spacing, schedule, rng, part(progress, 0.04, 0.25))
    readers: Sequence[Network | None] = (None, None)
    if len(mean):
        readers = _readers(studies, grid, mean, schedule, rng, part(progress, 0.25, 1))
    template = coarsened(Volume(np.mean(images, axis=0), grid.affine))
    final, early = (
        Appearance(grid, mean, template, float(np.median(voxels)), finder, reader, blocky)
        for finder, reader in zip(finders, readers, strict=True)
    )
    return Learned(final, early, images)


def _locators(
    coarse: Sequence[Volume],
    poses: Sequence[Array],
    grid: Grid,
    spacing: float,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Locator]:
    lattice = np.full(grid.ndim, spacing)
    network = Network.random(lattice, locator_lesson.PLAN, 1, 2 + grid.ndim, rng)
    region = affine_of(np.diag(grid.spacing * grid.shape * 0.5), grid.centre)
    finder = Locator(network, spacing, region, locator_lesson.orientations_of(poses))
    axes = finder.orientations[0] * spacing
    whole = np.median(
        [covering_grid(each.grid, axes, network.stride).shape for each in coarse], axis=0
    )
    shape = patch_shape(whole, lattice, network.stride, locator_lesson.PATCH_VOXELS)
    patch = Grid(tuple(shape.tolist()), affine_of(np.diag(lattice), -lattice * (shape - 1) / 2))
    lesson = locator_lesson.LocatorLesson(region, coarse, poses, patch)
    # A scan that is little more than the structure is soon learned.
    steps = 600 * float(np.clip(np.sqrt(whole.prod() / 8000), 1, 2))
    networks = schedule.run(
        network, lesson, len(coarse), steps, lambda done, _: progress(done, "Learning to locate")
    )
    some = slice(None, None, 1 + len(coarse) // 12)
    return [replace(finder, network=n).calibrated(coarse[some], poses[some]) for n in networks]


def _readers(
    studies: Sequence[Study],
    grid: Grid,
    mean: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Network, Network]:
    context = grid.ndim + len(mean) + 1  # The place, the mean shapes and the view.
    network = Network.random(grid.spacing, evidence_lesson.PLAN, context, len(mean) + 2, rng)
    shape = patch_shape(
        np.array(grid.shape), grid.spacing, network.stride, evidence_lesson.PATCH_VOXELS
    )
    lesson = EvidenceLesson(studies, grid, mean, shape)
    # A larger grid has more to learn, and a larger cohort more to learn it from.
    work = np.clip(np.sqrt(np.prod(grid.shape) / shape.prod() / 2), 1, 2.4)
    steps = 1600 * float(work * np.clip(len(studies) / 45, 1, 4))
    return schedule.run(
        network,
        lesson,
        len(studies),
        steps,
        lambda done, _: progress(done, "Learning the evidence"),
    )


def _study(
    near: Volume, labels: Volume | None, pose: Array, grid: Grid, mean: Array
) -> tuple[Study, Array]:
    posed = grid.moved(pose)
    values, view = resample(near, posed, fill=None), covered(posed, near.grid)
    centre, spread = local_range(values[view & surroundings(grid, mean)])
    drawn, boundaries = np.zeros(near.array.shape, np.uint8), []
    if labels is not None:
        drawn = resample(labels, near.grid, nearest=True)
        masks = (labels.with_array(labels.array == index + 1) for index in range(len(mean)))
        boundaries = [apply(np.linalg.inv(pose), boundary_points(mask)) for mask in masks]
    fluids = [Fluid.of(near.array[drawn == k + 1], centre, spread) for k in range(len(mean))]
    study = Study(near, near.with_array(drawn), pose, centre, spread, boundaries, fluids)
    return study, compressed(values, centre, spread) * view
