import numpy as np
import pytest
from scipy.spatial import procrustes
from scipy.spatial.transform import Rotation

from diffusion_priors.geometry.procrustes import (
    centroid_size,
    fit_similarity,
    generalised_procrustes,
)
from diffusion_priors.geometry.volume import affine_of, apply

POINTS = np.random.default_rng(0).normal(size=(12, 3))


def pose(seed, size):
    return affine_of(size * Rotation.random(random_state=seed).as_matrix(), np.full(3, seed))


def test_a_similarity_is_recovered_despite_points_of_no_weight():
    target = apply(pose(3, 1.7), POINTS)
    target[:2] += 50
    weights = np.arange(12) >= 2
    assert np.allclose(fit_similarity(POINTS, target, weights=weights), pose(3, 1.7))


def test_the_residual_agrees_with_scipy():
    target = apply(pose(1, 2), POINTS + np.random.default_rng(1).normal(0, 0.1, POINTS.shape))
    residual = apply(fit_similarity(POINTS, target), POINTS) - target
    disparity = np.sum(residual**2) / centroid_size(target) ** 2
    assert disparity == pytest.approx(procrustes(target, POINTS)[2])


def test_a_mirror_image_is_not_matched_by_reflection():
    assert np.linalg.det(fit_similarity(POINTS, POINTS * [-1, 1, 1])) > 0


@pytest.mark.parametrize("scale", [True, False])
def test_copies_of_one_shape_coincide_and_their_poses_lead_back(scale):
    shapes = np.stack([apply(pose(seed, 1 + seed * scale), POINTS) for seed in range(4)])
    aligned, mean, poses = generalised_procrustes(shapes, scale=scale)
    assert np.allclose(aligned, mean)
    assert np.allclose([apply(each, mean) for each in poses], shapes)
    assert centroid_size(mean) == pytest.approx(centroid_size(shapes).mean())
