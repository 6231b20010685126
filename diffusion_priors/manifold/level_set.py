"""The level set under the learned image term.

Its energy is the trusted evidence plus the squared distance to the pre-image. That has its minimum
in closed form, so one implicit step takes the place of an evolution.
"""

import numpy as np

from ..geometry.volume import Array, Grid, Volume
from .bending import bend_to
from .corrections import doubt_near, pass_through
from .fields import Boundary, values_at
from .space import Projection, ShapeSpace

_BOUNDARY_POINTS = 350  # For one structure; the bend's cost grows with their cube.
_MOST_NATS = 5.0  # No voxel's evidence is believed beyond this.
# The evidence goes wrong round a hidden region well before trust has fallen far.
_TRUST_EXPONENT = 8
# The prior's pull, in nats for each spread of distance from the pre-image.
_PULL_WHERE_TRUSTED = 0.25
_PULL_WHERE_HIDDEN = 2.0
_FARTHEST = 8  # Spreads. The pull grows no further, so sure and trusted evidence always wins.
_FREEDOM = 0.6  # How far the pre-image may bend, as a share of the spread.
_MOST_STRAIN = 2.5  # Spreads.


def settle(
    space: ShapeSpace, evidence: Array, trust: Volume, points: Array, weight: float, spread: float
) -> tuple[Array, Projection]:
    """The fields that balance evidence and prior and pass through `points`, and their pre-image.

    `spread` is how far, in mm, an unseen shape usually is from its pre-image.
    """
    grid, voxel = trust.grid, float(trust.spacing.min())
    fields = np.minimum(-evidence.astype(np.float32), _MOST_NATS) * voxel
    trusted = trust.array.astype(np.float32)
    undisputed = doubt_near(points, fields, grid) if len(points) and weight else np.float32(1)
    belief = trusted**_TRUST_EXPONENT * undisputed
    most = int(_BOUNDARY_POINTS * np.sqrt(space.shapes.structures))
    boundary = Boundary.of(fields, grid, belief, most)
    projection = space.project(fields, trust.with_array(belief), boundary, space.mean, scale=True)
    if weight:
        # Anatomy unlike any in training, such as a dilated ventricle, is far from its pre-image
        # and also puzzles the network. So the prior yields, and slight distrust counts for less.
        slack = float(np.clip(projection.error / spread, 1, _MOST_STRAIN)) ** 2
        if slack > 1:
            belief = trusted ** (_TRUST_EXPONENT / slack) * undisputed
        freedom = _FREEDOM * spread * slack / np.sqrt(weight)
        prior = _bent(projection, space, boundary, points, grid, freedom)
        np.clip(prior, -_FARTHEST * spread, _FARTHEST * spread, out=prior)
        pull = _PULL_WHERE_TRUSTED * belief + _PULL_WHERE_HIDDEN * (1 - belief)
        pull *= np.float32(weight * voxel / (spread * slack))
        fields += pull / (belief + pull) * (prior - fields)
    return pass_through(points, fields, grid), projection


def _bent(
    projection: Projection,
    space: ShapeSpace,
    boundary: Boundary,
    points: Array,
    grid: Grid,
    freedom: float,
) -> Array:
    """The pre-image on the working grid, bent to the boundary and the user's points."""
    source = space.shapes.grid
    given = Boundary.nearest(
        points, values_at(projection.fields, source.moved(projection.pose), points)
    )
    both = Boundary(np.vstack([boundary.points, points]), np.vstack([boundary.sides, given.sides]))
    bend = bend_to(
        both,
        np.arange(len(both.points)) >= len(boundary.points),
        projection.fields,
        source,
        projection.pose,
        radius=space.shapes.radius,
        freedom=freedom,
        voxel=float(grid.spacing.min()),
    )
    return bend.apply_to(projection.fields, source, grid)
