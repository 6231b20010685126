"""The user's corrections: pinned landmarks, and points that the surface must pass through."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from ..geometry.surfaces import unit
from ..geometry.volume import Array
from .mesh import Mesh
from .placement import Pulls

_LOCAL = ((1.3, 1.0, 0.7),)
_REGIONAL = (*_LOCAL, (3.0, 0.5, 0.2), (8.0, 0.05, 0.2))
"""Gaussians that add up to a bump: width in edges, height, and fall with the turn of the normal."""
_PEAK = 0.25
"""A bump's least width, as a share of its height."""
_SLACK = 0.1
"""Lets points that contradict each other meet halfway."""
_GUESSED = 0.015
"""A boundary point's weight against a pin's: its landmark is a guess, and its error often local."""


@dataclass(frozen=True, eq=False)
class Guidance:
    pinned: Array
    """(k,) landmarks that stay at `pins` (k, d)."""
    pins: Array
    boundary: Array
    """(b, d) points that belong to whichever surface is nearest."""

    def pulls(self, mesh: Mesh, points: Array, weight: float) -> Pulls:
        pinned = Pulls.towards(self.pinned, self.pins - points[self.pinned], weight)
        if not len(self.boundary):
            return pinned
        nearest = cdist(self.boundary, points[: mesh.dense]).argmin(axis=1)
        normals, edge = mesh.normals(points), mesh.edge_length(points)
        # Where two structures touch, a point moves the wall of both.
        gaps = cdist(points[nearest], points)
        apart = (mesh.parts[nearest, None] == mesh.parts) | (normals[nearest] @ normals.T > -0.5)
        gaps[apart] = np.inf
        shared = gaps.min(axis=1) < edge
        nearest = np.concatenate([nearest, gaps.argmin(axis=1)[shared]])
        shifts = np.concatenate([self.boundary, self.boundary[shared]]) - points[nearest]
        sides = np.where(np.sum(shifts * normals[nearest], axis=1, keepdims=True) < 0, -1, 1)
        # Close by, only the normal part of a shift matters; a far point draws a tip straight to it.
        directions = unit(shifts + edge * sides * normals[nearest])
        offsets = np.sum(shifts * directions, axis=1)
        weights = np.full(len(nearest), _GUESSED * weight)
        return pinned + Pulls(nearest, directions, offsets, weights)

    def met(self, mesh: Mesh, points: Array, edge: float) -> Array:
        """The landmarks, unfolded and bent to obey the user. `edge` is their spacing in mm."""
        points, free = points.copy(), len(self.pinned) < len(points)
        if free and (len(self.pinned) or len(self.boundary)):
            for terms in (_REGIONAL, _LOCAL, _LOCAL):
                points += _bumps(mesh, points, self.pulls(mesh, points, 1), edge, terms)
        points[self.pinned] = self.pins
        return mesh.unfolded(points, self.pinned) if free else points


def _bumps(
    mesh: Mesh, points: Array, pulls: Pulls, edge: float, terms: tuple[tuple[float, ...], ...]
) -> Array:
    """Smooth moves of all the landmarks that meet the pulls, and spare the far side of a wall."""
    index, directions, normals = pulls.index, pulls.directions, mesh.normals(points)
    squared = cdist(points, points[index], "sqeuclidean") / 2
    turns = cdist(normals, normals[index], "sqeuclidean")
    kernel, least = np.zeros_like(squared), _PEAK * np.abs(pulls.offsets).max()
    for width, height, fall in terms:
        kernel += height * np.exp(-squared / max(width * edge, least) ** 2 - fall * turns)
    system = kernel[index] * (directions @ directions.T) + _SLACK * np.eye(len(index))
    loads = linalg.solve(system, pulls.offsets, assume_a="pos")
    return np.asarray(kernel @ (loads[:, None] * directions))
