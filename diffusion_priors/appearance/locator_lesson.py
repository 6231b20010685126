"""What the locator's network is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit

from ..geometry.alignment import degrees_between, mean_rotation, rotation_of, scale_of
from ..geometry.volume import Array, Grid, Volume, affine_of, apply
from . import augmentation as vary
from .intensities import compressed
from .locator import CENTRE, SPREAD
from .network import Loss

PLAN = ((24, 1, 1), (48, 1, 1), (64, 2, 0))
PATCH_VOXELS = 25_000
_REACH = 30.0  # Degrees from upright within which the network finds the pose.


def orientations_of(poses: Sequence[Array]) -> Array:
    """A few rotations that have each case within reach; all ways round if the cases lie so."""
    ndim = len(poses[0]) - 1
    rotations = np.array([rotation_of(pose) for pose in poses])
    close = degrees_between(rotations[:, None], rotations) < _REACH
    left, found = np.ones(len(poses), bool), []
    while left.any():
        members = close[np.argmax((close & left).sum(axis=1))] & left
        found.append(mean_rotation(list(compress(poses, members))))
        left &= ~members
    if len(found) > (3 if ndim == 2 else min(len(poses) / 2, 12)):
        turns = Rotation.create_group("C12" if ndim == 2 else "I").as_matrix()
        return np.asarray(turns[:, :ndim, :ndim] @ found[0])
    return np.array(found)


@dataclass(frozen=True, eq=False)
class LocatorLesson:
    """Draws coarse patches, on the structure and off it."""

    region: Array
    scans: Sequence[Volume]
    poses: Sequence[Array]
    patch: Grid
    """Centred on the origin."""

    def __call__(self, case: int, rng: np.random.Generator) -> tuple[Array, Array, Loss]:
        scan, pose, ndim = self.scans[case], self.poses[case], self.patch.ndim
        ball = pose @ self.region
        # Now and then the anatomy is the wrong way round, where it must not be recognised.
        degrees = 120 if rng.random() < 0.1 else rng.uniform(3, 17)
        jitter = vary.random_pose(rng, ndim, degrees=degrees, stretch=0.1, shift=0)
        upright = degrees_between(rotation_of(jitter), np.eye(ndim)) < 2.2 * _REACH
        placed = affine_of(rotation_of(pose), self._centre(rng, scan, ball)) @ jitter
        points = vary.voxel_centres(self.patch.moved(placed))
        probe = vary.Probe(scan.grid, points)
        image, view, radius = probe.values(scan), probe.inside, scale_of(ball)
        if rng.random() < 0.25:
            spot, size = apply(ball, rng.normal(0, 0.3, ndim)), radius * rng.uniform(0.2, 0.6)
            image = vary.hide(rng, image, vary.random_blob(rng, points, spot, size))
        if rng.random() < 0.25:
            image = _with_surroundings(rng, image, self.patch)
        if rng.random() < 0.2:
            view &= vary.cut_off(rng, points, ball[:-1, -1], 2 * radius)
        image = vary.vary_intensities(
            rng, image * rng.lognormal(0, 0.15), self.patch, CENTRE, SPREAD
        )
        image = np.where(view, image, compressed(np.zeros(1, np.float32), CENTRE, SPREAD))
        places = np.moveaxis(vary.moved(np.linalg.inv(ball), points), 0, -1)
        if not upright:
            places = np.full_like(places, 9)
        return image, np.ones((*image.shape, 1), np.float32), lambda out: _loss(out, places, view)

    def _centre(self, rng: np.random.Generator, scan: Volume, ball: Array) -> Array:
        """Mostly near the structure, and never so far out that the patch is largely empty."""
        shape, side = np.array(scan.array.shape), self.patch.spacing[0] * min(self.patch.shape)
        centre = scan.grid.to_index(ball[:-1, -1] + rng.normal(0, 0.15 * side, scan.ndim))
        if rng.random() < 0.25:
            centre = rng.random(scan.ndim) * shape
        slack = np.maximum(shape - 0.7 * side / scan.spacing, 0) / 2
        centre = np.clip(centre, (shape - 1) / 2 - slack, (shape - 1) / 2 + slack)
        return np.asarray(
            scan.grid.to_world(centre) + rng.normal(0, 1.2, scan.ndim) * self.patch.spacing
        )


def _with_surroundings(rng: np.random.Generator, image: Array, grid: Grid) -> Array:
    """Fill empty space with blotches: other scans may show a skull, a table or a coil there."""
    blotches = vary.smooth_noise(rng, grid, rng.uniform(1.5, 5) * grid.spacing[0], 1)[0]
    return np.where(
        image < 0.1, np.maximum(blotches * rng.uniform(0.3, 1) + rng.random(), 0), image
    )


def _loss(outputs: Array, places: Array, view: Array) -> Array:
    """The gradient of the cross-entropy of being near, and of a Laplace fit to the place."""
    near = (np.square(places).sum(axis=-1) < 1) & view
    gradient = np.zeros_like(outputs)
    logits = outputs[..., 0]
    gradient[..., 0] = (expit(logits) - near) * view * 3
    near = (np.square(places).sum(axis=-1) < 1.25**2) & view  # Places stay right at the rim.
    errors, doubt = outputs[near][:, 2:] - places[near], outputs[near][:, 1:2]
    sizes = np.sqrt(np.square(errors) + 1e-4)
    # The doubt is learned beside the places, without reweighing them.
    gradient[near, 1] = 0.3 * np.clip(1 - sizes.mean(axis=1) * np.exp(-doubt[:, 0]), -3, 1)
    gradient[near, 2:] = errors / sizes
    return gradient / near.size
