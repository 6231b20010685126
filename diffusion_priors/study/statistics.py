"""Permutation tests of a linear model, with the person as the unit.

Covariates are handled as by Freedman and Lane: what is permuted is the residuals of the model
without the predictor. The family-wise correction uses the largest statistic of each permutation.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import factorial, prod

import numpy as np
from scipy import linalg

from ..errors import InputError
from ..geometry.volume import Array
from ..progress import Progress, silent

_BLOCK = 2_000_000
"""How many numbers a block of permutations may hold."""


@dataclass(frozen=True, eq=False)
class Tests:
    """A family of tests, with one entry each."""

    explained: Array
    """The partial R squared: the predictor's share of what the covariates leave."""
    f: Array
    effect: Array
    """(q, tests): each slope over the residual deviation, which for two groups is Cohen's d.

    It has a sign for a single measure; for several together it is a ratio of lengths.
    """
    p: Array
    p_corrected: Array

    @property
    def ranking(self) -> Array:
        """The tests' indices, strongest first."""
        return np.lexsort((-self.f, self.p_corrected))


class LinearModel:
    """Measures of each case against a predictor (cases, q) and covariates (cases, c).

    A person's cases are not independent. If the predictor differs mostly between people, each
    person's cases are averaged and the people are permuted. If it differs mostly within a person,
    each is compared with themselves, and all of a person's residuals change sign together. For
    two cases that is swapping them; for more it allows for people who respond differently.
    """

    def __init__(self, predictor: Array, covariates: Array, people: Array) -> None:
        self.people = people
        self.count = int(people.max()) + 1
        members = np.eye(self.count)[people].T
        self._averaging = members / members.sum(axis=1, keepdims=True)
        spread = np.square(self._from_own_mean(predictor)).sum()
        self.within = bool(2 * spread >= len(people) * predictor.var(axis=0).sum())

        self._nuisance = _basis(self._rows(_standardised(covariates)))
        adjusted = self._residuals(predictor)
        self._tested = _basis(adjusted / predictor.std(axis=0))
        if self._tested.shape[1] < predictor.shape[1]:
            raise InputError(
                "The predictor cannot be told apart from the covariates or the people. Drop the "
                "covariate that says the same, or compare fewer groups at once."
            )
        self._solver = np.linalg.pinv(adjusted)
        self._centre = (self._averaging @ predictor).mean(axis=0)
        self._room = len(people) - self.count if self.within else self.count - 1
        self._room -= self._nuisance.shape[1]
        self.degrees = (predictor.shape[1], self._room - predictor.shape[1])
        if self.degrees[1] < 1 or self.count < 3:
            raise InputError(
                f"{len(people)} cases of {self.count} people are too few for this predictor and "
                "its covariates. Add cases, or use fewer groups or covariates."
            )

    def cautions(self) -> list[str]:
        """A word if the people can be rearranged in so few ways that nothing can be significant."""
        if self.within:
            moving = np.square(self._tested).sum(axis=1) > 1e-12
            ways = 2 ** (len(np.unique(self.people[moving])) - 1)
        else:
            _, alike = np.unique(self._tested.round(9), axis=0, return_counts=True)
            ways = factorial(self.count) // prod(map(factorial, alike))
            if self.degrees[0] == len(alike) - 1:  # Groups of one size can trade places.
                ways //= prod(map(factorial, np.unique(alike, return_counts=True)[1]))
        if ways >= 20:
            return []
        return [
            f"With so few people, p cannot fall below about {1 / ways:.2g}, whatever the effect."
        ]

    def slopes(self, measures: Array) -> Array:
        """(q, ...) the change in measures (cases, ...) per unit of each predictor column."""
        return np.tensordot(self._solver, self._rows(measures), 1)

    def predict(self, measures: Array, predictor: Array) -> Array:
        """The mean at this value (q,) of the predictor, with the covariates at their average."""
        mean = np.tensordot(self._averaging.mean(axis=0), measures, 1)
        return np.asarray(mean + np.tensordot(predictor - self._centre, self.slopes(measures), 1))

    def test(
        self,
        measures: Array,
        *,
        pooled: bool = False,
        permutations: int,
        seed: int = 0,
        progress: Progress = silent,
    ) -> Tests:
        """Test each of m sets of k measures, (cases, m, k).

        The statistic is Pillai's trace, which for one measure ranks as F does. With `pooled`, or
        too few people for a covariance, it is Goodall's F on the summed squares of a set.
        """
        if not measures.size:
            none = np.zeros(0)
            return Tests(none, none, np.zeros((self.degrees[0], 0)), none, none)
        residuals = self._residuals(measures)
        total = np.square(residuals).sum(axis=(0, 2))
        # What does not vary leaves only rounding errors, which must not be tested.
        constant = total <= 1e-18 * np.square(measures).sum(axis=(0, 2))
        residuals[:, constant], total[constant] = 0, 1
        explained = np.square(np.tensordot(self._tested.T, residuals, 1)).sum(axis=(0, 2)) / total
        error = np.maximum(1 - explained, 1e-15) / self.degrees[1]
        slopes = np.tensordot(self._solver, residuals, 1)
        change = slopes[..., 0] if measures.shape[2] == 1 else np.linalg.norm(slopes, axis=2)

        pooled = pooled or measures.shape[2] == 1 or self.degrees[1] <= measures.shape[2]
        scaled = _normalised(residuals, pooled)
        basis = np.hstack([self._tested, self._nuisance]).T
        # Ties count against the finding, whichever way they were rounded.
        observed = self._statistic(basis[None], scaled, pooled)[0] - 1e-9
        reached, reached_anywhere, done = np.ones(len(total)), np.ones(len(total)), 0
        size = max(1, _BLOCK // max(basis.size, scaled[0].size * (len(basis) + 3)))
        for shuffled in self._shuffles(basis, permutations, size, seed):
            statistics = self._statistic(shuffled, scaled, pooled)
            reached += (statistics >= observed).sum(axis=0)
            reached_anywhere += (statistics.max(axis=1, keepdims=True) >= observed).sum(axis=0)
            done += len(shuffled)
            progress(done / permutations, "Permuting")
        return Tests(
            explained,
            explained / self.degrees[0] / error,
            change / np.sqrt(error * total),
            reached / (permutations + 1),
            reached_anywhere / (permutations + 1),
        )

    def _from_own_mean(self, values: Array) -> Array:
        return np.asarray(values - np.tensordot(self._averaging, values, 1)[self.people])

    def _rows(self, values: Array) -> Array:
        """Centred values: a row for each case within its person, or else for each person."""
        if self.within:
            return self._from_own_mean(values)
        means = np.tensordot(self._averaging, values, 1)
        return np.asarray(means - means.mean(axis=0))

    def _residuals(self, values: Array) -> Array:
        rows = self._rows(values)
        fitted = np.tensordot(self._nuisance, np.tensordot(self._nuisance.T, rows, 1), 1)
        return np.asarray(rows - fitted)

    def _shuffles(self, basis: Array, count: int, size: int, seed: int) -> Iterator[Array]:
        """Blocks (size, columns, rows). Shuffling the design is shuffling the residuals."""
        random = np.random.default_rng(seed)
        for start in range(0, count, size):
            draws = random.random((min(size, count - start), self.count))
            if self.within:
                yield basis * np.where(draws < 0.5, -1, 1)[:, None, self.people]
            else:
                yield basis[:, draws.argsort(axis=1)].swapaxes(0, 1)

    def _statistic(self, bases: Array, scaled: Array, pooled: bool) -> Array:
        """(permutations, m), for residuals whose total sum of squares is the identity."""
        parts = bases.reshape(-1, len(scaled)) @ scaled.reshape(len(scaled), -1)
        parts = parts.reshape(*bases.shape[:2], *scaled.shape[1:])
        tested, nuisance = np.split(parts, [self.degrees[0]], axis=1)
        if pooled:
            left = 1 + 1e-12 - np.einsum("pcmk,pcmk->pm", nuisance, nuisance)
            return np.asarray(np.einsum("pqmk,pqmk->pm", tested, tested) / left)
        tested, nuisance = tested.transpose(0, 2, 3, 1), nuisance.transpose(0, 2, 3, 1)
        left = (1 + 1e-12) * np.eye(scaled.shape[2]) - nuisance @ nuisance.swapaxes(2, 3)
        return np.asarray(np.einsum("pmkq,pmkq->pm", tested, np.linalg.solve(left, tested)))


def _standardised(columns: Array) -> Array:
    """So that units do not decide what counts as redundant."""
    return np.asarray((columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300))


def _basis(columns: Array) -> Array:
    """An orthonormal basis of standardised columns, without the redundant ones."""
    if not columns.size:
        return columns
    vectors, lengths, _ = linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > 1e-7])


def _normalised(residuals: Array, pooled: bool) -> Array:
    """Each set of measures with summed squares of 1 if `pooled`, or else whitened."""
    vectors, lengths, _ = np.linalg.svd(residuals.swapaxes(0, 1), full_matrices=False)
    if pooled:
        weights = lengths / np.maximum(np.linalg.norm(lengths, axis=1, keepdims=True), 1e-300)
    else:
        weights = lengths > 1e-7 * lengths[:, :1]
    return np.ascontiguousarray((vectors * weights[:, None]).swapaxes(0, 1))
