"""What drawn labels hold that is not anatomy: stray voxels and slices left undrawn."""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..geometry.distances import signed_distance
from ..geometry.volume import Array, Volume

_SMALL = 0.02
"""The share of its structure under which a piece may be a stray."""
_FAR = 0.25
"""The share of its structure's diagonal beyond which a small piece is one."""


def far_pieces(mask: Volume) -> list[Array]:
    """The voxel indices of each piece that is both small and far from the rest."""
    pieces, count = ndimage.label(mask.array, np.ones((3,) * mask.ndim))
    if count < 2:
        return []
    indices = np.argwhere(pieces)
    owners = pieces[tuple(indices.T)]
    sizes = np.bincount(owners)
    small = (sizes < max(_SMALL * len(owners), 3)) & (sizes < 0.2 * sizes.max())
    minor = small[owners]
    if not minor.any():
        return []
    body = indices[~minor] * mask.spacing
    reach = max(_FAR * np.linalg.norm(np.ptp(body, axis=0)), 3 * mask.spacing.max())
    tree = KDTree(body[:: max(1, len(body) // 20_000)])
    gaps, _ = tree.query(indices[minor] * mask.spacing, distance_upper_bound=reach)
    far = np.setdiff1d(owners[minor], owners[minor][np.isfinite(gaps)])
    return [indices[minor][owners[minor] == piece] for piece in far]


def drawn_slices(mask: Array) -> tuple[int, Array] | None:
    """The axis and the slices of a 3D mask that was drawn on every few slices only."""
    for axis in range(3) if mask.ndim == 3 else ():
        slices = np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
        gaps = np.count_nonzero(np.diff(slices) > 1)
        # Parts of real anatomy are thicker than a slice or two.
        if gaps and (gaps + 1 == len(slices) or (gaps > 1 and len(slices) <= 2 * (gaps + 1))):
            return axis, slices
    return None


def fill_gaps(labels: Volume) -> Volume:
    """The labels with each sparsely drawn structure interpolated between its slices."""
    filled = labels.array.copy()
    for value in range(1, int(labels.array.max()) + 1):
        filled[_interpolated(labels.array == value, labels.spacing) & (filled == 0)] = value
    # Structures that touch on the drawn slices touch between them too.
    between = _interpolated(labels.array > 0, labels.spacing) & (filled == 0)
    if between.any():
        nearest = ndimage.distance_transform_edt(filled == 0, labels.spacing, False, True)
        filled[between] = filled[tuple(nearest[:, between])]
    return labels.with_array(filled)


def _interpolated(mask: Array, spacing: Array) -> Array:
    if (drawn := drawn_slices(mask)) is None:
        return mask
    axis, slices = drawn
    result = np.moveaxis(mask, axis, 0).copy()
    for low, high in pairwise(slices):
        if high > low + 1:
            _fill_between(result[low : high + 1], np.delete(spacing, axis))
    return np.moveaxis(result, 0, axis)


def _fill_between(slab: Array, spacing: Array) -> None:
    """Blend the end slices' distances, each moved along the line between their centres.

    Without that move, a thin structure that runs obliquely would break in the gap.
    """
    fields = [signed_distance(slab[end], spacing) for end in (0, -1)]
    drift = np.subtract(*(ndimage.center_of_mass(slab[end]) for end in (-1, 0)))
    for index in range(1, len(slab) - 1):
        share = index / (len(slab) - 1)
        first = ndimage.shift(fields[0], share * drift, order=1, mode="nearest")
        last = ndimage.shift(fields[1], (share - 1) * drift, order=1, mode="nearest")
        slab[index] = (1 - share) * first + share * last < 0
