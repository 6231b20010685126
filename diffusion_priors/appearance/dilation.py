"""Dilated copies of fluid-filled structures, such as ventricles and heart chambers.

A patient's may be several times the size of any in training. Without such examples its wide, even
inside passes for a hidden region, and the prior shrinks it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..geometry.frames import thick_axis
from ..geometry.volume import Array, Grid, Volume
from . import augmentation as vary


@dataclass(frozen=True)
class Fluid:
    level: float
    """Its intensity."""
    tolerance: float
    """How far from that a voxel still passes for it."""

    @classmethod
    def of(cls, values: Array, centre: float, spread: float) -> "Fluid | None":
        """A structure's fluid, if its values are even and stand out from the surroundings."""
        if not values.size:
            return None
        lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
        contrast = abs(median - centre)
        if contrast < 1.5 * spread or upper - lower > 0.6 * contrast:
            return None
        level = float(lower if median < centre else upper)  # The rest is mixed with its walls.
        return cls(level, 0.3 * abs(level - centre))

    def pools_near(self, image: Array, inside: Array, grid: Grid, reach: Array) -> Array:
        """Other bodies of this fluid, such as the opposite ventricle, which dilate along."""
        near = ndimage.distance_transform_edt(~inside, _spacing(grid)) < reach
        alike = (near & (np.abs(image - self.level) < self.tolerance)).astype(np.float32)
        sides = np.where(np.arange(grid.ndim) == thick_axis(grid.spacing), 1, 3)
        return np.asarray(alike * ndimage.uniform_filter(alike, sides) > 0.6)


def dilated(
    image: Array, shares: Array, grid: Grid, sources: Array, fill: Array, reach: Array
) -> tuple[Array, Array]:
    """The image and its labels' shares, with the walls of `sources` pushed out by `reach` mm."""
    if not sources.any():
        return image, shares
    spacing = _spacing(grid)
    distances, nearest = ndimage.distance_transform_edt(~sources, spacing, return_indices=True)
    # The neighbours are squeezed, so the push fades beyond the new wall.
    push = np.minimum(distances, reach * np.exp(np.minimum(1 - distances / reach, 0) / 3))
    places = np.indices(grid.shape, dtype=np.float32)
    places += (nearest - places) * (push / (distances + 1e-6))
    probe = vary.Probe(grid, vary.moved(grid.affine, places))
    pushed, *shares_there = (probe.values(Volume(each, grid.affine)) for each in (image, *shares))
    new = np.clip((reach - distances) / spacing.min() - 0.5, 0, 1).astype(np.float32)
    own = np.equal.outer(np.arange(len(shares)), shares.argmax(axis=0)[tuple(nearest)])
    return pushed + new * (fill - pushed), shares_there + new * np.subtract(own, shares_there)


def _spacing(grid: Grid) -> Array:
    """Thick slices count as far apart, so that each dilates on its own."""
    return np.where(np.arange(grid.ndim) == thick_axis(grid.spacing), 1000, 1) * grid.spacing
