"""The level set's terms against closed forms."""

import numpy as np
import pytest
from manifold.figures import ball, centred_grid

from diffusion_priors.manifold.evolution import CURVATURE, TIME_STEP, advance

pytestmark = pytest.mark.parametrize("ndim", [2, 3])


def radius_of(distance, grid):
    near = np.abs(distance) < 0.7
    return np.mean((ball(grid, 0) - distance)[near])


def test_curvature_shrinks_a_ball_as_mean_curvature_flow_does(ndim):
    grid = centred_grid(ndim, 24)
    moved = advance(ball(grid, 8), grid.spacing, np.zeros(grid.shape), steps=40)
    squared = 64 - 2 * (ndim - 1) * CURVATURE * TIME_STEP * 40
    assert radius_of(moved, grid) == pytest.approx(np.sqrt(squared), abs=0.1)


@pytest.mark.parametrize("speed", [1, -1])
def test_a_plane_travels_at_its_speed_on_thick_voxels(ndim, speed):
    grid = centred_grid(ndim, 20, 2.0)
    plane = grid.points()[..., 0]
    moved = advance(plane, grid.spacing, np.full(grid.shape, speed), steps=10)
    assert moved[8:12] == pytest.approx(plane[8:12] - speed * 10 * TIME_STEP, abs=1e-3)


def test_the_surface_rests_where_the_priors_pull_equals_the_speed(ndim):
    grid = centred_grid(ndim, 20)
    plane = grid.points()[..., 0]
    moved = advance(plane, grid.spacing, np.ones(grid.shape), prior=plane, pull=2.0, steps=30)
    assert moved[8:12] == pytest.approx(plane[8:12] - 0.5, abs=1e-2)
