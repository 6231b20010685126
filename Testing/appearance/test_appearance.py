import numpy as np
import pytest
from scipy import ndimage

from diffusion_priors import ShapePrior
from diffusion_priors.appearance.augmentation import Probe, blotched
from diffusion_priors.appearance.dilation import Fluid, dilated
from diffusion_priors.appearance.intensities import Window, overview
from diffusion_priors.appearance.model import unblended
from diffusion_priors.geometry.resampling import resample, sample
from diffusion_priors.geometry.volume import Grid, Volume
from diffusion_priors.models.synthetic import make_case


def test_probe_agrees_with_scipy():
    rng = np.random.default_rng(0)
    labels = Volume(rng.integers(0, 3, (5, 6, 7), np.uint8), np.eye(4))
    points = rng.uniform(-1, 7, (3, 200)).astype(np.float32)
    probe = Probe(labels.grid, points)

    def expected(array):
        return ndimage.map_coordinates(array.astype(float), points, order=1, mode="nearest")

    np.testing.assert_allclose(probe.values(labels), expected(labels.array), atol=1e-5)
    for label, share in enumerate(probe.shares(labels, 3)):
        np.testing.assert_allclose(share, expected(labels.array == label), atol=1e-5)


def test_scaling_ignores_gain_offset_and_padding():
    scan = make_case(0)[0].array
    clean, other = Window.of(scan)(scan), scan * 1000 - 5e4
    np.testing.assert_allclose(Window.of(other)(other), clean, atol=1e-4)
    for fill in (-3024, 32767, np.nan, np.inf):
        padded = np.pad(scan, 6, constant_values=fill)
        scaled = Window.of(padded)(padded)
        np.testing.assert_allclose(scaled, np.pad(clean, 6), atol=0.02)


def test_noise_in_a_wide_background_does_not_pass_for_tissue():
    scan = Volume(np.zeros((96, 96, 96), np.float32), np.eye(4))
    scan.array[30:70, 30:70, 30:70] = 100
    scan.array[...] += np.random.default_rng(0).normal(0, 10, scan.array.shape)
    coarse = overview(scan, Window.of(scan.array), 6).array
    assert coarse[8, 8, 8] == pytest.approx(1, abs=0.05)
    assert coarse[:4].max() < 0.06


@pytest.mark.parametrize("value", [0.0, 7.0, np.nan])
def test_a_blank_scan_scales_to_zero(value):
    blank = np.full((8, 8, 8), value)
    assert not Window.of(blank)(blank).any()


def test_a_dilated_disc_has_the_new_radius_and_squeezes_its_wall():
    grid = Grid((60, 60), np.eye(3))
    radii = np.linalg.norm(grid.points() - 29.5, axis=-1)
    labels = np.select([radii < 6, radii < 11], [1, 2])
    image = np.array([1.0, 0.1, 0.7], np.float32)[labels]
    shares = (labels == np.arange(3)[:, None, None]).astype(np.float32)
    assert Fluid.of(image[labels == 2], 0.8, 0.2) is None
    level = Fluid.of(image[labels == 1], 0.8, 0.2).level
    image, shares = dilated(image, shares, grid, labels == 1, level, np.full(grid.shape, 5.0))
    inner, outer = np.sqrt(np.cumsum(shares[1:].sum(axis=(1, 2))) / np.pi)
    assert inner == pytest.approx(11, abs=0.5)
    assert 3 < outer - inner < 4.5
    np.testing.assert_allclose(image[radii < 9.5], 0.1, atol=0.01)


def test_an_unlabelled_pool_beside_a_structure_dilates_along_and_stays_background():
    grid = Grid((60, 90), np.eye(3))
    own, other, far = (np.linalg.norm(grid.points() - (30, y), axis=-1) for y in (20, 34, 75))
    image = np.where(np.minimum(np.minimum(own, other), far) < 6, 0.1, 1).astype(np.float32)
    shares, reach = np.array([own >= 6, own < 6], np.float32), np.full(grid.shape, 4.0)
    pools = Fluid(0.1, 0.2).pools_near(image, own < 6, grid, 4 * reach)
    assert pools[other < 5].all() and not pools[far < 7].any()
    image, shares = dilated(image, shares, grid, pools | (own < 6), 0.1, reach)
    np.testing.assert_allclose(image[np.minimum(own, other) < 7.5], 0.1, atol=0.01)
    assert (shares[1][other < own - 2] < 0.5).all()
    assert (shares[1][(own < other - 2) & (own < 7.5)] > 0.5).all()


def test_blotches_take_a_structures_grey_and_spare_the_structure():
    grid = Grid((80, 80), np.eye(3))
    inside = np.linalg.norm(grid.points() - 40, axis=-1) < 12
    image = np.where(inside, 0.4, 1).astype(np.float32)
    after = blotched(np.random.default_rng(0), image, grid, inside, ~inside, 80)
    np.testing.assert_array_equal(after[inside], image[inside])
    assert 0.39 < after[~inside].min() < 0.71 and np.mean(after[~inside] == 1) > 0.3


def test_coarse_voxels_keep_their_values_and_places_when_unblended():
    values = np.random.default_rng(0).random((5, 6, 7), np.float32)
    scan = Volume(values, np.diag([2.5, 4, 4, 1]))
    split = unblended(scan, Grid((9, 9, 9), np.diag([2.5, 2.5, 2.5, 1])))
    assert split.array.shape == (5, 12, 14)
    np.testing.assert_allclose(sample(split, scan.grid.points() + np.array([0, 1, -1])), values)
    thick = Volume(values, np.diag([10, 1.5, 1.5, 1]))
    assert unblended(thick, thick.grid).array.shape == values.shape


def test_trust_falls_where_the_structure_is_hidden(cohort_2d):
    model = ShapePrior(effort=0.5).fit(cohort_2d / "train/images", cohort_2d / "train/labels")
    scan, labels, _ = make_case(100, ndim=2, size=48)
    blob = np.linalg.norm(scan.grid.points() - [-10, 2], axis=-1) < 8
    observation = model.observe(scan.with_array(np.where(blob, 60, scan.array)))
    posed = observation.grid.moved(observation.pose)
    hidden = resample(scan.with_array(blob), posed)
    shown = (resample(labels.volume, posed, nearest=True) > 0) & (hidden == 0)
    assert observation.trust[hidden == 1].mean() < 0.4 < 0.7 < observation.trust[shown].mean()
