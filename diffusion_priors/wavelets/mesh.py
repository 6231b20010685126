"""How landmarks are joined into surfaces, and what keeps those surfaces in good order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry.surfaces import Surface, unit
from ..geometry.volume import Array


@dataclass(frozen=True, eq=False)
class Mesh:
    """Landmarks are each structure's surface points in turn, then the user's named points."""

    faces: Array
    parts: Array
    """(n,) each landmark's structure; -1 for a named point."""
    ties: Array
    """(k, 2) named points, and the surface points that they move with."""

    @cached_property
    def dense(self) -> int:
        """The number of surface points."""
        return int(np.sum(self.parts >= 0))

    @cached_property
    def edges(self) -> Array:
        """(e, 2) each edge in both directions."""
        pairs = np.stack([self.faces, np.roll(self.faces, -1, axis=1)], axis=-1).reshape(-1, 2)
        return np.asarray(pairs)

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """Averages values at the landmarks over each one's neighbours."""
        return _averaging(np.concatenate([self.edges, self.ties]), (len(self.parts),) * 2)

    @cached_property
    def around(self) -> sparse.csr_array:
        """Averages values on the faces round each landmark."""
        owners = np.repeat(np.arange(len(self.faces)), self.faces.shape[1])
        pairs = np.stack([self.faces.ravel(), owners], axis=1)
        return _averaging(pairs, (len(self.parts), len(self.faces)))

    def on_faces(self, values: Array) -> Array:
        """The mean of each face's corners."""
        return np.asarray(sum(values[corner] for corner in self.faces.T) / self.faces.shape[1])

    def edge_length(self, points: Array) -> float:
        return float(np.linalg.norm(np.subtract(*points[self.edges.T]), axis=1).mean())

    def normals(self, points: Array) -> Array:
        """Zero for named points. Faces count equally, so a thin rim's normal points out of it."""
        return unit(self.around @ self.face_normals(points))

    def face_normals(self, points: Array) -> Array:
        return unit(Surface(points, self.faces).face_vectors)

    def split(self, values: Array) -> list[Array]:
        """Values at the landmarks, for each structure's surface."""
        return [values[self.parts == part] for part in range(self.parts.max() + 1)]

    def surfaces(self, points: Array) -> list[Surface]:
        owners = self.parts[self.faces[:, 0]]
        return [
            Surface(own, self.faces[owners == part] - np.argmax(self.parts == part))
            for part, own in enumerate(self.split(points))
        ]

    def folded(self, points: Array) -> Array:
        """Which faces are turned against the surface round them."""
        normals = self.face_normals(points)
        return np.asarray(np.sum(normals * self.on_faces(unit(self.around @ normals)), 1) < 0.1)

    def relaxed(self, points: Array, normals: Array, share: Array | float = 0.5) -> Array:
        """Surface points slid along the surface towards the middle of their neighbours."""
        moves = self.neighbours @ points - points
        moves -= normals * np.sum(moves * normals, axis=1, keepdims=True)
        return np.asarray(points + moves * (share * (self.parts >= 0))[:, None])

    def unfolded(self, points: Array, fixed: Array | None = None) -> Array:
        """The points, smoothed only where faces are folded, and more widely if that fails."""
        points = points.copy()
        for attempt in range(100):
            folded = self.folded(points)
            if not folded.any():
                break
            loose = self.around @ folded > 0
            for _ in range(attempt // 5):
                loose |= self.neighbours @ loose > 0
            loose &= self.parts >= 0
            if fixed is not None:
                loose[fixed] = False
            for _ in range(1 + attempt // 3):
                points[loose] += 0.6 * (self.neighbours @ points - points)[loose]
        return points


def joined(surfaces: list[Surface], named: Array) -> tuple[Mesh, Array]:
    """The mesh and the landmarks of some surfaces and named points (k, d)."""
    sizes = [len(surface.points) for surface in surfaces]
    starts = np.cumsum([0, *sizes])
    faces = [surface.faces + start for surface, start in zip(surfaces, starts, strict=False)]
    points = np.concatenate([*(surface.points for surface in surfaces), named])
    distances = np.linalg.norm(named[:, None] - points[: starts[-1]], axis=-1)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :3]
    owners = np.broadcast_to(np.arange(starts[-1], len(points))[:, None], nearest.shape)
    mesh = Mesh(
        np.concatenate([np.zeros((0, points.shape[1]), np.int64), *faces]),
        np.repeat([*range(len(sizes)), -1], [*sizes, len(named)]),
        np.stack([owners.ravel(), nearest.ravel()], axis=1),
    )
    return mesh, points


def _averaging(pairs: Array, shape: tuple[int, ...]) -> sparse.csr_array:
    counts = np.bincount(pairs[:, 0], minlength=shape[0])
    return sparse.csr_array((1 / counts[pairs[:, 0]], tuple(pairs.T)), shape=shape)
