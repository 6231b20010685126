"""How the grids of two files relate."""

import numpy as np

from ..geometry.resampling import resample
from ..geometry.volume import Array, Grid, Volume, affine_of

_ROUNDING = 0.05
"""Voxels by which two headers of one grid may differ."""


def offset_in(inner: Grid, outer: Grid) -> Array | None:
    """The index of `inner`'s first voxel in `outer`, if they share a lattice up to rounding."""
    offset = np.rint(outer.to_index(inner.affine[:-1, -1]))
    expected = inner.to_index(inner.corners()) + offset
    same = np.abs(outer.to_index(inner.corners()) - expected).max() < _ROUNDING
    return offset.astype(int) if same else None


def reframed(grid: Grid, start: Array, stop: Array) -> Grid:
    """The same lattice between two indices, which may lie beyond the grid."""
    shape = tuple(int(size) for size in stop - start)
    return Grid(shape, affine_of(grid.affine[:-1, :-1], grid.to_world(start)))


def grown(grid: Grid, points: Array) -> Grid:
    """The grid, extended where it must be to hold the points."""
    indices = np.rint(grid.to_index(points))
    start, stop = (
        np.minimum(indices.min(axis=0), 0),
        np.maximum(indices.max(axis=0) + 1, grid.shape),
    )
    return reframed(grid, start, stop)


def paint(target: Volume, mask: Volume, value: int) -> None:
    """Set the target's voxels that lie in the mask."""
    grid = target.grid
    box = grid.box_around(mask.grid.corners())
    if offset_in(mask.grid, grid) is None:
        box = grid.box_around(mask.grid.corners(), float(mask.spacing.max()))
    part = target.cropped(box)
    if part.array.size:
        whole = part.array.shape == mask.array.shape and offset_in(mask.grid, part.grid) is not None
        inside = mask.array if whole else resample(mask, part.grid, nearest=True)
        part.array[inside] = value
