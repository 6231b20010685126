from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from wavelets.cohorts import (
    centred_grid,
    cohort_of,
    cup,
    dice,
    distances_of,
    egg,
    halves,
    image_of,
    observation_of,
)

from diffusion_priors import InputError
from diffusion_priors.files.records import load_record, save_record
from diffusion_priors.geometry.resampling import sample
from diffusion_priors.geometry.surfaces import contour, fill
from diffusion_priors.geometry.volume import Volume
from diffusion_priors.models.fitting import Guide
from diffusion_priors.models.painting import working_labels
from diffusion_priors.models.wavelet_fitter import WaveletFitter
from diffusion_priors.models.wavelet_settings import WaveletSettings
from diffusion_priors.models.wavelet_training import learn_fitter
from diffusion_priors.wavelets.patches import correlations, image_support, learn_patches

GRID = centred_grid((90, 64))
UNSEEN = [distances_of(egg, GRID, seed) for seed in range(100, 106)]
TRUTH = UNSEEN[0]
BITE = 10 - np.linalg.norm(GRID.points() - [14, 4], axis=-1)
HIDDEN = BITE > -1


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(egg, GRID, range(16), images=True)


@pytest.fixture(scope="module")
def fitter(cohort):
    return learn_fitter(cohort, WaveletSettings())


def score(fitter, observation, truth=TRUTH, guide=None, weight=1.0):
    return dice(fitter.fit(observation, guide or Guide(), weight).surfaces[0], truth[0], GRID)


def test_clear_evidence_is_followed_even_far_beyond_the_training_shapes(fitter):
    assert score(fitter, observation_of(TRUTH, GRID)) > 0.99
    swollen = distances_of(egg, GRID, 101, size=3) - 6
    assert score(fitter, observation_of(swollen, GRID), swollen) > 0.99


def test_the_model_takes_over_where_the_evidence_is_not_trusted(fitter):
    scores = []
    for truth in UNSEEN:
        observation = observation_of(np.maximum(truth, BITE), GRID, trust=np.where(HIDDEN, 0.02, 1))
        scores.append([score(fitter, observation, truth, weight=weight) for weight in (1, 0)])
    with_prior, without = np.mean(scores, axis=0)
    assert with_prior > 0.96 and without < 0.9
    fit = fitter.fit(observation, Guide(), 1)
    hidden = sample(Volume(HIDDEN * 1.0, GRID.affine), fit.landmarks.points)
    assert fit.support[hidden == 1].max() < 0.2 and np.median(fit.support[hidden == 0]) > 0.9


def test_the_rim_of_a_hidden_region_is_not_taken_for_a_boundary(fitter):
    beyond = GRID.points()[..., 1] - 4
    scores = [
        score(fitter, observation_of(np.maximum(truth, beyond), GRID, trust=beyond < 0), truth)
        for truth in UNSEEN
    ]
    assert np.mean(scores) > 0.94


@pytest.mark.parametrize("weight", [0, 1])
def test_a_blank_scan_gives_the_mean_shape_with_no_support(fitter, weight):
    fit = fitter.fit(observation_of(np.ones_like(TRUTH), GRID), Guide(), weight)
    assert np.allclose(fit.landmarks.points, fitter.model.mean, atol=0.01) and not fit.support.any()


def test_a_shape_in_two_pieces_keeps_both():
    def pair(points):
        return [np.minimum(*(egg(1.3 * (points - [x, 0]))[0] for x in (-18, 18)))]

    fitter = learn_fitter(cohort_of(pair, GRID, range(5)), WaveletSettings())
    truth = distances_of(pair, GRID, 100)
    surface = fitter.fit(observation_of(truth, GRID), Guide(), 1).surfaces[0]
    assert ndimage.label(fill(surface, GRID))[1] == 2 and dice(surface, truth[0], GRID) > 0.98


def test_a_distant_false_blob_is_ignored(fitter):
    blob = np.linalg.norm(GRID.points() - [-35, 22], axis=-1) - 5
    assert score(fitter, observation_of(np.minimum(TRUTH, blob), GRID)) > 0.985


def test_pins_stay_exactly_and_take_their_neighbours_along(fitter):
    observation = observation_of(TRUTH, GRID)
    free = fitter.fit(observation, Guide(), 1)
    pin = free.landmarks.points[5] + 4 * free.surfaces[0].normals[5]
    points = fitter.fit(observation, Guide(pins={fitter.names[5]: pin}), 1).landmarks.points
    assert np.array_equal(points[5], pin)
    assert np.sort(np.linalg.norm(points - pin, axis=1))[2] < 3
    with pytest.raises(InputError, match="no landmark named 'nose'"):
        fitter.fit(observation, Guide(pins={"nose": pin}), 1)


def test_boundary_points_overrule_trusted_but_wrong_evidence(fitter):
    observation, clicks = observation_of(np.maximum(TRUTH, BITE), GRID), np.zeros((0, 2))
    true_points = contour(Volume(TRUTH[0], GRID.affine)).points
    before = score(fitter, observation)

    def gaps(points):
        surface = fitter.fit(observation, Guide(clicks), 1).surfaces[0]
        share = np.linspace(0, 1, 10)[:, None, None]
        ends = surface.points[surface.faces.T]
        dense = (share * ends[0] + (1 - share) * ends[1]).reshape(-1, 2)
        return np.linalg.norm(points[:, None] - dense, axis=-1).min(axis=1)

    for _ in range(3):
        clicks = np.vstack([clicks, true_points[gaps(true_points).argmax()]])
    assert gaps(clicks).max() < 0.4
    assert score(fitter, observation, guide=Guide(clicks)) > before + 0.07


@pytest.mark.parametrize(
    ("form", "shape"), [(halves, (56, 44)), (cup, (56, 44)), (cup, (46, 36, 36))]
)
def test_touching_structures_leave_no_gap_even_where_hidden(form, shape):
    grid = centred_grid(shape)
    fitter = learn_fitter(cohort_of(form, grid, range(5)), WaveletSettings())
    truth = distances_of(form, grid, 50)
    trust = np.linalg.norm(grid.points() - [0, 8, 0][: grid.ndim], axis=-1) > 6
    fit = fitter.fit(observation_of(truth, grid, trust=trust), Guide(), 1)
    both = fill(fit.surfaces[0], grid) | fill(fit.surfaces[1], grid)
    deep = ndimage.binary_erosion(truth.min(axis=0) < 0, iterations=2)
    assert both[deep].all() and not fitter.mesh.folded(fit.landmarks.points).any()
    assert dice(fit.surfaces[0], truth[0], grid) > 0.96


@pytest.mark.parametrize("shift", [-4, 4])
def test_a_boundary_point_moves_the_wall_between_two_structures_either_way(shift):
    fitter = learn_fitter(cohort_of(halves, GRID, range(5)), WaveletSettings())
    observation = observation_of(np.stack(halves(GRID.points())), GRID)
    labels = working_labels(fitter.fit(observation, Guide(np.array([[shift, 0.0]])), 1), GRID)
    across = np.c_[shift + np.array([-1.5, -0.5, 0.5, 1.5]), np.full(4, 0.5)]
    found = labels[*GRID.to_index(across).round().astype(int).T]
    assert found.all() and found[[0, -1]].tolist() == [1, 2]


def test_patches_find_the_shape_from_a_start_that_barely_overlaps(cohort):
    def result(**settings):
        fitter = learn_fitter(cohort, WaveletSettings(**settings))
        return np.mean([score(fitter, each, truth) for each, truth in shifted])

    shifted = []
    for seed, shift in enumerate([(22, 5), (-8, 14), (-20, -8)], 100):
        truth = np.roll(distances_of(egg, GRID, seed), shift, (1, 2))
        seen = observation_of(truth, GRID, image=image_of(truth, seed))
        shifted.append((replace(seen, evidence=None), truth))
    ours = result(search="patches")
    assert ours > 0.95
    assert ours > result(search="patches", basis="pca", patch_share=0.25) > 0.85
    assert ours > result(search="gradients", basis="pca")


def test_the_gradient_baseline_finds_a_clear_edge_nearby(cohort):
    fitter = learn_fitter(cohort, WaveletSettings(search="gradients", basis="pca"))
    truth = np.roll(TRUTH, 4, 2)
    assert score(fitter, observation_of(TRUTH, GRID, image=image_of(truth, 0)), truth) > 0.94


def test_correlations_are_pearsons():
    image = Volume(np.random.default_rng(0).normal(size=(30, 30)).astype(np.float32), np.eye(3))
    patch = image.array[9:16, 14:21] - image.array[9:16, 14:21].mean()
    maps, _ = correlations(image, np.array([[14.0, 15.0]]), patch[None] / np.linalg.norm(patch), 1)
    assert np.unravel_index(maps.argmax(), (9, 9)) == (2, 6)
    expected = np.corrcoef(patch.ravel(), image.array[11:18, 12:19].ravel())[0, 1]
    assert maps[0, 4, 4] == pytest.approx(expected, abs=1e-3)
    assert image_support(np.array([[-5, 0.5, 0.9, 1.5, -1]])) == pytest.approx(0.9 / 3)


def test_a_corner_has_more_support_than_an_edge_and_flat_ground_is_dropped():
    random, square = np.random.default_rng(0), np.pad(np.ones((50, 50)), 40)
    images = [Volume(square + random.normal(0, 0.05, square.shape), np.eye(3)) for _ in range(6)]
    points = np.array([[[40.0, 40], [65, 40], [2, 127]]] * 6)
    model = learn_patches(images, points, np.arange(3), keep=2)
    assert model.index.tolist() == [0, 1]
    assert model.support[-1, 0] > model.support[-1, 1]


@pytest.mark.parametrize("seeds", [[0], [0, 1], [0, 0, 0]])
def test_one_two_or_identical_cases_still_give_a_model(seeds, tmp_path):
    cohort = cohort_of(egg, GRID, seeds, images=True)
    save_record(tmp_path / "fitter", learn_fitter(cohort, WaveletSettings()), kind="fitter")
    fitter = load_record(tmp_path / "fitter", {"fitter": WaveletFitter})
    assert score(fitter, observation_of(TRUTH, GRID)) > 0.98
    with pytest.raises(InputError, match="at least 3 different scans"):
        learn_fitter(cohort, WaveletSettings(search="patches"))


@pytest.mark.parametrize(
    "settings", [{"search": "x"}, {"surface_points": 10**6}, {"variance": 99}, {"limit": 0}]
)
def test_impossible_settings_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        WaveletSettings(**settings)
