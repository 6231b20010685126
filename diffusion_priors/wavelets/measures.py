"""The usual measures of a shape model. Distances are means over the landmarks, in mm."""

from collections.abc import Callable

import numpy as np

from ..geometry.volume import Array
from .shape_model import ShapeModel


def landmark_error(first: Array, second: Array) -> Array:
    """Between shapes (..., n, d)."""
    return np.asarray(np.linalg.norm(first - second, axis=-1).mean(axis=-1))


def compactness(shapes: Array, variance: float = 0.95) -> int:
    """The number of global modes that hold this share of the aligned shapes' variance."""
    values = np.linalg.svd(
        (shapes - shapes.mean(axis=0)).reshape(len(shapes), -1), compute_uv=False
    )
    energy = np.cumsum(np.r_[0, values[values > 1e-6] ** 2])
    return int(np.searchsorted(energy, variance * energy[-1]))


def generalisation(learn: Callable[[Array], ShapeModel], shapes: Array) -> float:
    """How closely every fifth shape is reconstructed by a model learned from the others."""
    held = np.arange(len(shapes)) % 5 == 1
    model = learn(shapes[~held])
    return float(np.mean([landmark_error(model.reconstruct(each), each) for each in shapes[held]]))


def specificity(model: ShapeModel, shapes: Array, *, seed: int = 0, draws: int = 50) -> float:
    """How far random shapes of the model lie from the nearest training shape."""
    normal = np.random.default_rng(seed).normal(size=(draws, len(model.deviations)))
    drawn = (model.shape(model.limited(row * model.deviations)) for row in normal)
    return float(np.mean([landmark_error(shapes, shape).min() for shape in drawn]))
