"""The shape behind landmarks that have noise and outliers."""

import numpy as np

from ..geometry.procrustes import fit_similarity
from ..geometry.volume import Array
from .placement import Placement, Pulls, radius_of
from .shape_model import ShapeModel

_WILD = 4.0


def denoise(model: ShapeModel, points: Array, index: Array | None = None) -> Array:
    """The likeliest shape behind all the landmarks, or those at `index`, in their own pose."""
    index = np.arange(len(points)) if index is None else index
    placement = Placement(model, 1.0, fit_similarity(model.mean[index], points))
    floor = 1e-3 * radius_of(points)
    for detail in (0.0, 0.0, 0.5, 1.0, 1.0, 1.0, 1.0):
        shifts = points - placement.points[index]
        squared = np.square(shifts).sum(axis=1)
        typical = np.median(squared) + floor**2
        weights = points.shape[1] / typical / (1 + np.square(squared / (4 * typical)))
        placement.step(Pulls.towards(index, shifts, weights), detail)
    return placement.points


def misplaced(model: ShapeModel, points: Array, index: Array) -> Array:
    """Which points miss the model by far more than the rest do, and than landmarks vary."""
    misses = np.linalg.norm(denoise(model, points, index)[index] - points, axis=1)
    spread = np.median(np.linalg.norm(model.scores, axis=1)) / np.sqrt(len(model.mean))
    usual = max(np.median(misses), spread, 1e-3 * radius_of(points))
    return np.asarray(misses > _WILD * usual)
