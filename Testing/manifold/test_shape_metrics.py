import numpy as np
import pytest
from manifold.figures import ball, centred_grid

from diffusion_priors import DiffusionMap

pytestmark = pytest.mark.parametrize("ndim", [2, 3])


def volume_of(radius, ndim):
    return np.pi * radius**2 if ndim == 2 else 4 / 3 * np.pi * radius**3


def distance(first, second, grid, metric):
    """With two shapes, the median distance is theirs."""
    return DiffusionMap(spacing=grid.spacing, metric=metric).fit([first, second]).sigma_


def test_symmetric_difference_is_half_the_shell_between_two_balls(ndim):
    grid = centred_grid(ndim, 48, 0.5)
    shell = volume_of(10, ndim) - volume_of(6, ndim)
    found = distance(ball(grid, 6), ball(grid, 10), grid, "symmetric-difference")
    assert found == pytest.approx(shell / 2, rel=0.02)


def test_l2_between_concentric_balls_is_their_gap_over_the_domain(ndim):
    grid = centred_grid(ndim, 20, 0.5)
    assert distance(ball(grid, 2), ball(grid, 5), grid, "l2") == pytest.approx(3 * 10 ** (ndim / 2))


def test_sobolev_adds_the_turn_between_two_half_spaces(ndim):
    grid = centred_grid(ndim, 20, 0.5)
    first, second = grid.points()[..., 0], grid.points()[..., 1]
    plain, sobolev = (distance(first, second, grid, metric) for metric in ("l2", "sobolev"))
    assert sobolev**2 - plain**2 == pytest.approx(2 * 10**ndim)


@pytest.mark.parametrize("metric", ["l2", "sobolev", "symmetric-difference"])
def test_karcher_mean_of_two_balls_is_the_ball_that_the_metric_puts_between(ndim, metric):
    grid = centred_grid(ndim, 36)
    model = DiffusionMap(spacing=grid.spacing, metric=metric).fit([ball(grid, 4), ball(grid, 16)])
    quarter = model.path(0, 1, steps=5)[1]
    radius = 7
    if metric == "symmetric-difference":  # A quarter of the way in volume, not in radius.
        radius = (0.75 * 4**ndim + 0.25 * 16**ndim) ** (1 / ndim)
    assert np.abs(quarter - ball(grid, radius)).mean() < 0.3
