"""Label maps, segmentations and masks, however they were saved."""

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.user_files import (
    OBLIQUE,
    ball,
    image_of,
    itk_points,
    noise,
    our_points,
    save,
    save_segments,
)
from scipy import ndimage

from diffusion_priors.errors import InputError
from diffusion_priors.files.segmentations import read_labels, write_labels
from diffusion_priors.files.volumes import read_plane
from diffusion_priors.geometry.anatomy import Structure

TWO = ball(8) + ball(4)


def named(label_map):
    return [(structure.name, structure.value) for structure in label_map.structures]


@pytest.fixture
def layered(tmp_path):
    segments = [("liver", 0, 1), ("vessel", 0, 2), ("tumour", 1, 1), ("not drawn", 1, 2)]
    return save_segments(tmp_path / "case.seg.nrrd", [TWO, ball(6)], segments)


def test_row11_a_segment_is_chosen_by_name_and_others_do_not_cut_it(layered):
    tumour = read_labels(layered, label=["Tumour"])
    np.testing.assert_array_equal(tumour.volume.array, ball(6))
    assert tumour.structures == (Structure("tumour", 1, (0.25, 0.5, 0.75)),)
    whole = read_labels(layered, label=["liver+vessel"])
    np.testing.assert_array_equal(whole.volume.array, ball(8))


def test_row11_overlapping_segments_all_survive_with_values_of_their_own(layered):
    labels = read_labels(layered)
    assert named(labels) == [("liver", 1), ("vessel", 2), ("tumour", 3)]
    assert labels.volume.array[12, 12, [12, 17, 19]].tolist() == [2, 3, 1]


def test_row11_a_value_that_two_layers_share_is_ambiguous(layered):
    with pytest.raises(InputError, match=r"several layers have the value 1.*Choose by name"):
        read_labels(layered, label=["1"])


def test_row11_the_oldest_segmentations_lie_at_their_extent_in_ras(tmp_path):
    layers = sitk.JoinSeries([image_of(ball(3), (2, 2, 3), (5, 6, 7))])
    layers.SetMetaData("Segment0_Name", "bladder")
    layers.SetMetaData("Segmentation_Extent", "10 33 20 43 -2 21")
    labels = read_labels(save(tmp_path / "old.seg.nrrd", layers))
    expected = image_of(ball(3), (2, 2, 3), (-25, -46, 1), np.diag([-1, -1, 1]))
    np.testing.assert_allclose(our_points(labels.volume), itk_points(expected))


def test_row12_labels_stored_as_floats_are_rounded(tmp_path):
    stored = np.array([np.nan, 0.9882, 2.0235], np.float32)[TWO]
    labels = read_labels(save(tmp_path / "a.nrrd", stored))
    np.testing.assert_array_equal(labels.volume.array, TWO)


@pytest.mark.parametrize(("suffix", "blur"), [(".jpg", 0), (".jpg", 1), (".png", 0.6), (".png", 2)])
def test_row12_a_lossy_or_smoothed_mask_is_split_at_half_its_range(tmp_path, suffix, blur):
    smooth = ndimage.gaussian_filter(ball(20, (64, 64)) * 200.0, blur).astype(np.uint8)
    path = save(tmp_path / f"mask{suffix}", smooth)
    stored = sitk.GetArrayFromImage(sitk.ReadImage(str(path)))
    for source in (path, sitk.ReadImage(str(path))):
        labels = read_labels(source)
        np.testing.assert_array_equal(labels.volume.array, stored > stored.max() / 2)
        assert named(labels) == [("Label 1", 1)]


def test_row12_a_picture_of_several_grey_labels_is_not_split(tmp_path):
    picture = 85 * (ball(28, (99, 99)) + ball(25, (99, 99)) + ball(22, (99, 99)))
    labels = read_labels(save(tmp_path / "mask.png", picture))
    assert [value for _, value in named(labels)] == [85, 170, 255]


@pytest.mark.parametrize(("scale", "dtype"), [(1, np.float32), (255, np.uint8)])
def test_row12_a_probability_map_is_refused_with_the_cause(tmp_path, scale, dtype):
    soft = (scale * ndimage.gaussian_filter(ball().astype(float), 1.5)).astype(dtype)
    with pytest.raises(InputError, match=r"soft\.nrrd.*probability map"):
        read_labels(save(tmp_path / "soft.nrrd", soft))


@pytest.mark.parametrize("value", [2, 255, 1035, 614_454_277])
@pytest.mark.parametrize("suffix", [".seg.nrrd", ".nii.gz"])
def test_row13_any_foreground_value_is_read_and_written_back(tmp_path, value, suffix):
    image = image_of(ball().astype(np.int32) * value, (1, 2, 3), (4, 5, 6), OBLIQUE)
    write_labels(tmp_path / f"out{suffix}", read_labels(image, label=value))
    written = sitk.ReadImage(str(tmp_path / f"out{suffix}"))
    np.testing.assert_allclose(itk_points(written, value), itk_points(image), atol=1e-4)


def test_row13_an_absent_label_gets_the_list_of_those_present(layered):
    with pytest.raises(InputError, match=r"no label '3'; it has 1, 2\."):
        read_labels(image_of(TWO), label=["1+3"])
    with pytest.raises(InputError, match=r"no label 'spleen'; it has 'liver' \(1\), 'vessel'"):
        read_labels(layered, label=["spleen"])


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("scan.nrrd", noise((20, 20, 20))),
        ("scan.nii.gz", noise((20, 20, 20)) * np.float32(1.37)),
        ("scan.mha", ball().astype(np.int16) * 1000 - 1000),
        ("scan.jpg", noise((60, 60), dtype=np.uint8)),
    ],
)
def test_row14_a_scan_given_as_labels_is_caught(tmp_path, name, array):
    with pytest.raises(InputError, match=f"{name}: it looks like a scan"):
        read_labels(save(tmp_path / name, array))


def test_row40_masks_in_a_folder_are_structures_named_after_their_files(tmp_path):
    left, right = (image_of(ball(3, centre=(12, 12, at))) for at in (5, 18))
    save(tmp_path / "s01" / "s01_kidney_left.nii.gz", left[:10])
    save(tmp_path / "s01" / "kidney_right.nrrd", right * 255)
    save(tmp_path / "s01" / "spleen.nii.gz", right * 0)
    labels = read_labels(tmp_path / "s01", label=["kidney_left", "kidney right"])
    assert [name for name, _ in named(labels)] == ["kidney_left", "kidney_right"]
    np.testing.assert_allclose(our_points(labels.volume, 1), itk_points(left))
    np.testing.assert_allclose(our_points(labels.volume, 2), itk_points(right))


def test_a_models_merged_structure_is_found_again_in_a_plain_label_map():
    structures = read_labels(image_of(TWO), label=["2+1"]).structures
    again = read_labels(image_of(TWO), structures=structures)
    assert named(again) == [("Label 2+1", 2)]
    np.testing.assert_array_equal(again.volume.array, ball(8))


def test_the_result_of_a_merge_is_chosen_by_the_label_that_made_it(tmp_path):
    write_labels(tmp_path / "result.seg.nrrd", read_labels(image_of(TWO), label="1+2"))
    again = read_labels(tmp_path / "result.seg.nrrd", label="1 + 2")
    assert named(again) == [("Label 1+2", 1)]
    np.testing.assert_array_equal(again.volume.array, ball(8))


def test_a_models_structure_is_found_by_name_and_never_under_another_name(layered):
    model = (Structure("spleen", 2, (1, 0, 0)), Structure("tumour", 7, (0, 1, 0)))
    np.testing.assert_array_equal(read_labels(layered, structures=model).volume.array, 2 * ball(6))
    lone = read_labels(image_of(ball() * 255), structures=model[:1])
    np.testing.assert_array_equal(lone.volume.array, ball())


@pytest.mark.parametrize("suffix", [".seg.nrrd", ".nii.gz"])
def test_row20_labels_of_a_single_slice_are_written_onto_it(tmp_path, suffix):
    image = image_of(ball(5, (24, 1, 20)), (1, 2, 3), (4, 5, 6), OBLIQUE)
    write_labels(tmp_path / f"out{suffix}", read_labels(image), plane=read_plane(image))
    written = sitk.ReadImage(str(tmp_path / f"out{suffix}"))
    np.testing.assert_allclose(itk_points(written), itk_points(image), atol=1e-4)


@pytest.mark.parametrize("suffix", [".seg.nrrd", ".nii.gz"])
def test_the_same_labels_give_the_same_bytes(tmp_path, suffix):
    for name in "ab":
        write_labels(tmp_path / f"{name}{suffix}", read_labels(image_of(TWO)))
    assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()
