"""How large a segment is, and how well it agrees with its reference."""

from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import KDTree

from ..files.volumes import to_image
from ..geometry.anatomy import LabelMap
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


def measure(label_map: LabelMap) -> list[tuple[float, float]]:
    """Each structure's volume and surface area. Crofton's formula does not count voxels' steps."""
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(to_image(occupied(label_map.volume)))
    return [
        (shapes.GetPhysicalSize(value), shapes.GetPerimeter(value))
        if shapes.HasLabel(value)
        else (0.0, 0.0)
        for value in range(1, len(label_map.structures) + 1)
    ]


def occupied(labels: Volume) -> Volume:
    """The box that holds every label, or a single voxel if there is none."""
    boxes = ndimage.find_objects((labels.array > 0).view(np.uint8))
    return labels.cropped(boxes[0] if boxes else (slice(0, 1),) * labels.ndim)
