"""Volumes kept as a file for each slice."""

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.user_files import OBLIQUE, image_of, itk_points, noise, our_points, save, save_dicom

from diffusion_priors.errors import InputError
from diffusion_priors.files.cohorts import find_inputs
from diffusion_priors.files.volumes import read_scan

ORIGINS = np.arange(6)[:, None] * np.array([0, 0, 2.0])


def save_stack(folder, array, suffix=".png", colour=False):
    for index, pixels in enumerate(array, 7):  # 9 comes before 10.
        pixels = np.dstack([pixels] * 3) if colour else pixels
        save(folder / f"slice_{index}{suffix}", pixels, vector=colour)
    return folder


@pytest.mark.parametrize(("suffix", "colour"), [(".png", False), (".png", True), (".tif", True)])
def test_row37_a_stack_of_pictures_is_one_grey_volume(tmp_path, suffix, colour):
    array = noise(dtype=np.uint8)
    folder = save_stack(tmp_path / "mouse", array, suffix, colour)
    save(folder / "preview.png", noise((3, 3), dtype=np.uint8))
    scan = read_scan(folder, spacing=(0.01, 0.02, 0.03))
    np.testing.assert_array_equal(scan.array, array)
    np.testing.assert_allclose(scan.grid.to_world(np.ones(3)), [0.01, 0.02, 0.03])


def test_row37_a_folder_of_pictures_is_one_case_only_for_a_3d_model(tmp_path):
    folder = save_stack(tmp_path / "mouse", noise(dtype=np.uint8))
    assert find_inputs([folder], ndim=3) == find_inputs([tmp_path]) == {"mouse": folder}
    assert len(find_inputs([folder], ndim=2)) == 6


def test_row37_a_stack_with_a_missing_or_odd_slice_is_refused(tmp_path):
    folder = save_stack(tmp_path, noise(dtype=np.uint8))
    save(folder / "slice_9.png", noise((3, 3), dtype=np.uint8))
    with pytest.raises(InputError, match=r"slice_9\.png.*not one slice of the size"):
        read_scan(folder)
    (folder / "slice_9.png").unlink()
    with pytest.raises(InputError, match=r"missing between slice_8\.png and slice_10\.png"):
        read_scan(folder)


def test_row27_a_dicom_series_is_ordered_and_placed_by_its_positions(tmp_path):
    origin = np.array([10, -20, 5])
    save_dicom(tmp_path / "ct", noise(), origin + ORIGINS @ OBLIQUE.T, axes=OBLIQUE)
    (tmp_path / "ct" / "notes.txt").write_text("not a slice")
    scan = read_scan(find_inputs([tmp_path])["ct"])
    np.testing.assert_array_equal(scan.array, noise())
    expected = image_of(noise(), (0.5, 0.75, 2), origin, OBLIQUE)
    np.testing.assert_allclose(our_points(scan), itk_points(expected), atol=1e-4)


def test_row38_several_series_are_listed_and_one_file_chooses_its_own(tmp_path):
    save_dicom(tmp_path, noise(), ORIGINS, series=1)
    second = save_dicom(tmp_path, noise(seed=1), ORIGINS, series=2)
    with pytest.raises(InputError, match=r"2 DICOM series.*contrast 1.*6 files.*contrast 2"):
        read_scan(tmp_path)
    np.testing.assert_array_equal(read_scan(second[3]).array, noise(seed=1))


def test_row38_the_files_of_one_series_given_one_by_one_are_one_case(tmp_path):
    paths = save_dicom(tmp_path / "ct", noise(), ORIGINS)
    (source,) = find_inputs(paths).values()
    np.testing.assert_array_equal(read_scan(source).array, noise())


def test_row38_a_missing_slice_is_named(tmp_path):
    paths = save_dicom(tmp_path, noise(), ORIGINS)
    paths[2].unlink()
    with pytest.raises(
        InputError, match=f"gap of 4 mm between {paths[1].name} and {paths[3].name}"
    ):
        read_scan(tmp_path)


def test_row38_repeated_positions_are_not_interleaved(tmp_path):
    save_dicom(tmp_path, noise(), ORIGINS // 4 * 4)
    with pytest.raises(InputError, match="lie at one position"):
        read_scan(tmp_path)


def test_row03_a_tilted_gantry_is_refused_by_name(tmp_path):
    save_dicom(tmp_path, noise(), ORIGINS + ORIGINS[:, [0, 2, 1]] * 0.3)
    with pytest.raises(InputError, match=r"sheared by 16\.7 degrees"):
        read_scan(tmp_path)


@pytest.mark.parametrize("kept", [0.02, 0.04, 0.06, 0.5, 0.99])
def test_row32_a_truncated_last_slice_is_refused(tmp_path, kept):
    last = save_dicom(tmp_path, noise((6, 70, 80)), ORIGINS)[-1]
    last.write_bytes(last.read_bytes()[: int(last.stat().st_size * kept)])
    with pytest.raises(InputError, match=f"{last.name}.*damaged or truncated"):
        read_scan(tmp_path)


def test_row32_a_compressed_slice_is_read_whole_and_refused_truncated(tmp_path):
    path, pixels = tmp_path / "slice.dcm", noise((70, 80))
    sitk.WriteImage(sitk.GetImageFromArray(pixels), path, useCompression=True)
    np.testing.assert_array_equal(read_scan(path).array, pixels)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="damaged or truncated"):
        read_scan(path)
