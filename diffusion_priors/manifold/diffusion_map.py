"""The first paper on plain arrays, in scikit-learn's manner."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry.distances import redistance
from ..geometry.volume import Array
from .manifold import Manifold
from .metrics import Blend, features_of
from .options import Options


class DiffusionMap:
    """A diffusion map of points, images or signed distance maps, with its pre-images.

    The keywords are the fields of `Options`. Give `spacing`, one step for each array axis, if
    the samples are signed distance maps: pre-images are then made distance maps again.
    """

    def __init__(self, *, spacing: Sequence[float] | None = None, **options: Any) -> None:
        self.spacing = None if spacing is None else np.asarray(spacing, float)
        self.options = Options(**options)

    def fit(self, samples: ArrayLike) -> Self:
        """Learn from `samples`, (n, ...).

        Sets `embedding_` (n, dimension), `eigenvalues_` (dimension,) and `sigma_`.
        """
        self.samples_ = np.asarray(samples, float)
        features = self._features(self.samples_)
        self.manifold_ = Manifold.learn(features, float(self._steps.prod()), self.options)
        self.embedding_ = self.manifold_.embedding.coordinates
        self.eigenvalues_ = self.manifold_.embedding.eigenvalues
        self.sigma_ = self.manifold_.embedding.kernel.sigma
        return self

    def fit_transform(self, samples: ArrayLike) -> Array:
        return self.fit(samples).embedding_

    def transform(self, samples: ArrayLike) -> Array:
        """Coordinates (m, dimension) of new samples, by the Nystrom extension (eq. 19)."""
        squared = [self.manifold_.distances(row) for row in self._features(samples)]
        return self.manifold_.embedding.extend(np.array(squared))

    def inverse_transform(self, coordinates: ArrayLike) -> Array:
        """The Karcher means (m, ...) that embed nearest these coordinates (Algorithm 1)."""
        targets = np.atleast_2d(np.asarray(coordinates, float))
        if targets.shape[1:] != (self.options.dimension,) or not np.isfinite(targets).all():
            raise InputError(f"Give {self.options.dimension} finite coordinates for each point.")
        return self._made(map(self.manifold_.preimage, targets))

    def project(self, samples: ArrayLike, *, trust: ArrayLike | None = None) -> Array:
        """Noisy or occluded samples brought on to the manifold, by Algorithm 1 or 2.

        `trust`, shaped like one sample or like all, is 0 where a sample is not to be compared.
        """
        features = self._features(samples)
        if trust is None:
            return self._made(self.manifold_.project(row)[1] for row in features)
        trusts, shape = np.asarray(trust, float), np.shape(samples)
        if trusts.shape not in (shape, shape[1:]) or not ((trusts >= 0) & (trusts <= 1)).all():
            raise InputError(f"Give a trust from 0 to 1, shaped {shape[1:]} or {shape}.")
        trusts = np.broadcast_to(trusts, shape)
        return self._made(
            self.manifold_.seen_through(np.resize(weights, len(row))).project(row)[1]
            for row, weights in zip(features, trusts, strict=True)
        )

    def path(self, first: int, second: int, *, steps: int = 10) -> Array:
        """Shapes (steps, ...) along the manifold from one training sample to another."""
        shares = np.linspace(0, 1, steps)
        return self._made(self.manifold_.between(first, second, share) for share in shares)

    @property
    def _steps(self) -> Array:
        return np.ones(self.samples_.ndim - 1) if self.spacing is None else self.spacing

    def _features(self, samples: ArrayLike) -> Array:
        array = np.asarray(samples, float)
        if array.ndim < 2 or not array.size or not np.isfinite(array).all():
            raise InputError("Give one or more samples along the first axis, all values finite.")
        if array.shape[1:] != self.samples_.shape[1:]:
            raise InputError(
                f"Each sample has shape {array.shape[1:]}. "
                f"Give samples shaped like the training ones, {self.samples_.shape[1:]}."
            )
        if self._steps.shape != (array.ndim - 1,) or not (self._steps > 0).all():
            raise InputError(f"Give a positive spacing for each of the {array.ndim - 1} axes.")
        return features_of(array, self._steps, self.options.metric)

    def _made(self, blends: Iterable[Blend]) -> Array:
        sums = [blend.of(self.samples_) for blend in blends]
        if self.spacing is None:
            return np.array(sums)
        return np.array([redistance(shape, self.spacing) for shape in sums])
