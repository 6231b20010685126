import numpy as np
import pytest
from scipy import ndimage

from diffusion_priors.geometry.surfaces import Surface, contour, fill
from diffusion_priors.geometry.volume import Grid, Volume, affine_of


def oblique_grid(ndim, mirrored=False):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(ndim, ndim)))[0]
    turn[:, 0] *= np.sign(np.linalg.det(turn)) * (-1 if mirrored else 1)
    return Grid((30, 44, 36)[:ndim], affine_of(turn * [1.1, 0.7, 0.9][:ndim], np.arange(ndim)))


def ball(grid, radius):
    return Volume(np.linalg.norm(grid.points() - grid.centre, axis=-1) - radius, grid.affine)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    ("ndim", "area", "volume"), [(2, 20 * np.pi, 100 * np.pi), (3, 400 * np.pi, 4000 * np.pi / 3)]
)
def test_a_ball_has_its_area_volume_and_outward_normals(ndim, area, volume, mirrored):
    grid = oblique_grid(ndim, mirrored)
    surface = contour(ball(grid, 10))
    assert surface.area == pytest.approx(area, rel=0.01)
    assert surface.volume == pytest.approx(volume, rel=0.01)
    assert np.sum(surface.normals * (surface.points - grid.centre) / 10, axis=1).min() > 0.99


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("ndim", [2, 3])
def test_filling_a_contour_gives_back_any_mask(ndim, mirrored):
    grid = oblique_grid(ndim, mirrored)
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=grid.shape), 0.7)
    mask = field < 0
    assert np.array_equal(fill(contour(Volume(0.5 - mask, grid.affine)), grid), mask)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_surface_fills_a_grid_that_cuts_it_whichever_way_it_faces(ndim):
    grid = oblique_grid(ndim)
    surface = contour(ball(grid, 10))
    other = Grid((25,) * ndim, affine_of(np.eye(ndim) * 0.5, grid.centre - 3))
    radii = np.linalg.norm(other.points() - grid.centre, axis=-1)
    filled = fill(surface, other)
    assert filled[radii < 9.9].all() and not filled[radii > 10.01].any()
    assert np.array_equal(fill(Surface(surface.points, surface.faces[:, ::-1]), other), filled)


def test_empty_fields_and_distant_surfaces_fill_nothing():
    grid = oblique_grid(3)
    assert not fill(contour(ball(grid, -1)), grid).any()
    assert not fill(contour(ball(grid, 5)).moved(affine_of(np.eye(3), np.full(3, 500))), grid).any()
