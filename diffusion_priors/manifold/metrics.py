"""Distances between shapes, and their Karcher means (eq. 20 and 30 to 32).

A shape is a row of features: its signed distances and, for the Sobolev metric, their slopes.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry.volume import Array
from .options import Metric


def features_of(shapes: Array, spacing: Array, metric: Metric) -> Array:
    """Signed distance maps (n, *grid) as rows (n, features)."""
    parts = [shapes]
    if metric == "sobolev":
        parts += [np.gradient(shapes, step, axis=1 + axis) for axis, step in enumerate(spacing)]
    return np.hstack([part.reshape(len(shapes), -1) for part in parts])


def squared_distances(first: Array, second: Array, metric: Metric, measure: Array | float) -> Array:
    """Between all rows, (len(first), len(second)). `measure` is each feature's area or volume."""
    if metric == "symmetric-difference":
        # For indicators the absolute difference equals the squared one.
        return np.square(squared_distances(first < 0, second < 0, "l2", measure) / 2)
    centre, root = second.mean(axis=0, dtype=float), np.sqrt(measure)
    first, second = (first - centre) * root, (second - centre) * root
    lengths = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.asarray(np.maximum(lengths - 2 * first @ second.T, 0))


@dataclass(frozen=True, eq=False)
class Blend:
    """A shape made of training shapes."""

    cases: Array
    weights: Array
    """They sum to 1; in a Karcher mean they are the paper's theta."""
    votes: Array | None = None
    """For the symmetric difference: how far each case has pushed the surface its way."""

    def of(self, shapes: Array) -> Array:
        """The blend of `shapes`, which holds one array for each training case."""
        total = np.zeros(shapes.shape[1:], np.result_type(shapes.dtype, np.float32))
        for place in np.flatnonzero(self.weights):
            shape = shapes[self.cases[place]]
            total += total.dtype.type(self.weights[place]) * shape
            if self.votes is not None:
                total += np.where(shape < 0, -self.votes[place], self.votes[place])
        return total


def karcher_mean(
    features: Array, cases: Array, weights: Array, metric: Metric, measure: Array | float
) -> Blend:
    """The shape with the least weighted sum of squared distances to the cases (eq. 20)."""
    if metric != "symmetric-difference":
        return Blend(cases, weights)
    # No closed form: descend from the weighted sum. Each shape pulls the surface to its own
    # side, as hard as it is far.
    members = features[cases]
    start, signs = weights @ members, np.where(members < 0, -1.0, 1.0)
    measured = signs * measure
    total = np.abs(measured[0]).sum()
    votes = best = np.zeros(len(cases))
    least, stride = np.inf, float(np.abs(members - start).mean()) * 2
    for _ in range(40):
        distances = (total - measured @ np.where(start + votes @ signs < 0, -1.0, 1.0)) / 4
        if (energy := weights @ distances**2) < least:
            least, best = energy, votes
        else:
            stride *= 0.7
        if energy <= 0:
            break
        votes = votes + stride * weights * distances / (weights @ distances + 1e-30)
    return Blend(cases, weights, best)
