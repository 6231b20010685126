"""A shape model's pose and coefficients, and the step that fits them to pulls on its landmarks."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from ..geometry.volume import Array, apply
from .shape_model import ShapeModel

_SHARED = 0.5
"""How much of the training coefficients' correlation is believed; few cases overstate it."""
_POSE_DEVIATION = 0.2
"""As a share of the shape's radius, in radians, and as a share of its size."""
_DAMPING = 0.1
_MOST_MODES = 400
"""Finer modes are left out of a search: they cost most of its time and move it least."""


@dataclass(frozen=True, eq=False)
class Pulls:
    """Wishes that landmarks move by `offsets` mm along unit `directions`; weights are 1 / mm2."""

    index: Array
    directions: Array
    offsets: Array
    weights: Array

    @staticmethod
    def towards(index: Array, shifts: Array, weights: Array | float) -> "Pulls":
        """Pulls along every axis at once."""
        count, ndim = shifts.shape
        return Pulls(
            np.repeat(index, ndim),
            np.tile(np.eye(ndim), (count, 1)),
            shifts.ravel(),
            np.repeat(np.broadcast_to(weights, count), ndim),
        )

    def __add__(self, other: "Pulls") -> "Pulls":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Pulls(*(np.concatenate(pair) for pair in pairs))


class Placement:
    """The state of a search. It starts as the mean shape in the pose `start`.

    Only the root of the prior's weight acts here, so that even a stiff model still takes a shape.
    """

    def __init__(self, model: ShapeModel, prior_weight: float, start: Array | None = None) -> None:
        self.model, self.prior_weight = model, prior_weight
        self._start = np.eye(model.mean.shape[1] + 1) if start is None else start
        self._generators = _similarity_generators(model.mean)
        self._motion = np.zeros(len(self._generators))
        self._standard = np.zeros(0)
        self._update()

    def step(self, pulls: Pulls, detail: float = 1.0) -> float:
        """One Gauss-Newton step with the coarsest share `detail` of the levels; returns its mm."""
        model, poses = self.model, len(self._motion)
        levels = model.levels[:_MOST_MODES]
        count = int(np.searchsorted(levels, detail * levels.max(initial=0), side="right"))
        count = max(count, len(self._standard))
        state = np.concatenate(
            [self._motion, self._standard, np.zeros(count - len(self._standard))]
        )
        precision = linalg.block_diag(
            np.eye(poses), self.prior_weight**0.5 * self._precision(count)
        )
        roots = np.sqrt(pulls.weights)
        jacobian = self._jacobian(pulls.index, pulls.directions * roots[:, None], count)
        gradient = jacobian @ (roots * pulls.offsets).astype(np.float32) - precision @ state
        curvature = jacobian @ jacobian.T + precision
        # The relative part covers the rounding of a float32 product.
        curvature[np.diag_indices(len(state))] += _DAMPING + 1e-5 * curvature.diagonal()
        factor = linalg.cho_factor(curvature.T, overwrite_a=True, check_finite=False)
        state += linalg.cho_solve(factor, gradient, check_finite=False)
        limit = model.limit if self.prior_weight else np.inf
        self._motion, self._standard = state[:poses], np.clip(state[poses:], -limit, limit)
        before = self.points
        self._update()
        return float(np.linalg.norm(self.points - before, axis=1).mean())

    def _update(self) -> None:
        self._pose = self._start @ linalg.expm(np.tensordot(self._motion, self._generators, 1))
        self._shape = self.model.shape(
            self._standard * self.model.deviations[: len(self._standard)]
        )
        self.points = apply(self._pose, self._shape)

    def _jacobian(self, index: Array, directions: Array, count: int) -> Array:
        """(pose + modes, pulls): how each parameter moves the landmarks along the directions."""
        model = self.model
        along = (directions @ self._pose[:-1, :-1]).T.astype(np.float32)
        velocities = self._generators[:, :-1, :-1] @ self._shape[index].T
        posed = ((velocities + self._generators[:, :-1, -1:]) * along).sum(axis=1)
        moves = model.fields[:count].take(index, axis=2)
        moves *= along[model.axes[:count]]
        moves *= model.deviations[:count, None, None].astype(np.float32)
        return np.concatenate([posed, moves.sum(axis=1)], dtype=np.float32)

    def _precision(self, count: int) -> Array:
        """The inverse of the coefficients' shrunken correlation matrix, by Woodbury's identity."""
        scores = self.model.scores[:, :count] / self.model.deviations[:count]
        if len(scores) < 2:
            return np.eye(count)
        ridge = (1 - _SHARED) * (len(scores) - 1) / _SHARED
        shared = scores.T @ np.linalg.solve(scores @ scores.T + ridge * np.eye(len(scores)), scores)
        return np.asarray((np.eye(count) - shared) / (1 - _SHARED))


def radius_of(points: Array) -> float:
    """The root mean square distance from the centroid."""
    return float(np.sqrt(points.var(axis=0).sum()))


def _similarity_generators(points: Array) -> Array:
    """Shifts, turns and growth about the centroid, each of one standard deviation."""
    ndim = points.shape[1]
    units = np.eye(ndim)
    linear = [units] + [np.outer(a, b) - np.outer(b, a) for a, b in combinations(units, 2)]
    generators = np.zeros((ndim + len(linear), ndim + 1, ndim + 1))
    generators[:ndim, :-1, -1] = radius_of(points) * units
    generators[ndim:, :-1, :-1] = linear
    generators[ndim:, :-1, -1] = -np.array(linear) @ points.mean(axis=0)
    return _POSE_DEVIATION * generators
