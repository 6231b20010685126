"""Bending a pre-image on to the trusted boundary, and smoothly on where there is none.

A few dozen shapes span too little to match a new one. What is left over is taken as a Gaussian
process, a displacement and a thickening at several scales, seen at the boundary points.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.linalg import cho_factor, cho_solve

from ..geometry.volume import Array, Grid, apply
from .fields import Boundary

_WIDTHS = np.array([0.2, 0.5, 1.4])  # In radii of the structure.
_DEVIATIONS = np.array([0.8, 0.7, 0.8])  # Of the displacement at each width, in freedoms.
_THICKENING = 0.35  # Its deviation, as a share of the displacement's.
_STEPS = 3  # Of Gauss-Newton.
_NOISE = 0.5  # How many voxels the evidence's boundary is off,
_USERS_NOISE = 0.15  # and a point of the user's.
_OUTLIER = 2.25  # A point that misses by this many medians counts for a quarter.


@dataclass(frozen=True, eq=False)
class Bend:
    back: Array
    """The affine from the working grid's space to the pre-image's."""
    points: Array
    loads: Array
    """(n, d + fields): what each point adds to the displacement and to the fields."""
    widths: Array
    variances: Array

    def apply_to(self, fields: Array, source: Grid, grid: Grid) -> Array:
        """The fields, which lie on `source`, posed and bent on to `grid`."""
        ndim = grid.ndim
        changes = self._on(grid)
        between = (np.linalg.inv(source.affine) @ self.back @ grid.affine).astype(np.float32)
        places = changes[:ndim] / source.spacing.astype(np.float32).reshape(-1, *[1] * ndim)
        axes = np.indices(grid.shape, dtype=np.float32, sparse=True)
        for place, row, size in zip(places, between[:-1], source.shape, strict=True):
            place += sum((step * axis for step, axis in zip(row[:-1], axes, strict=True)), row[-1])
            np.clip(place, 0, size - 1, out=place)
        places = places.reshape(ndim, -1)
        nearest = np.ravel_multi_index(tuple((places + 0.5).astype(np.intp)), source.shape)
        bent, offsets = np.empty((len(fields), len(nearest)), np.float32), changes[ndim:]
        for out, field, offset in zip(bent, fields, offsets.reshape(bent.shape), strict=True):
            # Only near the surface is interpolation worth its time.
            out[:] = field.take(nearest) + offset
            band = np.flatnonzero(np.abs(out) < 2.5 * source.spacing.min())
            out[band] = offset[band] + ndimage.map_coordinates(field, places[:, band], order=1)
        return bent.reshape(len(fields), *grid.shape)

    def _on(self, grid: Grid) -> Array:
        """Displacement and thickening at every voxel, summed on a coarse lattice."""
        fine = [
            start + step * np.arange(size)
            for start, step, size in zip(
                grid.affine[:-1, -1], grid.spacing, grid.shape, strict=True
            )
        ]
        coarse = [
            np.linspace(
                axis[0], axis[-1], min(len(axis), int(2 * np.ptp(axis) / self.widths[0]) + 2)
            )
            for axis in fine
        ]
        total = np.zeros((self.loads.shape[1], *map(len, coarse)), np.float32)
        for width, variance in zip(self.widths, self.variances, strict=True):
            # Clipped, since products that underflow are very slow.
            bells = [
                np.exp(-0.5 * np.minimum(((axis[:, None] - at) / width) ** 2, 30)).astype(
                    np.float32
                )
                for axis, at in zip(coarse, self.points.T, strict=True)
            ]
            # The bells are separable, so the sum over points is one matrix product.
            first = (variance * self.loads.T).astype(np.float32)[:, None] * bells[0]
            rest = bells[1] if grid.ndim == 2 else bells[1][:, None] * bells[2]
            total += np.tensordot(first, rest, (-1, -1))
        for nodes, axis in zip(coarse, fine, strict=True):
            hats = np.array([np.interp(axis, nodes, unit) for unit in np.eye(len(nodes))])
            total = np.tensordot(total, hats.astype(np.float32), (1, 0))
        return total


def bend_to(
    boundary: Boundary,
    certain: Array,
    fields: Array,
    grid: Grid,
    pose: Array,
    *,
    radius: float,
    freedom: float,
    voxel: float,
) -> Bend:
    """The bend that lays posed `fields` on the boundary.

    `freedom` is how many mm they are expected to be off. Points that are not `certain` count
    for less the worse they agree.
    """
    points, back = boundary.points, np.linalg.inv(pose)
    widths, variances = np.maximum(_WIDTHS * radius, 2 * voxel), (_DEVIATIONS * freedom) ** 2
    lengths = np.square(points).sum(axis=1)
    squared = lengths[:, None] + lengths - 2 * points @ points.T
    squared = squared.astype(np.float32)
    kernel = np.zeros(squared.shape)
    for width, variance in zip(widths, variances, strict=True):
        kernel += variance * np.exp(np.maximum(squared * np.float32(-0.5 / width**2), -30))
    start, sides = apply(back, points), boundary.sides * _THICKENING**2 * 2
    loads = np.zeros((len(points), grid.ndim + len(fields)))
    for _ in range(_STEPS if len(points) and freedom else 0):
        changes = kernel @ loads
        moves, offsets = changes[:, : grid.ndim], changes[:, grid.ndim :]
        gaps, slopes = boundary.gaps(fields, grid, start + moves)
        misses = gaps + (offsets * boundary.sides).sum(axis=1)
        scale = _OUTLIER * (np.median(np.abs(misses)) + voxel / 6)
        noise = (voxel * np.where(certain, _USERS_NOISE, _NOISE * (1 + (misses / scale) ** 2))) ** 2
        pulls = np.hstack([slopes, sides])
        system = kernel * (np.hstack([slopes, boundary.sides]) @ pulls.T)
        system[np.diag_indices_from(system)] += noise + 1e-4 * variances.sum()
        factor = cho_factor(system, overwrite_a=True, check_finite=False)
        loads = pulls * cho_solve(factor, (slopes * moves).sum(axis=1) - gaps)[:, None]
    return Bend(back, points, loads, widths, variances)
