"""A drawn shape as an observation, for either method."""

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..geometry.alignment import Outline, boundary_points, find_pose
from ..geometry.anatomy import LabelMap
from ..geometry.resampling import covered, resample
from ..geometry.volume import Array, Grid, Volume, apply
from ..manifold.fields import redistanced
from .fitting import Observation

_NATS_PER_VOXEL = 3.0
_MOST_POINTS = 500


def observe_labels(
    label_map: LabelMap, grid: Grid, mean_distances: Array, *, complete: bool
) -> Observation:
    """The labels as evidence. Unless `complete`, slices left undrawn are not trusted."""
    whole, structures = label_map.volume, len(mean_distances)
    if not whole.array.any():
        raise InputError("The shape is empty. Draw at least a part of it, or choose its label.")
    (box,) = ndimage.find_objects((whole.array > 0).view(np.uint8))
    labels = whole.cropped(tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box))
    slices = {} if complete else drawn_slices(labels.array > 0)
    outline = _slice_outline(labels, slices, structures) if slices else _outline(labels, structures)
    if sum(map(len, outline)) < 4 * grid.ndim or not np.ptp(np.vstack(outline), axis=0).any():
        raise InputError("The shape has next to no boundary. Draw more of it.")
    template = [Volume(field, grid.affine) for field in mean_distances]
    mean = [
        boundary_points(shape.with_array(shape.array <= max(shape.array.min(), 0)))
        for shape in template
    ]
    pose = find_pose(outline, template, mean)
    placed = grid.moved(pose)
    trust = covered(placed, whole.grid).astype(np.float32)
    if slices:
        labels = _thickened(labels, slices)
        trust *= _near_slices(slices, labels.grid, placed)
    shares = np.stack(
        [
            resample(labels.with_array(labels.array == index), placed, fill=None)
            for index in range(structures + 1)
        ]
    )
    scores = redistanced(-shares, grid.spacing) * np.float32(
        -_NATS_PER_VOXEL / 2 / grid.spacing.min()
    )
    evidence = np.maximum(scores - np.logaddexp.reduce(scores, axis=0), -20)
    return Observation(whole.grid, pose, grid, evidence, trust, None)


def drawn_slices(mask: Array) -> dict[int, Array]:
    """For a shape drawn on some slices only, those slices by axis; otherwise nothing."""
    if mask.ndim < 3:
        return {}
    slices, explained = {}, np.zeros_like(mask)
    for axis in range(3):
        areas = np.count_nonzero(np.moveaxis(mask, axis, 0), axis=(1, 2))
        # A drawn slice, or two or three together, stands far above the slices on both sides.
        sheets = np.flatnonzero(areas > 3 * ndimage.grey_opening(areas, 4, mode="constant"))
        runs = np.count_nonzero(np.diff(sheets) > 1) + 1
        # One short run is as likely a whole shape on thick slices.
        if len(sheets) == 1 or runs > 1:
            flat = np.moveaxis(mask, axis, 0)[sheets]
            # Where sheets of another axis cross, they leave lines but no area.
            filled = ndimage.binary_erosion(flat, np.ones((1, 2, 2), bool)).any(axis=(1, 2))
            if filled.any():
                slices[axis] = sheets[filled]
                np.moveaxis(explained, axis, 0)[slices[axis]] = True
    return slices if np.count_nonzero(mask & explained) > 0.9 * np.count_nonzero(mask) else {}


def _outline(labels: Volume, structures: int) -> Outline:
    """Boundary points, without those of stray pieces, which would upset the moments."""
    outline = []
    for index in range(1, structures + 1):
        pieces, _ = ndimage.label(labels.array == index)
        sizes = np.bincount(pieces.ravel())
        sizes[0] = 0
        main = labels.with_array((sizes > 0.2 * sizes.max())[pieces])
        outline.append(boundary_points(main, max(100, _MOST_POINTS // structures)))
    return outline


def _slice_outline(labels: Volume, slices: dict[int, Array], structures: int) -> Outline:
    """Boundary points within the drawn slices: their flat faces are no boundary."""
    outline = []
    for index in range(1, structures + 1):
        parts = []
        for axis, numbers in slices.items():
            for number in numbers:
                plane = Volume(labels.array.take(number, axis) == index, np.eye(3))
                points = boundary_points(plane, max(20, _MOST_POINTS // structures // len(numbers)))
                parts.append(np.insert(points, axis, number, axis=1))
        outline.append(labels.grid.to_world(np.vstack(parts)))
    return outline


def _thickened(labels: Volume, slices: dict[int, Array]) -> Volume:
    """Every voxel given the label of the nearest drawn slice."""
    array, least = labels.array, np.full((1, 1, 1), np.inf)
    for axis, numbers in slices.items():
        gaps = np.abs(np.arange(array.shape[axis])[:, None] - numbers)
        distance = np.moveaxis(gaps.min(axis=1)[:, None, None] * labels.spacing[axis], 0, axis)
        array = np.where(
            distance < least, labels.array.take(numbers[gaps.argmin(axis=1)], axis), array
        )
        least = np.minimum(least, distance)
    return labels.with_array(array)


def _near_slices(slices: dict[int, Array], source: Grid, placed: Grid) -> Array:
    indices = apply(np.linalg.inv(source.affine), placed.points())
    near = np.zeros(placed.shape, bool)
    for axis, numbers in slices.items():
        # Wide enough that a slice is seen wherever it falls between the working voxels.
        reach = max(
            0.5, 0.9 * np.abs(np.linalg.solve(source.affine, placed.affine)[axis, :-1]).max()
        )
        for number in numbers:
            near |= np.abs(indices[..., axis] - number) < reach
    return near
