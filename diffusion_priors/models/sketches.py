"""A drawn shape as an observation, for either method."""

from functools import partial
from itertools import compress

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..geometry.alignment import Outline, boundary_points, find_pose, misfit, refine_pose, scale_of
from ..geometry.anatomy import LabelMap
from ..geometry.resampling import covered, resample, sample
from ..geometry.volume import Array, Grid, Volume, apply
from ..manifold.fields import redistanced
from .fitting import Observation
from .sparse_slices import near_slices, slice_outline, sparse_slices, thickened

_NATS_PER_VOXEL = 3.0
_MOST_POINTS = 500
_STRAY_SHARE = 0.2  # Of the largest piece.
# A drawing is cut at its last slice if that holds this share of its largest slice's area,
_CUT_AREA = 0.4
_CUT_VOLUME = 0.06  # and if this share of the model lies beyond.


def observe_labels(
    label_map: LabelMap, grid: Grid, mean_distances: Array, *, complete: bool
) -> Observation:
    """The labels as evidence. Unless `complete`, slices left undrawn are not trusted."""
    whole, structures = label_map.volume, len(mean_distances)
    if not whole.array.any():
        raise InputError("The shape is empty. Draw at least a part of it, or choose its label.")
    (box,) = ndimage.find_objects((whole.array > 0).view(np.uint8))
    labels = whole.cropped(tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box))
    slices = {} if complete else sparse_slices(labels.array > 0)
    most = max(100, _MOST_POINTS // structures)
    masks = [labels.with_array(labels.array == index + 1) for index in range(structures)]
    outline = [slice_outline(m, slices, most) if slices else _outline(m, most) for m in masks]
    if sum(map(len, outline)) < 4 * grid.ndim:
        raise InputError("The shape has next to no boundary. Draw more of it.")
    template = [Volume(field, grid.affine) for field in mean_distances]
    pose = _pose_of(outline, template)
    if slices:
        labels = thickened(labels, slices)
        known = near_slices(slices, labels.grid, grid.moved(pose))
    elif complete:
        known = np.ones(grid.shape, bool)
    else:
        pose, known = _up_to_cuts(
            labels, outline, template, _despite_damage(outline, template, pose)
        )
    trust = (known & covered(grid.moved(pose), whole.grid)).astype(np.float32)
    return Observation(
        whole.grid, pose, grid, _evidence(labels, structures, grid, pose), trust, None
    )


def _pose_of(outline: Outline, template: list[Volume]) -> Array:
    """The pose that the structures give which have an outline."""
    chosen = [len(points) > 0 for points in outline]
    shapes = list(compress(template, chosen))
    # The mean of thin shapes may have no inside.
    means = [shape.with_array(shape.array <= max(shape.array.min(), 0)) for shape in shapes]
    return find_pose(list(compress(outline, chosen)), shapes, list(map(boundary_points, means)))


def _evidence(labels: Volume, structures: int, grid: Grid, pose: Array) -> Array:
    masks = (labels.with_array(labels.array == index) for index in range(structures + 1))
    shares = np.stack([resample(mask, grid.moved(pose), fill=None) for mask in masks])
    scores = redistanced(-shares, grid.spacing / grid.spacing.min()) * (-_NATS_PER_VOXEL / 2)
    return np.asarray(np.maximum(scores - np.logaddexp.reduce(scores, axis=0), -20), np.float32)


def _outline(mask: Volume, most: int) -> Array:
    """Boundary points, without those of stray pieces, which would upset the moments."""
    pieces, _ = ndimage.label(mask.array)
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    return boundary_points(mask.with_array((sizes > _STRAY_SHARE * sizes.max())[pieces]), most)


def _despite_damage(outline: Outline, template: list[Volume], pose: Array) -> Array:
    """The pose that suits most of the boundary, tried with each side left out.

    It is also tried on the widest structure alone, since the stump of another upsets the moments.
    """
    back, poses = np.linalg.inv(pose), [pose]
    if len(outline) > 1:
        widest = max(outline, key=lambda points: points.var(axis=0).sum() if len(points) else 0)
        poses.append(_pose_of([each if each is widest else each[:0] for each in outline], template))
    for side in np.vstack([back[:-1, :-1], -back[:-1, :-1]]):
        limit = np.quantile(np.vstack(outline) @ side, 0.8)
        rest = [points[points @ side <= limit] for points in outline]
        poses.append(refine_pose(rest, template, pose))
    cap = 0.15 * np.sqrt(np.vstack(outline).var(axis=0).sum())

    def cost(trial: Array) -> float:
        pairs = zip(outline, template, strict=True)
        gaps = np.concatenate([sample(shape.moved(trial), points) for points, shape in pairs])
        return float(np.minimum(np.abs(gaps) * scale_of(trial), cap).mean())

    return min(poses, key=cost)


def _up_to_cuts(
    labels: Volume, outline: Outline, template: list[Volume], pose: Array
) -> tuple[Array, Array]:
    """The pose and what is known, if the drawing stops at a slice past which the model goes on."""
    grid, nearest = template[0].grid, np.min([shape.array for shape in template], axis=0)
    inside = nearest <= max(nearest.min(), 0)
    known = np.ones(grid.shape, bool)
    for axis in range(grid.ndim):
        areas = np.bincount(np.nonzero(labels.array)[axis])
        for sign, end in zip((-1, 1), np.flatnonzero(areas)[[0, -1]], strict=True):
            if areas[end] < _CUT_AREA * areas.max():
                continue

            def past(points: Array, axis: int = axis, end: int = end, sign: int = sign) -> Array:
                return sign * (labels.grid.to_index(points)[..., axis] - end)

            rest = [points[past(points) < 0.25] for points in outline]
            if sum(map(len, rest)) < 4 * grid.ndim:
                continue
            # The flat face may have turned the pose so far that only a fresh start mends it.
            starts = pose, _pose_of(rest, template)
            trials = [refine_pose(rest, template, start, rounds=16) for start in starts]
            trial = min(trials, key=partial(misfit, rest, template))
            heights = past(apply(trial, grid.points()))
            if np.mean(heights[inside] > 1.5) > _CUT_VOLUME:
                outline, pose = rest, trial
                known &= heights < 0
    return pose, known
