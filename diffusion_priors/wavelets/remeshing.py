"""Even triangles on a field's zero level, whatever its topology."""

import numpy as np
from scipy import sparse

from ..geometry.resampling import resample
from ..geometry.surfaces import Surface
from ..geometry.volume import Array, Grid, Volume
from .boundary import crossings, main_contour
from .mesh import Mesh, joined


def even_surface(field: Volume, count: int) -> Surface:
    """The zero level with `count` points, or as few as its topology allows."""
    step = (main_contour(field).area / (2 * count)) ** (1 / (field.ndim - 1))
    steps = np.minimum(step, 2 * field.spacing.min()) / field.spacing
    shape = tuple(int(size) + 1 for size in (np.array(field.array.shape) - 1) / steps)
    grid = Grid(shape, field.affine @ np.diag([*steps, 1]))
    surface = _without_specks(main_contour(Volume(resample(field, grid, fill=None), grid.affine)))
    while len(surface.points) > count:
        fewer = _collapsed(surface, len(surface.points) - count)
        if len(fewer.points) == len(surface.points):
            break
        surface = _evened(fewer, field)
    for _ in range(8):
        surface = _evened(surface, field)
    return Surface(_mesh_of(surface).unfolded(surface.points), surface.faces)


def _mesh_of(surface: Surface) -> Mesh:
    return joined([surface], surface.points[:0])[0]


def _without_specks(surface: Surface) -> Surface:
    """Without sheets too small to carry landmarks, such as a bubble within the structure."""
    _, sheets = sparse.csgraph.connected_components(_mesh_of(surface).neighbours)
    sizes = np.bincount(sheets)
    kept = sizes[sheets[surface.faces[:, 0]]] > 0.02 * sizes.max()
    return _compacted(surface.points, surface.faces[kept])


def _compacted(points: Array, faces: Array) -> Surface:
    used, renumbered = np.unique(faces, return_inverse=True)
    return Surface(points[used], renumbered.reshape(faces.shape))


def _rings(surface: Surface) -> list[set[int]]:
    rings: list[set[int]] = [set() for _ in surface.points]
    for first, second in _mesh_of(surface).edges.tolist():
        rings[first].add(second)
    return rings


def _collapsed(surface: Surface, most: int) -> Surface:
    """The surface with up to `most` of its shortest edges shrunk to points."""
    points, ndim = surface.points.copy(), surface.points.shape[1]
    edges = _mesh_of(surface).edges
    edges = edges[edges[:, 0] < edges[:, 1]]
    order = np.argsort(np.linalg.norm(np.subtract(*points[edges.T]), axis=1), kind="stable")
    rings, becomes = _rings(surface), np.arange(len(points))
    touched: set[int] = set()
    for kept, gone in edges[order[: len(order) // 4 + 1]].tolist():
        if len(touched) >= 2 * most:
            break
        if kept in touched or gone in touched:
            continue
        # More shared neighbours than the faces on the edge would change the topology.
        shared = rings[kept] & rings[gone]
        if len(shared) != 2 * (ndim - 2) or any(len(rings[point]) <= 3 for point in shared):
            continue
        for point in rings[gone] - {kept}:
            rings[point] = rings[point] - {gone} | {kept}
        rings[kept] = (rings[kept] | rings[gone]) - {kept, gone}
        points[kept], becomes[gone] = (points[kept] + points[gone]) / 2, kept
        touched |= {kept, gone}
    faces = becomes[surface.faces]
    return _compacted(points, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)])


def _flipped(surface: Surface) -> Surface:
    """Edges flipped where that brings their four points nearer to six neighbours each."""
    faces, rings = surface.faces.tolist(), _rings(surface)
    across = {
        (face[side - 2], face[side - 1]): (number, face[side])
        for number, face in enumerate(faces)
        for side in range(3)
    }
    touched: set[int] = set()
    for (a, b), (left, c) in across.items():
        right, d = across[b, a]
        gain = len(rings[a]) + len(rings[b]) - len(rings[c]) - len(rings[d])
        if gain <= 2 or c == d or d in rings[c] or left in touched or right in touched:
            continue
        faces[left], faces[right] = [a, d, c], [b, c, d]
        for point, other in ((a, b), (b, a)):
            rings[point].discard(other)
        for point, other in ((c, d), (d, c)):
            rings[point].add(other)
        touched |= {left, right}
    return Surface(surface.points, np.array(faces))


def _evened(surface: Surface, field: Volume) -> Surface:
    if field.ndim == 3:
        surface = _flipped(surface)
    mesh, points = _mesh_of(surface), surface.points
    for _ in range(2):
        points = mesh.relaxed(points, mesh.normals(points))
    normals = mesh.normals(points)
    return Surface(points + crossings(field, points, normals)[0][:, None] * normals, surface.faces)
