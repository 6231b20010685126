from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from manifold.figures import ball, centred_grid, dice
from scipy import ndimage

from diffusion_priors import InputError, load_model
from diffusion_priors.geometry.volume import affine_of
from diffusion_priors.models.loading import MODELS
from diffusion_priors.models.sparse_slices import sparse_slices
from diffusion_priors.models.synthetic import make_case


@cache
def flat_model(kind):
    return MODELS[kind]().fit(None, [make_case(seed, ndim=2, size=64)[1] for seed in range(12)])


@pytest.fixture(params=["shape", "wavelet"])
def models(request):
    """By the number of dimensions."""
    kind = request.param
    return lambda ndim: (
        flat_model(kind) if ndim == 2 else load_model(request.getfixturevalue(f"{kind}_model_file"))
    )


def case(ndim):
    truth = make_case(101, ndim=ndim, size=64 if ndim == 2 else 40)[1]
    return truth, truth.volume.array, truth.volume.grid


def repaired(model, truth, array):
    drawn = replace(truth, volume=truth.volume.with_array(array.astype(np.uint8)))
    return model.repair(drawn).label_map.volume.array


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_sound_shape_stays_as_it_is_however_it_lies(models, ndim):
    truth, array, _ = case(ndim)
    turn = np.eye(ndim)
    turn[:2, :2] = [[-0.6, -0.8], [0.8, -0.6]]
    truth = replace(truth, volume=truth.volume.moved(affine_of(turn, np.full(ndim, 70.0))))
    found = repaired(models(ndim), truth, array)
    assert min(dice(found == value, array == value) for value in (1, 2)) > 0.93


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_missing_part_is_filled_in(models, ndim):
    truth, array, grid = case(ndim)
    hole = ball(grid, 9, (-14, 7, 0)) < 0
    found = repaired(models(ndim), truth, array * ~hole)
    assert (found[hole & (array == 1)] == 1).mean() > 0.8
    assert dice(found > 0, array > 0) > 0.94


@pytest.mark.parametrize("ndim", [2, 3])
def test_an_added_blob_is_cut_off(models, ndim):
    truth, array, grid = case(ndim)
    blob = (ball(grid, 8, (-12, 14, 0)) < 0) & (array == 0)
    found = repaired(models(ndim), truth, array + blob)
    assert (found[blob] > 0).mean() < 0.2
    assert dice(found > 0, array > 0) > 0.94


def test_a_drawing_that_stops_at_a_slice_is_continued(models):
    truth, array, grid = case(3)
    undrawn = grid.points()[..., 0] < -11
    found = repaired(models(3), truth, array * ~undrawn)
    assert dice(found[undrawn] > 0, array[undrawn] > 0) > 0.8
    assert dice(found > 0, array > 0) > 0.93


def test_a_flat_face_along_the_whole_shape_does_not_turn_its_pose(shape_model_file):
    truth, array, grid = case(3)
    drawn = array * (grid.points()[..., 2] < 3)
    assert dice(drawn > 0, array > 0) < 0.8
    assert dice(repaired(load_model(shape_model_file), truth, drawn) > 0, array > 0) > 0.9


@pytest.mark.parametrize("slices", ["parallel", "crossing"])
def test_a_few_slices_become_the_whole_shape(models, slices):
    truth, array, grid = case(3)
    z, y, x = np.indices(grid.shape)
    drawn = x % 5 == 0 if slices == "parallel" else (z == 20) | (y == 21) | (x == 15)
    assert dice(array * drawn > 0, array > 0) < 0.5
    found = repaired(models(3), truth, array * drawn)
    assert dice(found > 0, array > 0) > 0.9
    assert dice(found[drawn] > 0, array[drawn] > 0) > 0.95


def test_a_structure_that_was_left_out_is_added(models):
    truth, array, _ = case(3)
    found = repaired(models(3), truth, array == 1)
    # The body does not tell which way the tail swings.
    assert (found == 2).sum() == pytest.approx((array == 2).sum(), rel=0.4)
    assert ndimage.label(found > 0)[1] == 1
    assert dice(found == 1, array == 1) > 0.95


def test_whole_shapes_are_not_taken_for_sparse_ones():
    grid = centred_grid(3, 24)
    solid = ball(grid, 8) < 0
    pair = (ball(grid, 3, (-6, 0, 0)) < 0) | (ball(grid, 3, (6, 0, 0)) < 0)
    assert [sparse_slices(mask) for mask in (solid, solid[::5], pair)] == [{}, {}, {}]


@pytest.mark.parametrize("voxels", [0, 1])
def test_next_to_nothing_is_refused(voxels):
    truth, array, _ = case(2)
    speck = np.zeros_like(array)
    speck[30, 30] = voxels
    with pytest.raises(InputError, match=r"empty|next to no"):
        repaired(flat_model("shape"), truth, speck)
