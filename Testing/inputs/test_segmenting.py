"""Untidy scans, from the file to the result."""

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.cases import dice_in_space, images_of, moved, with_voxels
from inputs.user_files import OBLIQUE, image_of, save, save_dicom, save_markups, save_nifti
from scipy import ndimage

from diffusion_priors.cli.main import main
from diffusion_priors.errors import InputError


def on_grid(image, size, spacing, direction=None):
    """The image resampled onto another grid with the same centre."""
    direction = np.eye(3) if direction is None else direction
    centre = image.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in image.GetSize()])
    origin = centre - direction @ ((np.array(size) - 1) / 2 * spacing)
    grid = image_of(np.zeros(size[::-1], np.uint8), spacing, origin, direction)
    return sitk.Resample(image, grid, useNearestNeighborExtrapolator=True)


def test_row02_an_oblique_left_handed_scan_gets_the_result_on_its_own_grid(model, unseen):
    scan, truth = unseen
    oblique = on_grid(scan, (44, 44, 44), (1.4,) * 3, OBLIQUE * [1, -1, 1])
    labels = model.segment(oblique).labels
    assert labels.IsSameImageGeometryAs(oblique)
    assert dice_in_space(labels, truth) > dice_in_space(model.segment(scan).labels, truth) - 0.05


def test_row08_thick_slices_give_the_same_shape_and_measures_in_mm(model):
    scan, truth = images_of(200, size=80)
    thick = model.segment(sitk.BinShrink(scan, (1, 1, 5)))  # 0.8 x 0.8 x 4 mm
    assert dice_in_space(thick.labels, truth) > 0.8
    true_volume = np.count_nonzero(sitk.GetArrayViewFromImage(truth)) * 0.8**3
    assert sum(thick.volumes) == pytest.approx(true_volume, rel=0.12)
    assert sum(thick.areas) == pytest.approx(sum(model.segment(scan).areas), rel=0.12)


def test_row09_a_structure_cut_by_the_border_is_found_up_to_the_border(model, unseen):
    scan, truth = (image[:, :, :17] for image in unseen)
    labels = model.segment(scan).labels
    assert dice_in_space(labels, truth) > 0.8
    assert dice_in_space(labels[:, :, 16], truth[:, :, 16]) > 0.8


def test_row10_with_both_sides_in_view_the_side_asked_for_is_found(shape_model, unseen):
    scan, truth = (sitk.GetArrayFromImage(image) for image in unseen)

    def both(own, other):
        return image_of(np.concatenate([own, other[..., ::-1]], axis=2), (2, 2, 2))

    own, other = (shape_model.segment(both(scan, scan), mirror=asked) for asked in (False, True))
    assert dice_in_space(own.labels, both(truth, 0 * truth)) > 0.8
    assert dice_in_space(other.labels, both(0 * truth, truth)) > 0.8


def spoiled(array, how):
    array = array.copy()
    if how == "nan and infinity":
        array[:3], array[::5, ::7, ::6] = np.nan, np.nan
        array[::9, ::8, 3::9], array[4::9, ::8, ::9] = np.inf, -np.inf
    elif how == "ct padding":
        array[:, np.hypot(*(np.indices(array.shape[1:]) - 15.5)) > 16] = -3024
    return array * 1000 if how == "scaled" else array


@pytest.mark.parametrize("how", ["nan and infinity", "ct padding", "scaled"])
def test_row28_bad_voxels_padding_and_scale_leave_the_structure(model, unseen, how):
    scan, _ = unseen
    result = model.segment(with_voxels(scan, spoiled(sitk.GetArrayFromImage(scan), how)))
    assert dice_in_space(result.labels, model.segment(scan).labels) > 0.95
    assert np.isfinite([*result.quality, *result.coordinates]).all()


@pytest.mark.parametrize("kind", ["zeros", "nan", "noise", "blobs"])
def test_row29_a_blank_scan_or_one_of_something_else_is_flagged(model, unseen, kind):
    noise = np.random.default_rng(0).normal(100, 30, (32, 32, 32))
    blobs = 100 * (ndimage.gaussian_filter(noise, 2.5) > 100) + noise / 4
    array = {"zeros": 0 * noise, "nan": np.nan * noise, "noise": noise, "blobs": blobs}[kind]
    result = model.segment(with_voxels(unseen[0], array))
    assert result.status == "flagged" and result.message
    assert model.segment(unseen[0]).status == "ok"


@pytest.mark.parametrize(
    "turn", [np.diag([-1, -1, 1]), [[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.diag([1, -1, 1])]
)
def test_row36_a_header_that_contradicts_the_anatomy_is_survived_or_flagged(model, unseen, turn):
    scan, truth = (moved(image, turn) for image in unseen)
    result = model.segment(scan)
    assert result.status == "flagged" or dice_in_space(result.labels, truth) > 0.8


def test_row37_a_scale_far_from_the_models_is_named_and_spacing_mends_it(shape_model, unseen):
    scan, _ = unseen
    for scale in (1000, 0.001):
        with pytest.raises(InputError, match=r"far from the model's.*--spacing"):
            shape_model.segment(moved(scan, scale=scale))
    mended = shape_model.segment(moved(scan, scale=1000), spacing=2)
    assert dice_in_space(mended.labels, shape_model.segment(scan).labels) > 0.99


def test_row20_a_single_oblique_slice_gets_a_result_that_lies_on_it(flat_model, tmp_path):
    tilt = np.array([[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]])
    flat = images_of(200, ndim=2, size=48)
    scan, truth = (moved(sitk.JoinSeries([image]), tilt, np.array([5, 6, 70])) for image in flat)
    (path,) = flat_model.segment(save(tmp_path / "slice.nrrd", scan)).save(tmp_path, "out")
    assert dice_in_space(sitk.ReadImage(path), truth) > 0.8


def test_row20_a_2d_scan_is_refused_by_a_3d_model(shape_model, unseen):
    with pytest.raises(InputError, match="it is 2D, and the model is for 3D"):
        shape_model.segment(unseen[0][:, :, 16:17])


def test_row27_row35_row37_the_command_line_reads_a_folder_of_every_form(
    shape_model, shape_model_file, unseen, tmp_path, capfd
):
    array = np.clip(sitk.GetArrayFromImage(unseen[0]), 0, 255).astype(np.uint8)
    scan, folder = image_of(array, (2, 2, 2)), tmp_path / "scans"
    save(folder / "meta.mha", scan)
    save(folder / "microns.nrrd", moved(scan, scale=1000))
    save_nifti(folder / "contradictory.nii", array, np.diag([-1, -1, 1, 1])[:3], spacing=(2, 2, 2))
    origins = np.arange(32)[:, None] * np.array([0, 0, 2])
    save_dicom(folder / "dicom", array.astype(np.int16), origins, spacing=(2, 2))
    for index, pixels in enumerate(array):
        save(tmp_path / "stack" / f"{index}.png", pixels)
    call = [shape_model_file, folder, tmp_path / "stack", "-o", tmp_path / "out", "--jobs", 1]
    assert main(["segment", *map(str, call), "--spacing", "2"]) == 0
    clean = shape_model.segment(scan).labels
    for case in ("meta", "microns", "contradictory", "dicom", "stack"):
        assert dice_in_space(sitk.ReadImage(tmp_path / "out" / f"{case}.seg.nrrd"), clean) == 1
    assert "WARNING" not in capfd.readouterr().err


def test_row21_a_spawned_process_works_in_paths_with_spaces_and_accents(
    wavelet_model, wavelet_model_file, unseen, tmp_path
):
    folder = tmp_path / "données 患者 [1]"
    scan = save(folder / "Müller é.nii.gz", unseen[0])
    model = shutil.copy(wavelet_model_file, folder / "modèle 一.dprior")
    hint = save_markups(folder / "içi.mrk.json", [[0, 0, 0]])
    call = [
        "segment",
        model,
        scan,
        "--hint",
        hint,
        "--format",
        "nii.gz",
        "-o",
        folder / "résultats",
    ]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(main, list(map(str, call))).result() == 0
    written = sitk.ReadImage(folder / "résultats" / "Müller é.nii.gz")
    assert dice_in_space(written, wavelet_model.segment(scan, hint=hint).labels) > 0.995
    assert "Müller é" in (folder / "résultats" / "results.csv").read_text(encoding="utf-8")
