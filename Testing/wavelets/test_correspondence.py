import numpy as np
import pytest
from scipy.spatial.distance import cdist
from wavelets.cohorts import centred_grid, cup, dice, distances_of, egg, ring, warp

from diffusion_priors.geometry.resampling import sample
from diffusion_priors.geometry.surfaces import Surface
from diffusion_priors.geometry.volume import Volume
from diffusion_priors.wavelets.correspondence import correspond
from diffusion_priors.wavelets.measures import landmark_error
from diffusion_priors.wavelets.mesh import joined
from diffusion_priors.wavelets.remeshing import even_surface

FLAT, SOLID = centred_grid((56, 56)), centred_grid((46, 46, 36))
THICK = centred_grid((46, 46, 10), (1, 1, 4))


@pytest.mark.parametrize(("form", "euler"), [(egg, 2), (ring, 0)])
def test_a_template_is_closed_and_even_and_keeps_its_topology(form, euler):
    surface = even_surface(Volume(form(SOLID.points())[0], SOLID.affine), 400)
    edges = joined([surface], surface.points[:0])[0].edges
    assert len(surface.points) == 400 and 400 - len(surface.faces) // 2 == euler
    assert sorted(map(tuple, edges)) == sorted({(b, a) for a, b in edges})
    lengths = np.linalg.norm(surface.points[edges[:, 0]] - surface.points[edges[:, 1]], axis=1)
    assert lengths.max() < 3 * lengths.min()
    assert np.abs(form(surface.points)[0]).max() < 0.2


@pytest.mark.parametrize(
    ("form", "grid"),
    [(ring, FLAT), (cup, FLAT), (ring, SOLID), (cup, SOLID), (cup, THICK)],
    ids=["annulus", "flat cup", "torus", "cup", "thick slices"],
)
def test_landmarks_lie_on_every_case_and_no_face_is_folded(form, grid):
    cases = [distances_of(form, grid, seed) for seed in range(4)]
    found = correspond(cases, grid)
    assert found.errors.max() < 0.25
    for points, case in zip(found.shapes, cases, strict=True):
        assert not found.mesh.folded(points).any()
        for surface, distances in zip(found.mesh.surfaces(points), case, strict=True):
            assert dice(surface, distances, grid) > 0.95
            field, centres = Volume(distances, grid.affine), surface.points[surface.faces].mean(1)
            step = surface.face_vectors / np.linalg.norm(surface.face_vectors, axis=1)[:, None]
            outward = sample(field, centres + step / 2) > sample(field, centres - step / 2)
            # Between thick slices the sampled distance of a thin wall has ridges of its own.
            assert outward.mean() >= (0.99 if grid is THICK else 1)


def test_a_shape_that_leaves_the_grid_ends_there_without_spikes():
    grid = centred_grid((40, 40, 5), (1, 1, 6))
    cone = np.linalg.norm(grid.points()[..., :2], axis=-1) - 9 - 0.3 * grid.points()[..., 2]
    found = correspond([cone[None]], grid, count=400)
    mesh, points = found.mesh, found.shapes[0]
    heights = np.linalg.norm(mesh.neighbours @ points - points, axis=1)
    assert heights.max() < 1.5 * mesh.edge_length(points)


def test_a_landmark_is_the_same_place_on_a_stretched_shape():
    stretches = np.array([[1, 1], [1.25, 0.9], [0.8, 1.1]])
    found = correspond([np.stack(egg(FLAT.points() / each)) for each in stretches], FLAT)
    assert landmark_error(found.shapes / stretches[:, None], found.shapes[0]).max() < 0.7


def test_named_points_take_the_surface_points_along():
    angles = np.array([0, 2.1, 4.2]) + np.array([[-0.25], [0.0], [0.25]])
    anchors = 13 * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    disc = np.linalg.norm(FLAT.points(), axis=-1)[None] - 13
    found = correspond([disc] * 3, FLAT, anchors=anchors)
    assert np.array_equal(found.shapes[:, -3:], anchors)
    nearest = cdist(anchors[1], found.shapes[1, :-3]).argmin(axis=1)
    assert np.linalg.norm(found.shapes[:, nearest] - anchors, axis=-1).max() < 1


def test_what_a_case_does_not_show_attracts_no_landmarks():
    cases = [np.stack(egg(FLAT.points())) for _ in range(4)]
    known = [np.ones(FLAT.shape, bool)] * 3 + [FLAT.points()[..., 0] < 6]
    cases[3] = np.maximum(cases[3], FLAT.points()[..., 0] - 8)
    assert correspond(cases, FLAT, known=known).shapes[3, :, 0].max() > 15


def test_a_fold_is_found_and_smoothed_out_where_it_is():
    surface = even_surface(Volume(egg(SOLID.points())[0], SOLID.affine), 300)
    mesh, points = joined([Surface(warp(surface.points, 0), surface.faces)], surface.points[:0])
    first, second = mesh.edges[0]
    points[first] += 1.7 * (points[second] - points[first])
    smooth = mesh.unfolded(points)
    assert mesh.folded(points).any() and not mesh.folded(smooth).any()
    assert np.any(smooth != points, axis=1).sum() < 20
