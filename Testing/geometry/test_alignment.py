import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from diffusion_priors.geometry.alignment import principal_pose, scale_of
from diffusion_priors.geometry.frames import align_labels, snap
from diffusion_priors.geometry.topology import Topology
from diffusion_priors.geometry.volume import Grid, Volume, affine_of, apply
from diffusion_priors.models.synthetic import make_case


def degrees_between(first, second):
    relative = (np.linalg.inv(first) @ second)[:3, :3]
    return np.degrees(Rotation.from_matrix(relative / np.cbrt(np.linalg.det(relative))).magnitude())


def test_principal_moments_follow_a_turned_and_scaled_cloud():
    cloud = np.random.default_rng(0).gamma(2, size=(4000, 3)) * [5, 3, 1]
    motion = affine_of(1.7 * Rotation.random(random_state=1).as_matrix(), np.array([4.0, -9, 2]))
    expected = motion @ principal_pose(cloud)
    np.testing.assert_allclose(principal_pose(apply(motion, cloud)), expected, atol=1e-8)


def test_copies_of_a_shape_are_aligned_whichever_way_they_lie():
    shape = make_case(0)[1].volume
    turns = Rotation.random(5, random_state=2).as_matrix()
    sizes = (0.8, 0.9, 1, 1.1, 1.25)
    motions = [
        affine_of(s * turn, np.full(3, 20 * s)) for s, turn in zip(sizes, turns, strict=True)
    ]
    poses = align_labels([shape.moved(motion) for motion in motions], 2, None).poses
    undone = [np.linalg.inv(motion) @ pose for motion, pose in zip(motions, poses, strict=True)]
    for pose in undone:
        assert degrees_between(pose, undone[0]) < 4
        assert scale_of(pose) == pytest.approx(scale_of(undone[0]), rel=0.03)


def test_row_18_nearly_symmetric_shapes_are_not_flipped():
    rng = np.random.default_rng(3)
    points = np.moveaxis(np.indices((30, 30, 30)), 0, -1) - 14.5
    radii = [12, 8, 8] * rng.uniform(0.93, 1.07, (8, 3))
    balls = [np.linalg.norm((points - rng.random(3)) / each, axis=-1) < 1 for each in radii]
    poses = align_labels(
        [Volume(ball.astype(np.uint8), np.eye(4)) for ball in balls], 1, None
    ).poses
    assert max(degrees_between(pose, poses[0]) for pose in poses) < 35


def test_working_planes_lie_on_thick_slices():
    scan = Grid((9, 60, 60), affine_of(np.diag([1.5, 1.5, 10])[:, ::-1], np.array([3.0, 1, 7])))
    pose = affine_of(1.1 * Rotation.from_rotvec([0.1, 0.05, 1]).as_matrix(), np.full(3, 41.0))
    working = Grid((5, 5, 3), np.diag([1.5, 1.5, 10, 1]))
    slices = scan.to_index(working.moved(snap(pose, working.spacing, scan)).points())[..., 0]
    np.testing.assert_allclose(slices, np.broadcast_to([3, 4, 5], working.shape), atol=1e-9)


def test_only_islands_and_holes_of_a_new_kind_are_removed():
    solid = np.zeros((30, 30), np.uint8)
    solid[2:18, 2:18] = 1
    ring, pair = solid.copy(), solid.copy()
    ring[8:11, 8:11], pair[24:27, 24:27] = 0, 1
    spoilt = np.maximum(ring, pair - solid)
    for taught, expected in (
        ([solid], solid),
        ([ring], ring),
        ([pair], pair),
        ([ring, pair], spoilt),
    ):
        topology = Topology.of([Volume(labels, np.eye(3)) for labels in taught], 1)
        np.testing.assert_array_equal(topology.tidied(spoilt), expected)
