"""Where fields that are negative inside each structure want the surface points to go."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..geometry.resampling import sample
from ..geometry.surfaces import Surface, contour
from ..geometry.volume import Array, Volume
from .mesh import Mesh

_FACING = 2.0
"""Edge lengths that count as much as a turn of 60 degrees, so that a wall finds its own side."""
_DOUBT = 1.5
"""The width of the doubt round a correction, as a multiple of the distance that it corrects."""
_MOST_MISS = 2.7
"""In edge lengths."""
_LEAST_PIECE = 0.03
_PROFILE = np.array([-2.0, -1.2, -0.4, 0.4, 1.2, 2.0])
"""Voxels along the normal."""


@dataclass(frozen=True, eq=False)
class Offsets:
    """For each landmark, mm along its normal, and how far to believe that (0 to about 1)."""

    normals: Array
    lengths: Array
    weights: Array


class Boundary:
    """The zero levels of one field for each structure, believed as far as `belief` says.

    They are doubted round the user's `corrections` (k, d), the wider the more they miss them.
    """

    def __init__(
        self, fields: list[Volume], belief: Volume, mesh: Mesh, edge: float, corrections: Array
    ) -> None:
        self.fields, self._belief, self.mesh, self.edge = fields, belief, mesh, edge
        found = [self._samples(field, part) for part, field in enumerate(fields)]
        self.points, self._normals, self._parts = map(np.concatenate, zip(*found, strict=True))
        misses = cdist(corrections, self.points).min(axis=1, initial=_MOST_MISS * edge)
        self._corrections, self._doubt_widths = corrections, _DOUBT * (misses + edge / 2)
        self._weights = self._believed(self.points, self._normals)
        self._keys = self._key(self.points, self._normals, self._parts)
        self._tree = KDTree(self._keys, balanced_tree=False)

    def _believed(self, points: Array, normals: Array) -> Array:
        """A boundary counts only as far as both its sides do: a hidden region's rim is none."""
        step = self._belief.spacing.min() * normals
        sides = sample(self._belief, np.stack([points - step, points + step]))
        doubts = np.exp(-np.square(cdist(points, self._corrections) / self._doubt_widths) / 2)
        return np.asarray(sides.min(axis=0) * np.prod(1 - doubts, axis=1))

    def _samples(self, field: Volume, part: int) -> tuple[Array, Array, Array]:
        """Believed points of the zero level, about as dense as the landmarks."""
        surface = main_contour(field)
        weights = sample(self._belief, surface.points)
        kept = np.flatnonzero(weights > 0.05)
        wanted = np.sum(self.mesh.parts == part) * len(kept) / max(len(weights), 1)
        kept = np.sort(np.random.default_rng(0).permutation(kept)[: int(np.ceil(wanted))])
        return surface.points[kept], surface.normals[kept], np.full(len(kept), part)

    def _key(self, points: Array, normals: Array, parts: Array) -> Array:
        return np.column_stack([points / self.edge, _FACING * normals, 1e4 * parts])

    def far_offsets(self, points: Array, reach: float) -> Offsets:
        """From matching like-facing points both ways; matches fade beyond `reach` edge lengths.

        The boundary's own choice of landmarks is what draws a surface into horns and tips.
        """
        count, dense = len(points), self.mesh.dense
        normals = self.mesh.normals(points)
        if not len(self.points):
            return Offsets(normals, np.zeros(count), np.zeros(count))
        keys = self._key(points, normals, self.mesh.parts)[:dense]
        ahead, targets = self._tree.query(keys, eps=0.5)
        back, sources = KDTree(keys, balanced_tree=False).query(self._keys, eps=0.5)
        source = np.concatenate([np.arange(dense), sources])
        target = np.concatenate([targets, np.arange(len(sources))])
        agreement = np.sum(normals[source] * self._normals[target], axis=1)
        # Halfway between the two normals, the offset is right on a curved surface too.
        between = normals[source] + self._normals[target]
        lengths = np.sum((self.points[target] - points[source]) * between, axis=1)
        lengths /= np.maximum(1 + agreement, 1)
        weights = self._weights[target] * np.clip(2 * agreement, 0, 1)
        weights /= np.square(1 + np.square(np.concatenate([ahead, back]) / reach))
        weights[:dense] *= self._believed(points[:dense], normals[:dense])
        totals = np.bincount(source, weights, count)
        lengths = np.bincount(source, weights * lengths, count) / (totals + 1e-12)
        return Offsets(normals, lengths, totals / 2)

    def near_offsets(self, points: Array) -> Offsets:
        """From the fields themselves, within two voxels.

        Faces' centres count too, or flat faces would cut the corners of a convex shape.
        """
        mesh = self.mesh
        normals = mesh.normals(points)
        places = np.concatenate([points, mesh.on_faces(points)])
        directions = np.concatenate([normals, mesh.face_normals(points)])
        parts = np.concatenate([mesh.parts, mesh.parts[mesh.faces[:, 0]]])
        lengths, weights = np.zeros((2, len(places)))
        for part, field in enumerate(self.fields):
            own = parts == part
            lengths[own], weights[own] = crossings(field, places[own], directions[own])
        weights *= self._believed(places + lengths[:, None] * directions, directions)
        count = len(points)
        totals, moments = (
            0.3 * values[:count] + 0.7 * (mesh.around @ values[count:])
            for values in (weights, weights * lengths)
        )
        return Offsets(normals, moments / (totals + 1e-12), totals)


def crossings(field: Volume, points: Array, normals: Array) -> tuple[Array, Array]:
    """The mm along each normal to where the field next turns positive, and if it does so nearby."""
    # Across thick slices the profile is longer.
    voxels = 1 / np.linalg.norm(normals @ np.linalg.inv(field.affine[:-1, :-1]).T + 1e-9, axis=1)
    steps = _PROFILE * voxels[:, None]
    values = sample(field, points[:, None] + steps[..., None] * normals[:, None])
    low, high = values[:, :-1], values[:, 1:]
    rising = (low < 0) & (high >= 0)
    places = steps[:, :-1] + np.diff(steps) * low / np.where(rising, low - high, 1)
    nearest = np.where(rising, np.abs(places), np.inf).argmin(axis=1)
    found = np.asarray(rising.any(axis=1))
    return np.where(found, places[np.arange(len(points)), nearest], 0), found


def main_contour(field: Volume) -> Surface:
    """The field's zero level, without its crumbs."""
    boxes = ndimage.find_objects((field.array < 0).view(np.uint8))
    if not boxes:
        return contour(field)
    near = field.cropped(tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in boxes[0]))
    pieces, _ = ndimage.label(near.array < 0, np.ones((3,) * field.ndim))
    sizes = np.bincount(pieces.ravel())
    crumbs = sizes < _LEAST_PIECE * sizes[1:].max()
    crumbs[0] = False
    return contour(near.with_array(np.where(crumbs[pieces], -near.array, near.array)))
