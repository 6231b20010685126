"""Signed distances in mm, negative inside."""

import numpy as np
from scipy import ndimage

from .volume import Array


def signed_distance(mask: Array, spacing: Array) -> Array:
    """Distance to the mask's surface, which runs halfway between voxels.

    The array's border is no surface, so a structure that it cuts has no face there.
    """
    return redistance(np.where(mask, np.float32(-1), np.float32(1)), spacing)


def redistance(field: Array, spacing: Array) -> Array:
    """The signed distance to the field's zero level, which stays where it is within a voxel."""
    offsets = _offsets_to_zero(field, spacing)
    near = np.isfinite(offsets[0])
    if not near.any():
        return np.full(field.shape, np.sign(field.flat[0]) * (spacing @ field.shape), np.float32)
    nearest = ndimage.distance_transform_edt(
        ~near, spacing, return_distances=False, return_indices=True
    )
    flat = np.ravel_multi_index(tuple(nearest), field.shape)
    squared = np.zeros(field.shape, np.float32)
    places: tuple[Array, ...] = np.indices(field.shape, dtype=np.int32, sparse=True)
    for axis, index in enumerate(places):
        steps = (nearest[axis] - index).astype(np.float32)
        squared += np.square(steps * np.float32(spacing[axis]) + offsets[axis].take(flat))
    return np.where(field < 0, -np.sqrt(squared + 1e-12), np.sqrt(squared))


def _offsets_to_zero(field: Array, spacing: Array) -> Array:
    """For voxels next to the zero level, the vector to it in mm, (d, *shape); elsewhere NaN."""
    # The plane through the crossings along each axis has the normal 1 / crossing.
    normal = np.zeros((field.ndim, field.size), np.float32)
    values, inside = field.ravel(), field < 0
    for axis in range(field.ndim):
        stride = int(np.prod(field.shape[axis + 1 :]))
        low = np.ravel_multi_index(np.nonzero(np.diff(inside, axis=axis)), field.shape)
        share = np.clip(values[low] / (values[low] - values[low + stride]), 1e-4, 1 - 1e-4)
        normal[axis, low] = 1 / (share * spacing[axis])
        back = 1 / ((share - 1) * spacing[axis])
        ahead = normal[axis, low + stride]
        normal[axis, low + stride] = np.where(-back > ahead, back, ahead)
    with np.errstate(invalid="ignore"):
        offsets = normal / np.square(normal).sum(axis=0)
    return np.asarray(offsets.reshape(field.ndim, *field.shape))
