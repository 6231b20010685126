"""The user's corrections: pinned landmarks, and points that the surface must pass through."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.volume import Array
from .mesh import Mesh
from .placement import Pulls

_PEAK = 0.6
"""A bump's least width, as a share of its height."""
_REGION = 4.0
_FACING = 1.0


@dataclass(frozen=True, eq=False)
class Guidance:
    pinned: Array
    """(k,) landmarks that stay at `pins` (k, d)."""
    pins: Array
    boundary: Array
    """(b, d) points that belong to whichever surface is nearest."""

    def pulls(self, mesh: Mesh, points: Array, weight: float) -> Pulls:
        pulls = Pulls.towards(self.pinned, self.pins - points[self.pinned], weight)
        if not len(self.boundary):
            return pulls
        nearest, normals, offsets = self._to_boundary(mesh, points)
        return pulls + Pulls(nearest, normals, offsets, np.full(len(nearest), weight))

    def _to_boundary(self, mesh: Mesh, points: Array) -> tuple[Array, Array, Array]:
        nearest = cdist(self.boundary, points[: mesh.dense]).argmin(axis=1)
        normals = mesh.normals(points)[nearest]
        return nearest, normals, np.sum((self.boundary - points[nearest]) * normals, axis=1)

    def met(self, mesh: Mesh, points: Array, width: float) -> Array:
        """The landmarks, bent by smooth bumps at least `width` mm wide to obey the user."""
        points = points.copy()
        for _ in range(3 if len(self.boundary) else 0):
            nearest, normals, offsets = self._to_boundary(mesh, points)
            points += _bumps(mesh, points, nearest, normals * offsets[:, None], width)
        if 0 < len(self.pinned) < len(points):
            points += _bumps(mesh, points, self.pinned, self.pins - points[self.pinned], width)
        points[self.pinned] = self.pins
        return mesh.unfolded(points, self.pinned) if len(self.pinned) < len(points) else points


def _bumps(mesh: Mesh, points: Array, index: Array, shifts: Array, width: float) -> Array:
    """Moves of all the landmarks that shift those at `index`, and spare the far side of a wall.

    Users correct the worst places, so half of a shift is taken as local and half as regional.
    """
    width = max(width, _PEAK * np.linalg.norm(shifts, axis=1).max())
    squared = cdist(points, points[index], "sqeuclidean") / (2 * width**2)
    normals = mesh.normals(points)
    kernel = np.exp(-squared) + np.exp(-squared / _REGION**2)
    kernel *= np.exp(-_FACING * cdist(normals, normals[index], "sqeuclidean"))
    return np.asarray(kernel @ np.linalg.solve(kernel[index] + 0.03 * np.eye(len(index)), shifts))
