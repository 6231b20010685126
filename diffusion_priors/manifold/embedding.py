"""Diffusion coordinates from squared distances, and their Nystrom extension (section 2)."""

from dataclasses import dataclass

import numpy as np

from ..geometry.volume import Array
from .options import Graph, Options

# Rounding must not decide whether a shape at the very edge of a neighbourhood is in it.
_SLACK = 1 + 1e-6


@dataclass(frozen=True, eq=False)
class Kernel:
    """The Gaussian kernel on the edges of a graph."""

    sigma: float
    graph: Graph
    radii: Array
    """The squared distance up to which each training shape has edges."""
    degree: int
    """In the nearest-neighbour graph, how many others each shape chooses."""

    def __call__(self, squared: Array) -> Array:
        """Rows of weights to the training shapes, each divided by its nearest shape's weight."""
        least = squared.min(axis=-1, keepdims=True)
        weights = np.exp((least - squared) / (2 * self.sigma**2))
        if self.graph == "full":
            return np.asarray(weights)
        edges = squared <= np.maximum(self.radii, least) * _SLACK
        if self.graph == "epsilon":
            return np.asarray(weights * edges)
        own = np.sort(squared, axis=-1)[..., self.degree, None]
        return np.asarray(weights * (0.5 * edges + 0.5 * (squared <= own * _SLACK)))


def make_kernel(squared: Array, options: Options) -> Kernel:
    """Sigma follows the median distance. A sparse graph is widened until it is connected."""
    apart = squared[squared > 1e-12 * squared.max()]
    median = float(np.median(np.sqrt(apart))) if apart.size else 1.0
    radii, degree = np.full(len(squared), median**2), 0
    if options.graph == "epsilon":
        radii = np.maximum(radii, _bottleneck(squared))
    elif options.graph == "nearest":
        ranks = squared.argsort(axis=1, kind="stable").argsort(axis=1)
        wanted = max(2 * options.dimension, np.sqrt(len(squared)), _bottleneck(ranks))
        degree = min(int(wanted), len(squared) - 1)
        radii = np.sort(squared, axis=1)[:, degree]
    return Kernel(options.bandwidth * median, options.graph, radii, degree)


def _bottleneck(lengths: Array) -> float:
    """The least length of edge that connects the graph."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    # SciPy reads a length near 0 as no edge.
    unit = float(lengths.max()) or 1.0
    return max(float(minimum_spanning_tree(lengths / unit + 1).max()) - 1, 0) * unit * _SLACK


@dataclass(frozen=True, eq=False)
class Embedding:
    kernel: Kernel
    density: Array
    """The q of eq. 11, or ones."""
    eigenvalues: Array
    """(dimension,), falling, without the constant eigenvector's."""
    eigenvectors: Array
    """(cases, dimension) right eigenvectors, of unit norm under the stationary distribution."""
    time: int

    @property
    def coordinates(self) -> Array:
        """The training shapes' own, (cases, dimension) (eq. 10)."""
        return np.asarray(self.eigenvectors * self.eigenvalues**self.time)

    def transitions(self, squared: Array) -> Array:
        """Probabilities of a step to each training shape, from squared distances (eq. 12)."""
        weights = self.kernel(squared) / self.density
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def extend(self, squared: Array) -> Array:
        """Coordinates of new shapes, scaled as the training shapes' are (eq. 19)."""
        return np.asarray(self.transitions(squared) @ self._basis)

    def slopes(self, squared: Array) -> Array:
        """The derivative of one shape's coordinates by its squared distances, (cases, k)."""
        steps = self.transitions(squared)
        centred = self._basis - steps @ self._basis
        return np.asarray(steps[:, None] * centred / (-2 * self.kernel.sigma**2))

    @property
    def _basis(self) -> Array:
        return np.asarray(self.eigenvectors * self.eigenvalues ** (self.time - 1))


def embed(squared: Array, options: Options) -> Embedding:
    """Coordinates that too few or equal shapes cannot fill are 0."""
    kernel = make_kernel(squared, options)
    weights = kernel(squared)
    density = weights.sum(axis=1) if options.normalise_density else np.ones(len(weights))
    weights = weights / np.outer(density, density)
    degrees = weights.sum(axis=1)
    root = np.sqrt(degrees / degrees.sum())
    # The walk is conjugate to a symmetric matrix, whose leading eigenvector is `root`.
    symmetric = weights / np.sqrt(np.outer(degrees, degrees)) - np.outer(root, root)
    values, vectors = np.linalg.eigh(symmetric)
    kept = np.flatnonzero(np.abs(values) > 1e-10)[::-1][: options.dimension]
    vectors = vectors[:, kept] / root[:, None]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    spare = (0, options.dimension - len(kept))
    return Embedding(
        kernel,
        density,
        np.pad(values[kept], spare),
        np.pad(vectors, ((0, 0), spare)),
        options.diffusion_time,
    )
