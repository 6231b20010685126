"""Keeping structures together where they touch in training."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry.volume import Array
from .mesh import Mesh

_TOUCHING = 0.3
_REACH = 1.0
_OVERLAP = 0.3
"""All three in voxels."""


def find_contacts(mesh: Mesh, shapes: Array, voxel: float) -> Array:
    """(n,) the earlier structure that each landmark lies against in many shapes, or -1."""
    votes = np.zeros((mesh.parts.max() + 2, len(mesh.parts)))
    votes[0] = 0.25 * len(shapes)
    for points in shapes:
        normals = mesh.normals(points)
        for part in range(mesh.parts.max()):
            later = np.flatnonzero(mesh.parts > part)
            gaps = _gaps(mesh, points, normals, later, part)
            votes[part + 1, later] += gaps < _TOUCHING * voxel
    return np.asarray(votes.argmax(axis=0) - 1)


def sealed(mesh: Mesh, points: Array, contacts: Array, voxel: float, support: Array) -> Array:
    """Touching landmarks pushed just into the earlier structure, which wins the overlap.

    A wider gap stays if the image supports it.
    """
    points, normals = points.copy(), mesh.normals(points)
    for part in np.unique(contacts[contacts >= 0]):
        later = np.flatnonzero(contacts == part)
        gaps = _gaps(mesh, points, normals, later, part)
        close = gaps < voxel * _REACH * (3 - 2 * support[later])
        moves = np.zeros(len(points))
        moves[later] = np.maximum(np.where(close, gaps + _OVERLAP * voxel, 0), 0)
        # A landmark that went much farther than its neighbours would be a spike.
        points += np.minimum(moves, 2 * (mesh.neighbours @ moves))[:, None] * normals
    return points


def _gaps(mesh: Mesh, points: Array, normals: Array, index: Array, part: int) -> Array:
    """The mm from some landmarks to a structure; infinite for those that do not face it."""
    own = np.flatnonzero(mesh.parts == part)
    distances, nearest = KDTree(points[own]).query(points[index])
    nearest = own[nearest]
    gaps = np.sum((points[index] - points[nearest]) * normals[nearest], axis=1)
    facing = np.sum(normals[index] * normals[nearest], axis=1) < -0.5
    return np.where(facing & (distances < np.abs(gaps) + mesh.edge_length(points)), gaps, np.inf)
