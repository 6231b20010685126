"""Convolution of (x, y, z, channels) features as matrix products.

Along x and y it is Winograd's: tiles of 4 x 4 outputs take 36 products in place of 144. Along z
the windows are views of one buffer, so nothing is unfolded. A kernel is (y taps, z taps, inputs,
x taps, outputs), with 1 or 3 taps an axis.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..geometry.volume import Array

_NODES = (0, 1, -1, 2, -0.5)  # Of the interpolation; these keep float32's error near 1e-5.
_SLAB_VALUES = 100_000  # Transformed, this many stay in the processor's cache.


def convolve(features: Array, kernel: Array) -> Array:
    """Correlate with zero padding."""
    *_, inputs, _, outputs = kernel.shape
    if kernel.size == inputs * outputs:
        rows = features.reshape(-1, inputs) @ kernel.reshape(inputs, outputs)
        return rows.reshape(*features.shape[:3], outputs)
    tiling, taps = _Tiling.of(features.shape, kernel.shape, features.dtype), kernel.shape[1]
    (x, y, z, _), across, along = features.shape, tiling.x.outputs, tiling.y.outputs
    nodes = len(across), len(along)
    weights = tiling.kernels @ kernel.transpose(3, 0, 1, 2, 4).reshape(-1, taps * inputs * outputs)
    weights = weights.reshape(*nodes, 1, taps * inputs, outputs)
    result = np.empty((*tiling.covered, z, outputs), features.dtype)
    for slab, transformed in tiling.transformed(features, tiling.x.inputs, tiling.y.inputs):
        windows = _windows(transformed, taps)
        products = np.empty((*nodes, windows.shape[3], taps, outputs), features.dtype)
        np.matmul(windows, weights, out=products.swapaxes(2, 3))
        tiles = tiling.tiles(products.reshape(*nodes, -1, outputs), slab)[..., : z * outputs]
        halfway = (along.T @ tiles).reshape(len(tiles), nodes[0], -1)
        np.matmul(across.T, halfway, out=result[slab].reshape(len(tiles), across.shape[1], -1))
    return result[:x, :y]


def input_gradient(gradient: Array, kernel: Array) -> Array:
    return convolve(gradient, kernel[::-1, ::-1, :, ::-1].swapaxes(2, 4))


def kernel_gradient(features: Array, gradient: Array, shape: tuple[int, ...]) -> Array:
    y_taps, taps, inputs, x_taps, outputs = shape
    if x_taps * y_taps * taps == 1:
        return (features.reshape(-1, inputs).T @ gradient.reshape(-1, outputs)).reshape(shape)
    tiling = _Tiling.of(features.shape, shape, features.dtype)
    total = np.zeros((len(tiling.kernels), taps * inputs * outputs), features.dtype)
    for (_, seen), (_, wanted) in zip(
        tiling.transformed(features, tiling.x.inputs, tiling.y.inputs),
        tiling.transformed(gradient, tiling.x.outputs, tiling.y.outputs),
        strict=True,
    ):
        centres = _windows(wanted, taps)[..., taps // 2 * outputs :][..., :outputs]
        total += (_windows(seen, taps).swapaxes(3, 4) @ centres).sum(axis=2).reshape(total.shape)
    kernel = (tiling.kernels.T @ total).reshape(x_taps, y_taps, taps, inputs, outputs)
    return kernel.transpose(1, 2, 3, 0, 4)


@dataclass(frozen=True)
class _Axis:
    """A tile's correlation is `outputs.T @ ((inputs @ values) * (kernel @ taps))`."""

    inputs: Array
    kernel: Array
    outputs: Array

    @staticmethod
    def of(tile: int, taps: int, dtype: np.dtype[np.floating]) -> "_Axis":
        """Toom-Cook: polynomials are evaluated at the nodes and at infinity."""

        def powers(count: int) -> Array:
            finite = np.vander(_NODES[: tile + taps - 2], count, increasing=True)
            return np.vstack([finite, np.eye(count)[-1]])

        matrices = np.linalg.inv(powers(tile + taps - 1)).T, powers(taps), powers(tile)
        return _Axis(*(np.ascontiguousarray(matrix, dtype) for matrix in matrices))


@dataclass(frozen=True)
class _Tiling:
    x: _Axis
    y: _Axis
    covered: tuple[int, int]
    """The sizes along x and y, in whole tiles."""
    line: int
    """The size along z, with one voxel of padding that consecutive lines share."""
    taps: int
    thickness: int
    kernels: Array

    @staticmethod
    @lru_cache
    def of(
        sizes: tuple[int, ...], shape: tuple[int, ...], dtype: np.dtype[np.floating]
    ) -> "_Tiling":
        """For features of these sizes and a kernel of this shape."""

        def axis(size: int, taps: int) -> tuple[_Axis, int]:
            tile = 1 if taps == 1 else 4 if size >= 8 else 2
            return _Axis.of(tile, taps, dtype), -(-size // tile) * tile

        (x, wide), (y, long) = axis(sizes[0], shape[3]), axis(sizes[1], shape[0])
        line, tile = sizes[2] + shape[1] // 2, x.outputs.shape[1]
        thickness = tile * max(1, _SLAB_VALUES // (tile * long * line * shape[2]))
        kernels = np.kron(x.kernel, y.kernel)
        return _Tiling(x, y, (wide, long), line, shape[1], thickness, kernels)

    def transformed(
        self, values: Array, across: Array, along: Array
    ) -> Iterator[tuple[slice, Array]]:
        """Slabs along x as (x nodes, y nodes, rows, channels). Rows run along z, tile by tile."""
        (x, y, z, channels), pad = values.shape, self.taps // 2
        steps = self.x.outputs.shape[1], self.y.outputs.shape[1]
        before, beside = (across.shape[1] - steps[0]) // 2, (along.shape[1] - steps[1]) // 2
        sizes = self.covered[0] + 2 * before, self.covered[1] + 2 * beside
        padded = np.zeros((*sizes, self.line, channels), values.dtype)
        padded[before : before + x, beside : beside + y, :z] = values
        for start in range(0, self.covered[0], self.thickness):
            slab = slice(start, min(start + self.thickness, self.covered[0]))
            planes = padded[start : slab.stop + 2 * before].reshape(-1, padded[0].size)
            halfway = across @ _overlapping(planes, across.shape[1], steps[0])
            lines = halfway.reshape(len(halfway), len(across), sizes[1], -1)
            count = len(halfway) * self.covered[1] // steps[1] * self.line
            rows = -(-count // self.taps) * self.taps + 2 * pad
            result = np.empty((len(across), len(along), rows, channels), values.dtype)
            result[:, :, :pad] = result[:, :, pad + count :] = 0
            tiles = self.tiles(result[:, :, pad:], slab)
            np.matmul(along, _overlapping(lines, along.shape[1], steps[1]), out=tiles)
            yield slab, result

    def tiles(self, rows: Array, slab: slice) -> Array:
        """A view of a slab's rows as (x tiles, x nodes, y tiles, y nodes, values of a line)."""
        wide = (slab.stop - slab.start) // self.x.outputs.shape[1]
        long = self.covered[1] // self.y.outputs.shape[1]
        used = rows[:, :, : wide * long * self.line]
        return used.reshape(*rows.shape[:2], wide, long, -1).transpose(2, 0, 3, 1, 4)


def _overlapping(rows: Array, size: int, step: int) -> Array:
    """A view of (..., rows, values) as (..., runs, size, values), a run for every `step` rows."""
    *outer, count, values = rows.shape
    *strides, row, value = rows.strides
    shape = (*outer, (count - size) // step + 1, size, values)
    return np.ndarray(shape, rows.dtype, rows, strides=(*strides, step * row, row, value))


def _windows(rows: Array, taps: int) -> Array:
    """Each row with its neighbours, as (..., taps, rows / taps, taps * channels).

    The windows of every third row do not overlap, so BLAS takes them as they lie.
    """
    *outer, count, channels = rows.shape
    *strides, row, value = rows.strides
    shape = (*outer, taps, (count - taps + 1) // taps, taps * channels)
    return np.ndarray(shape, rows.dtype, rows, strides=(*strides, row, taps * row, value))
