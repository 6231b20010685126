import numpy as np
import pytest
from manifold.figures import articulated, ball, centred_grid, dice, rod
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from diffusion_priors import DiffusionMap
from diffusion_priors.manifold.neighbours import neighbours_of

ANGLES = np.linspace(0, 2.6, 30)


@pytest.fixture(scope="module", params=[2, 3])
def swinging(request):
    grid = centred_grid(request.param, 28, 1.25)
    return grid, np.array([articulated(grid, angle) for angle in ANGLES])


def limb_of(grid, angle):
    return (rod(grid, angle, 14, 2) < 0) & (ball(grid, 7) > 0)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_neighbours_are_a_simplex_round_the_target_with_an_empty_circumsphere(dimension):
    rng = np.random.default_rng(dimension)
    points = rng.normal(size=(60, dimension))
    for target in rng.normal(size=(10, dimension)) * 0.3:
        corners = points[neighbours_of(target, points)]
        barycentric = np.linalg.solve(np.c_[corners, np.ones(dimension + 1)].T, [*target, 1])
        assert barycentric.min() > -1e-9
        lengths = np.square(corners).sum(axis=1)
        centre = np.linalg.solve(2 * (corners[1:] - corners[0]), lengths[1:] - lengths[0])
        assert cdist([centre], points).min() > np.linalg.norm(corners[0] - centre) - 1e-9


@pytest.mark.parametrize(("dimension", "offset"), [(2, 9.0), (5, 0.0)])
def test_outside_the_hull_or_above_three_dimensions_the_nearest_serve(dimension, offset):
    points, target = (
        np.random.default_rng(0).normal(size=(40, dimension)),
        np.full(dimension, offset),
    )
    nearest = cdist([target], points)[0].argsort()[: dimension + 1]
    assert neighbours_of(target, points).tolist() == nearest.tolist()


def test_points_on_a_line_need_no_triangulation():
    points = np.c_[np.arange(9.0), np.zeros(9)]
    assert neighbours_of(np.array([4.2, 0]), points).tolist() == [4, 5, 3]


def test_algorithm_1_inverts_the_embedding_of_a_flat_sheet():
    rng = np.random.default_rng(0)
    sheet = np.linalg.qr(rng.normal(size=(6, 2)))[0].T
    model = DiffusionMap().fit(rng.uniform(-1, 1, (80, 2)) @ sheet)
    truth = rng.uniform(-0.6, 0.6, (10, 2)) @ sheet
    assert model.inverse_transform(model.transform(truth)) == pytest.approx(truth, abs=0.01)


def test_a_preimage_from_outside_stays_within_the_samples_hull():
    points = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    found = DiffusionMap().fit(points).project([[4.0, 0.0]])[0]
    assert (ConvexHull(points).equations @ [*found, 1]).max() < 1e-9
    assert found[0] > 0.8


@pytest.mark.parametrize("metric", ["l2", "sobolev", "symmetric-difference"])
def test_the_preimage_keeps_a_limb_that_the_plain_mean_loses(swinging, metric):
    grid, shapes = swinging
    model = DiffusionMap(spacing=grid.spacing, metric=metric).fit(shapes)
    limb = limb_of(grid, 0.58)
    assert (shapes.mean(axis=0)[limb] < 0).mean() < 0.05
    assert (model.project([articulated(grid, 0.58)])[0][limb] < 0).mean() > 0.75


@pytest.mark.parametrize("metric", ["l2", "sobolev"])
def test_algorithm_2_reaches_the_shapes_and_keeps_its_embedding(swinging, metric):
    grid, shapes = swinging
    truth = articulated(grid, 1.0)
    start = np.minimum(truth, ball(grid, 3, (-7, -4, 0)))
    exact = DiffusionMap(metric=metric, neighbours=2, preimage="constant-embedding").fit(shapes)
    found, target = exact.project([start]), exact.transform([start])
    assert exact.transform(found) == pytest.approx(target, abs=1e-5)
    assert np.linalg.norm(found[0] - truth) < 0.5 * np.linalg.norm(start - truth)
    # The blob takes the coordinates off the curve, where no mean of two neighbours can follow.
    assert np.abs(exact.transform(exact.inverse_transform(target)) - target).max() > 1e-3


def test_the_path_swings_the_limb_where_a_straight_blend_drops_it(swinging):
    grid, shapes = swinging
    path = DiffusionMap(spacing=grid.spacing).fit(shapes).path(0, 29, steps=7)
    for shape, angle in zip(path, np.linspace(0, 2.6, 7), strict=True):
        assert dice(shape < 0, articulated(grid, angle) < 0) > 0.93
    assert not ((shapes[0] + shapes[29])[limb_of(grid, 1.3)] < 0).any()


def test_an_occluded_shape_is_restored_from_its_trusted_part(swinging):
    grid, shapes = swinging
    truth, blot = articulated(grid, 0.4), ball(grid, 8, (-6, 9, 0))
    occluded = np.minimum(truth, blot)
    model = DiffusionMap(spacing=grid.spacing).fit(shapes)
    trusting, blind = model.project([occluded], trust=truth < blot), model.project([occluded])
    assert dice(trusting[0] < 0, truth < 0) > 0.97 > dice(blind[0] < 0, truth < 0)


def test_plain_images_are_denoised():
    grid, rng = centred_grid(2, 16, 2.0), np.random.default_rng(0)
    images = np.tanh([articulated(grid, angle) for angle in rng.uniform(0, 3, 70)])
    noisy = images[60:] + rng.normal(0, 0.5, images[60:].shape)
    clean = DiffusionMap(dimension=8).fit(images[:60]).project(noisy)
    assert np.mean((clean - images[60:]) ** 2) < 0.25 / 20
