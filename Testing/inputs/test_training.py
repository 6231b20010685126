"""Awkward shapes and cohorts, from the labels to a model. Most are 2D, which is quick."""

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.cases import dice_in_space, images_of, moved
from inputs.user_files import image_of
from scipy import ndimage

from diffusion_priors import ShapePrior, WaveletPrior
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.meshes import write_surface
from diffusion_priors.files.volumes import read_scan
from diffusion_priors.geometry.surfaces import contour
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork

both_methods = pytest.mark.parametrize("Prior", [ShapePrior, WaveletPrior])


def shapes(count=6, **options):
    return [images_of(seed, ndim=2, size=64, **options)[1] for seed in range(count)]


def groundwork_of(labels):
    return lay_groundwork(prepare(find_cases(None, labels)))


def pieces(mask):
    return ndimage.label(mask)[1]


@both_methods
def test_row09_a_cohort_of_tiny_voxels_gives_the_same_result_to_scale(Prior):
    *training, unseen = shapes(7)
    usual = Prior().fit(None, training).describe(unseen).labels
    tiny = Prior().fit(None, [moved(image, scale=0.02) for image in training])
    small = tiny.describe(moved(unseen, scale=0.02)).labels
    assert dice_in_space(moved(small, scale=50), usual) > 0.99


@both_methods
def test_row09_a_face_cut_by_the_border_is_not_learned_as_anatomy(Prior):
    whole = shapes(8)
    cut = [image[18:] if index % 2 else image for index, image in enumerate(whole)]
    assert all(sitk.GetArrayViewFromImage(image)[:, 0].any() for image in cut[1::2])
    # With background behind it, the same face is anatomy.
    flat = [sitk.ConstantPad(image, (64 - image.GetWidth(), 0), (0, 0)) for image in cut]

    def typical_body(labels):
        model = Prior().fit(None, labels)
        body, tail = model.shape_at(0 * model.describe(whole[0]).coordinates).volumes
        return body / tail

    true, with_cuts, with_flats = map(typical_body, (whole, cut, flat))
    assert abs(with_cuts - true) < 0.5 * (true - with_flats)


def test_row15_stray_voxels_move_no_alignment():
    clean = shapes()
    strayed = [sitk.Image(image) for image in clean]
    strayed[2][1, 62] = strayed[4][60, 2] = 1
    for one, other in zip(
        *(groundwork_of(each).cohort.cases for each in (clean, strayed)), strict=True
    ):
        np.testing.assert_allclose(one.pose, other.pose, atol=1e-9)


def hollow(seed, kind):
    z, y, x = np.indices((18, 26, 26)) - np.array([8.5, 12.5, 12.5])[:, None, None, None]
    x = x / (1 + 0.03 * seed)
    if kind == "handle":
        return np.hypot(np.hypot(x, y) - 7, z) < 3
    return np.abs(np.sqrt(x**2 + y**2 + 2 * z**2) - 7) < 2.5


@both_methods
@pytest.mark.parametrize("kind", ["handle", "cavity"])
def test_row16_handles_and_cavities_are_learned_and_kept(Prior, kind):
    labels = [image_of(hollow(seed, kind).astype(np.uint8)) for seed in (0, 1, 3, 4, 2)]
    options = {"surface_points": 300} if Prior is WaveletPrior else {}
    result = Prior(**options).fit(None, labels[:-1]).repair(labels[-1]).labels
    assert dice_in_space(result, labels[-1]) > 0.9
    found = sitk.GetArrayFromImage(result) > 0
    assert pieces(found) == 1 and pieces(~found[9]) == 2
    assert pieces(~found) == (1 if kind == "handle" else 2)


@both_methods
def test_row17_a_thin_structure_survives_and_its_loss_is_reported(Prior):
    y, x = np.indices((70, 70)) - 34.5
    arcs = [
        (np.abs(np.hypot(x / (1 + at / 40), y) - 24) < 1.1) & (y > -8) for at in (0, 1, 3, 4, 2)
    ]
    *training, unseen = (image_of(arc.astype(np.uint8)) for arc in arcs)
    model = Prior().fit(None, training)
    result = model.repair(unseen).labels
    assert dice_in_space(result, unseen) > 0.8
    assert ndimage.label(sitk.GetArrayFromImage(result), np.ones((3, 3)))[1] == 1
    assert 0.8 < model.summary()["Dice kept by the grid, Label 1"] <= 1


def test_row18_nearly_symmetric_shapes_are_not_flipped():
    y, x = np.indices((64, 64)) - 31.5
    # The skew, which would set the sign of the long axis, changes sign from case to case.
    eggs = [np.hypot(x / 22, y / (12 + skew * x)) < 1 for skew in np.linspace(-0.02, 0.02, 8)]
    cases = groundwork_of([image_of(egg.astype(np.uint8)) for egg in eggs]).cohort.cases
    turns = np.array([complex(*case.pose[:2, 0]) for case in cases])
    assert np.abs(np.angle(turns / turns[0], deg=True)).max() < 10


@both_methods
@pytest.mark.parametrize("seeds", [(0, 0, 0), (0, 0, 1), (0, 1, 2)])
def test_row33_the_fewest_cases_and_identical_ones_give_a_model_with_no_nan(Prior, seeds):
    scans, labels = zip(*(images_of(seed, ndim=2, size=48) for seed in seeds), strict=True)
    model = Prior(effort=0.01).fit(scans, labels)
    for result in (model.segment(scans[0]), model.repair(labels[0])):
        assert np.isfinite([*result.coordinates, *result.quality, *result.areas]).all()
    assert dice_in_space(result.labels, labels[0]) > 0.9
    assert "nan" not in str(list(model.summary().values()))


def test_row42_surfaces_train_a_model_and_are_repaired_in_place(tmp_path):
    labels = [images_of(seed)[1] > 0 for seed in range(4)]
    for index, image in enumerate(labels):
        mask = read_scan(image)
        write_surface(tmp_path / f"{index}.vtk", contour(mask.with_array(0.5 - mask.array)))
    model = ShapePrior().fit(None, tmp_path)
    assert dice_in_space(model.repair(tmp_path / "0.vtk").labels, labels[0]) > 0.9
