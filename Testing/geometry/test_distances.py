import numpy as np
import pytest

from diffusion_priors.geometry.distances import redistance, signed_distance
from diffusion_priors.geometry.resampling import covered, resample, sample, shrink
from diffusion_priors.geometry.volume import Grid, Volume, affine_of


def centred(spacing, side=24):
    spacing = np.array(spacing)
    shape = np.round(side / spacing).astype(int)
    return Grid(tuple(shape), affine_of(np.diag(spacing), -spacing * (shape - 1) / 2))


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.4, 1.0), (0.8, 0.8, 0.8), (0.5, 0.5, 1.5)])
def test_distance_to_a_ball_is_in_millimetres(spacing):
    grid = centred(spacing)
    radii = np.linalg.norm(grid.points(), axis=-1)
    assert np.abs(signed_distance(radii < 7, grid.spacing) - (radii - 7)).mean() < max(spacing) / 3
    restored = redistance((radii**2 - 49).astype(np.float32), grid.spacing)
    assert np.abs(restored - (radii - 7)).mean() < max(spacing) / 5
    np.testing.assert_array_equal(restored < 0, radii < 7)


def test_the_border_of_the_array_is_no_surface():
    mask = np.zeros((10, 4), bool)
    mask[:5] = True
    np.testing.assert_allclose(signed_distance(mask, np.ones(2))[:, 0], np.arange(10) - 4.5, 1e-5)


def test_resampling_keeps_a_linear_function_on_an_oblique_grid():
    source, slope = centred((1.0, 2.0, 0.5)), np.array([1.0, -2.0, 3.0])
    volume = Volume(source.points() @ slope, source.affine)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    target = centred((1, 1, 1), side=8).moved(affine_of(turn, np.ones(3)))
    assert covered(target, source).all()
    np.testing.assert_allclose(resample(volume, target), target.points() @ slope, atol=1e-3)
    np.testing.assert_allclose(sample(volume, target.points()), target.points() @ slope, atol=1e-3)


def test_shrinking_keeps_values_in_their_places():
    source, slope = centred((0.25, 0.25)), np.array([1.0, -2.0])
    small = shrink(Volume(source.points() @ slope, source.affine), np.array([1.7, 2.0]), np.float32)
    assert small.array.shape == (14, 12)
    np.testing.assert_allclose(small.array, small.grid.points() @ slope, atol=0.01)
