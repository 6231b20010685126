import numpy as np
import pytest
from scipy import linalg
from statsmodels.multivariate.factor_rotation import rotate_factors
from wavelets.cohorts import circle

from diffusion_priors import InputError, WaveletTree, varimax
from diffusion_priors.wavelets.operators import shape_map_operator, spatial_operator

POINTS = np.random.default_rng(0).normal(size=(300, 3))
POINTS /= np.linalg.norm(POINTS, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def tree():
    return WaveletTree().fit(spatial_operator(POINTS))


def test_the_basis_is_orthonormal_and_reconstructs_exactly(tree):
    assert np.allclose(tree.basis.T @ tree.basis, np.eye(300), atol=1e-10)
    assert np.allclose(tree.inverse_transform(tree.transform(POINTS)), POINTS, atol=1e-10)


def test_finer_levels_have_smaller_support(tree):
    reach = 1 / np.sum(tree.basis**4, axis=0)
    medians = [np.median(reach[tree.levels == level]) for level in np.unique(tree.levels)]
    assert len(medians) >= 5
    assert np.all(np.diff(medians[1:]) < 0) and medians[-1] < medians[0] / 20


def test_coarse_levels_hold_the_operators_leading_eigenvectors(tree):
    leading = np.linalg.eigh(spatial_operator(POINTS))[1][:, -4:]
    assert np.square(tree.transform(leading)[tree.levels <= 1]).sum(axis=0).min() > 0.99


def test_the_first_step_agrees_with_lapacks_pivoted_qr():
    operator = spatial_operator(POINTS)
    tree = WaveletTree(precision=0.1, max_steps=1).fit(operator)
    q, r, _ = linalg.qr(operator, pivoting=True)
    rank = np.sum(np.abs(np.diag(r)) > 0.1 * abs(r[0, 0]))
    assert np.allclose(np.abs(tree.basis[:, tree.levels == 0]), np.abs(q[:, :rank]), atol=1e-8)


def test_an_unsymmetric_operator_is_refused():
    with pytest.raises(InputError, match="symmetric"):
        WaveletTree().fit(np.tri(20))


def test_the_spatial_operator_has_a_circles_harmonics():
    angles = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    values, vectors = np.linalg.eigh(spatial_operator(np.c_[np.cos(angles), np.sin(angles)]))
    assert values[-1] == pytest.approx(1) and values[0] > -1e-4
    assert np.sum((vectors[:, -3:-1].T @ np.cos(angles)) ** 2) == pytest.approx(40)


def test_the_shape_map_separates_two_parts_that_move_independently():
    random, points = np.random.default_rng(0), circle(60)
    # The parts interleave, so nearness in space cannot tell them apart.
    part = np.arange(60) % 2
    shapes = points + random.normal(0, 1, (25, 2, 2))[:, part] + random.normal(0, 0.02, (25, 60, 2))
    across = part[:, None] != part
    assert shape_map_operator(shapes)[across].sum() / 60 < 0.01
    assert spatial_operator(points)[across].sum() / 60 > 0.4


def test_varimax_agrees_with_statsmodels():
    loadings = np.random.default_rng(1).normal(size=(40, 4)) ** 3 / 10
    ours, rotation = varimax(loadings)
    theirs = rotate_factors(loadings, "varimax")[0]
    match = np.abs(ours.T @ theirs / np.linalg.norm(ours, axis=0)[:, None]).argmax(axis=0)
    assert np.allclose(np.abs(ours[:, match]), np.abs(theirs), atol=1e-3)
    assert np.allclose(rotation.T @ rotation, np.eye(4)) and np.allclose(loadings @ rotation, ours)
