"""Poses of shapes: by principal moments (section 4.3 of the first paper), then on the surface."""

from collections.abc import Sequence
from itertools import permutations, product

import numpy as np
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from .resampling import sample
from .volume import Array, Volume, affine_of, apply

Outline = Sequence[Array]
"""Points (n, d) on the boundary of each structure."""

_CLEARLY_BETTER = 0.7


def boundary_points(mask: Volume, most: int = 400) -> Array:
    """Points spread over the mask's surface. The array's border is no surface."""
    faces, areas = [], []
    for axis, step in enumerate(np.eye(mask.ndim)):
        faces.append(np.argwhere(np.diff(mask.array, axis=axis)) + step / 2)
        areas.append(np.full(len(faces[-1]), 1 / mask.spacing[axis]))
    points, area = mask.grid.to_world(np.concatenate(faces)), np.concatenate(areas)
    if len(points) <= most:
        return points
    # Sorted in space, so that the choice does not depend on the order or direction of the axes.
    order = np.lexsort(np.round(points / mask.spacing.min(), 2).T)
    total = np.cumsum(area[order])
    return np.asarray(
        points[order[np.searchsorted(total, (np.arange(most) + 0.47) / most * total[-1])]]
    )


def principal_pose(points: Array) -> Array:
    """The similarity from the principal frame, at unit RMS radius, to the points.

    The longest axis is first. Each points to the side of the longer tail, save that the least
    skewed one yields to keep the frame right-handed.
    """
    centre = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov((points - centre).T, bias=True))
    axes = axes[:, ::-1]
    skews = (((points - centre) @ axes) ** 3).mean(axis=0)
    axes = axes * np.where(skews < 0, -1, 1)
    axes[:, np.abs(skews).argmin()] *= np.sign(np.linalg.det(axes))
    return affine_of(axes * np.sqrt(variances.sum()), centre)


def quarter_turns(ndim: int) -> list[Array]:
    """The affines that turn the axes onto each other, the identity first."""
    turns = (
        np.eye(ndim)[list(order)] * signs
        for order in permutations(range(ndim))
        for signs in product((1, -1), repeat=ndim)
    )
    return [affine_of(turn, np.zeros(ndim)) for turn in turns if np.linalg.det(turn) > 0]


def scale_of(pose: Array) -> float:
    return float(abs(np.linalg.det(pose)) ** (1 / (len(pose) - 1)))


def rotation_of(pose: Array) -> Array:
    """The (d, d) rotation nearest to the pose's linear part."""
    left, _, right = np.linalg.svd(pose[:-1, :-1])
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return np.asarray(left @ right)


def mean_rotation(poses: Sequence[Array]) -> Array:
    return rotation_of(np.sum([pose / scale_of(pose) for pose in poses], axis=0))


def degrees_between(first: Array, second: Array) -> Array:
    """Of rotations (..., d, d)."""
    cosines = ((first * second).sum(axis=(-2, -1)) - first.shape[-1] + 2) / 2
    return np.asarray(np.degrees(np.arccos(np.clip(cosines, -1, 1))))


def levelled(pose: Array, axis: int, normal: Array) -> Array:
    """The 3D pose, turned as little as will lay this axis of its own along the normal."""
    across = pose[:-1, axis]
    turn, _ = Rotation.align_vectors(normal * np.copysign(1, normal @ across), across)
    return affine_of(turn.as_matrix() @ pose[:-1, :-1], pose[:-1, -1])


def misfit(outline: Outline, template: Sequence[Volume], pose: Array) -> float:
    """The mean distance in the outline's mm from it to the posed template of signed distances."""
    back = np.linalg.inv(pose)
    gaps = [_gaps(shape, apply(back, p)) for p, shape in zip(outline, template, strict=True)]
    return float(np.abs(np.concatenate(gaps)).mean()) * scale_of(pose)


def refine_pose(
    outline: Outline,
    template: Sequence[Volume],
    pose: Array,
    *,
    scale: bool = True,
    rounds: int = 8,
) -> Array:
    """The similarity near `pose` that lays the template on the outline, by robust Gauss-Newton."""
    ndim = len(pose) - 1
    unit = np.eye(ndim)
    pairs = [(0, 1), (0, 2), (1, 2)][: 2 * ndim - 3]
    motions = [np.outer(unit[a], unit[b]) - np.outer(unit[b], unit[a]) for a, b in pairs]
    generators = np.array(motions + [unit] * scale)
    step = float(template[0].spacing.min())
    stencil = np.concatenate([np.zeros((1, ndim)), unit * step, -unit * step])[:, None]
    back = np.linalg.inv(pose)
    for _ in range(rounds):
        parts = [apply(back, points) for points in outline]
        probes = np.concatenate(
            [_gaps(shape, p + stencil) for p, shape in zip(parts, template, strict=True)], axis=1
        )
        gaps, slopes = probes[0], (probes[1 : ndim + 1] - probes[ndim + 1 :]).T / (2 * step)
        points = np.concatenate(parts)
        centre = points.mean(axis=0)
        radius = np.sqrt(np.square(points - centre).sum(axis=1).mean()) + 1e-12
        turning = np.einsum("ni,gij,nj->ng", slopes, generators, (points - centre) / radius)
        if scale:
            turning[:, -1] -= gaps / radius  # Shrinking the outline to a point must not pay.
        jacobian = np.hstack([turning, slopes])
        weights = 1 / (1 + (gaps / (2.5 * np.median(np.abs(gaps)) + step / 4)) ** 2)
        normal = jacobian.T @ (jacobian * weights[:, None])
        # The damping holds still what the shape leaves open, such as a turn about a round axis.
        normal += 0.02 * weights.sum() * np.eye(len(normal))
        change = -np.linalg.solve(normal, jacobian.T @ (weights * gaps))
        linear = expm(np.tensordot(change[:-ndim] / radius, generators, 1))
        back = affine_of(linear, centre - linear @ centre + change[-ndim:]) @ back
    return np.linalg.inv(back)


def find_pose(
    outline: Outline,
    template: Sequence[Volume],
    template_outline: Outline,
    usual: Array | None = None,
) -> Array:
    """The similarity from the template to a shape in any orientation.

    Moments leave the axes' signs open, and their order too where moments are nearly equal, so
    the surfaces decide. The `usual` rotation wins unless another fits clearly better: a nearly
    symmetric shape is then never flipped.
    """
    own, theirs = (principal_pose(np.concatenate(part)) for part in (outline, template_outline))
    ndim = len(own) - 1
    linear = (np.eye(ndim) if usual is None else usual) * scale_of(own) / scale_of(theirs)
    upright = affine_of(linear, own[:-1, -1] - linear @ theirs[:-1, -1])
    upright = refine_pose(outline, template, upright)
    starts = [own @ turn @ np.linalg.inv(theirs) for turn in quarter_turns(ndim)]
    starts.sort(key=lambda pose: misfit(outline, template, pose))
    turned = [refine_pose(outline, template, pose) for pose in starts[:3]]
    costs = [misfit(outline, template, pose) for pose in turned]
    floor = 0.03 * scale_of(own)  # Differences this small may be the labels' own voxels.
    if min(costs) + floor < _CLEARLY_BETTER * (misfit(outline, template, upright) + floor):
        return turned[int(np.argmin(costs))]
    return upright


def _gaps(distances: Volume, points: Array) -> Array:
    """Signed distances, which go on growing beyond the grid."""
    grid = distances.grid
    indices = grid.to_index(points)
    beyond = (indices - np.clip(indices, 0, np.array(grid.shape) - 1)) * grid.spacing
    return np.asarray(sample(distances, points) + np.linalg.norm(beyond, axis=-1))
