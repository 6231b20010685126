import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from diffusion_priors.geometry.anatomy import LabelMap, Landmarks, Structure
from diffusion_priors.geometry.volume import Grid, Volume, affine_of
from diffusion_priors.study.metrics import agreement, measure
from diffusion_priors.study.scores import Score, score_labels, score_landmarks, summarise

CASE = Score("a", "a", "", 1, "ok", "")
BODY = (Structure("body", 7, (1.0, 0.0, 0.0)),)


def blob(seed, shape):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3) > 0.01


def test_two_sheets_are_as_far_apart_as_their_slices_in_mm():
    first, second = np.zeros((2, 9, 6, 6), bool)
    first[2], second[5] = True, True
    assert agreement(first, second, np.array([4.0, 0.8, 0.8])) == (0, 12, 12)


def test_hd95_takes_the_worse_direction_and_the_mean_takes_both():
    short, long = np.zeros((2, 3, 101), bool)
    short[1, :1], long[1] = True, True
    dice, hd95, mean = agreement(short, long, np.array([1.0, 2.0]))
    assert (dice, hd95, mean) == pytest.approx((2 / 102, 190, 101 * 100 / 102))


@pytest.mark.parametrize("shape", [(40, 50), (14, 30, 26)])
def test_dice_and_distances_agree_with_simpleitk(shape):
    spacing = np.array([3.0, 0.7, 1.1])[-len(shape) :]
    masks = [np.pad(blob(seed, shape), 1) for seed in (1, 2)]
    images = [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in masks]
    for image in images:
        image.SetSpacing(spacing[::-1].tolist())
    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(*images)
    rims = [sitk.BinaryContour(image, fullyConnected=False) for image in images]
    directed = [
        sitk.GetArrayFromImage(
            sitk.SignedMaurerDistanceMap(to, squaredDistance=False, useImageSpacing=True)
        )[sitk.GetArrayFromImage(start) > 0].clip(0)
        for start, to in (rims, rims[::-1])
    ]
    expected = (
        overlap.GetDiceCoefficient(),
        max(np.percentile(distances, 95) for distances in directed),
        np.concatenate(directed).mean(),
    )
    assert agreement(*masks, spacing) == pytest.approx(expected, rel=1e-5)


def test_a_ball_of_thick_slices_has_the_volume_and_area_of_a_ball():
    grid = Grid((30, 90, 90), affine_of(np.diag([2.0, 0.7, 0.7]), np.full(3, -30.3)))
    ball = Volume((np.linalg.norm(grid.points(), axis=-1) < 25).astype(np.uint8), grid.affine)
    present, absent = measure(LabelMap(ball, BODY * 2))
    assert present == pytest.approx((4 / 3 * np.pi * 25**3, 4 * np.pi * 25**2), rel=0.01)
    assert absent == (0, 0)


def test_a_result_on_another_grid_is_scored_in_space_with_a_signed_volume_error():
    truth, found = np.zeros((10, 10), np.uint8), np.zeros((20, 20), np.uint8)
    truth[2:6, 2:7], found[8:12, 7:11] = 1, 1
    whole = Volume(truth, np.diag([2.0, 3.0, 1]))
    reference = LabelMap(whole.cropped(np.s_[2:6, 2:7]), BODY)
    result = LabelMap(Volume(found, affine_of(np.diag([2.0, 3.0]), np.array([-10, -15]))), BODY)
    (score,) = score_labels(CASE, result, reference, whole.grid, [0.5])
    assert (score.dice, score.volume_error_mm3, score.volume_error_percent) == pytest.approx(
        (24 / 36, -24, -20)
    )


def test_no_result_scores_dice_zero_and_no_distance():
    reference = LabelMap(Volume(np.ones((4, 4), np.uint8), np.eye(3)), BODY)
    (score,) = score_labels(CASE, None, reference, reference.volume.grid, ())
    assert (score.dice, score.hd95_mm, score.volume_error_percent) == (0, None, -100)


def test_landmarks_are_compared_by_name():
    found = Landmarks(np.array([[9.0, 9], [13, 4], [0, 1]]), ("dense", "tip", "base"))
    score = score_landmarks(CASE, found, Landmarks(np.array([[0.0, 0], [10, 0]]), ("base", "tip")))
    assert score.mean_distance_mm == 3


def test_the_summary_shows_a_prior_that_pulls_patients_toward_controls():
    scores = [
        CASE._replace(group=group, reference_mm3=true, volume_mm3=found, dice=dice)
        for group, true, found, dice in [
            ("control", 90.0, 90.0, 0.9),
            ("control", 110.0, 110.0, 0.8),
            ("patient", 200.0, 160.0, 0.4),
        ]
    ]
    everyone, controls, patients = summarise(scores)
    assert (everyone.dice, controls.dice, patients.dice) == pytest.approx((0.7, 0.85, 0.4))
    assert patients.difference_kept_percent == pytest.approx(60)
    assert everyone.difference_kept_percent is None
