"""Finding the structure in a whole scan.

A network says for each coarse voxel whether it is near the structure, where it lies in model
space, and how sure that is. The pose is a robust fit to those votes, so it needs no start and
survives a cut-off or damaged part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..geometry.alignment import quarter_turns, scale_of
from ..geometry.procrustes import fit_similarity
from ..geometry.resampling import covered, resample
from ..geometry.volume import Array, Grid, Volume, affine_of, apply
from . import augmentation as vary
from .intensities import compressed
from .network import Loss, Network

PLAN = ((24, 1, 1), (48, 1, 1), (64, 2, 0))
PATCH_VOXELS = 33_000
_CENTRE, _SPREAD = 1.0, 0.5
_FOUND = 0.5


@dataclass(frozen=True)
class Location:
    pose: Array
    presence: float
    """0 to 1: how much of the posed region looks as it should."""
    turned: bool = False


@dataclass(frozen=True, eq=False)
class Locator:
    network: Network
    spacing: float
    region: Array
    """From the unit ball to the part of model space that counts as near."""
    usual: Array
    """The training cases' mean rotation."""

    def locate(self, coarse: Volume, hint: Array | None) -> Location:
        """The pose in a windowed scan of about this spacing; `hint` is a point to look round."""
        found = self._look(coarse, hint)
        if hint is not None:
            offset = apply(np.linalg.inv(found.pose @ self.region), hint)
            if found.presence < _FOUND / 2 or np.linalg.norm(offset) > 0.9:
                return Location(affine_of(self.usual, hint), found.presence)
        elif found.presence < _FOUND / 2 and np.ptp(coarse.array) > 0:
            # The header may contradict the anatomy.
            for turn in quarter_turns(coarse.ndim)[1:]:
                other = self._look(coarse.moved(turn), None)
                if other.presence > max(found.presence, _FOUND):
                    found = Location(turn.T @ other.pose, other.presence, turned=True)
        return found

    def _look(self, coarse: Volume, hint: Array | None) -> Location:
        grid = upright_grid(coarse.grid, self.spacing, self.network.stride)
        image = compressed(resample(coarse, grid), _CENTRE, _SPREAD)
        outputs = self.network.predict(image, np.ones((*grid.shape, 1), np.float32))
        view, points = covered(grid, coarse.grid), grid.points()
        near = expit(outputs[..., 0]) * view
        if hint is not None:
            near *= (
                np.linalg.norm(points - hint, axis=-1) < 1.3 * np.abs(self.region[:-1, :-1]).max()
            )
        weights = near * np.exp(-np.clip(outputs[..., 1], -5, 3))
        pieces, _ = ndimage.label(near > 0.4 * near.max())
        chosen = pieces == 1 + np.bincount(pieces.ravel(), weights.ravel(), 2)[1:].argmax()
        if chosen.sum() < 2**grid.ndim:
            return Location(affine_of(self.usual, grid.centre), 0.0)
        claimed = apply(self.region, outputs[chosen][:, 2:])
        pose = self._consensus(claimed, points[chosen], np.square(weights[chosen]))
        places = apply(np.linalg.inv(pose @ self.region), points[view])
        inner = np.square(places).sum(axis=1) < 0.8**2
        errors = np.linalg.norm(outputs[view][inner, 2:] - places[inner], axis=1)
        agreement = near[view][inner] * np.exp(-np.square(errors / 0.35))
        whole = (
            0.8**grid.ndim * (np.pi, 4.19)[grid.ndim - 2] * abs(np.linalg.det(pose @ self.region))
        )
        return Location(
            pose, float(agreement.sum() / max(inner.sum(), whole / grid.voxel_size / 3))
        )

    def _consensus(self, claimed: Array, points: Array, weights: Array) -> Array:
        kept = weights
        for _ in range(4):
            pose = fit_similarity(claimed, points, weights=kept)
            errors = np.linalg.norm(apply(pose, claimed) - points, axis=1)
            kept = weights / (1 + (errors / (1.5 * np.median(errors) + 1e-9)) ** 2) ** 2
        linear = pose[:-1, :-1] * np.clip(scale_of(pose), 0.55, 1.8) / scale_of(pose)
        return affine_of(linear, np.average(points - claimed @ linear.T, axis=0, weights=kept))


def upright_grid(scan: Grid, spacing: float, stride: Array) -> Grid:
    """A grid along the patient's axes that covers the scan and is centred on it."""
    sides = np.abs(scan.affine[:-1, :-1]) @ scan.shape
    stride = stride[: scan.ndim]
    shape = np.ceil(sides / spacing / stride - 1e-3).astype(int) * stride
    corner = scan.centre - spacing * (shape - 1) / 2
    return Grid(tuple(shape.tolist()), affine_of(spacing * np.eye(scan.ndim), corner))


@dataclass(frozen=True, eq=False)
class LocatorLesson:
    """Draws coarse patches, on the structure and off it, in any of the cohort's orientations."""

    locator: Locator
    scans: Sequence[Volume]
    poses: Sequence[Array]
    patch: Grid

    def __call__(self, case: int, rng: np.random.Generator) -> tuple[Array, Array, Loss]:
        scan, pose, ndim = self.scans[case], self.poses[case], self.patch.ndim
        other = self.poses[rng.integers(len(self.poses))]
        turn = (pose[:-1, :-1] / scale_of(pose)) @ (other[:-1, :-1] / scale_of(other)).T
        ball = pose @ self.locator.region
        centre = ball[:-1, -1] + rng.normal(0, 0.2, ndim) * self.patch.spacing * self.patch.shape
        if rng.random() < 0.3:
            centre = scan.grid.to_world(rng.random(ndim) * scan.array.shape)
        slack = np.maximum(
            scan.array.shape - 0.7 * self.patch.spacing[0] * min(self.patch.shape) / scan.spacing, 0
        )
        middle = (np.array(scan.array.shape) - 1) / 2
        offset = np.clip(scan.grid.to_index(centre) - middle, -slack / 2, slack / 2)
        offset += rng.normal(0, 1.2, ndim) * self.patch.spacing / scan.spacing
        jitter = vary.random_pose(rng, ndim, degrees=rng.uniform(3, 15), stretch=0.07, shift=0)
        placed = affine_of(turn, scan.grid.to_world(middle + offset)) @ jitter
        points = vary.voxel_centres(self.patch.moved(placed))
        probe = vary.Probe(scan.grid, points)
        image, view = probe.values(scan), probe.inside
        radius = scale_of(ball)
        if rng.random() < 0.3:
            spot = apply(ball, rng.normal(0, 0.3, ndim))
            image = vary.hide(
                rng, image, vary.random_blob(rng, points, spot, radius * rng.uniform(0.2, 0.6))
            )
        if rng.random() < 0.25:
            image = _with_surroundings(rng, image, self.patch)
        if rng.random() < 0.2:
            view = view & vary.cut_off(rng, points, ball[:-1, -1], 2 * radius)
        image = vary.vary_intensities(
            rng, image * rng.lognormal(0, 0.15), self.patch, _CENTRE, _SPREAD
        )
        image = np.where(view, image, compressed(np.zeros(1, np.float32), _CENTRE, _SPREAD))
        places = np.moveaxis(vary.moved(np.linalg.inv(ball), points), 0, -1)
        return image, np.ones((*image.shape, 1), np.float32), lambda out: _loss(out, places, view)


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
