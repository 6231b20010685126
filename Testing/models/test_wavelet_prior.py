import numpy as np
import pytest

from diffusion_priors import InputError, WaveletPrior, load_model
from diffusion_priors.geometry.anatomy import Landmarks
from diffusion_priors.geometry.surfaces import fill
from diffusion_priors.models.synthetic import make_case
from diffusion_priors.wavelets.measures import landmark_error


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def model(wavelet_model_file):
    return load_model(wavelet_model_file)


@pytest.fixture(scope="module")
def points_model(cohort_3d):
    return WaveletPrior().fit(None, None, cohort_3d / "train/landmarks")


def test_a_result_holds_labels_that_are_its_filled_surfaces(model):
    scan, truth, _ = make_case(100)
    result = model.segment(scan)
    labels = result.label_map.volume.array
    assert dice(labels > 0, truth.volume.array > 0) > 0.85
    body, tail = (fill(surface, scan.grid) for surface in result.surfaces)
    assert np.array_equal(labels, np.where(body, 1, 2 * tail))
    assert np.allclose(result.landmarks.points, np.vstack([s.points for s in result.surfaces]))
    assert len(result.coefficients) == len(model.modes)
    assert len(result.support) == len(set(result.landmarks.names))


def test_a_results_own_landmarks_give_its_coefficients_back(model, tmp_path):
    result = model.segment(make_case(101)[0])
    again = model.describe(result.save(tmp_path, "case")[1])
    assert np.allclose(again.coefficients, result.coefficients, atol=0.01)
    assert again.volumes == pytest.approx(result.volumes, rel=0.1)


def test_a_pin_stays_where_it_is_put_in_the_patient(model):
    observation = model.observe(make_case(100)[0])
    free = model.refit(observation).landmarks
    pin = free.points[7] + [2, -1, 3]
    assert np.allclose(model.refit(observation, pins={free.names[7]: pin}).landmarks.points[7], pin)


def test_a_slider_moves_each_landmark_as_far_as_the_modes_extent_says(model):
    mode = next(number for number, mode in enumerate(model.modes) if mode.level == 2)
    rest, moved = (model.mode_shape(sliders).landmarks.points for sliders in ({}, {mode: -2}))
    assert np.allclose(np.linalg.norm(moved - rest, axis=1), 2 * model.mode_extent(mode), atol=1e-4)
    assert np.linalg.norm(moved - rest) == pytest.approx(2 * model.modes[mode].deviation, rel=1e-3)
    assert model.modes[mode].index == 0
    with pytest.raises(InputError, match="no mode -1"):
        model.mode_extent(-1)


def test_landmarks_alone_give_a_model_of_markups_only(points_model):
    given = make_case(100, turned=True)[2]
    result = points_model.describe(given)
    assert result.label_map is None and result.surfaces == []
    assert result.landmarks.names == given.names
    assert np.allclose(result.landmarks.points, given.points)
    moved = Landmarks(2 * given.points[:, [1, 2, 0]] + 40, given.names)
    assert np.allclose(points_model.describe(moved).coefficients, result.coefficients, atol=1e-4)


def test_repair_puts_back_a_misplaced_landmark_and_keeps_the_others(model):
    good = model.segment(make_case(101)[0]).landmarks
    bad = Landmarks(good.points + 30 * np.eye(len(good.names))[7][:, None], good.names)
    result = model.repair(bad)
    moves = np.linalg.norm(result.landmarks.points - good.points, axis=1)
    assert moves[7] < 2 and np.delete(moves, 7).max() < 1e-6
    assert np.flatnonzero(result.support == 0).tolist() == [7]
    observation = model.observe_shape(bad)
    for kept in (
        model.describe(bad),
        model.refit(observation, prior_weight=0),
        model.refit(observation, pins={bad.names[7]: bad.points[7]}),
    ):
        assert np.allclose(kept.landmarks.points, bad.points)


def test_a_missing_landmark_is_refused_by_name(points_model):
    given = make_case(100)[2]
    with pytest.raises(InputError, match="Tip"):
        points_model.describe(Landmarks(given.points[:-1], given.names[:-1]))
    with pytest.raises(InputError, match="all 5 landmarks"):
        points_model.denoise(given.points[:-1])


@pytest.mark.parametrize("with_labels", [False, True])
def test_named_landmarks_are_placed_on_new_scans(cohort_2d, with_labels):
    train = cohort_2d / "train"
    labels = train / "labels" if with_labels else None
    model = WaveletPrior(effort=0.1).fit(train / "images", labels, train / "landmarks")
    errors = []
    for seed in range(100, 106):
        scan, _, truth = make_case(seed, ndim=2, size=48)
        result = model.segment(scan)
        assert result.landmarks.names[-5:] == truth.names
        assert (result.label_map is not None) == with_labels
        errors.append(landmark_error(result.landmarks.points[-5:], truth.points) / scan.spacing[0])
    assert np.mean(errors) < 1.5
