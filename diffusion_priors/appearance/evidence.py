"""Learned voxel evidence, and how far to trust it.

One network gives both. It is shown scans with parts hidden, where it must report no trust and
is not asked for labels: what a scan does not show is left to the shape prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..geometry.volume import Array, Grid, Volume, apply
from . import augmentation as vary
from .network import Loss, Network

PLAN = ((24, 1, 2), (48, 1, 1), (64, 2, 0))
PATCH_VOXELS = 42_000
_DICE_WEIGHT = 0.5
_WARP = 0.144  # The most that a warp moves a voxel, as a share of its wavelength.


@dataclass(frozen=True, eq=False)
class Study:
    """A training case round its structures."""

    scan: Volume
    labels: Volume
    """On the scan's grid."""
    pose: Array
    centre: float
    spread: float
    boundaries: list[Array]
    """Points on each structure, in model space."""


def context(grid: Grid, mean: Array) -> Array:
    """What the network knows of each voxel beforehand: its place, and the mean shape's distance."""
    side = np.float32(np.max(grid.spacing * grid.shape))
    maps = np.concatenate([vary.voxel_centres(grid) * (3 / side), np.tanh(mean * (10 / side))])
    return np.ascontiguousarray(np.moveaxis(maps, 0, -1), np.float32)


def read_evidence(network: Network, image: Array, known: Array, view: Array) -> tuple[Array, Array]:
    """Log-probabilities (1 + structures, *shape), and trust."""
    outputs = np.moveaxis(network.predict(image, _with_view(known, view)), -1, 0).copy()
    return _log_softmax(outputs[1:]), expit(outputs[0]) * view


@dataclass(frozen=True, eq=False)
class EvidenceLesson:
    """Draws patches of the working grid, posed about as badly as the locator might."""

    studies: Sequence[Study]
    grid: Grid
    known: Array
    shape: Array
    flat: int | None
    """The axis across thick slices, which are never blended."""

    def __call__(self, case: int, rng: np.random.Generator) -> tuple[Array, Array, Loss]:
        study = self.studies[case]
        boundary = study.boundaries[rng.integers(len(study.boundaries))]
        patch = vary.patch_at(self.grid, self.shape, rng.choice(boundary))
        places = vary.voxel_centres(patch)
        probe = vary.Probe(
            study.scan.grid, vary.moved(study.pose, self._warped(rng, patch, places))
        )
        image, view = probe.values(study.scan), probe.inside
        shares = probe.shares(study.labels, 1 + len(study.boundaries))
        hidden = np.zeros(patch.shape, bool)
        size = float(np.linalg.norm(boundary.std(axis=0)))
        if rng.random() < 0.35:
            near = (
                np.square(boundary - patch.centre)
                .sum(axis=1)
                .argsort()[: len(boundary) * 3 // 4 + 1]
            )
            spot = boundary[rng.choice(near)] + rng.normal(0, 0.15 * size, patch.ndim)
            hidden = vary.random_blob(rng, places, spot, size * rng.uniform(0.3, 1.1))
            image = vary.hide(rng, image, hidden)
        if rng.random() < 0.15:
            view = view & vary.cut_off(rng, places, boundary.mean(axis=0), 2 * size)
        image = vary.vary_intensities(rng, image, patch, study.centre, study.spread) * view
        start = np.round(self.grid.to_index(apply(patch.affine, np.zeros(patch.ndim)))).astype(int)
        known = self.known
        for axis, size_there in enumerate(patch.shape):
            known = known.take(start[axis] + np.arange(size_there), axis, mode="clip")
        return image, _with_view(known, view), lambda out: _loss(out, shares, view, hidden)

    def _warped(self, rng: np.random.Generator, patch: Grid, places: Array) -> Array:
        side = float(np.max(self.grid.spacing * self.grid.shape))
        error = 2.5 if rng.random() < 0.25 else 1.0
        jitter = vary.random_pose(
            rng, patch.ndim, degrees=5 * error, stretch=0.05 * error**0.7, shift=0.02 * side * error
        )
        wavelength = side * rng.uniform(0.12, 0.35)
        warp = vary.smooth_noise(rng, patch, wavelength, patch.ndim)
        warp *= rng.uniform(0, _WARP) * wavelength
        if self.flat is not None:
            step = self.grid.spacing[self.flat]
            jitter[self.flat], jitter[:, self.flat], warp[self.flat] = 0, 0, 0
            jitter[self.flat, [self.flat, -1]] = 1, step * round(rng.normal(0, 0.55))
        return np.asarray(vary.moved(jitter, places) + warp)


def _with_view(known: Array, view: Array) -> Array:
    return np.concatenate([known, view[..., None]], axis=-1)


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))


def _loss(outputs: Array, shares: Array, view: Array, hidden: Array) -> Array:
    """The gradient of the cross-entropies of trust and of the labels, and of a soft Dice."""
    outputs = np.moveaxis(outputs, -1, 0).copy()
    shown = view & ~hidden
    likely = np.exp(_log_softmax(outputs[1:]))
    gradient = np.empty_like(outputs)
    gradient[0] = 0.15 * (expit(outputs[0]) - shown) * view
    slopes = _DICE_WEIGHT * _dice_slopes(likely * shown, shares * shown)
    gradient[1:] = (likely - shares + likely * (slopes - (likely * slopes).sum(axis=0))) * shown
    return np.moveaxis(gradient / view.size, 0, -1)


def _dice_slopes(likely: Array, shares: Array) -> Array:
    """Of 1 - Dice in each probability, times the voxels.

    Cross-entropy alone draws a small structure with a faint boundary too small.
    """
    voxels = tuple(range(1, likely.ndim))
    both = (likely * shares).mean(axis=voxels, keepdims=True)
    total = (likely + shares).mean(axis=voxels, keepdims=True) + 0.01
    slopes = -2 * (shares - both / total) / (total * (len(likely) - 1))
    slopes[0] = 0
    return np.asarray(slopes)
