"""The paper's own image terms, which read intensities (eq. 40 and 41)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..geometry.volume import Array

_BAND = 3.0  # Voxels on either side of a surface whose intensities are compared.
_BALLOON = 0.4  # The speed where there is no edge: the nu of eq. 41.
_HEAD_START = 1.0  # In deviations of the training shapes.
_FAVOUR_INSIDE = 1.2  # What surrounds a structure is less dependable than what fills it.


@dataclass(frozen=True, eq=False)
class Forces:
    """What an image does to each structure's surface. Lengths are in finest voxels."""

    speed: Array
    """(structures, *shape) outwards, -1 to 1."""
    stopping: Array | None = None
    """The g of eq. 41."""
    head_start: Array | float = 0.0
    """Millimetres added to the mean shape's distances, to give the first surface."""


@dataclass(frozen=True, eq=False)
class ThresholdTerm:
    """Eq. 40: grow where the intensity is on the structure's side of a local threshold."""

    thresholds: Array
    """(structures, *shape): halfway between the training scans' local inside and outside."""
    gains: Array
    """Positive where the inside is brighter, and near 0 where the two sides look alike."""

    @classmethod
    def learn(
        cls, images: Sequence[Array], distances: Sequence[Array], spacing: Array
    ) -> "ThresholdTerm":
        band, sigma = _BAND * spacing.min(), 2 * _BAND * spacing.min() / spacing
        sums = np.zeros((2, 3, *distances[0].shape), np.float32)
        for image, fields in zip(images, distances, strict=True):
            for side, depth in zip(sums, (-fields, fields), strict=True):
                for power, total in enumerate(side):
                    total += ((depth > 0) & (depth < band)) * image**power
        overall = sums.mean(axis=tuple(range(3, sums.ndim)), keepdims=True)
        # Far from every training surface the whole structure's figures take over.
        sums = ndimage.gaussian_filter(sums, (0, 0, 0, *sigma)) + 1e-2 * overall
        means, squares = (sums[:, power] / (sums[:, 0] + 1e-12) for power in (1, 2))
        contrast, variance = means[0] - means[1], (squares - means**2).mean(axis=0)
        gains = 2 * contrast / (contrast**2 + np.abs(variance) + 1e-4)
        return cls(means.mean(axis=0).astype(np.float16), gains.astype(np.float16))

    def forces(self, image: Array, spacing: Array) -> Forces:
        return Forces(np.clip((_denoised(image, spacing) - self.thresholds) * self.gains, -1, 1))


@dataclass(frozen=True, eq=False)
class EdgeTerm:
    """Eq. 41: a balloon force that edges stop."""

    contrast: float
    """The slope of intensity at which the force is halved."""
    balloons: Array
    """(structures,) 1 to inflate and -1 to deflate: the surface comes from its smoother side."""
    deviations: Array
    """(structures, *shape) of the training shapes' distances."""

    @classmethod
    def learn(
        cls, images: Sequence[Array], distances: Sequence[Array], spacing: Array
    ) -> "EdgeTerm":
        sums = np.zeros((2, 3, len(distances[0])))
        for image, fields in zip(images, distances, strict=True):
            slopes = _slopes(image, spacing)
            zones = np.digitize(fields / spacing.min(), (-_BAND, -1, 1, _BAND))
            for zone in range(3):
                for index, where in enumerate(zones == zone + 1):
                    sums[:, zone, index] += slopes[where].sum(), where.sum()
        inside, edge, outside = sums[0] / np.maximum(sums[1], 1)
        mean = sum(distances) / len(distances)
        deviations = np.sqrt(sum(np.square(fields - mean) for fields in distances) / len(distances))
        balloons = np.where(inside <= _FAVOUR_INSIDE * outside, 1.0, -1.0)
        return cls(float(edge.mean()) / 2 + 1e-6, balloons, deviations.astype(np.float16))

    def forces(self, image: Array, spacing: Array) -> Forces:
        stopping = 1 / (1 + (_slopes(image, spacing) / self.contrast) ** 2)
        signs = self.balloons.astype(np.float32).reshape(-1, *[1] * image.ndim)
        # A balloon moves one way only, so it must start short of the surface that it is to find.
        return Forces(_BALLOON * signs * stopping, stopping, _HEAD_START * signs * self.deviations)


def _denoised(image: Array, spacing: Array) -> Array:
    return np.asarray(ndimage.gaussian_filter(image, 0.6 * spacing.min() / spacing, output="f4"))


def _slopes(image: Array, spacing: Array) -> Array:
    gradient = np.gradient(_denoised(image, spacing), *(spacing / spacing.min()))
    return np.asarray(np.linalg.norm(gradient, axis=0))
