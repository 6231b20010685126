"""How well a segment agrees with its reference."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..geometry.volume import Array, Volume


class Agreement(NamedTuple):
    """The distances are in mm, between the centres of surface voxels; None if a mask is empty."""

    dice: float
    hd95: float | None
    """The larger of the two directed 95th percentiles."""
    mean_distance: float | None
    """The mean over the surface voxels of both masks."""


def agreement(found: Array, reference: Array, spacing: Array) -> Agreement:
    """Of two masks on one grid."""
    if not (found.any() and reference.any()):
        return Agreement(float(not found.any() and not reference.any()), None, None)
    box = ndimage.find_objects((found | reference).view(np.uint8))[0]
    found, reference = found[box], reference[box]
    dice = 2 * np.sum(found & reference) / (found.sum() + reference.sum())
    first, second = (
        np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing for mask in (found, reference)
    )
    directed = KDTree(second).query(first)[0], KDTree(first).query(second)[0]
    return Agreement(
        float(dice),
        float(max(np.percentile(distances, 95) for distances in directed)),
        float(np.concatenate(directed).mean()),
    )


def occupied(labels: Volume) -> Volume:
    """The box that holds every label, or a single voxel if there is none."""
    boxes = ndimage.find_objects((labels.array > 0).view(np.uint8))
    return labels.cropped(boxes[0] if boxes else (slice(0, 1),) * labels.ndim)
