"""The user's points on the true boundary.

A point speaks for a region as wide as the miss that it corrects. There the evidence is doubted, so
that the prior can bend to the point; what is then left of the miss is closed locally.
"""

import numpy as np

from ..geometry.volume import Array, Grid
from .fields import Boundary, values_at

_WIDTH = 0.62  # For each mm of miss. Under exp(-1/2), the warp would fold.
_LEAST_WIDTH = 1.3  # Voxels.
_SWEEPS = 2  # Points near each other undo a part of each other's work.


def doubt_near(points: Array, fields: Array, grid: Grid) -> Array:
    """The share of the trust that is left in each voxel."""
    left = np.ones(grid.shape, np.float32)
    for point, miss in zip(points, _misses(points, fields, grid), strict=True):
        left *= 1 - _bell(point, miss, grid)
    return left


def pass_through(points: Array, fields: Array, grid: Grid) -> Array:
    """The fields with their boundary drawn on to the points, or as near as the grid goes."""
    if not len(points):
        return fields
    points = grid.to_world(np.clip(grid.to_index(points), 0, np.array(grid.shape) - 1))
    fields, misses = fields.copy(), _misses(points, fields, grid)
    for _ in range(_SWEEPS):
        for point, miss in zip(points, misses, strict=True):
            box = grid.box_around(point[None], 3 * _widths(miss, grid).max())
            fields[:, *box] = _drawn_to(point, fields[:, *box], grid.cropped(box))
    return fields


def _drawn_to(point: Array, fields: Array, grid: Grid) -> Array:
    """A warp, so that what is thin stays thin and what touches goes on touching."""
    (foot,) = _feet(point[None], fields, grid)
    if not (miss := float(np.linalg.norm(foot - point))):
        return fields
    bell = _bell(point, miss, grid)
    bell /= values_at(bell[None], grid, point[None])[0, 0]
    moved = bell > 1e-2
    places = grid.to_world(np.argwhere(moved)) + bell[moved][:, None] * (foot - point)
    fields = fields.copy()
    fields[:, moved] = values_at(fields, grid, places).T
    # Interpolation blunts the tip, so the last fraction of a voxel is an offset.
    values = values_at(fields, grid, point[None])
    (sides,) = Boundary.nearest(point[None], values).sides
    fields -= np.multiply.outer(2 * (values[0] @ sides) * sides, bell)
    return fields


def _misses(points: Array, fields: Array, grid: Grid) -> Array:
    return np.asarray(np.linalg.norm(_feet(points, fields, grid) - points, axis=1))


def _feet(points: Array, fields: Array, grid: Grid) -> Array:
    """The nearest place on the boundary to each point, or the point itself if there is none."""
    surface = Boundary.of(fields, grid, np.ones(grid.shape, bool), fields.size).points
    if not len(surface):
        return points
    return np.array([surface[np.square(surface - p).sum(axis=1).argmin()] for p in points])


def _widths(miss: float, grid: Grid) -> Array:
    """Along each axis, in mm. A point between two thick slices must reach them."""
    return np.maximum(np.hypot(_WIDTH * miss, _LEAST_WIDTH * grid.spacing.min()), grid.spacing / 2)


def _bell(centre: Array, miss: float, grid: Grid) -> Array:
    axes, widths = np.indices(grid.shape, sparse=True), _widths(miss, grid) / grid.spacing
    bell = np.ones((), np.float32)
    for axis, index, width in zip(axes, grid.to_index(centre), widths, strict=True):
        # Clipped, since products that underflow are very slow.
        squared = np.minimum(((axis - index) / width) ** 2, 30)
        bell = bell * np.exp(-squared / 2).astype(np.float32)
    return bell
