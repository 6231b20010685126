"""One case's labels, made ready to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..files.grids import grown, reframed
from ..files.segmentations import painted
from ..files.segments import Segment
from ..geometry.anatomy import Structure
from ..geometry.volume import Array, Grid, Volume
from ..limits import require_voxels
from .cleaning import far_pieces, fill_gaps
from .problems import Problem
from .readings import share_inside

_MARGIN = 3
_SPECK = 8
"""Voxels up to which a far piece is a stray even if most cases have one."""


@dataclass(eq=False)
class Drawing:
    name: str
    labels: Volume
    view: Grid
    scan: Grid | None
    far: list[list[Array]]
    """For each structure, its small and far pieces."""
    hidden: Array
    """For each structure, the share that a smaller one covers."""


def draw(name: str, groups: Sequence[Sequence[Segment]], grid: Grid, scan: Grid | None) -> Drawing:
    corners = np.vstack([segment.mask.grid.corners() for group in groups for segment in group])
    view = _view(grid, corners, scan)
    box = view.cropped(_widened(view.box_around(corners), view))
    require_voxels(box.shape, name)
    labels = painted(groups, box, name)
    counts = np.array([np.count_nonzero(labels.array == at + 1) for at in range(len(groups))])
    sizes = np.array([max(segment.size for segment in group) for group in groups])
    far = [_far_pieces(labels, value) for value in range(1, len(groups) + 1)]
    return Drawing(name, labels, view, scan, far, 1 - counts * box.voxel_size / sizes)


def parts_of_anatomy(drawings: Sequence[Drawing]) -> Array:
    """For each structure, whether most cases have a far piece of it, which is then no stray."""
    has = [[any(len(one) > _SPECK for one in far) for far in each.far] for each in drawings]
    return np.asarray(np.mean(has, axis=0) > 0.6)


def finish(
    drawing: Drawing, structures: Sequence[Structure], anatomy: Array, problems: list[Problem]
) -> Volume:
    """The labels without strays and gaps, cropped."""

    def warn(cause: str, remedy: str) -> None:
        problems.append(Problem(drawing.name, cause, remedy, fatal=False))

    labels = drawing.labels
    for structure, hidden in zip(structures, drawing.hidden, strict=True):
        if hidden > 0.999:
            raise InputError(
                f"other segments cover all of {structure.name!r}. "
                "Choose labels that do not overlap with --label."
            )
        if hidden > 0.05:
            cause = (
                f"{hidden:.0%} of {structure.name!r} overlaps a smaller structure and goes to it"
            )
            warn(cause, "To keep it whole, choose it alone with --label.")
    for structure, far, real in zip(structures, drawing.far, anatomy, strict=True):
        if strays := [piece for piece in far if not real or len(piece) <= _SPECK]:
            labels.array[tuple(np.vstack(strays).T)] = 0
            cause = f"{sum(map(len, strays))} stray voxels far from {structure.name!r} are ignored"
            warn(cause, "If they belong to it, join them to it.")
    (box,) = ndimage.find_objects((labels.array > 0).view(np.uint8))
    drawn = labels.cropped(_widened(box, labels.grid))
    labels = fill_gaps(drawn)
    if not np.array_equal(labels.array, drawn.array):
        warn("it is drawn on some slices only; the gaps are filled", "Draw more for finer detail.")
    if drawing.scan is not None:
        inside = share_inside(voxel_points(labels, 20_000), drawing.scan, slack=0.75)
        if inside < 0.5:
            raise InputError(
                f"its labels {'barely' if inside else 'do not'} overlap its scan in space. Load "
                "both in Slicer, and check that they are of one case and that no header was lost."
            )
        if inside < 1:
            cause = f"{1 - inside:.1%} of its labels lies beyond its scan; the shape is kept whole"
            warn(cause, "Check that the labels overlay the scan.")
    return labels


def voxel_points(labels: Volume, most: int) -> Array:
    """The centres of some labelled voxels, drawn evenly."""
    flat = np.flatnonzero(labels.array)
    if len(flat) > most:
        flat = np.random.default_rng(0).choice(flat, most, replace=False)
    return labels.grid.to_world(np.column_stack(np.unravel_index(flat, labels.array.shape)))


def _view(grid: Grid, corners: Array, scan: Grid | None) -> Grid:
    """Where the labels tell inside from outside. A cropped file's border is not a cut face."""
    shape = np.array(grid.shape)
    reached = np.rint(grid.to_index(corners))
    tight = (reached.min(axis=0) <= 0).all() and (reached.max(axis=0) >= shape - 1).all()
    if scan is not None:
        return grown(grid, scan.corners())
    return reframed(grid, 0 * shape - _MARGIN, shape + _MARGIN) if tight else grid


def _widened(box: tuple[slice, ...], grid: Grid) -> tuple[slice, ...]:
    return tuple(
        slice(max(side.start - _MARGIN, 0), min(side.stop + _MARGIN, size))
        for side, size in zip(box, grid.shape, strict=True)
    )


def _far_pieces(labels: Volume, value: int) -> list[Array]:
    mask = labels.with_array(labels.array == value)
    if not mask.array.any():
        return []
    (box,) = ndimage.find_objects(mask.array.view(np.uint8))
    return [
        piece + np.array([side.start for side in box]) for piece in far_pieces(mask.cropped(box))
    ]
