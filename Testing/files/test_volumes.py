"""Scans of every format enter at the place where ITK, and so Slicer, puts them."""

import gc
import gzip
import os
import time

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.user_files import (
    OBLIQUE,
    image_of,
    itk_points,
    noise,
    our_points,
    save,
    save_nifti,
    stored_as,
)

from diffusion_priors.errors import InputError
from diffusion_priors.files.volumes import read_plane, read_scan, to_image

GEOMETRY = {"spacing": (0.8, 0.9, 4), "origin": (10, -20, 5), "direction": OBLIQUE}


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd"])
def test_row27_each_format_gives_the_same_voxels_at_the_same_place(tmp_path, suffix):
    image = image_of(noise(), **GEOMETRY)
    scan = read_scan(save(tmp_path / f"scan{suffix}", image))
    gc.collect()  # The array is a view, which must outlive ITK's image.
    np.testing.assert_array_equal(scan.array, noise())
    np.testing.assert_allclose(our_points(scan), itk_points(image), atol=1e-4)


@pytest.mark.parametrize("name", ["SCAN.NII.GZ", "Scan.Nii.Gz", "scan.NRRD", "scan.MHA"])
def test_row26_an_ending_in_any_letter_case_is_read(tmp_path, name):
    path = save(tmp_path / name.lower(), noise()).rename(tmp_path / name)
    np.testing.assert_array_equal(read_scan(path).array, noise())


def test_row27_a_colour_picture_becomes_its_luminance(tmp_path):
    colours = np.zeros((4, 5, 3), np.uint8)
    colours[0, :3] = 255 * np.eye(3)
    scan = read_scan(save(tmp_path / "photo.png", colours, vector=True))
    assert scan.array[0].tolist() == [54, 182, 18, 0, 0]


@pytest.mark.parametrize(
    ("name", "content"),
    [("brain.mgz", b"x"), ("rs.dcm", bytes(128) + b"DICM 1.2.840.10008.5.1.4.1.1.481.3")],
)
def test_row27_other_formats_are_sent_to_slicer(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*Load it in Slicer"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize(("order", "flips"), [((0, 1, 2), (1, 0, 0)), ((2, 0, 1), (0, 1, 1))])
def test_row02_flipped_and_permuted_grids_keep_their_place_and_come_back(tmp_path, order, flips):
    image = image_of(noise(), **GEOMETRY)
    stored = stored_as(image, order, flips)
    scan = read_scan(save(tmp_path / "scan.nrrd", stored))
    value = noise()[1, 2, 3]
    np.testing.assert_allclose(our_points(scan, value), itk_points(image, value), atol=1e-9)
    assert to_image(scan).IsSameImageGeometryAs(stored)


def test_row03_rounded_direction_cosines_are_read(tmp_path):
    axes = np.round(OBLIQUE, 3) + np.diag([0.002, 0, 0])
    path = save_nifti(tmp_path / "scan.nii", noise(), np.c_[axes, [1, 2, 3]])
    with pytest.raises(RuntimeError):
        sitk.ReadImage(str(path))
    expected = np.diag([-1, -1, 1]) @ np.c_[axes[:, ::-1], [1, 2, 3]]
    np.testing.assert_allclose(read_scan(path).affine[:3], expected, atol=5e-3)
    assert "ITK_NIFTI_SFORM_PERMISSIVE" not in os.environ


@pytest.mark.parametrize("form", ["sform", "sform and qform", "nrrd"])
def test_row03_true_shear_is_refused_by_name(tmp_path, form):
    axes = np.array([[1, 0, 0], [0, 1, np.sin(0.3)], [0, 0, np.cos(0.3)]])
    if form == "nrrd":
        path = save(tmp_path / "tilted.nrrd", noise(), direction=axes)
    else:
        sform = np.c_[axes, [0, 0, 0]]
        path = save_nifti(tmp_path / "tilted.nii", noise(), sform, qform_code=int("q" in form))
    with pytest.raises(InputError, match=r"tilted.*sheared by 17\.2 degrees.*Resample"):
        read_scan(path)


def test_row35_a_header_that_contradicts_itself_is_read_without_warnings(tmp_path, capfd):
    sform = np.c_[np.diag([-1, -1, 1]), [0, 0, 0]]
    path = save_nifti(tmp_path / "heart.nii", noise(), sform, spacing=(1.5, 1.5, 10))
    np.testing.assert_allclose(read_scan(path).spacing, [10, 1.5, 1.5])
    assert capfd.readouterr().err == ""


def test_row20_a_fourth_axis_of_one_is_dropped(tmp_path):
    image = image_of(noise(), **GEOMETRY)
    for suffix in (".nrrd", ".nii.gz"):
        scan = read_scan(save(tmp_path / f"scan{suffix}", sitk.JoinSeries([image])))
        np.testing.assert_allclose(our_points(scan), itk_points(image), atol=1e-4)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (sitk.JoinSeries([image_of(noise())] * 3), r"4D \(8 x 7 x 6 x 3\)"),
        (image_of(noise((6, 7, 8, 3)), vector=True), "vector volume, with 3 values"),
        (image_of(noise((1, 1, 8))), "2D or a 3D"),
    ],
)
def test_row20_series_vectors_and_lines_are_refused_with_the_cause(tmp_path, image, cause):
    for source in (image, save(tmp_path / "scan.nrrd", image)):
        with pytest.raises(InputError, match=cause):
            read_scan(source)


@pytest.mark.parametrize("shape", [(1, 7, 8), (7, 1, 8), (7, 8, 1)])
def test_row20_a_single_slice_is_2d_and_returns_to_its_place(shape):
    image = image_of(noise(shape), **GEOMETRY)
    scan = read_scan(image)
    assert scan.array.shape == (7, 8)
    back = to_image(scan, read_plane(image))
    value = scan.array[2, 3]
    np.testing.assert_allclose(itk_points(back, value), itk_points(image, value), atol=1e-9)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("suffix", [".nrrd", ".nii", ".nii.gz", ".mha", ".png", ".jpg", ".tif"])
def test_row32_a_truncated_scan_is_refused(tmp_path, suffix, compress):
    shape = (200, 200) if suffix in (".png", ".jpg") else (10, 60, 60)
    path = tmp_path / f"cut{suffix}"
    sitk.WriteImage(image_of(noise(shape, dtype=np.uint8)), str(path), compress)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"cut.*damaged or truncated"):
        read_scan(path)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_row32_a_compressed_scan_that_is_damaged_midway_is_refused(tmp_path, suffix):
    path = tmp_path / f"hurt{suffix}"
    sitk.WriteImage(image_of(noise((20, 60, 60))), str(path), True)
    content = bytearray(path.read_bytes())
    content[40_000] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"hurt.*damaged"):
        read_scan(path)


def test_a_packed_nifti_does_not_get_the_voxels_of_its_unpacked_twin(tmp_path):
    save(tmp_path / "scan.nii", noise(seed=1))
    np.testing.assert_array_equal(read_scan(save(tmp_path / "scan.nii.gz", noise())).array, noise())


def test_a_tiff_of_many_pages_is_one_volume(tmp_path):
    np.testing.assert_array_equal(read_scan(save(tmp_path / "stack.tif", noise())).array, noise())


def test_a_nifti_packed_in_several_parts_is_not_taken_for_truncated(tmp_path):
    content = save(tmp_path / "plain.nii", noise()).read_bytes()
    (tmp_path / "s.nii.gz").write_bytes(gzip.compress(content[:500]) + gzip.compress(content[500:]))
    np.testing.assert_array_equal(read_scan(tmp_path / "s.nii.gz").array, noise())


@pytest.mark.parametrize(("side", "cause"), [(10_000, "past the limit"), (1_500, "fewer voxels")])
def test_row32_a_header_that_claims_too_much_is_refused_before_allocating(tmp_path, side, cause):
    nifti = save_nifti(tmp_path / "a.nii", noise(), np.eye(4)[:3], claimed=(side,) * 3)
    nrrd = save(tmp_path / "a.nrrd", noise())
    nrrd.write_bytes(nrrd.read_bytes().replace(b"8 7 6", b"%d %d %d" % ((side,) * 3)))
    start = time.process_time()
    for path in (nifti, nrrd):
        with pytest.raises(InputError, match=cause):
            read_scan(path)
    assert time.process_time() - start < 0.5


def test_row37_spacing_replaces_the_voxel_size_and_keeps_a_crop_on_its_scan():
    image = image_of(noise(), spacing=(9, 9, 9), origin=(90, 0, 45), direction=OBLIQUE)
    whole, crop = (read_scan(one, spacing=(0.01, 0.02, 0.03)) for one in (image, image[2:, 1:, 3:]))
    np.testing.assert_allclose(whole.spacing, [0.03, 0.02, 0.01])
    np.testing.assert_allclose(whole.grid.to_index(crop.affine[:3, 3]), [3, 1, 2], atol=1e-9)


@pytest.mark.parametrize("spacing", [0, -1, (1, 2), float("nan")])
def test_a_spacing_that_cannot_be_is_refused(spacing):
    with pytest.raises(InputError, match="does not suit a 3D image"):
        read_scan(image_of(noise()), spacing=spacing)


def test_a_missing_file_and_a_bare_array_get_a_message(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_scan(tmp_path / "absent.nrrd")
    with pytest.raises(InputError, match="no place in space"):
        read_scan(noise())
