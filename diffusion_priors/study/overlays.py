"""Slices of a scan with a result drawn on them. As arrays: a figure costs more than a fit."""

from itertools import permutations

import numpy as np
from scipy import ndimage

from ..geometry.anatomy import LabelMap
from ..geometry.resampling import resample
from ..geometry.volume import Array, Grid, Volume, affine_of

_PIXELS = 192
_ZOOM_OUT = 1.4
_POINT_COLOR = (255, 220, 0)
# The patient's axes that run down and right in each view, and the way down.
_VIEWS = ((1, 0, 1), (2, 0, -1), (2, 1, -1))


def overlay(
    scan: Volume | None,
    found: LabelMap | None,
    reference: LabelMap | None = None,
    points: Array | None = None,
) -> Array:
    """(height, width, 3) bytes: `found` in outline, `reference` as a tint, `points` as dots."""
    maps = [each.volume for each in (reference, found) if each]
    occupied = [each.grid.to_world(_some_voxels(each.array)) for each in maps]
    focus = np.concatenate(occupied + ([] if points is None else [points])) if maps else points
    grids = [each.grid for each in (scan, *maps) if each]
    grid = grids[0] if grids else None
    if focus is None or not len(focus):
        assert grid
        focus = grid.corners()
    planes = _planes(grid, focus)
    greys = _greys(scan, planes)
    views = []
    for plane, grey in zip(planes, greys, strict=True):
        view = np.repeat(grey[..., None], 3, axis=-1)
        if reference:
            labels = _cut(reference.volume, plane, nearest=True)
            inside = labels > 0
            view[inside] = 0.6 * view[inside] + 0.4 * _colors(reference)[labels[inside]]
        if found:
            labels = _cut(found.volume, plane, nearest=True)
            rim = ndimage.maximum_filter(labels, 5) != ndimage.minimum_filter(labels, 5)
            rim &= labels > 0
            view[rim] = _colors(found)[labels[rim]]
        if points is not None:
            for row, column in np.rint(plane.to_index(points)[:, -2:]).astype(int):
                view[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = _POINT_COLOR
        views += [view, np.full((_PIXELS, 3, 3), 255)]
    return np.concatenate(views[:-1], axis=1).astype(np.uint8)


def _some_voxels(labels: Array) -> Array:
    flat = np.flatnonzero(labels)
    return np.stack(np.unravel_index(flat[:: len(flat) // 5000 + 1], labels.shape), axis=1)


def _planes(grid: Grid | None, focus: Array) -> list[Grid]:
    """Square views along the grid's own axes, each through the middle of the points."""
    ndim = focus.shape[1]
    axes = np.eye(ndim)
    if grid:
        axes = grid.affine[:-1, :-1] / grid.spacing
        order = max(permutations(range(ndim)), key=lambda o: np.abs(axes[:, o].diagonal()).sum())
        axes = axes[:, order] * np.where(axes[:, order].diagonal() < 0, -1, 1)
    local = np.linalg.solve(axes, focus.T).T
    pixel = max(_ZOOM_OUT * np.ptp(local, axis=0).max(), 1e-6) / _PIXELS
    planes = []
    for down, right, way in _VIEWS[: 1 if ndim == 2 else 3]:
        centre = (local.min(axis=0) + local.max(axis=0)) / 2
        steps = [way * axes[:, down], axes[:, right]]
        if ndim == 3:
            across = 3 - down - right
            centre[across] = np.quantile(local[:, across], 0.5, method="nearest")
            steps.insert(0, axes[:, across])
        shape = (1, _PIXELS, _PIXELS)[-ndim:]
        linear = pixel * np.stack(steps, axis=1)
        planes.append(
            Grid(shape, affine_of(linear, axes @ centre - linear @ np.subtract(shape, 1) / 2))
        )
    return planes


def _cut(volume: Volume, plane: Grid, *, nearest: bool = False) -> Array:
    fill = 0 if nearest else np.nan
    part = volume.cropped(volume.grid.box_around(plane.corners(), volume.spacing.max()))
    if not part.array.size:
        return np.full(plane.shape[-2:], fill)
    return resample(part, plane, fill=fill, nearest=nearest).reshape(plane.shape[-2:])


def _greys(scan: Volume | None, planes: list[Grid]) -> Array:
    if scan is None:
        return np.zeros((len(planes), _PIXELS, _PIXELS))
    cuts = np.stack([_cut(scan, plane) for plane in planes])
    seen = np.isfinite(cuts)
    low, high = np.percentile(cuts[seen][::7], (1, 99.5)) if seen.any() else (0, 1)
    return np.where(seen, 255 * np.clip((cuts - low) / (high - low or 1), 0, 1), 0)


def _colors(label_map: LabelMap) -> Array:
    """By voxel value, and at full brightness, so that dark ones show on a scan."""
    colors = np.array([(0, 0, 0), *(each.color for each in label_map.structures)]) + 1e-3
    return np.asarray(255 * colors / colors.max(axis=1, keepdims=True))
