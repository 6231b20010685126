"""A fixed sample of voxels near the training surfaces, on which shapes are compared."""

from dataclasses import dataclass

import numpy as np

from ..geometry.distances import redistance
from ..geometry.resampling import sample
from ..geometry.volume import Array, Grid, Volume, apply
from .fields import margin_of
from .options import Metric
from .shapes import Shapes

_COUNT = 2500


@dataclass(frozen=True, eq=False)
class Probes:
    structures: Array
    """(n,) whose distance each probe reads."""
    indices: Array
    """(n, d) voxels of the shapes' grid."""

    @classmethod
    def scatter(cls, shapes: Shapes, seed: int) -> "Probes":
        """Wherever the training shapes disagree, and two voxels beyond."""
        # Each probe also reads the next voxel along every axis.
        levels = shapes.levels[:, : shapes.structures, *[slice(-1)] * shapes.grid.ndim]
        near = 2 * shapes.grid.spacing.min() / shapes.step
        band = np.argwhere((levels.min(axis=0) < near) & (levels.max(axis=0) > -near))
        chosen = band[np.sort(np.random.default_rng(seed).permutation(len(band))[:_COUNT])]
        return cls(chosen[:, 0].astype(np.int16), chosen[:, 1:].astype(np.int16))

    def of_training(self, shapes: Shapes, metric: Metric) -> Array:
        """(cases, features)."""
        stencils = np.moveaxis(self._stencils(), -1, 0)
        values = np.array([case[self.structures, *stencils] for case in shapes.levels])
        return _features(values * np.float32(shapes.step), shapes.grid.spacing, metric)

    def distances(self, fields: Array, grid: Grid, shapes: Shapes) -> list[Volume]:
        """A level set's signed distances, for each structure as far as its probes may reach."""
        maps = []
        for structure in range(shapes.structures):
            points = shapes.grid.to_world(self.indices[self.structures == structure])
            box = grid.box_around(points if len(points) else grid.corners(), shapes.reach / 3)
            field = redistance(margin_of(fields[:, *box], structure + 1), grid.spacing)
            maps.append(Volume(field.clip(-shapes.reach, shapes.reach), grid.cropped(box).affine))
        return maps

    def of_new(
        self, distances: list[Volume], trust: Volume, pose: Array, shapes: Shapes, metric: Metric
    ) -> tuple[Array, Array]:
        """The features of a shape that lies at `pose`, and the trust in each."""
        spacing = shapes.grid.spacing
        points = apply(pose @ shapes.affine, self._stencils())
        values = np.empty(points.shape[:2])
        for structure, field in enumerate(distances):
            own = self.structures == structure
            values[:, own] = sample(field, points[:, own])
        # A distance is only as good as the piece of surface from which it is measured.
        feet = points[0] - values[0, :, None] * (values[1:] - values[0]).T / spacing
        weights = np.minimum(sample(trust, points[0]), sample(trust, feet))
        features = _features(
            values / abs(np.linalg.det(pose)) ** (1 / len(spacing)), spacing, metric
        )
        return features, np.resize(weights, len(features))

    def _stencils(self) -> Array:
        ndim = self.indices.shape[1]
        return np.asarray(self.indices + np.eye(ndim + 1, ndim, -1, dtype=int)[:, None])


def _features(values: Array, spacing: Array, metric: Metric) -> Array:
    """Rows of features from values (..., 1 + d, n) on the stencils."""
    centres = values[..., :1, :]
    if metric == "sobolev":
        slopes = (values[..., 1:, :] - centres) / spacing[:, None]
        centres = np.concatenate([centres, slopes], axis=-2)
    return centres.reshape(*values.shape[:-2], -1)
