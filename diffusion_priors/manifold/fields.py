"""Several structures as one level set.

`fields` is (1 + structures, *shape), background first, and a voxel belongs to the least of them,
so structures can neither overlap nor leave a gap between each other.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry.distances import redistance
from ..geometry.resampling import sample
from ..geometry.volume import Array, Grid, Volume

# Steps of a low-discrepancy sequence, by which boundary points are thinned evenly.
_SCATTER = np.array([0.8191725134, 0.6710436067, 0.5497004779])


def with_background(distances: Array) -> Array:
    """Fields from the structures' signed distances."""
    return np.concatenate([-distances.min(axis=0, keepdims=True), distances])


def labels_of(fields: Array) -> Array:
    labels, least = np.zeros(fields.shape[1:], np.uint8), fields[0]
    for index in range(1, len(fields)):
        labels[fields[index] < least] = index
        least = np.minimum(least, fields[index])
    return labels


def margin_of(fields: Array, index: int) -> Array:
    """A field that is negative exactly where this one is the least."""
    return np.asarray((fields[index] - np.delete(fields, index, axis=0).min(axis=0)) / 2)


def redistanced(fields: Array, spacing: Array) -> Array:
    """The same shapes as signed distances."""
    distances = np.stack([redistance(margin_of(fields, i), spacing) for i in range(1, len(fields))])
    if len(distances) == 1:
        return with_background(distances)
    return np.concatenate([redistance(margin_of(fields, 0), spacing)[None], distances])


def values_at(fields: Array, grid: Grid, points: Array) -> Array:
    """Each field at points (..., d), as (..., fields)."""
    return np.stack([sample(Volume(field, grid.affine), points) for field in fields], axis=-1)


@dataclass(frozen=True, eq=False)
class Boundary:
    """Points where two fields meet."""

    points: Array
    sides: Array
    """(n, fields): 1/2 for the field on one side of a point and -1/2 for that on the other."""

    @classmethod
    def of(cls, fields: Array, grid: Grid, trust: Array, most: int) -> "Boundary":
        """About `most` points of the level set, fewer where it is trusted less."""
        labels = labels_of(fields)
        units = np.eye(grid.ndim, dtype=int)
        faces = [np.flatnonzero(np.diff(labels, axis=axis)) for axis in range(grid.ndim)]
        axes = np.repeat(np.arange(grid.ndim), [len(part) for part in faces])
        low = np.concatenate(
            [
                np.transpose(np.unravel_index(part, tuple(grid.shape - unit)))
                for part, unit in zip(faces, units, strict=True)
            ]
        )
        near, far = tuple(low.T), tuple((low + units[axes]).T)
        areas = 1 / grid.spacing[axes]
        chance = np.minimum(most * areas / areas.sum(), 1) * np.minimum(trust[near], trust[far])
        kept = (low @ _SCATTER[: grid.ndim] + 0.37 * axes) % 1 < chance
        first, second = labels[near], labels[far]
        before = fields[(second, *near)] - fields[(first, *near)]
        after = fields[(first, *far)] - fields[(second, *far)]
        share = before / (before + after + 1e-12)
        points = grid.to_world(low + share[:, None] * units[axes])
        return cls(points[kept], _sides(first[kept], second[kept], len(fields)))

    @classmethod
    def nearest(cls, points: Array, distances: Array) -> "Boundary":
        """Points assigned to the two regions nearest to each, from their distances (n, fields)."""
        order = distances.argsort(axis=1, kind="stable")
        return cls(points, _sides(order[:, 0], order[:, 1], distances.shape[1]))

    def gaps(self, fields: Array, grid: Grid, places: Array) -> tuple[Array, Array]:
        """How far `fields` are from meeting at `places` (n, d), and the slope of that (n, d)."""
        steps = np.diag(grid.spacing / 2)
        stencil = np.concatenate([np.zeros((1, grid.ndim)), steps, -steps])[:, None]
        probes = (values_at(fields, grid, places + stencil) * self.sides).sum(axis=-1)
        return probes[0], (probes[1 : grid.ndim + 1] - probes[grid.ndim + 1 :]).T / grid.spacing

    def outline(self) -> list[Array]:
        """The points of each structure."""
        return [self.points[side != 0] for side in self.sides.T[1:]]


def _sides(first: Array, second: Array, count: int) -> Array:
    unit = np.eye(count) / 2
    return np.asarray(unit[np.maximum(first, second)] - unit[np.minimum(first, second)])
