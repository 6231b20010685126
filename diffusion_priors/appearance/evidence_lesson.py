"""What the evidence's network is trained on.

It is shown scans with parts hidden, where it must report no trust and is not asked for labels:
what a scan does not show is left to the shape prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit, softmax

from ..geometry.frames import thick_axis
from ..geometry.volume import Array, Grid, Volume
from . import augmentation as vary
from .dilation import Fluid, dilated
from .evidence import context, with_view
from .network import Loss

PLAN = ((32, 1, 2), (48, 2, 1), (64, 2, 0))
PATCH_VOXELS = 42_000
_DICE_WEIGHT = 0.35
_TRUST_WEIGHT = 0.25
_SWELLING_WIDTH, _DILATION = 0.04, 0.07  # Of the grid's side.
_WARP = 0.19  # The most that a warp moves a voxel, as a share of its wavelength.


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
    fluids: list[Fluid | None]
    """For each structure that looks like one."""


class EvidenceLesson:
    """Draws patches of the working grid, posed about as badly as the locator might."""

    def __init__(self, studies: Sequence[Study], grid: Grid, mean: Array, shape: Array) -> None:
        self.studies, self.grid, self.shape = studies, grid, shape
        self.side = float(np.max(grid.spacing * grid.shape))
        self.known = context(grid, mean)
        self.bulges = [_bulge(field, grid, _SWELLING_WIDTH * self.side) for field in mean]

    def __call__(self, case: int, rng: np.random.Generator) -> tuple[Array, Array, Loss]:
        study, structure = self.studies[case], rng.integers(len(self.bulges))
        boundary = study.boundaries[structure]
        # Some patches lie anywhere, or the grid's far corners would be left to chance.
        anywhere = self.grid.to_world(rng.random(self.grid.ndim) * self.grid.shape)
        centre = anywhere if rng.random() < 0.12 else rng.choice(boundary)
        patch = vary.patch_at(self.grid, self.shape, centre)
        places = vary.voxel_centres(patch)
        warped = self._warped(rng, patch, places, self.bulges[structure])
        probe = vary.Probe(study.scan.grid, vary.moved(study.pose, warped))
        image, view = probe.values(study.scan), probe.inside
        shares = probe.shares(study.labels, 1 + len(study.boundaries))
        if (fluid := study.fluids[structure]) and rng.random() < 0.4:
            inside = shares[structure + 1] > 0.5
            image, shares = self._dilated(rng, patch, image, shares, inside, fluid)
        solids = [label for label, fluid in enumerate(study.fluids, 1) if fluid is None]
        if solids and any(study.fluids) and rng.random() < 0.2:  # Lesions line a ventricle's walls.
            mimicked = shares[rng.choice(solids)] > 0.5
            image = vary.blotched(rng, image, patch, mimicked, shares[0], self.side)
        hidden = np.zeros(patch.shape, bool)
        size = float(np.linalg.norm(boundary.std(axis=0)))
        if rng.random() < 0.35:
            nearest = np.square(boundary - patch.centre).sum(axis=1).argsort()
            spot = boundary[rng.choice(nearest[: len(boundary) * 3 // 4 + 1])]
            spot = spot + rng.normal(0, 0.15 * size, patch.ndim)
            hidden = vary.random_blob(rng, places, spot, size * rng.uniform(0.3, 1.1))
            image = vary.hide(rng, image, hidden)
        if rng.random() < 0.15:
            view &= vary.cut_off(rng, places, boundary.mean(axis=0), 2 * size)
        image = vary.vary_intensities(rng, image, patch, study.centre, study.spread) * view
        known = with_view(self._within(self.known, patch), view)
        return image, known, lambda outputs: _loss(outputs, shares, view, hidden)

    def _dilated(
        self,
        rng: vary.Random,
        patch: Grid,
        image: Array,
        shares: Array,
        inside: Array,
        fluid: Fluid,
    ) -> tuple[Array, Array]:
        uneven = np.exp(0.35 * vary.smooth_noise(rng, patch, self.side / 5, 1)[0])
        reach = rng.uniform(0.005, _DILATION) * self.side * uneven
        if rng.random() < 0.6:
            pools = fluid.pools_near(image, inside, patch, 1.5 * reach + 3 * patch.spacing.min())
            inside = inside | (pools & (shares[0] > 0.5))
        fill = fluid.level + rng.random() * vary.grain_of(image)
        return dilated(image, shares, patch, inside, fill, reach)

    def _within(self, array: Array, patch: Grid) -> Array:
        """The patch's part of an array on the working grid, continued beyond its border."""
        start = np.round(self.grid.to_index(patch.affine[:-1, -1])).astype(int)
        for axis, size in enumerate(patch.shape):
            array = array.take(start[axis] + np.arange(size), axis, mode="clip")
        return array

    def _warped(self, rng: np.random.Generator, patch: Grid, places: Array, bulge: Array) -> Array:
        error = 2.5 if rng.random() < 0.25 else 1.0
        jitter = vary.random_pose(
            rng,
            patch.ndim,
            degrees=5 * error,
            stretch=0.05 * error**0.7,
            shift=0.02 * self.side * error,
        )
        wavelength = self.side * rng.uniform(0.12, 0.35)
        warp = vary.smooth_noise(rng, patch, wavelength, patch.ndim)
        warp *= rng.uniform(0, _WARP) * wavelength
        if rng.random() < 0.4:
            # A patient's structure may be swollen or shrunk beyond any in the training set.
            slopes = np.gradient(self._within(bulge, patch), *patch.spacing.tolist())
            warp += np.float32(rng.uniform(-0.4, 0.7)) * np.array(slopes)
        if (flat := thick_axis(patch.spacing)) is not None:
            # Thick slices are shifted, skipped or repeated, but never blended.
            jitter[flat], jitter[:, flat], step = 0, 0, patch.spacing[flat]
            slices = places[flat] / step * rng.lognormal(0, 0.1 * error) + rng.normal(0, 0.55)
            warp[flat] = step * np.round(slices)
        return np.asarray(vary.moved(jitter, places) + warp)


def _bulge(distances: Array, grid: Grid, width: float) -> Array:
    """A smooth hill over a structure. Moving along its gradient would just begin to fold."""
    inside = distances < max(distances.min(), 0) + grid.spacing.min() / 2
    hill = ndimage.gaussian_filter(inside.astype(np.float32), width / grid.spacing)
    bends = (np.abs(np.diff(hill, 2, axis)).max(initial=0) for axis in range(grid.ndim))
    return np.asarray(hill / np.float32(max(np.array(list(bends)) / grid.spacing**2) + 1e-12))


def _loss(outputs: Array, shares: Array, view: Array, hidden: Array) -> Array:
    """The gradient of the cross-entropies of trust and of the labels, and of a soft Dice."""
    outputs = np.moveaxis(outputs, -1, 0).copy()
    shown = view & ~hidden
    likely = softmax(outputs[1:], axis=0)
    gradient = np.empty_like(outputs)
    gradient[0] = _TRUST_WEIGHT * (expit(outputs[0]) - shown) * view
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
