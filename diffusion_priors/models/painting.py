"""A fitted shape as labels and as surfaces."""

from functools import reduce

import numpy as np

from ..geometry.resampling import resample
from ..geometry.surfaces import Surface, contour, fill
from ..geometry.topology import Topology
from ..geometry.volume import Array, Grid, Volume
from .fitting import Fit

_SLAB_VOXELS = 2**24  # Larger grids are painted in slabs and tidied at the working resolution.


def labels_on(fit: Fit, posed: Grid, pose: Array, target: Grid) -> Array:
    """0, or 1 + a structure's index. `posed` is the working grid, moved by `pose`."""
    labels = np.zeros(target.shape, np.uint8)
    thickness = max(1, _SLAB_VOXELS // max(1, labels[:1].size))
    for start in range(0, len(labels), thickness):
        rows = slice(start, min(start + thickness, len(labels)))
        slab = target.cropped((rows, *(slice(0, size) for size in target.shape[1:])))
        for index, surface in reversed(list(enumerate(fit.surfaces or [], 1))):
            labels[rows][fill(surface.moved(pose), slab)] = index
        least = np.zeros(slab.shape, np.float32)
        for index, field in enumerate([] if fit.fields is None else fit.fields, 1):
            values = resample(Volume(field, posed.affine), slab, fill=1)
            labels[rows][values < least] = index
            np.minimum(least, values, out=least)
    return labels


def working_labels(fit: Fit, grid: Grid) -> Array:
    if fit.fields is None:
        return labels_on(fit, grid, np.eye(grid.ndim + 1), grid)
    return np.asarray((fit.fields.argmin(axis=0) + 1) * (fit.fields.min(axis=0) < 0), np.uint8)


def tidy_labels(
    fit: Fit, grid: Grid, pose: Array, target: Grid, topology: Topology
) -> tuple[tuple[slice, ...], Array]:
    """The box of `target` that the shape touches, and the labels in it."""
    posed = grid.moved(pose)
    if fit.fields is not None:
        points = posed.to_world(np.argwhere(fit.fields.min(axis=0) < 0))
    else:
        points = np.concatenate([surface.moved(pose).points for surface in fit.surfaces or []])
    box = target.box_around(points if len(points) else posed.centre[None], posed.spacing.max())
    part = target.cropped(box)
    if not all(part.shape):
        return box, np.zeros(part.shape, np.uint8)
    if np.prod(part.shape) <= _SLAB_VOXELS:
        return box, topology.tidied(labels_on(fit, posed, pose, part))
    if fit.fields is not None:
        fit = Fit(fit.coordinates, fit.strain, _tidy_fields(fit, grid, topology))
    return box, labels_on(fit, posed, pose, part)


def surfaces_of(fit: Fit, grid: Grid, topology: Topology) -> list[Surface]:
    """In model space."""
    if fit.fields is None:
        return fit.surfaces or []
    fields = list(_tidy_fields(fit, grid, topology))
    rivals = (
        reduce(np.minimum, fields[:index] + fields[index + 1 :], np.zeros_like(field))
        for index, field in enumerate(fields)
    )
    return [
        contour(Volume(field - rival, grid.affine))
        for field, rival in zip(fields, rivals, strict=True)
    ]


def _tidy_fields(fit: Fit, grid: Grid, topology: Topology) -> Array:
    labels, fields = working_labels(fit, grid), np.array(fit.fields)
    tidy = topology.tidied(labels)
    changed = tidy != labels
    owners = np.arange(1, len(fields) + 1)[:, None] == tidy[changed]
    fields[:, changed] = np.where(owners, -0.5, 0.5) * grid.spacing.min()
    return fields
