"""The two diffusion operators on landmarks (section 2.2)."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.volume import Array

_NEIGHBOURS = 4
_SUBSETS_PER_LANDMARK = 60


def spatial_operator(points: Array) -> Array:
    """Diffusion between landmarks (n, d) that lie near each other in the mean shape."""
    return _diffusion(cdist(points, points, "sqeuclidean"))


def shape_map_operator(shapes: Array, *, seed: int = 0) -> Array:
    """Diffusion between landmarks that move together in the shapes (N, n, d).

    Two landmarks are as near as the shortest description length of any probed subset that holds
    both (Langs and Paragios, 2008). Subsets are drawn at every distance, most of them nearby.
    """
    count, ndim = shapes.shape[1:]
    size = min(ndim + 1, count)
    mean = shapes.mean(axis=0)
    nearest = np.argsort(cdist(mean, mean), axis=1, kind="stable")
    random = np.random.default_rng(seed)
    lengths = np.full((count, count), np.inf)
    first, second = np.array(list(combinations(range(size), 2))).T
    resolution = max(0.1 * float(shapes.std(axis=0).mean()), 1e-9)
    for reach in np.geomspace(size, count, _SUBSETS_PER_LANDMARK).round().astype(int):
        ranks = random.random((count, reach - 1)).argpartition(size - 2, axis=1)[:, : size - 1] + 1
        subsets = np.take_along_axis(nearest, np.pad(ranks, ((0, 0), (1, 0))), axis=1)
        ends = subsets[:, first], subsets[:, second]
        # A subset's inner distances are its shape, with its pose taken out.
        sides = np.linalg.norm(shapes[:, ends[0]] - shapes[:, ends[1]], axis=-1)
        np.minimum.at(lengths, ends, _description_lengths(sides, resolution)[:, None])
    lengths = np.minimum(lengths, lengths.T)
    excess = lengths - lengths.min(axis=1, keepdims=True)
    excess = np.square(np.maximum(excess, excess.T))
    np.fill_diagonal(excess, 0)
    return _diffusion(excess)


def _description_lengths(samples: Array, resolution: float) -> Array:
    """Nats a case to code each subset's samples (N, subsets, k) by a Gaussian of its own."""
    centred = np.moveaxis(samples - samples.mean(axis=0), 0, -1) / resolution
    covariance = centred @ centred.swapaxes(1, 2) / len(samples)
    return np.asarray(np.linalg.slogdet(np.eye(samples.shape[2]) + covariance)[1] / 2)


def _diffusion(squared: Array) -> Array:
    """A Gaussian whose width follows the local spacing, normalised for density, symmetrically."""
    rank = min(_NEIGHBOURS, len(squared) - 1)
    widths = np.partition(np.where(np.isfinite(squared), squared, 0), -1, axis=1)[:, -1]
    widths = np.minimum(widths, np.partition(squared, rank, axis=1)[:, rank])
    widths = np.sqrt(widths + 1e-3 * widths.mean() + 1e-12)
    scaled = squared / np.outer(widths, widths)
    weights = np.exp(-scaled, where=scaled < 12, out=np.zeros_like(scaled))
    for exponent in (-1.0, -0.5):
        factors = weights.sum(axis=1) ** exponent
        weights *= np.outer(factors, factors)
    return np.asarray(weights)
