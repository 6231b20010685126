"""The paper's level set, in explicit steps (eq. 40 and 41)."""

import numpy as np

from ..geometry.distances import redistance
from ..geometry.resampling import resample
from ..geometry.volume import Array, Grid, Volume
from .corrections import pass_through
from .fields import Boundary, redistanced, with_background
from .image_terms import Forces
from .space import Projection, ShapeSpace

_STAGES = 8
_FREE_STAGES = 2  # Without the prior: until the surface is near the edges, it cannot be aligned.
_STEPS = 10  # In each stage.
TIME_STEP = 0.4
CURVATURE = 0.25
_PULL = 0.3  # For each spread of distance from the pre-image; the image's speed is at most 1.
_BOUNDARY_POINTS = 500


def evolve(
    space: ShapeSpace, forces: Forces, seen: Volume, points: Array, weight: float, spread: float
) -> tuple[Array, Projection]:
    """The fields that grow from the mean shape, and their last pre-image.

    Before each stage that has the prior, the shape is realigned and projected anew.
    """
    grid, projection = seen.grid, space.mean
    voxel = np.float32(grid.spacing.min())
    prior = _posed(projection, space, grid)
    fields = with_background(prior[1:] + forces.head_start)
    for stage in range(1, _STAGES + 1):
        distances = fields[1:].copy()
        for index, distance in enumerate(distances):
            box = _box_round(np.minimum(distance, prior[index + 1]) < voxel, grid)
            distance[box] = voxel * advance(
                redistance(distance[box], grid.spacing) / voxel,
                grid.spacing / voxel,
                forces.speed[index][box] * seen.array[box],
                stopping=None if forces.stopping is None else forces.stopping[box],
                prior=prior[index + 1][box] / voxel,
                pull=float(_PULL * weight * voxel / spread) * (stage > _FREE_STAGES),
            )
        fields = with_background(distances)
        if stage >= _FREE_STAGES:
            boundary = Boundary.of(fields, grid, seen.array, _BOUNDARY_POINTS)
            # Rigidly: a pre-image that could shrink would follow the surface into an occlusion.
            projection = space.project(fields, seen, boundary, projection, scale=False)
            prior = _posed(projection, space, grid)
    return pass_through(points, redistanced(fields, grid.spacing), grid), projection


def advance(
    distance: Array,
    spacing: Array,
    speed: Array,
    *,
    stopping: Array | None = None,
    prior: Array | float = 0.0,
    pull: float = 0.0,
    steps: int = _STEPS,
) -> Array:
    """A signed distance moved by speed, curvature and the pull towards the prior's.

    With a stopping function the surface is also drawn into its valleys, as in a geodesic contour.
    """
    lengths = [float(step) for step in spacing]
    valleys = None if stopping is None else np.gradient(stopping, *lengths)
    for _ in range(steps):
        slopes = np.gradient(distance, *lengths)
        steepness = np.sqrt(sum(slope**2 for slope in slopes) + 1e-6)
        curvature = sum(
            np.gradient(slope / steepness, lengths[axis], axis=axis)
            for axis, slope in enumerate(slopes)
        )
        outwards, smoothing = speed, CURVATURE * curvature * steepness
        if valleys is not None:
            outwards = speed - sum(a * b for a, b in zip(valleys, slopes, strict=True)) / steepness
            smoothing = smoothing * stopping
        change = smoothing - outwards * _upwind_steepness(distance, lengths, outwards > 0)
        # The prior's term is implicit, and so stable under any weight.
        distance = (distance + TIME_STEP * (change + pull * prior)) / (1 + TIME_STEP * pull)
    return distance


def _upwind_steepness(distance: Array, lengths: list[float], growing: Array) -> Array:
    sign, total = np.where(growing, np.float32(1), np.float32(-1)), np.zeros_like(distance)
    for axis, length in enumerate(lengths):
        ends = distance.take([0], axis), distance.take([-1], axis)
        steps = np.diff(distance, axis=axis, prepend=ends[0], append=ends[1]) / length
        behind, ahead = np.delete(steps, -1, axis), np.delete(steps, 0, axis)
        total += np.maximum(np.maximum(sign * behind, -sign * ahead), 0) ** 2
    return np.asarray(np.sqrt(total))


def _box_round(mask: Array, grid: Grid) -> tuple[slice, ...]:
    """The box that a surface cannot leave within one stage."""
    points = grid.to_world(np.argwhere(mask)) if mask.any() else grid.corners()
    return grid.box_around(points, max(_STEPS * TIME_STEP * grid.spacing.min(), *grid.spacing))


def _posed(projection: Projection, space: ShapeSpace, grid: Grid) -> Array:
    source = space.shapes.grid.moved(projection.pose)
    return np.stack(
        [resample(Volume(f, source.affine), grid, fill=None) for f in projection.fields]
    )
