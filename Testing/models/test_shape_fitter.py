from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from manifold.figures import ball, centred_grid, dice, rod
from scipy import ndimage
from scipy.special import log_softmax

from diffusion_priors import InputError
from diffusion_priors.files.records import load_record, save_record
from diffusion_priors.geometry.alignment import boundary_points
from diffusion_priors.geometry.distances import redistance
from diffusion_priors.geometry.resampling import sample
from diffusion_priors.geometry.volume import Volume, affine_of
from diffusion_priors.manifold import shapes
from diffusion_priors.models.fitting import AlignedCase, AlignedCohort, Guide, Observation
from diffusion_priors.models.painting import working_labels
from diffusion_priors.models.shape_fitter import ShapeFitter
from diffusion_priors.models.shape_settings import ShapeSettings
from diffusion_priors.progress import silent

GRIDS = {2: centred_grid(2, 48), 3: centred_grid(3, 32, 1.5)}
both = pytest.mark.parametrize("ndim", [2, 3])


def figure(grid, angle, parts=1):
    """A body with a swinging limb: as one structure, or cut in two at a plane that moves."""
    whole = np.minimum(ball(grid, 9, (-6, 0, 0)), rod(grid, angle, 15, 4.5))
    cut = grid.points()[..., 0] - 4 - 3 * angle
    halves = [np.maximum(whole, cut), np.maximum(whole, -cut)] if parts == 2 else [whole]
    return np.array([redistance(field, grid.spacing) for field in halves])


def picture(distances, polarity):
    noise = np.random.default_rng(0).normal(0, 0.05, distances.shape[1:])
    return (polarity * -np.tanh(2 * distances.min(axis=0)) / 2 + noise).astype(np.float32)


def learn(grid, figures, polarity=1, **settings):
    pose, known = np.eye(grid.ndim + 1), np.ones(grid.shape, bool)
    cases = [AlignedCase(pose, each, known, None, picture(each, polarity)) for each in figures]
    return ShapeFitter.learn(
        AlignedCohort(grid, (), (), cases), ShapeSettings(**settings), 0, silent
    )


@cache
def fitter_of(ndim, parts=1, **settings):
    grid = GRIDS[ndim]
    return learn(grid, [figure(grid, a, parts) for a in np.linspace(-0.8, 0.8, 10)], **settings)


def observed(grid, distances, hidden=None, polarity=1):
    """In the hidden region the evidence says background, and is not trusted."""
    scores = np.concatenate([distances.min(axis=0, keepdims=True), -distances]) * 1.5
    scores[0] = np.where(distances.min(axis=0) < 0, -np.abs(scores[0]) - 1, scores[0])
    trust, image = np.ones(grid.shape, np.float32), picture(distances, polarity)
    if hidden is not None:
        scores[1:, hidden < 0], scores[0, hidden < 0] = -6, 0
        trust[hidden < 1.5], image[hidden < 0] = 0, -polarity / 2
    return Observation(grid, np.eye(grid.ndim + 1), grid, log_softmax(scores, 0), trust, image)


def inside(fitter, observation, weight=1.0, points=None):
    return fitter.fit(observation, Guide(points), weight).fields.min(axis=0) < 0


@both
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"metric": "sobolev", "graph": "nearest"},
        {"metric": "symmetric-difference", "graph": "epsilon", "dimension": 2, "neighbours": 3},
        {"preimage": "constant-embedding"},
    ],
    ids=["default", "sobolev", "symmetric", "constant"],
)
def test_the_prior_restores_a_hidden_limb_at_its_own_angle(ndim, settings):
    grid, fitter = GRIDS[ndim], fitter_of(ndim, **settings)
    truth, hidden = figure(grid, 0.7), ball(grid, 7, (13, 11, 0))
    lost, observation = (truth[0] < 0) & (hidden < 0), observed(grid, truth, hidden)
    assert inside(fitter, observation, 0)[lost].mean() < 0.05
    found = inside(fitter, observation)
    assert found[lost].mean() > 0.8
    assert dice(found, truth[0] < 0) > 0.97


@both
def test_trusted_evidence_wins_over_a_prior_that_never_saw_the_shape(ndim):
    grid = GRIDS[ndim]
    truth = np.minimum(figure(grid, 0.2), ball(grid, 5, (-6, 10, 0)))
    fit = fitter_of(ndim).fit(observed(grid, truth), Guide(), 1)
    assert dice(fit.fields[0] < 0, truth[0] < 0) > 0.985
    assert (
        fit.strain > 1.5 * fitter_of(ndim).fit(observed(grid, figure(grid, 0.2)), Guide(), 1).strain
    )


@both
def test_a_shape_far_fatter_than_the_training_shapes_is_not_shrunk(ndim):
    grid = GRIDS[ndim]
    truth = figure(grid, 0.2) - 3.5
    found = inside(fitter_of(ndim), observed(grid, truth))
    assert found.sum() == pytest.approx((truth < 0).sum(), rel=0.02)


@both
def test_slight_distrust_of_a_dilated_shape_does_not_let_the_prior_carve_it(ndim):
    grid = GRIDS[ndim]
    truth = np.minimum(figure(grid, 0.2), ball(grid, 11, (-6, 8, 0)))
    doubt = 0.25 * (ball(grid, 9, (-6, 13, 0)) < 0)
    observation = replace(observed(grid, truth), trust=(1 - doubt).astype(np.float32))
    assert inside(fitter_of(ndim), observation)[(doubt > 0) & (truth[0] < 0)].mean() > 0.95


@both
def test_a_pose_that_is_some_voxels_off_is_corrected(ndim):
    grid = GRIDS[ndim]
    moved = grid.moved(affine_of(1.08 * np.eye(ndim), np.array([2.0, -2.5, 1.5])[:ndim]))
    truth = figure(moved, -0.4)
    found = inside(fitter_of(ndim), observed(grid, truth, ball(moved, 7, (-13, 0, 0))))
    assert dice(found, truth[0] < 0) > 0.96


@both
def test_an_island_far_from_the_shape_is_dropped(ndim):
    grid = GRIDS[ndim]
    island = ball(grid, 2.5, (-17, 18, 0))
    observation = observed(grid, np.minimum(figure(grid, 0.0), island))
    observation = replace(
        observation, evidence=np.maximum(observation.evidence, -1.0 - 9 * (island > 3))
    )
    assert inside(fitter_of(ndim), observation, 0)[island < 0].any()
    assert not inside(fitter_of(ndim), observation)[island < 0].any()


@both
def test_structures_that_touch_in_training_leave_no_gap_where_they_are_hidden(ndim):
    grid, fitter = GRIDS[ndim], fitter_of(ndim, 2)
    truth = figure(grid, 0.3, 2)
    fit = fitter.fit(observed(grid, truth, ball(grid, 8, (5, 1, 0))), Guide(), 1)
    labels = working_labels(fit, grid)
    assert (labels[figure(grid, 0.3)[0] < -1] > 0).all()
    assert min(dice(labels == index + 1, truth[index] < 0) for index in range(2)) > 0.88
    blend = working_labels(fitter.between(0, 9, 0.5), grid)
    assert ndimage.label(blend > 0)[1] == 1


@both
@pytest.mark.parametrize("weight", [0, 1])
def test_the_surface_passes_through_the_users_points(ndim, weight):
    grid, points = GRIDS[ndim], np.array([[-6.0, 12.5, 0], [-12.5, 0, 0]])[:, :ndim]
    fit = fitter_of(ndim).fit(observed(grid, figure(grid, 0.0)), Guide(points), weight)
    distances = Volume(redistance(fit.fields[0], grid.spacing), grid.affine)
    assert np.abs(sample(distances, points)).max() < 0.3
    assert ndimage.label(distances.array < 0)[1] == 1
    assert abs(sample(distances, np.array([[19.5, 0, 0]])[:, :ndim])[0]) < 0.5


@pytest.mark.parametrize("point", [(-6, 21), (-6, 400), (-6, 0)], ids=["far", "off-grid", "deep"])
def test_a_point_far_from_the_surface_makes_no_island_or_hole(point):
    grid = GRIDS[2]
    found = inside(fitter_of(2), observed(grid, figure(grid, 0.0)), 0, np.array([point], float))
    assert [ndimage.label(mask)[1] for mask in (found, np.pad(~found, 1, constant_values=1))] == [
        1,
        1,
    ]
    surface = boundary_points(Volume(found, grid.affine))
    assert np.linalg.norm(surface - np.minimum(point, 23.5), axis=1).min() < 1.5


@both
def test_a_point_between_two_structures_moves_their_wall_and_opens_no_gap(ndim):
    grid, point = GRIDS[ndim], np.array([[7.0, 0, 0]])[:, :ndim]
    fit = fitter_of(ndim, 2).fit(observed(grid, figure(grid, 0.0, 2)), Guide(point), 1)
    labels = working_labels(fit, grid)
    assert (labels[figure(grid, 0.0)[0] < -1.5] > 0).all()
    along = grid.to_index(np.array([[5.5, 0, 0], [8.5, 0, 0]])[:, :ndim]).round().astype(int)
    assert labels[tuple(along.T)].tolist() == [1, 2]


@both
def test_a_point_mends_the_region_round_it_though_the_evidence_is_trusted(ndim):
    grid, truth = GRIDS[ndim], figure(GRIDS[ndim], 0.0)
    bitten = np.maximum(truth, -ball(grid, 6, (-15, 0, 0)))
    observation, lost = observed(grid, bitten), (truth[0] < 0) & (bitten[0] > 0)
    assert inside(fitter_of(ndim), observation)[lost].mean() < 0.4
    point = np.array([[-15.0, 0, 0]])[:, :ndim]
    assert inside(fitter_of(ndim), observation, points=point)[lost].mean() > 0.9


@both
@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("term", ["threshold", "edge"])
def test_the_papers_terms_segment_by_intensity_and_gain_from_the_prior(ndim, polarity, term):
    grid, fitter = GRIDS[ndim], fitter_of(ndim, image_term=term, polarity=polarity)
    truth = figure(grid, 0.25)

    def score(hidden, weight):
        observation = observed(grid, truth, hidden, polarity)
        blind = replace(observation, evidence=np.zeros_like(observation.evidence))
        return dice(inside(fitter, blind, weight), truth[0] < 0)

    start = fitter.space.mean.fields[1] < 0
    assert score(None, 0) > dice(start, truth[0] < 0) + 0.025
    hidden = ball(grid, 6.5, (-8, 6, 0))
    assert score(hidden, 1) > score(hidden, 0) + 0.02


def test_a_training_shape_strains_the_model_once_its_like_are_left_out():
    fitter, observation = fitter_of(2), observed(GRIDS[2], figure(GRIDS[2], 0.8))
    seen, unseen = (
        each.fit(observation, Guide(), 1) for each in (fitter, fitter.without(range(4, 10)))
    )
    assert unseen.strain > 1.5 * seen.strain


@pytest.mark.parametrize("count", [1, 2, 5])
def test_it_learns_from_equal_shapes_however_few(count):
    grid = GRIDS[2]
    fitter, truth = learn(grid, [figure(grid, 0.0)] * count), figure(grid, 0.1)
    found = inside(fitter, observed(grid, truth, ball(grid, 6, (-15, 0))))
    assert dice(found, truth[0] < 0) > 0.95


@pytest.mark.parametrize("trust", [0.0, 1.0])
def test_evidence_of_nothing_gives_a_finite_fit(trust):
    grid = GRIDS[2]
    blank = observed(grid, np.full((1, *grid.shape), 9.0))
    fit = fitter_of(2).fit(replace(blank, trust=blank.trust * trust), Guide(), 1)
    assert np.isfinite([*fit.coordinates, fit.strain, fit.fields.sum()]).all()
    assert (fit.fields < 0).any() == (not trust)


def test_many_cases_are_stored_on_a_coarser_grid_and_fit_as_well(monkeypatch):
    monkeypatch.setattr(shapes, "_MOST_BYTES", 20 * 24**2)
    grid = GRIDS[2]
    fitter = learn(grid, [figure(grid, angle) for angle in np.linspace(-0.8, 0.8, 20)])
    assert fitter.space.shapes.levels.nbytes <= 20 * 24**2
    truth = figure(grid, 0.7)
    found = inside(fitter, observed(grid, truth, ball(grid, 7, (13, 11))))
    assert dice(found, truth[0] < 0) > 0.96


@pytest.mark.parametrize("term", ["threshold", "edge"])
def test_a_saved_fitter_fits_the_same(tmp_path, term):
    grid, fitter = GRIDS[2], fitter_of(2, image_term=term, polarity=1)
    save_record(tmp_path / "fitter", fitter, kind="fitter")
    loaded = load_record(tmp_path / "fitter", {"fitter": ShapeFitter})
    observation = observed(grid, figure(grid, 0.3))
    assert np.array_equal(inside(loaded, observation), inside(fitter, observation))


def test_settings_that_are_given_are_kept():
    summary = fitter_of(2, bandwidth=0.7, dimension=4, neighbours=7).summary()
    assert [summary[name] for name in ("bandwidth", "dimension", "neighbours")] == [0.7, 4, 7]


def test_pins_are_refused():
    observation = observed(GRIDS[2], figure(GRIDS[2], 0.0))
    with pytest.raises(InputError, match="no landmarks"):
        fitter_of(2).fit(observation, Guide(pins={"Tip": np.zeros(2)}), 1)
