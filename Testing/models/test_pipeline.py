from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from diffusion_priors import InputError, ShapePrior, load_model
from diffusion_priors.files.records import load_record, save_record
from diffusion_priors.files.volumes import to_image
from diffusion_priors.geometry.volume import Volume, affine_of
from diffusion_priors.models import groundwork
from diffusion_priors.models.fitting import Observation
from diffusion_priors.models.quality import doubts
from diffusion_priors.models.synthetic import make_case


@pytest.fixture(scope="module", params=["shape", "wavelet"])
def model(request):
    return load_model(request.getfixturevalue(f"{request.param}_model_file"))


def dice(result, truth):
    measure = sitk.LabelOverlapMeasuresImageFilter()
    measure.Execute(result.labels, to_image(truth))
    return measure.GetDiceCoefficient()


def in_wider_view(volume, fill):
    padded = np.pad(volume.array, [(0, 0), (20, 2), (3, 30)], constant_values=fill)
    return Volume(padded, volume.affine @ affine_of(np.eye(3), np.array([0, -20, -3])))


def test_unseen_scans_are_segmented_with_the_training_names(model):
    for seed in (100, 101):
        scan, labels, _ = make_case(seed)
        result = model.segment(to_image(scan))
        assert dice(result, labels.volume) > 0.9
        assert result.status == "ok"
        assert [structure.name for structure in result.structures] == ["Body", "Tail"]
        true_volume = np.count_nonzero(labels.volume.array) * scan.grid.voxel_size
        assert sum(result.volumes) == pytest.approx(true_volume, rel=0.1)


def test_the_prior_helps_on_occluded_scans_and_quality_falls(model):
    gains, qualities = [], []
    for seed in range(100, 108):
        scan, labels, _ = make_case(seed, occluded=True)
        observation = model.observe(scan)
        result, bare = model.refit(observation), model.refit(observation, prior_weight=0)
        gains.append(dice(result, labels.volume) - dice(bare, labels.volume))
        qualities.append(min(result.quality))
    assert np.mean(gains) > 0
    assert np.mean(qualities) < min(model.segment(make_case(100)[0]).quality)


def test_the_structure_is_found_in_a_wider_field_of_view(model):
    scan, labels, _ = make_case(100)
    assert dice(model.segment(in_wider_view(scan, 0)), in_wider_view(labels.volume, 0)) > 0.88


def test_a_hint_chooses_between_two_structures(model):
    scan, labels, _ = make_case(100)
    twice = scan.with_array(np.concatenate([scan.array] * 2))
    for side in (0, 1):
        truth = np.concatenate([labels.volume.array * (side == half) for half in (0, 1)])
        result = model.segment(twice, hint=[0, 0, 64 * side])
        assert dice(result, scan.with_array(truth)) > 0.88
    with pytest.raises(InputError, match="outside the scan"):
        model.segment(scan, hint=[500, 0, 0])


def test_mirror_finds_the_mirrored_structure(model):
    scan, labels, _ = make_case(100)
    flip = np.diag([-1.0, 1, 1, 1])
    result = model.segment(scan.moved(flip), mirror=True)
    assert dice(result, labels.volume.moved(flip)) > 0.9
    assert all(surface.volume > 0 for surface in result.surfaces)


def test_blank_and_foreign_scans_are_flagged(model):
    scan = make_case(100)[0]
    noise = np.random.default_rng(0).random(scan.array.shape)
    stripes = np.sin(scan.grid.points()[..., 0] / 3) + noise / 4
    for array in (np.zeros_like(noise), noise, stripes):
        result = model.segment(scan.with_array(array))
        assert result.status == "flagged"
        assert max(result.quality) < 0.5


def test_a_structure_that_the_scan_cuts_off_is_doubted_only_if_much_is_gone(shape_model_file):
    observation = load_model(shape_model_file).observe(make_case(100)[0])
    grid = observation.grid
    labels = np.ones(grid.shape, np.uint8)
    for share, expected in ((0.8, 0.0), (0.5, 0.25)):
        box = (slice(0, round(share * grid.shape[0])), *(slice(0, n) for n in grid.shape[1:]))
        cut = replace(observation, source_grid=grid.cropped(box).moved(observation.pose))
        cut = replace(cut, trust=cut.view.astype(np.float32))
        assert doubts(cut, labels, 0)[0, 1] == pytest.approx(expected, abs=0.03)


def test_a_saved_observation_gives_the_same_labels(model, tmp_path):
    scan = make_case(101)[0]
    save_record(tmp_path / "seen", model.observe(scan), kind="observation")
    again = model.refit(load_record(tmp_path / "seen", {"observation": Observation}))
    expected = model.segment(scan).label_map.volume.array
    np.testing.assert_array_equal(again.label_map.volume.array, expected)


def test_the_number_of_threads_changes_no_label(model):
    scan = make_case(102)[0]
    with threadpool_limits(4):
        several = model.segment(scan).label_map.volume.array
    np.testing.assert_array_equal(several, model.segment(scan).label_map.volume.array)


def test_a_cohort_past_the_limit_is_refused_before_training(cohort_2d, monkeypatch):
    monkeypatch.setattr(groundwork, "MAX_TRAINING_VALUES", 10_000)
    with pytest.raises(InputError, match=r"limit of 10,000\. Train on fewer"):
        ShapePrior().fit(cohort_2d / "train/images", cohort_2d / "train/labels")


def test_bad_calls_name_their_cause(model):
    scan = make_case(100)[0]
    with pytest.raises(InputError, match="it is 2D"):
        model.segment(make_case(100, ndim=2)[0])
    with pytest.raises(InputError, match="0 or more"):
        model.segment(scan, prior_weight=-1)
    with pytest.raises(InputError, match="finite numbers"):
        model.segment(scan, points=[[1, np.nan, 2]])
    with pytest.raises(InputError, match="not trained"):
        ShapePrior().segment(scan)
