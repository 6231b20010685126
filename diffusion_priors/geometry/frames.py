"""Model space: the frame, the working grid and the poses that a cohort's shapes share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..progress import Progress, silent
from .alignment import Outline, boundary_points, find_pose, mean_rotation, refine_pose, scale_of
from .distances import redistance
from .resampling import resample
from .volume import Array, Grid, Volume, affine_of, apply

_THICK = 2.5  # Slices this many times thicker than their pixels are worked on one by one.
_MOST_VOXELS = 900_000
_ACROSS = (24, 160)  # The least and most voxels along the structures' longest side.
_MARGIN = 0.09


@dataclass(frozen=True)
class Frames:
    grid: Grid
    poses: list[Array]
    """Similarities from model space to each case, not yet snapped to its slices."""


def distances_on(labels: Volume, structures: int, grid: Grid) -> Array:
    """(structures, *shape) signed distances of labels that are already in the grid's space."""
    fields = []
    for index in range(1, structures + 1):
        share = resample(labels.with_array(labels.array == index), grid, fill=None)
        # Labels are cropped with a margin, so only a cut face is continued, and only nearby.
        share *= resample(_nearby(labels, 0.1 * float(np.max(grid.spacing * grid.shape))), grid)
        fields.append(redistance(np.float32(0.5) - share, grid.spacing))
    return np.stack(fields)


def _nearby(labels: Volume, reach: float) -> Volume:
    """One voxel that covers the volume and `reach` mm round it."""
    sides = np.array(labels.array.shape) + 2 * reach / labels.spacing
    cell = affine_of(np.diag(sides), (np.array(labels.array.shape) - 1) / 2)
    return Volume(np.ones((1,) * labels.ndim, np.uint8), labels.affine @ cell)


def align_labels(
    shapes: Sequence[Volume],
    structures: int,
    starts: list[Array] | None,
    progress: Progress = silent,
) -> Frames:
    """Register label maps to their own mean. `starts` are poses known from landmarks."""
    outlines = [
        [
            boundary_points(shape.with_array(shape.array == index), max(100, 500 // structures))
            for index in range(1, structures + 1)
        ]
        for shape in shapes
    ]
    clouds = [np.concatenate(outline) for outline in outlines]
    sizes = [np.count_nonzero(shape.array) * shape.grid.voxel_size for shape in shapes]
    typical = int(np.argsort(sizes, kind="stable")[len(shapes) // 2])
    lattices = [shape.grid for shape in shapes]
    first = affine_of(_upright_axes(lattices[typical]), clouds[typical].mean(axis=0))

    def template(poses: dict[int, Array]) -> tuple[list[Volume], Outline]:
        points = np.concatenate([apply(np.linalg.inv(poses[i]), clouds[i]) for i in poses])
        step = float(np.ptp(points, axis=0).max()) / (40 if points.shape[1] == 3 else 100)
        grid = _grid_around(points, np.full(points.shape[1], step), 4 * step)
        fields = [
            distances_on(shapes[i].moved(np.linalg.inv(poses[i])), structures, grid) for i in poses
        ]
        mean = np.mean(np.minimum(fields, step * 40), axis=0)
        return [Volume(field, grid.affine) for field in mean], [points]

    def watched(stage: int) -> Iterator[Outline]:
        for index, outline in enumerate(outlines):
            progress((stage + index / len(outlines)) / 2, "Aligning the shapes")
            yield outline

    if starts is None:
        mean, outline = template({typical: first})
        poses = [find_pose(each, mean, outline, first[:-1, :-1]) for each in watched(0)]
        mean, outline = template({i: poses[i] for i in _spread(len(shapes), 12)})
        usual = mean_rotation(poses)
        poses = [find_pose(each, mean, outline, usual) for each in watched(1)]
    else:
        poses = [pose @ np.linalg.inv(starts[typical]) @ first for pose in starts]
    mean, _ = template({i: poses[i] for i in _spread(len(shapes), 16)})
    poses = [refine_pose(each, mean, pose) for each, pose in zip(outlines, poses, strict=True)]
    return settle(poses, clouds, lattices)


def settle(
    poses: list[Array],
    clouds: Sequence[Array],
    lattices: Sequence[Grid] | None,
    *,
    sparse: bool = False,
) -> Frames:
    """Centre model space, give it the cohort's mean size and the scans' axes, and grid it.

    `sparse` clouds are landmarks, whose patches need a wider margin than a boundary does.
    """
    ndim = clouds[0].shape[1]

    def in_model(poses: list[Array]) -> Array:
        pairs = zip(poses, clouds, strict=True)
        return np.concatenate([apply(np.linalg.inv(pose), cloud) for pose, cloud in pairs])

    size = float(np.exp(np.mean(np.log([scale_of(pose) for pose in poses]))))
    axes = np.eye(ndim)
    if lattices is not None:
        seen = [grid.moved(np.linalg.inv(pose)) for grid, pose in zip(lattices, poses, strict=True)]
        axes = mean_rotation([affine_of(_upright_axes(grid), np.zeros(ndim)) for grid in seen])
    change = affine_of(axes / size, in_model(poses).mean(axis=0))
    poses = [pose @ change for pose in poses]
    sides = np.ptp(in_model(poses), axis=0)
    spacing = np.full(ndim, sides.max() / _ACROSS[0])
    snapped = poses
    if lattices is not None:
        pairs = zip(lattices, poses, strict=True)
        spacing = _working_spacing(np.median([_along(*pair) for pair in pairs], axis=0), sides)
        snapped = [snap(pose, spacing, grid) for pose, grid in zip(poses, lattices, strict=True)]
    return Frames(
        _grid_around(in_model(snapped), spacing, _MARGIN * (3 if sparse else 1) * sides.max()),
        poses,
    )


def thick_axis(spacing: Array) -> int | None:
    return int(spacing.argmax()) if spacing.max() > _THICK * np.sort(spacing)[-2] else None


def snap(pose: Array, spacing: Array, scan: Grid) -> Array:
    """The pose, with the working grid's planes laid on the scan's thick slices.

    Slices are often shifted against each other, so blending neighbours would blur the boundary.
    """
    own, theirs = thick_axis(spacing), thick_axis(scan.spacing)
    between = np.linalg.inv(scan.affine) @ pose
    if own is None or theirs is None or np.abs(between[:-1, own] * scan.spacing).argmax() != theirs:
        return pose
    sign = np.sign(between[theirs, own])
    between[theirs, :-1], between[:-1, own] = 0, 0
    slices = spacing[own] / scan.spacing[theirs]
    if abs(slices - round(slices)) < 0.25 * slices:
        slices, between[theirs, -1] = round(slices), round(between[theirs, -1])
    between[theirs, own] = sign * slices / spacing[own]
    return np.asarray(scan.affine @ between)


def _working_spacing(native: Array, sides: Array) -> Array:
    fine = float(np.clip(native.min(), sides.max() / _ACROSS[1], sides.max() / _ACROSS[0]))
    thick = np.arange(len(native)) == thick_axis(native)
    box = sides + 2 * _MARGIN * sides.max()
    while (
        np.prod(box / (spacing := np.where(thick, np.maximum(native, fine), fine))) > _MOST_VOXELS
    ):
        fine *= 1.05
    return spacing


def _grid_around(points: Array, spacing: Array, margin: float) -> Grid:
    """An axis-aligned grid that has a voxel at the origin."""
    low = np.floor((points.min(axis=0) - margin) / spacing + 0.5)
    high = np.ceil((points.max(axis=0) + margin) / spacing - 0.5)
    shape = tuple(int(size) for size in high - low + 1)
    return Grid(shape, affine_of(np.diag(spacing), low * spacing))


def _along(grid: Grid, pose: Array) -> Array:
    """The grid's voxel size along the axis nearest to each of model space's."""
    directions = np.linalg.solve(pose[:-1, :-1], grid.affine[:-1, :-1] / grid.spacing)
    return np.asarray(grid.spacing[linear_sum_assignment(-np.abs(directions))[1]])


def _upright_axes(grid: Grid) -> Array:
    """The grid's axes, ordered and signed to be the rotation nearest to none."""
    directions = grid.affine[:-1, :-1] / grid.spacing
    directions = directions[:, linear_sum_assignment(-np.abs(directions))[1]]
    return mean_rotation([affine_of(directions * np.sign(np.diag(directions)), grid.centre)])


def _spread(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()
