"""Surfaces in place of label maps."""

import numpy as np
import pytest
from inputs.user_files import our_points

from diffusion_priors.errors import InputError
from diffusion_priors.files.meshes import read_surface
from diffusion_priors.files.segmentations import read_labels

CORNERS = np.array([[x, y, z] for x in (0, 4) for y in (0, 6) for z in (0, 8)])
QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)


def save_obj(path, points, faces, space="LPS"):
    lines = [f"# SPACE={space}", *(f"v {x} {y} {z}" for x, y, z in points)]
    path.write_text("\n".join([*lines, *("f " + " ".join(map(str, f + 1)) for f in faces), ""]))
    return path


@pytest.mark.parametrize(("space", "signs"), [("LPS", 1), ("RAS", [-1, -1, 1])])
@pytest.mark.parametrize("faces", [QUADS, QUADS[:, ::-1]], ids=["outward", "inward"])
def test_row42_a_surface_in_ras_or_lps_fills_the_same_box(tmp_path, space, signs, faces):
    path = save_obj(tmp_path / "box.obj", (CORNERS + 10) * signs, faces, space)
    volume = read_labels(path).volume
    assert volume.array.sum() * volume.grid.voxel_size == pytest.approx(4 * 6 * 8, rel=0.03)
    np.testing.assert_allclose(our_points(volume).mean(axis=0), [12, 13, 14], atol=0.05)
    surface = read_surface(path)
    assert np.linalg.det(surface.points[surface.faces]).sum() / 6 == pytest.approx(4 * 6 * 8)


@pytest.mark.parametrize("shift", [(4, 6, 8), (4, 6, 0)], ids=["at a vertex", "along an edge"])
def test_row42_a_pinched_surface_is_filled(tmp_path, shift):
    points, faces = np.vstack([CORNERS, CORNERS + shift]), np.vstack([QUADS, QUADS + 8])
    volume = read_labels(save_obj(tmp_path / "two.obj", points, faces)).volume
    assert volume.array.sum() * volume.grid.voxel_size == pytest.approx(2 * 4 * 6 * 8, rel=0.03)


def test_row42_a_surface_with_faces_turned_either_way_is_filled(tmp_path):
    faces = np.vstack([QUADS[::2], QUADS[1::2, ::-1]])
    volume = read_labels(save_obj(tmp_path / "mixed.obj", CORNERS, faces)).volume
    assert volume.array.sum() * volume.grid.voxel_size == pytest.approx(4 * 6 * 8, rel=0.03)


def test_row42_an_open_surface_is_named(tmp_path):
    with pytest.raises(InputError, match=r"lid\.obj: the surface is open \(4 edges"):
        read_labels(save_obj(tmp_path / "lid.obj", CORNERS, QUADS[1:]))


@pytest.mark.parametrize("suffix", [".stl", ".ply", ".obj", ".vtk", ".vtp"])
def test_a_file_that_holds_no_surface_is_named(tmp_path, suffix):
    (tmp_path / f"bad{suffix}").write_text("not a surface\n")
    with pytest.raises(InputError, match="no surface could be read"):
        read_surface(tmp_path / f"bad{suffix}")
