"""Fitting a model's surfaces to a boundary: within the model from coarse to fine, then freely.

Training makes its correspondences with the same search, from a model of smooth deformations.
"""

import numpy as np

from ..geometry.volume import Array
from .boundary import Boundary, Offsets
from .guidance import Guidance
from .placement import Placement, Pulls

_STAGES = ((0.0, 12.0, 6.0), (0.3, 8.0, 3.0), (0.6, 5.0, 1.5), (1.0, 4.0, 1.0))
"""The share of the levels in use; the matches' reach and their noise, in edge lengths."""
_MOST_STEPS = 4
_SETTLED = 0.25
_GUIDE_NOISE = 0.1
_STIFFNESS = (3.0, 1.0, 0.5)
_NEAR_STEPS = 3
_NEAR_STIFFNESS = 0.2
_RETURN = 0.15
_RELAX = 0.3


def search_surface(
    placement: Placement, boundary: Boundary, guidance: Guidance
) -> tuple[Array, Array]:
    """The landmarks, and how far the boundary backs each of them."""
    mesh, edge = boundary.mesh, boundary.edge
    for detail, reach, noise in _STAGES:
        for _ in range(_MOST_STEPS):
            found = boundary.far_offsets(placement.points, reach)
            used = np.flatnonzero(found.weights > 1e-3)
            weights = found.weights[used] / (noise * edge) ** 2
            pulls = Pulls(used, found.normals[used], found.lengths[used], weights)
            pulls += guidance.pulls(mesh, placement.points, (_GUIDE_NOISE * noise * edge) ** -2)
            if placement.step(pulls, detail) < _SETTLED * edge:
                break
    points = placement.points
    for stiffness in _STIFFNESS:
        found = boundary.far_offsets(points, _STAGES[-1][1])
        points = _released(boundary, placement, points, found, stiffness)
    for _ in range(_NEAR_STEPS):
        found = boundary.near_offsets(points)
        points = _released(boundary, placement, points, found, _NEAR_STIFFNESS)
    return points, found.weights


def _released(
    boundary: Boundary, placement: Placement, points: Array, found: Offsets, stiffness: float
) -> Array:
    """The landmarks off the model's shape, as a membrane that the offsets pull on.

    Where nothing pulls, they return to the model within a few edges.
    """
    mesh, rest = boundary.mesh, placement.points
    weights = np.minimum(found.weights, 2)[:, None]
    points = mesh.relaxed(points, found.normals, _RELAX * np.minimum(found.weights, 1))
    moves = points - rest
    wanted = weights * (moves + found.lengths[:, None] * found.normals)
    total = weights + stiffness * (1 + _RETURN * placement.prior_weight)
    for _ in range(8):
        moves = (wanted + stiffness * (mesh.neighbours @ moves)) / total
    return np.asarray(rest + moves)
