import numpy as np
import pytest
from manifold.figures import articulated, centred_grid
from pydiffmap.diffusion_map import DiffusionMap as PeerMap
from scipy.spatial.distance import pdist, squareform

from diffusion_priors import DiffusionMap, InputError

GRAPHS = ["full", "epsilon", "nearest"]


def cloud(count=40):
    return np.random.default_rng(0).normal(size=(count, 3)) * (3, 2, 1)


def kernel_by_hand(points, graph):
    distances = squareform(pdist(points))
    median = np.median(pdist(points))
    weights = np.exp(-(distances**2) / (2 * median**2))
    if graph == "epsilon":
        return weights * (distances <= median)
    return weights


@pytest.mark.parametrize("graph", ["full", "epsilon"])
@pytest.mark.parametrize("normalise", [True, False])
@pytest.mark.parametrize("time", [1, 3])
def test_diffusion_distance_is_distance_in_the_full_embedding(graph, normalise, time):
    points = np.random.default_rng(0).uniform(size=(25, 2))
    weights = kernel_by_hand(points, graph)
    if normalise:
        weights = weights / np.outer(weights.sum(1), weights.sum(1))
    walk = np.linalg.matrix_power(weights / weights.sum(1, keepdims=True), time)
    by_equation_8 = pdist(walk / np.sqrt(weights.sum(1) / weights.sum()))
    model = DiffusionMap(
        dimension=24, graph=graph, normalise_density=normalise, diffusion_time=time
    )
    assert pdist(model.fit_transform(points)) == pytest.approx(by_equation_8, abs=1e-8)
    assert model.sigma_ == pytest.approx(np.median(pdist(points)))


def test_embedding_agrees_with_pydiffmap():
    points = cloud()
    model = DiffusionMap(dimension=3, bandwidth=0.5).fit(points)
    epsilon = model.sigma_**2 / 2
    peer = PeerMap.from_sklearn(n_evecs=3, epsilon=epsilon, alpha=1, k=len(points)).fit(points)
    assert model.eigenvalues_ == pytest.approx(1 + epsilon * peer.evals)
    for ours, theirs in zip(model.embedding_.T, peer.evecs.T, strict=True):
        cosine = ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs)
        assert abs(cosine) == pytest.approx(1)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(
    ("graph", "metric"), list(zip(GRAPHS, ["l2", "sobolev", "symmetric-difference"], strict=True))
)
def test_nystrom_returns_a_training_shapes_own_coordinates(ndim, graph, metric):
    grid = centred_grid(ndim, 18, 2.0)
    shapes = [articulated(grid, angle) for angle in np.linspace(0, 1.3, 14) ** 2]
    model = DiffusionMap(spacing=grid.spacing, graph=graph, metric=metric, diffusion_time=2)
    coordinates = model.fit_transform(shapes)
    assert coordinates.std(axis=0).min() > 1e-3
    assert model.transform(shapes) == pytest.approx(coordinates, abs=1e-8)


def test_density_normalisation_recovers_an_unevenly_sampled_circle():
    even = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    angles = even + 0.7 * np.sin(even)
    points = np.c_[np.cos(angles), np.sin(angles)]

    def unroundness(normalise):
        model = DiffusionMap(bandwidth=0.1, normalise_density=normalise)
        radii = np.linalg.norm(model.fit_transform(points), axis=1)
        return radii.std() / radii.mean()

    assert unroundness(True) < 0.02
    assert unroundness(False) > 0.2


def test_nearest_neighbour_graph_unrolls_a_spiral_that_the_full_one_cuts_across():
    turns = np.sqrt(np.linspace(9, 170, 150))
    points = turns[:, None] * np.c_[np.cos(turns), np.sin(turns)]

    def order(graph):
        first = DiffusionMap(graph=graph, bandwidth=0.3).fit_transform(points)[:, 0]
        return abs(np.corrcoef(first.argsort().argsort(), np.arange(150))[0, 1])

    assert order("nearest") > 0.98
    assert order("full") < 0.9


@pytest.mark.parametrize("graph", GRAPHS[1:])
def test_a_sparse_graph_is_widened_until_it_connects(graph):
    points = np.vstack([cloud(30), cloud(12) + 14])
    assert DiffusionMap(graph=graph, bandwidth=3).fit(points).eigenvalues_[0] < 1 - 1e-6


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_point_far_away_embeds_as_its_nearest_sample_pulls(graph):
    points = cloud()
    model = DiffusionMap(graph=graph).fit(points)
    expected = model.embedding_[points[:, 0].argmax()] / model.eigenvalues_
    assert model.transform([[1e5, 0, 0]])[0] == pytest.approx(expected)


def test_coordinates_do_not_depend_on_the_order_of_samples():
    points = cloud()
    backwards = DiffusionMap().fit_transform(points[::-1])[::-1]
    assert backwards == pytest.approx(DiffusionMap().fit_transform(points))


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("count", [1, 2, 6])
def test_equal_samples_embed_at_zero_and_are_their_own_preimage(graph, count):
    model = DiffusionMap(graph=graph).fit([[1.0, 2.0]] * count)
    assert model.embedding_ == pytest.approx(np.zeros((count, 2)))
    assert model.project([[5.0, 5.0]])[0] == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: DiffusionMap(metric="l1"), "Choose one of l2"),
        (lambda: DiffusionMap(dimension=0), "above 0"),
        (lambda: DiffusionMap(dimension=2.5), "whole number"),
        (lambda: DiffusionMap(bandwidth=np.nan), "above 0"),
        (
            lambda: DiffusionMap(metric="symmetric-difference", preimage="constant-embedding"),
            "inner product",
        ),
        (lambda: DiffusionMap().fit([[1, np.nan]]), "finite"),
        (lambda: DiffusionMap(spacing=(1, 1)).fit(cloud()), "spacing"),
        (lambda: DiffusionMap().fit(cloud()).transform([[1, 2]]), "shaped like"),
        (lambda: DiffusionMap().fit(cloud()).inverse_transform([1, 2, 3]), "2 finite"),
        (lambda: DiffusionMap().fit(cloud()).path(0, -1), "from 0 to 39"),
        (lambda: DiffusionMap().fit(cloud()).project([[1, 2, 3]], trust=[1, -1, 1]), "a trust"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
