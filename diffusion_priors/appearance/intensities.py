"""Intensity scaling that needs no setting: it is the same for any gain and offset."""

from dataclasses import dataclass

import numpy as np

from ..geometry.resampling import shrink
from ..geometry.volume import Array, Volume

_SAMPLES = 200_000


@dataclass(frozen=True)
class Window:
    """Takes a scan's darkest real value to 0 and its typical tissue to 1."""

    low: float
    tissue: float
    high: float

    @classmethod
    def of(cls, array: Array) -> "Window":
        values = _thinned(array).astype(np.float64)
        values = values[np.isfinite(values)]
        if values.size == 0 or values.min() == values.max():
            return cls(0.0, 1.0, 0.0)
        values = _without_padding(values)
        low, bright, high = np.quantile(values, [0.005, 0.99, 0.9995])
        if high == low:
            low, high = values.min(), values.max()
        above = values[values > low + 0.1 * (bright - low)]
        return cls(float(low), float(np.median(above)), float(high + (high - low) / 2))

    def __call__(self, array: Array) -> Array:
        """As float32. Padding, NaN and infinite values count as dark."""
        scaled = np.subtract(array, self.low, dtype=np.result_type(array.dtype, np.float32))
        scaled /= self.tissue - self.low
        np.copyto(
            scaled, 0, where=~(scaled <= (self.high - self.low) / (self.tissue - self.low) * 4)
        )
        ceiling = (self.high - self.low) / (self.tissue - self.low)
        return np.asarray(np.clip(scaled, 0, ceiling, out=scaled), np.float32)


def overview(scan: Volume, window: Window, spacing: float) -> Volume:
    """A coarse copy with the background at 0 and typical tissue at 1.

    In single voxels a noisy background passes for tissue; here its noise is averaged away.
    """
    coarse = shrink(scan, np.full(scan.ndim, spacing), window)
    values = coarse.array
    dark, bright = np.quantile(values, [0.005, 0.99])
    tissue = values > dark + 0.15 * (bright - dark)
    if not tissue.any():
        return coarse
    floor = np.float32(dark * np.interp(tissue.mean(), (0.6, 0.85), (1, 0)))  # A crop has none.
    return coarse.with_array(np.maximum(values - floor, 0) / (np.median(values[tissue]) - floor))


def local_range(values: Array) -> tuple[float, float]:
    """The centre and spread of the values round a structure, which a bias field leaves alike."""
    if values.size < 10:
        return 1.0, 1.0
    low, lower, centre, upper, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
    wide = max(high - low, 0.02)
    return float(centre), float(np.sqrt(max(upper - lower, wide / 10) * wide) / 2)


def compressed(array: Array, centre: float, spread: float) -> Array:
    """Keeps the contrast of soft tissue beside bone, fat or air."""
    return np.asarray(np.arcsinh((array - np.float32(centre)) / np.float32(spread)))


def _thinned(array: Array) -> Array:
    """A sample of the voxels that does not depend on the direction or order of the axes."""
    step = max(1, round((array.size / _SAMPLES) ** (1 / array.ndim)))
    halves = [np.arange(0, (size + 1) // 2, step) for size in array.shape]
    picks = [np.union1d(half, n - 1 - half) for half, n in zip(halves, array.shape, strict=True)]
    return np.asarray(array[np.ix_(*picks)].ravel())


def _without_padding(values: Array) -> Array:
    """Drop constant fill: the lowest value if it is common, and the highest if it is far off."""
    for _ in range(2):  # A CT may have padding below a masked background.
        rest = values[values > values.min()]
        if len(rest) < 0.996 * len(values) and np.ptp(rest) > 0 and len(np.unique(rest[::7])) > 8:
            values = rest
    rest = values[values < values.max()]
    return rest if 0 < 3 * np.ptp(rest) < values.max() - rest.max() else values
