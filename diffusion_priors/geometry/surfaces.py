"""Closed surfaces (outlines in 2D), and the way between them and volumes."""

from dataclasses import dataclass

import numpy as np

from .volume import Array, Grid, Volume, apply


@dataclass(frozen=True, eq=False)
class Surface:
    points: Array
    """(n, d) in mm."""
    faces: Array
    """(m, d) triangles, or segments in 2D; anticlockwise, so that normals point outward."""

    def moved(self, affine: Array) -> "Surface":
        mirrored = np.linalg.det(affine) < 0
        return Surface(apply(affine, self.points), self.faces[:, ::-1] if mirrored else self.faces)

    @property
    def face_vectors(self) -> Array:
        """(m, d) outward, and as long as each face is large."""
        first = self.points[self.faces[:, 0]]
        edge = self.points[self.faces[:, 1]] - first
        if self.points.shape[1] == 2:
            return np.stack([edge[:, 1], -edge[:, 0]], axis=1)
        return np.asarray(np.cross(edge, self.points[self.faces[:, 2]] - first) / 2)

    @property
    def area(self) -> float:
        """In mm2, or the outline's length in 2D."""
        return float(np.linalg.norm(self.face_vectors, axis=1).sum())

    @property
    def volume(self) -> float:
        """What the surface encloses, in mm3, or mm2 in 2D."""
        moment = np.vdot(self.face_vectors, self.points[self.faces[:, 0]])
        return float(moment / self.points.shape[1])

    @property
    def point_vectors(self) -> Array:
        """(n, d) outward, and about as long as each point's share of the area."""
        count, ndim = self.points.shape
        shares = np.repeat(self.face_vectors / ndim, ndim, axis=0)
        corners = self.faces.ravel()
        return np.stack([np.bincount(corners, part, count) for part in shares.T], axis=1)

    @property
    def normals(self) -> Array:
        """(n, d) outward unit vectors at the points."""
        return unit(self.point_vectors)


def unit(vectors: Array) -> Array:
    """Vectors (..., d) scaled to length 1; zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-12)[..., None])


def contour(field: Volume) -> Surface:
    """The zero level of a field that is negative inside, closed at the array's border."""
    inside = field.array < 0
    if not inside.any():
        return Surface(np.zeros((0, field.ndim)), np.zeros((0, field.ndim), np.int64))
    # Exact zeros would give faces of no area.
    size = np.pad(np.maximum(np.abs(field.array), 1e-6).astype(np.float32), 1, mode="edge")
    values = np.where(np.pad(inside, 1), -size, size)
    points, faces = _marching_squares(values) if field.ndim == 2 else _marching_cubes(values)
    return Surface(points - 1, faces).moved(field.affine)


def _marching_squares(values: Array) -> tuple[Array, Array]:
    index = np.arange(values.size).reshape(values.shape)
    cells = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    corners, flat = cells.reshape(-1, 4), values.ravel()
    inside = flat[corners] < 0
    cell, last = np.nonzero(inside & ~np.roll(inside, -1, axis=1))
    # A segment cuts off one run of inside corners, from the run's end back to its start.
    first = last
    for _ in range(2):
        first = np.where(inside[cell, (first - 1) % 4], (first - 1) % 4, first)
    leaving = corners[cell, last] * values.size + corners[cell, (last + 1) % 4]
    entering = corners[cell, first] * values.size + corners[cell, (first - 1) % 4]
    edges, faces = np.unique(np.concatenate([leaving, entering]), return_inverse=True)
    inner, outer = np.divmod(edges, values.size)
    start, end = (np.stack(np.unravel_index(at, values.shape), axis=1) for at in (inner, outer))
    share = flat[inner] / (flat[inner] - flat[outer])
    return start + share[:, None] * (end - start), faces.reshape(2, -1).T


def _marching_cubes(values: Array) -> tuple[Array, Array]:
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    image = vtkImageData()
    image.SetDimensions(values.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel()))
    edges = vtkFlyingEdges3D()
    edges.SetInputData(image)
    edges.SetValue(0, 0.0)
    edges.ComputeNormalsOff()
    edges.ComputeScalarsOff()
    edges.Update()
    mesh = edges.GetOutput()
    # VTK's normals point to lower values; reversing its axes turns them outward.
    points = vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1].astype(float)
    faces = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).astype(np.int64)
    return points, faces.reshape(-1, 3)


def fill(surface: Surface, grid: Grid) -> Array:
    """Which voxels have their centre within the closed surface.

    It counts windings, so a part that passes through another stays filled and a thin wall that
    has turned inside out is empty.
    """
    filled = np.zeros(grid.shape, bool)
    if not len(surface.faces):
        return filled
    box = grid.box_around(surface.points)
    part = grid.cropped(box)
    if not all(part.shape):
        return filled
    # The nudge keeps rays off the edges of surfaces that were themselves made on this grid.
    nudge = np.sqrt([2.0, 3.0, 5.0])[: grid.ndim] * 1e-6
    local = Surface(part.to_index(surface.points) + nudge, surface.faces)
    rays, depths, entering = _crossings(local, part.shape[:-1])
    steps = np.zeros((*part.shape[:-1], part.shape[-1] + 1), np.int8)
    first = np.clip(np.ceil(depths), 0, part.shape[-1]).astype(np.intp)
    signs = np.where(entering == (local.volume > 0), 1, -1).astype(np.int8)
    np.add.at(steps, (*rays, first), signs)
    filled[box] = np.cumsum(steps[..., :-1], axis=-1, dtype=np.int8) > 0
    return filled


def _crossings(surface: Surface, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Where lattice rays along the last axis meet the faces: ray, depth, and whether it enters."""
    corners = surface.points.T[:, surface.faces.T]  # (axis, corner, face)
    limits = np.array(shape)[:, None]
    low = np.clip(np.ceil(corners[:-1].min(axis=1)), 0, limits).astype(np.intp)
    sizes = np.clip(np.ceil(corners[:-1].max(axis=1)), 0, limits).astype(np.intp) - low
    counts = sizes.prod(axis=0)
    face = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(face)) - np.repeat(np.cumsum(counts) - counts, counts)
    if len(shape) == 1:
        rays = low[:, face] + place
        x = corners[0][:, face] - rays[0]
        shares = np.stack([x[1], -x[0]])
    else:
        rays = low[:, face] + np.stack(np.divmod(place, sizes[1, face]))
        x, y = corners[0][:, face] - rays[0], corners[1][:, face] - rays[1]
        shares = np.stack([x[a] * y[b] - x[b] * y[a] for a, b in ((2, 1), (0, 2), (1, 0))])
    entering = shares.min(axis=0) > 0
    hit = entering | (shares.max(axis=0) < 0)
    shares = shares[:, hit]
    depths = (shares * corners[-1][:, face[hit]]).sum(axis=0) / shares.sum(axis=0)
    return rays[:, hit], depths, entering[hit]
