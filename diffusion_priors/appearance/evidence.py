"""Learned voxel evidence, and how far to trust it. One network gives both."""

import numpy as np
from scipy.special import expit, log_softmax

from ..geometry.volume import Array, Grid
from .augmentation import voxel_centres
from .network import Network


def context(grid: Grid, mean: Array) -> Array:
    """What the network knows of each voxel beforehand: its place, and the mean shape's distance."""
    side = np.float32(np.max(grid.spacing * grid.shape))
    maps = np.concatenate([voxel_centres(grid) * (3 / side), np.tanh(mean * (10 / side))])
    return np.ascontiguousarray(np.moveaxis(maps, 0, -1), np.float32)


def read_evidence(network: Network, image: Array, known: Array, view: Array) -> tuple[Array, Array]:
    """Log-probabilities (1 + structures, *shape), and trust."""
    outputs = np.moveaxis(network.predict(image, with_view(known, view)), -1, 0).copy()
    return log_softmax(outputs[1:], axis=0), expit(outputs[0]) * view


def with_view(known: Array, view: Array) -> Array:
    return np.concatenate([known, view[..., None]], axis=-1)
