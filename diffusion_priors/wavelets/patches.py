"""The paper's appearance model: a mean patch for each landmark, and its image support (3.2)."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from ..geometry.resampling import sample
from ..geometry.volume import Array, Volume
from .placement import radius_of

_RADIUS = 3
REACH = 4
"""How far a landmark looks, in a scale's own steps."""
_SUPPORT_CASES = 10


@dataclass(frozen=True, eq=False)
class PatchModel:
    index: Array
    """(k,) the landmarks that are searched for."""
    strides: Array
    """Voxels between a patch's samples at each scale, coarse first."""
    patches: Array
    """(scales, k, *patch) means over the training scans, with mean 0 and norm 1."""
    support: Array
    """(scales, k) eq. 8, relative to the scale's best landmarks: 0 to 1."""


def learn_patches(images: list[Volume], shapes: Array, index: Array, keep: int) -> PatchModel:
    """Patches at the landmarks `index` of shapes (N, n, d); the `keep` best supported stay."""
    radius = radius_of(shapes.mean(axis=0)) / images[0].spacing.min()
    strides = 2 ** np.arange(int(np.clip(np.round(np.log2(radius / REACH)), 1, 3)), -1, -1)
    patches, support = [], []
    for stride in strides.tolist():
        total = np.zeros((len(index), *[2 * _RADIUS + 1] * shapes.shape[2]), np.float32)
        for image, shape in zip(images, shapes, strict=True):
            total += _patches_at(blurred(image, stride), shape[index], stride)
        ratios = []
        for image, shape in zip(images[:_SUPPORT_CASES], shapes, strict=False):
            smooth = blurred(image, stride)
            others = _normalised(total - _patches_at(smooth, shape[index], stride))
            ratios.append(image_support(correlations(smooth, shape[index], others, stride)[0]))
        patches.append(_normalised(total))
        support.append(np.mean(ratios, axis=0))
    shares = np.minimum(support / (np.quantile(support, 0.8, axis=1, keepdims=True) + 1e-12), 1)
    best = np.sort(np.argsort(-shares.mean(axis=0), kind="stable")[:keep])
    return PatchModel(index[best], strides, np.array(patches, np.float32)[:, best], shares[:, best])


def image_support(maps: Array) -> Array:
    """Eq. 8 for one scan: the correlation at each map's centre over that around it."""
    flat = np.maximum(maps, 0).reshape(len(maps), -1)
    centre = flat[:, flat.shape[1] // 2]
    return np.asarray(centre / (flat.sum(axis=1) - centre + 1))


def blurred(image: Volume, stride: float) -> Volume:
    return image.with_array(ndimage.gaussian_filter(image.array.astype(np.float32), stride / 2))


def best_matches(image: Volume, points: Array, patches: Array, stride: int) -> tuple[Array, Array]:
    """Where near each point its patch fits best, to within a step, and the correlation there."""
    maps, centres = correlations(image, points, patches, stride)
    ndim, rows = image.ndim, np.arange(len(points))
    # Along a plain edge every place fits alike; the nearest then wins.
    biased = maps - 0.002 * np.square(_offsets(REACH, ndim)).sum(axis=-1)
    peaks = np.stack(np.unravel_index(biased.reshape(len(rows), -1).argmax(1), maps.shape[1:]), 1)
    best = maps[rows, *peaks.T]
    steps = (peaks - REACH).astype(float)
    for axis, step in enumerate(np.eye(ndim, dtype=int)):
        low, high = (maps[rows, *np.clip(peaks + s * step, 0, 2 * REACH).T] for s in (-1, 1))
        steps[:, axis] += np.clip(
            (high - low) / np.maximum(4 * best - 2 * (low + high), 1e-3), -0.5, 0.5
        )
    return image.grid.to_world(centres + stride * steps), np.maximum(best, 0)


def correlations(image: Volume, points: Array, patches: Array, stride: int) -> tuple[Array, Array]:
    """Normalised correlations (k, *neighbourhood) round the points, and their centres' voxels."""
    ndim, side = image.ndim, 2 * _RADIUS + 1
    centres = np.round(image.grid.to_index(points)).astype(int)
    span = stride * np.arange(-REACH - _RADIUS, REACH + _RADIUS + 1)
    places = [
        np.clip(centre[:, None] + span, 0, size - 1).reshape(-1, *np.where(along, len(span), 1))
        for centre, size, along in zip(centres.T, image.array.shape, np.eye(ndim), strict=True)
    ]
    blocks = image.array[tuple(places)]
    axes, shape = tuple(range(1, ndim + 1)), blocks.shape[1:]
    blocks -= blocks.mean(axis=axes, keepdims=True)
    spectrum = fft.rfftn(blocks, axes=axes) * fft.rfftn(patches, shape, axes).conj()
    products = fft.irfftn(spectrum, shape, axes)[(slice(None), *[slice(2 * REACH + 1)] * ndim)]
    window = np.tri(2 * REACH + 1, len(span), side - 1) - np.tri(2 * REACH + 1, len(span), -1)
    sums = np.stack([blocks, blocks * blocks])
    for _ in axes:
        sums = np.tensordot(sums, window.astype(np.float32), (2, 1))
    spread = np.maximum(sums[1] - sums[0] ** 2 / side**ndim, 0)
    return products / np.sqrt(spread + 1e-4 * side**ndim), centres


def _offsets(radius: int, ndim: int) -> Array:
    return np.moveaxis(np.indices((2 * radius + 1,) * ndim) - radius, 0, -1)


def _patches_at(image: Volume, points: Array, stride: int) -> Array:
    offsets = stride * _offsets(_RADIUS, image.ndim) @ image.affine[:-1, :-1].T
    return _normalised(
        sample(image, np.expand_dims(points, tuple(range(1, image.ndim + 1))) + offsets)
    )


def _normalised(patches: Array) -> Array:
    axes = tuple(range(1, patches.ndim))
    centred = patches - patches.mean(axis=axes, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).sum(axis=axes, keepdims=True) + 1e-6))
