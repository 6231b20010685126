"""Dilated copies of fluid-filled structures, such as ventricles and heart chambers.

A patient's may be several times the size of any in training. Without such examples its wide, even
inside passes for a hidden region, and the prior shrinks it.
"""

import numpy as np
from scipy import ndimage

from ..geometry.frames import thick_axis
from ..geometry.volume import Array, Grid, Volume
from . import augmentation as vary


def fluid_level(values: Array, centre: float, spread: float) -> float | None:
    """The structure's own intensity, if it is even and stands out from its surroundings."""
    if not values.size:
        return None
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    contrast = abs(median - centre)
    if contrast < 1.5 * spread or upper - lower > 0.6 * contrast:
        return None
    return float(lower if median < centre else upper)  # The other half is mixed with its walls.


def dilated(
    image: Array, shares: Array, grid: Grid, label: int, level: float, reach: Array
) -> tuple[Array, Array]:
    """The image and its labels' shares, with a structure's walls pushed out by `reach` mm."""
    outside = shares[label] < 0.5
    if outside.all():
        return image, shares
    spacing = grid.spacing
    if (flat := thick_axis(spacing)) is not None:
        spacing[flat] *= 1000  # Each thick slice on its own.
    distances, nearest = ndimage.distance_transform_edt(outside, spacing, return_indices=True)
    # The neighbours are squeezed, so the push fades beyond the new wall.
    push = np.minimum(distances, reach * np.exp(np.minimum(1 - distances / reach, 0) / 3))
    places = np.indices(grid.shape, dtype=np.float32)
    places += (nearest - places) * (push / (distances + 1e-6))
    probe = vary.Probe(grid, vary.moved(grid.affine, places))
    pushed, *shares_there = (probe.values(Volume(each, grid.affine)) for each in (image, *shares))
    new = np.clip((reach - distances) / spacing.min() - 0.5, 0, 1).astype(np.float32)
    own = np.eye(len(shares), dtype=np.float32)[label].reshape(-1, *[1] * grid.ndim)
    filled = pushed + new * (level + vary.grain_of(image) - pushed)
    return filled, shares_there + new * (own - shares_there)
