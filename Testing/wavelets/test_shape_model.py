import numpy as np
import pytest
from sklearn.decomposition import PCA
from wavelets.cohorts import circle, warp

from diffusion_priors.models.wavelet_settings import WaveletSettings
from diffusion_priors.models.wavelet_training import align, model_learner
from diffusion_priors.wavelets.denoising import denoise
from diffusion_priors.wavelets.measures import (
    compactness,
    generalisation,
    landmark_error,
    specificity,
)
from diffusion_priors.wavelets.shape_model import global_model

SHAPES = np.stack([warp(circle(200) * 2, seed) for seed in range(26)])
ALIGNED, UNSEEN = align(SHAPES[:20]), SHAPES[20:]


@pytest.fixture(scope="module")
def model():
    return model_learner(ALIGNED, WaveletSettings())(ALIGNED)


def unseen_error(model):
    return np.mean([landmark_error(model.reconstruct(shape), shape) for shape in UNSEEN])


def test_the_global_model_is_scikit_learns_pca():
    ours, theirs = global_model(ALIGNED), PCA(0.99).fit(ALIGNED.reshape(20, -1))
    assert np.allclose(ours.deviations**2, theirs.explained_variance_)
    assert compactness(ALIGNED) == PCA(0.95).fit(ALIGNED.reshape(20, -1)).n_components_
    moved = (ours.shape(np.array([1.0])) - ours.mean).ravel()
    assert abs(moved @ theirs.components_[0]) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("operator", ["spatial", "shape-map"])
def test_unseen_shapes_are_reconstructed_three_times_better_than_by_pca(operator):
    model = model_learner(ALIGNED, WaveletSettings(operator=operator))(ALIGNED)
    assert unseen_error(model) < unseen_error(global_model(ALIGNED)) / 3


def test_modes_are_orthonormal_and_keep_the_variance(model):
    modes = np.stack([(model.shape(row) - model.mean).ravel() for row in np.eye(len(model.levels))])
    assert np.allclose(modes @ modes.T, np.eye(len(modes)), atol=1e-4)
    scores = (ALIGNED - model.mean).reshape(20, -1) @ modes.T
    assert np.allclose(scores.std(axis=0, ddof=1), model.deviations, rtol=1e-3, atol=1e-5)
    assert 0.99 <= np.sum(scores**2) / np.sum((ALIGNED - model.mean) ** 2) < 1


def test_modes_are_more_local_than_global_ones(model):
    def reach(model):
        return np.median(1 / np.sum(np.square(model.fields).sum(axis=1) ** 2, axis=1))

    assert reach(model) < reach(global_model(ALIGNED)) / 3


def test_a_spike_is_held_to_three_standard_deviations(model):
    spiked = model.mean.copy()
    spiked[50] += 10
    assert np.abs(model.coefficients(spiked) / model.deviations).max() > 30
    assert np.linalg.norm(model.reconstruct(spiked)[50] - model.mean[50]) < 4


def test_noise_and_outliers_are_removed_better_than_by_pca(model):
    random = np.random.default_rng(0)
    wild = (random.random(UNSEEN.shape[:2]) < 0.1)[..., None] * random.normal(0, 6, UNSEEN.shape)
    noisy = UNSEEN + random.normal(0, 0.4, UNSEEN.shape) + wild
    ours, plain = (
        landmark_error(np.array([denoise(each, shape) for shape in noisy]), UNSEEN).mean()
        for each in (model, global_model(ALIGNED))
    )
    assert ours < 0.7 * plain and ours < 0.3 * landmark_error(noisy, UNSEEN).mean()


def test_a_model_without_some_cases_is_the_model_of_the_others():
    rest, fresh = global_model(ALIGNED, variance=1).without([0, 1]), global_model(ALIGNED[2:])
    assert np.allclose(rest.mean, fresh.mean, atol=1e-4)
    assert np.allclose(rest.deviations[: len(fresh.levels)], fresh.deviations, rtol=1e-4)


def test_generalisation_is_the_size_of_what_only_a_held_out_shape_has():
    shapes = np.stack([circle(40) * [1 + s, 1] for s in np.linspace(-0.1, 0.1, 5)])
    assert generalisation(global_model, align(shapes)) < 0.01
    shapes[1, :, 1] += 0.3 * (-1) ** np.arange(40)
    assert generalisation(global_model, align(shapes)) == pytest.approx(0.3, rel=0.05)


def test_specificity_is_small_when_one_mode_is_densely_sampled():
    shapes = align(np.stack([circle(30) * [1 + s, 1] for s in np.linspace(-0.2, 0.2, 40)]))
    assert specificity(global_model(shapes), shapes) < landmark_error(shapes[0], shapes[-1]) / 20
