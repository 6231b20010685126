"""The shape that the prior expects, given a level set and how far it is trusted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.alignment import refine_pose
from ..geometry.volume import Array, Volume
from .fields import Boundary
from .manifold import Manifold
from .metrics import Blend
from .options import Options
from .probes import Probes
from .shapes import Shapes


@dataclass(frozen=True, eq=False)
class Projection:
    """A pre-image, and where it lies."""

    fields: Array
    """On the training shapes' grid."""
    pose: Array
    """From there to the working grid's space."""
    coordinates: Array
    error: float
    """The RMS difference in mm between the shape's trusted distances and the pre-image's."""


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """Training shapes as a manifold."""

    shapes: Shapes
    probes: Probes
    options: Options

    @cached_property
    def manifold(self) -> Manifold:
        features = self.probes.of_training(self.shapes, self.options.metric)
        return Manifold.learn(features, 1 / len(self.probes.indices), self.options)

    @cached_property
    def mean(self) -> Projection:
        count = len(self.shapes.levels)
        fields = self.shapes.fields(Blend(np.arange(count), np.full(count, 1 / count)))
        return Projection(fields, np.eye(fields.ndim), np.zeros(self.options.dimension), 0.0)

    def only(self, cases: Array) -> "ShapeSpace":
        return replace(self, shapes=replace(self.shapes, levels=self.shapes.levels[cases]))

    def blend_for(self, features: Array, trust: Array) -> tuple[Array, Blend]:
        return self.manifold.seen_through(trust).project(features)

    def project(
        self, fields: Array, trust: Volume, boundary: Boundary, start: Projection, *, scale: bool
    ) -> Projection:
        """The level set's pre-image, laid on its boundary.

        `start` is aligned first, or the pre-image would take an error of pose for one of shape.
        """

        def realigned(preimage: Array, pose: Array) -> Array:
            if len(boundary.points) < 4 * trust.ndim:
                return pose
            template = [Volume(field, self.shapes.affine) for field in preimage[1:]]
            return refine_pose(boundary.outline(), template, pose, scale=scale, rounds=3)

        pose = realigned(start.fields, start.pose)
        distances = self.probes.distances(fields, trust.grid, self.shapes)
        features, weights = self.probes.of_new(
            distances, trust, pose, self.shapes, self.options.metric
        )
        coordinates, blend = self.blend_for(features, weights)
        preimage, count = self.shapes.fields(blend), len(self.probes.indices)
        misses = (features - replace(blend, votes=None).of(self.manifold.features))[:count]
        error = np.sqrt(np.average(misses**2, weights=weights[:count] + 1e-9))
        return Projection(preimage, realigned(preimage, pose), coordinates, float(error))
