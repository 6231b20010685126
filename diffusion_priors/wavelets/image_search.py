"""The searches on intensities: the paper's, by patches (3.2), and its baseline's, by gradients."""

import numpy as np

from ..geometry.resampling import sample
from ..geometry.volume import Array, Volume
from .guidance import Guidance
from .mesh import Mesh
from .patches import REACH, PatchModel, best_matches, blurred
from .placement import Placement, Pulls

_MOST_STEPS = 8
_SETTLED = 0.1
"""A mean move, in the scale's own steps."""
_INDEPENDENT = 100
"""Patches overlap, so that many more than this add little knowledge."""


def search_patches(
    placement: Placement,
    model: PatchModel,
    image: Volume,
    belief: Volume,
    mesh: Mesh,
    guidance: Guidance,
) -> tuple[Array, Array]:
    """The landmarks, and how well each one's patch fits. Poor fits follow the model."""
    voxel, index = float(image.spacing.min()), model.index
    for scale, stride in enumerate(model.strides):
        smooth, step = blurred(image, stride), stride * voxel
        for _ in range(_MOST_STEPS):
            points = placement.points
            targets, fits = best_matches(smooth, points[index], model.patches[scale], stride)
            shifts = targets - points[index]
            fits *= sample(belief, targets)
            squared = np.square(shifts).sum(axis=1)
            weights = (
                fits**2 * model.support[scale] / (1 + squared / (np.median(squared) + step**2))
            )
            weights *= min(1, _INDEPENDENT / len(index)) / (0.5 * step) ** 2
            pulls = Pulls.towards(index, shifts, weights) + guidance.pulls(
                mesh, points, 100 / step**2
            )
            if placement.step(pulls, scale / (len(model.strides) - 1)) < _SETTLED * step:
                break
    support = np.zeros(len(points))
    support[index] = fits
    return placement.points, support


def refine_named(
    points: Array, model: PatchModel, image: Volume, belief: Volume
) -> tuple[Array, Array]:
    """Named points moved to their patches as far as those fit well and nearby, and those fits."""
    targets, fits = best_matches(blurred(image, 1), points, model.patches[-1], 1)
    fits *= sample(belief, targets)
    squared = np.square((targets - points) / image.spacing.min()).sum(axis=1)
    shares = fits**2 * model.support[-1] / (1 + squared / 4)
    return points + shares[:, None] * (targets - points), fits


def search_gradients(
    placement: Placement, image: Volume, mesh: Mesh, guidance: Guidance
) -> tuple[Array, Array]:
    """An active shape model: each landmark goes to the strongest edge along its normal."""
    voxel, index = float(image.spacing.min()), np.arange(mesh.dense)
    # Of two like edges the nearer wins, or a thin shape would be drawn to its own far side.
    nearness = 1 - np.abs(np.linspace(-0.5, 0.5, 2 * REACH + 1))
    # Coarser steps would reach stronger edges than the structure's own, and lose it.
    for detail, stride in ((0.3, 1.0), (1.0, 0.5)):
        smooth, step = blurred(image, stride), stride * voxel
        along = step * np.arange(-REACH - 1, REACH + 2)
        for _ in range(_MOST_STEPS):
            points = placement.points
            normals = mesh.normals(points)[index]
            profiles = sample(smooth, points[index, None] + along[:, None] * normals[:, None])
            slopes = np.abs(profiles[:, 2:] - profiles[:, :-2])
            weights = np.full(len(index), min(1, _INDEPENDENT / len(index)) / step**2)
            pulls = Pulls(index, normals, along[1 + (slopes * nearness).argmax(axis=1)], weights)
            pulls += guidance.pulls(mesh, points, 100 / step**2)
            if placement.step(pulls, detail) < _SETTLED * step:
                break
    support = np.zeros(len(points))
    support[index] = slopes[:, REACH] / (slopes.max() + 1e-12)
    return placement.points, support
