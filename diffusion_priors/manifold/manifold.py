"""A set of shapes with its embedding, and the ways on to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..geometry.volume import Array
from .embedding import Embedding, embed
from .metrics import Blend, karcher_mean, squared_distances
from .neighbours import along_path, neighbours_of
from .options import Options
from .preimage import constant_embedding_weights, karcher_weights, searched_weights


@dataclass(frozen=True, eq=False)
class Manifold:
    features: Array
    """(cases, features), as `metrics` defines them."""
    measure: Array | float
    """The area or volume that each feature stands for."""
    squared: Array
    """(cases, cases) squared distances under that measure."""
    embedding: Embedding
    options: Options

    @classmethod
    def learn(cls, features: Array, measure: float, options: Options) -> "Manifold":
        squared = _among(features, measure, options)
        return cls(features, measure, squared, embed(squared, options), options)

    def seen_through(self, trust: Array) -> "Manifold":
        """The same embedding, with shapes compared only where a new one can be trusted."""
        trust = trust + 1e-6
        measure = self.measure * trust / trust.mean(dtype=float)
        squared = _among(self.features, measure, self.options)
        return Manifold(self.features, measure, squared, self.embedding, self.options)

    @cached_property
    def coordinates(self) -> Array:
        """Where the training shapes fall under this measure."""
        return self.embedding.extend(self.squared)

    def distances(self, shape: Array) -> Array:
        """Squared distances from one row of features to the training shapes."""
        metric = self.options.metric
        return np.asarray(squared_distances(shape[None], self.features, metric, self.measure)[0])

    def project(self, shape: Array) -> tuple[Array, Blend]:
        """A shape's coordinates, and their pre-image."""
        distances = self.distances(shape)
        coordinates = self.embedding.extend(distances)
        mean = self.preimage(coordinates)
        if self.options.preimage == "karcher":
            return coordinates, mean
        goal = np.bincount(mean.cases, mean.weights, len(distances))
        weights = constant_embedding_weights(self.embedding, self.squared, distances, goal)
        # The descent ends with none of the shape itself, unless it stalls far from the manifold.
        return coordinates, Blend(np.arange(len(goal)), weights[:-1] + weights[-1] * goal)

    def preimage(self, target: Array) -> Blend:
        """The Karcher mean of neighbours that embeds nearest the target (eq. 21)."""
        cases = neighbours_of(target, self.coordinates, self.options.neighbours)
        weights = karcher_weights(self.embedding, self.squared, cases, target)
        if self.options.metric == "symmetric-difference":

            def miss(trial: Array) -> float:
                distances = self.distances(self._mean(cases, trial).of(self.features))
                return float(np.linalg.norm(self.embedding.extend(distances) - target))

            weights = searched_weights(miss, weights)
        return self._mean(cases, weights)

    def between(self, first: int, second: int, share: float) -> Blend:
        """The shape at `share` (0 to 1) of the way from one training case to another."""
        cases = range(len(self.features))
        if not (first in cases and second in cases and 0 <= share <= 1):
            raise InputError(f"Give two cases from 0 to {cases[-1]} and a share from 0 to 1.")
        return self._mean(*along_path(self.squared, int(first), int(second), share))

    def _mean(self, cases: Array, weights: Array) -> Blend:
        return karcher_mean(self.features, cases, weights, self.options.metric, self.measure)


def _among(features: Array, measure: Array | float, options: Options) -> Array:
    squared = squared_distances(features, features, options.metric, measure)
    np.fill_diagonal(squared, 0)
    return np.asarray((squared + squared.T) / 2)
