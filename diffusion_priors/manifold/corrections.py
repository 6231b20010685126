"""The user's points on the true boundary."""

import numpy as np

from ..geometry.volume import Array, Grid
from .fields import Boundary, redistanced, values_at

DOUBT = 1.5
REACH = 1.5


def doubt_near(points: Array, fields: Array, grid: Grid) -> Array:
    """What is left of the trust: the farther the fields miss a point, the wider they are wrong."""
    left = np.ones(grid.shape, np.float32)
    surface = Boundary.of(fields, grid, left, left.size).points
    if not len(surface):
        return left
    for point in points:
        width = DOUBT * np.linalg.norm(surface - point, axis=1).min() + grid.spacing.min()
        left *= 1 - _bell(point, width, grid)
    return left


def pass_through(points: Array, fields: Array, grid: Grid) -> Array:
    """The fields with their boundary drawn locally on to the points."""
    if not len(points):
        return fields
    fields = redistanced(fields, grid.spacing)
    distances = values_at(fields, grid, points)
    given = Boundary.nearest(points, distances)
    gaps = (distances * given.sides).sum(axis=1)
    widths = REACH * (np.abs(gaps) + grid.spacing.min())
    widths = np.minimum(widths, np.max(grid.spacing * grid.shape) / 8)
    bells = np.array([_bell(*each, grid) for each in zip(points, widths, strict=True)])
    system = values_at(bells, grid, points) * (given.sides @ given.sides.T)
    # The ridge lets points that contradict each other meet halfway.
    loads = np.linalg.solve(system.T @ system + 1e-3 * np.eye(len(points)), system.T @ -gaps)
    return np.asarray(fields + np.tensordot(given.sides.T * loads, bells, 1), np.float32)


def _bell(centre: Array, width: float, grid: Grid) -> Array:
    axes = np.indices(grid.shape, dtype=np.float32, sparse=True)
    bell = np.ones((), np.float32)
    for axis, index, step in zip(axes, grid.to_index(centre), grid.spacing, strict=True):
        squared = np.minimum(((axis - index) * step / width) ** 2, 30)
        bell = bell * np.exp(-squared / 2).astype(np.float32)
    return bell
