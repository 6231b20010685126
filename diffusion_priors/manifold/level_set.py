"""The level set under the learned image term.

Its energy is the trusted evidence, the squared distance to the pre-image and the surface's area.
The first two have their joint minimum in closed form, so each step is taken implicitly.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..geometry.volume import Array, Grid, Volume
from .bending import bend_to
from .corrections import doubt_near, pass_through
from .fields import Boundary, values_at
from .space import Projection, ShapeSpace

POINTS = 350
ROUNDS = 1
POSES = 2
SURE = 8.0  # The evidence is believed up to this many nats.
FLOOR = 0.3  # The prior's nats for each voxel of distance, where the evidence is trusted
TAKEOVER = 2.0  # and what is added where it is not.
POWER = 8.0
SMOOTHING = 0.35  # Voxels.
FREEDOM = 0.6


def settle(
    space: ShapeSpace, evidence: Array, trust: Volume, points: Array, weight: float, spread: float
) -> tuple[Array, Projection]:
    """The fields that balance evidence and prior and pass through `points`, and their pre-image.

    `spread` is how far, in mm, an unseen shape usually is from its pre-image.
    """
    grid, shapes = trust.grid, space.shapes
    voxel = float(grid.spacing.min())
    fields = costs = np.minimum(-evidence.astype(np.float32), SURE)
    belief = trust.array.astype(np.float32) ** POWER
    most = int(POINTS * np.sqrt(shapes.structures))
    if len(points) and weight:
        belief = belief * doubt_near(points, costs, grid)
    projection = space.mean
    for _ in range(ROUNDS):
        boundary = Boundary.of(fields, grid, belief, most)
        projection = space.project(
            fields, trust.with_array(belief), boundary, projection.pose, POSES
        )
        if not weight:
            fields = costs * np.float32(voxel)
            break
        prior = _bent(projection, space, boundary, points, grid, FREEDOM * spread / np.sqrt(weight))
        pull = np.float32(weight / voxel) * (FLOOR + TAKEOVER * (1 - belief))
        fields = (belief * costs + pull * prior) / (belief / np.float32(voxel) + pull)
    fields = _smoothed(fields, grid)
    return pass_through(points, fields, grid), projection


def _bent(
    projection: Projection,
    space: ShapeSpace,
    boundary: Boundary,
    points: Array,
    grid: Grid,
    freedom: float,
) -> Array:
    source = space.shapes.grid
    given = Boundary.nearest(
        points, values_at(projection.fields, source.moved(projection.pose), points)
    )
    both = replace(
        boundary,
        points=np.vstack([boundary.points, points]),
        sides=np.vstack([boundary.sides, given.sides]),
    )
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


def _smoothed(fields: Array, grid: Grid) -> Array:
    """Diffusion moves a level set by its curvature."""
    sigma = SMOOTHING * grid.spacing.min() / grid.spacing
    relative = fields - fields[0]
    for field in relative[1:]:
        ndimage.gaussian_filter(field, sigma, output=field, mode="nearest", truncate=3)
    return np.asarray(relative)
