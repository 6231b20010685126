"""Convolution as matrix products, and the reshapes of a U-Net, on (x, y, z, channels) float32."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..geometry.volume import Array

Triple = tuple[int, ...]

_SLAB_VALUES = 400_000  # Unfolded windows of this size stay in the processor's cache.


def convolve(features: Array, kernel: Array) -> Array:
    """Correlate with zero padding. `kernel` is (y taps, z taps, inputs, x taps, outputs).

    Windows are unfolded along y and z only. The x taps come out of the same product side by
    side and are added shifted, which copies a third as much as unfolding all three axes.
    """
    *_, taps, outputs = kernel.shape
    depth, *plane, _ = features.shape
    matrix = kernel.reshape(-1, taps * outputs)
    result = np.zeros((depth + taps - 1, *plane, outputs), features.dtype)
    for start, stop, windows in _unfolded(features, kernel.shape[:2]):
        products = (windows @ matrix).reshape(stop - start, *plane, taps, outputs)
        for tap in range(taps):
            result[start + taps - 1 - tap : stop + taps - 1 - tap] += products[..., tap, :]
    return result[taps // 2 : taps // 2 + depth]


def input_gradient(gradient: Array, kernel: Array) -> Array:
    return convolve(gradient, kernel[::-1, ::-1, :, ::-1].swapaxes(2, 4).copy())


def kernel_gradient(features: Array, gradient: Array, shape: tuple[int, ...]) -> Array:
    *_, taps, outputs = shape
    padded = _padded(gradient, (taps // 2, 0, 0))
    total = np.zeros((np.prod(shape[:3]), taps * outputs), features.dtype)
    for start, stop, windows in _unfolded(features, shape[:2]):
        shifted = [padded[start + taps - 1 - tap : stop + taps - 1 - tap] for tap in range(taps)]
        total += windows.T @ np.concatenate(shifted, axis=-1).reshape(len(windows), -1)
    return total.reshape(shape)


def fold(features: Array, factors: Triple) -> Array:
    """Move each block of voxels into the channels of one."""
    (a, b, c), (x, y, z, channels) = factors, features.shape
    blocks = features.reshape(x // a, a, y // b, b, z // c, c * channels)
    return blocks.transpose(0, 2, 4, 1, 3, 5).reshape(x // a, y // b, z // c, -1)


def spread(features: Array, factors: Triple) -> Array:
    """The inverse of `fold`."""
    (a, b, c), (x, y, z, _) = factors, features.shape
    blocks = features.reshape(x, y, z, a, b, -1)
    return blocks.transpose(0, 3, 1, 4, 2, 5).reshape(x * a, y * b, z * c, -1)


def _padded(features: Array, margins: Triple) -> Array:
    if not any(margins):
        return np.ascontiguousarray(features)
    sides = list(zip(features.shape[:3], margins, strict=True))
    padded = np.zeros([n + 2 * m for n, m in sides] + [features.shape[3]], features.dtype)
    padded[tuple(slice(m, m + n) for n, m in sides)] = features
    return padded


def _unfolded(features: Array, taps: tuple[int, ...]) -> Iterator[tuple[int, int, Array]]:
    """Slabs along x, as one row for each voxel's window in y and z."""
    x, y, z, channels = features.shape
    padded = _padded(features, (0, taps[0] // 2, taps[1] // 2))
    windows = as_strided(
        padded,
        (x, y, z, taps[0], taps[1] * channels),
        (*padded.strides[:3], padded.strides[1], padded.itemsize),
    )
    thickness = max(1, _SLAB_VALUES // windows[0].size)
    for start in range(0, x, thickness):
        slab = windows[start : start + thickness]
        yield start, start + len(slab), slab.reshape(len(slab) * y * z, -1)
