"""Cases that stand out from their cohort in size, shape or side."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from ..geometry.procrustes import fit_similarity
from ..geometry.volume import Array, Volume, apply
from .problems import Problem

_LEAST_CASES = 4
_POINTS = (160, 4000)  # Of each case, and of the case that the others are laid on.
_MIRROR_GAIN = 0.75
_WRONG_SCALE = 5
_ODD_SCALE = 1.6


def odd_sizes(names: Sequence[str], sizes: Array) -> list[Problem]:
    """`sizes` are lengths."""
    problems = []
    for name, ratio in zip(names, sizes / np.median(sizes), strict=True):
        factor = max(ratio, 1 / ratio)
        if factor > _ODD_SCALE:
            cause = (
                f"it is {factor:,.1f} times {'larger' if ratio > 1 else 'smaller'} across than most"
            )
            remedy = "Check its labels, and that its voxel size is in mm like the others'."
            problems.append(Problem(name, cause, remedy, fatal=bool(factor > _WRONG_SCALE)))
    return problems


def odd_labels(names: Sequence[str], shapes: Sequence[Volume]) -> list[Problem]:
    if len(names) < _LEAST_CASES:
        return []
    clouds = [_cloud(shape, _POINTS[0]) for shape in shapes]
    moments = np.array([np.linalg.eigvalsh(np.cov(cloud[:, :-1].T)) for cloud in clouds])
    typical = int(np.abs(moments - np.median(moments, axis=0)).sum(axis=1).argmin())
    tree = KDTree(_cloud(shapes[typical], _POINTS[1]))
    return _odd(names, np.array([_misfits(cloud, tree) for cloud in clouds]), typical)


def odd_landmarks(names: Sequence[str], shapes: Array) -> list[Problem]:
    if len(names) < _LEAST_CASES or shapes.shape[1] <= shapes.shape[2] + 1:
        return []
    units = [_unit(shape) for shape in shapes]
    lengths = np.linalg.norm(units, axis=2)
    typical = int(np.abs(lengths - np.median(lengths, axis=0)).sum(axis=1).argmin())
    target, mirror = units[typical], np.array([-1, 1, 1])[: shapes.shape[2]]
    misfits = [
        [
            np.linalg.norm(apply(fit_similarity(side, target), side) - target) / len(side) ** 0.5
            for side in (unit, unit * mirror)
        ]
        for unit in units
    ]
    return _odd(names, np.array(misfits), typical)


def _odd(names: Sequence[str], misfits: Array, typical: int) -> list[Problem]:
    """`misfits` are each case's distances from the typical one, as it is and mirrored."""
    best = misfits.min(axis=1)
    others = np.delete(best, typical)
    usual = np.median(others)
    limit = max(2.5 * usual, usual + 8 * np.median(np.abs(others - usual)), 0.05)
    plain, mirrored = misfits.T + 0.005
    sides = [mirrored < _MIRROR_GAIN * plain, plain < _MIRROR_GAIN * mirrored]
    sides[1][typical] = True
    fewer, more = sorted(sides, key=np.count_nonzero)
    # Where most cases fit either way, the shape has no side.
    sided = np.count_nonzero(fewer | more) > 0.7 * len(names)
    problems = []
    for name, misfit, other_side in zip(names, best, fewer & sided, strict=True):
        if misfit > limit:
            cause = "its shape is unlike the others'"
            remedy = "Look at it in Slicer: a part may be missing, or labels or points swapped."
            problems.append(Problem(name, cause, remedy, fatal=False))
        elif other_side:
            cause = "it looks like the mirror image of most cases, as a left among right ones does"
            remedy = (
                "Train on one side, and segment the other with --mirror; or correct its header."
            )
            problems.append(Problem(name, cause, remedy, fatal=False))
    return problems


def _unit(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    return np.asarray(centred / max(np.sqrt(np.square(centred).sum(axis=1).mean()), 1e-12))


def _cloud(labels: Volume, count: int) -> Array:
    """Points within the shape, on its principal axes at unit size, and then their structure."""
    random = np.random.default_rng(0)
    flat = random.choice(np.flatnonzero(labels.array), _POINTS[1])
    indices = np.column_stack(np.unravel_index(flat, labels.array.shape))
    points = _unit(labels.grid.to_world(indices + random.uniform(-0.5, 0.5, indices.shape)))
    axes = np.linalg.eigh(np.cov(points.T))[1]
    axes[:, 0] *= np.linalg.det(axes)
    # Structures lie far apart along the last column, so that each matches only itself.
    return np.column_stack([points @ axes, 10.0 * labels.array.ravel()[flat]])[:count]


def _misfits(cloud: Array, tree: KDTree) -> Array:
    """The RMS distance to the tree's points after rigid alignment, as it is and mirrored."""
    ndim = cloud.shape[1] - 1
    signs = np.array(list(product((1, -1), repeat=ndim)))
    swap = np.eye(ndim)[[1, 0, 2][:ndim]] * [-1, 1, 1][:ndim]
    starts = np.concatenate([signs[:, None] * turn for turn in (np.eye(ndim), swap)])
    starts = starts[np.argsort(-np.linalg.det(starts), stable=True)]
    points = cloud[:, :-1] @ starts
    for step in range(8):
        layers = np.broadcast_to(cloud[:, -1:], (*points.shape[:2], 1))
        gaps, nearest = tree.query(np.concatenate([points, layers], axis=2), eps=0.2)
        costs = np.sqrt(np.square(np.minimum(gaps, 1)).mean(axis=1)).reshape(2, -1)
        if step == 0:  # Go on with the best two starts of each side.
            best = (costs.argsort(axis=1)[:, :2] + np.array([[0], [len(starts) // 2]])).ravel()
            points, nearest = points[best], nearest[best]
        targets = tree.data[nearest, :-1]
        moves = [fit_similarity(*pair, scale=False) for pair in zip(points, targets, strict=True)]
        points = np.stack([apply(*pair) for pair in zip(moves, points, strict=True)])
    return np.asarray(costs.min(axis=1))
