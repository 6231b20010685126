"""Shapes that are drawn on a few slices only, along one axis or several."""

import numpy as np
from scipy import ndimage

from ..geometry.alignment import boundary_points
from ..geometry.volume import Array, Grid, Volume
from .cleaning import drawn_slices

Slices = dict[int, Array]
"""The drawn slices' numbers, by array axis."""


def sparse_slices(mask: Array) -> Slices:
    """Empty unless the mask is drawn on some slices only."""
    if parallel := drawn_slices(mask):
        return dict([parallel])
    slices, explained = {}, np.zeros_like(mask)
    for axis in range(3) if mask.ndim == 3 else ():
        # Where slices of another axis cross, they leave lines but no area.
        solid = ndimage.binary_erosion(np.moveaxis(mask, axis, 0), np.ones((1, 2, 2), bool))
        areas = np.count_nonzero(solid, axis=(1, 2))
        sheets = np.flatnonzero(areas > 3 * ndimage.grey_opening(areas, 2, mode="constant"))
        if len(sheets):
            slices[axis] = sheets
            np.moveaxis(explained, axis, 0)[sheets] = True
    return slices if np.count_nonzero(mask & explained) > 0.95 * np.count_nonzero(mask) else {}


def slice_outline(mask: Volume, slices: Slices, most: int) -> Array:
    """Boundary points within the drawn slices: their flat faces are no boundary."""
    each, parts = max(20, most // sum(map(len, slices.values()))), []
    for axis, numbers in slices.items():
        for number in numbers:
            points = boundary_points(Volume(mask.array.take(number, axis), np.eye(3)), each)
            parts.append(np.insert(points, axis, number, axis=1))
    return mask.grid.to_world(np.vstack(parts))


def thickened(labels: Volume, slices: Slices) -> Volume:
    """Every voxel given the label of the nearest drawn slice."""
    array, least = labels.array, np.full((1, 1, 1), np.inf)
    for axis, numbers in slices.items():
        gaps = np.abs(np.arange(array.shape[axis])[:, None] - numbers)
        distance = np.moveaxis(gaps.min(axis=1)[:, None, None] * labels.spacing[axis], 0, axis)
        nearest = labels.array.take(numbers[gaps.argmin(axis=1)], axis)
        array, least = np.where(distance < least, nearest, array), np.minimum(least, distance)
    return labels.with_array(array)


def near_slices(slices: Slices, source: Grid, grid: Grid) -> Array:
    """Which voxels of `grid` lie on the drawn slices of `source`."""
    indices = source.to_index(grid.points())
    strides = np.abs(np.linalg.solve(source.affine, grid.affine)[:-1, :-1]).max(axis=1)
    near = np.zeros(grid.shape, bool)
    for axis, numbers in slices.items():
        # Wide enough that a slice is seen wherever it falls between the grid's voxels.
        for number in numbers:
            near |= np.abs(indices[..., axis] - number) < max(0.5, 0.9 * strides[axis])
    return near
