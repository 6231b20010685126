"""Values of a volume at other places."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from .volume import Array, Grid, Volume, affine_of


def resample(volume: Volume, grid: Grid, *, fill: float | None = 0, nearest: bool = False) -> Array:
    """The volume on another grid: float32, or its own type if `nearest`.

    Outside the volume comes `fill`, or the nearest value for None.
    """
    source = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    # Both images keep ITK's unit grid and the transform does the rest, so shear is no problem.
    between = np.linalg.inv(volume.affine) @ grid.affine
    transform = sitk.AffineTransform(
        between[:-1, :-1][::-1, ::-1].ravel().tolist(), between[:-1, -1][::-1].tolist()
    )
    image = sitk.GetImageFromArray(source)
    resampler = sitk.ResampleImageFilter()
    resampler.SetNumberOfThreads(1)  # Cases run in parallel; threads within one only contend.
    resampler.SetSize([int(size) for size in grid.shape[::-1]])
    resampler.SetOutputOrigin([0.0] * grid.ndim)
    resampler.SetOutputSpacing([1.0] * grid.ndim)
    resampler.SetOutputDirection(np.eye(grid.ndim).ravel().tolist())
    resampler.SetTransform(transform)
    resampler.SetInterpolator(sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear)
    resampler.SetOutputPixelType(image.GetPixelID() if nearest else sitk.sitkFloat32)
    resampler.SetDefaultPixelValue(float(fill or 0))
    resampler.SetUseNearestNeighborExtrapolator(fill is None)
    result = sitk.GetArrayFromImage(resampler.Execute(image))
    return result.astype(volume.array.dtype, copy=False) if nearest else result


def sample(volume: Volume, points: Array) -> Array:
    """Linearly interpolated values at points (..., d); outside comes the nearest value."""
    indices = np.moveaxis(volume.grid.to_index(points), -1, 0)
    return np.asarray(
        ndimage.map_coordinates(volume.array, indices, output=np.float32, order=1, mode="nearest")
    )


def covered(inner: Grid, outer: Grid) -> Array:
    """Which voxels of `inner` lie within `outer`."""
    between = (np.linalg.inv(outer.affine) @ inner.affine).astype(np.float32)
    axes = np.indices(inner.shape, dtype=np.float32, sparse=True)
    inside = np.ones(inner.shape, bool)
    for row, size in zip(between[:-1], outer.shape, strict=True):
        index = sum((step * axis for step, axis in zip(row[:-1], axes, strict=True)), row[-1])
        inside &= np.abs(index - np.float32((size - 1) / 2)) <= size / 2
    return inside


def shrink(volume: Volume, spacing: Array, clean: Callable[[Array], Array]) -> Volume:
    """Means over voxels of about this size, on the axes that are much finer than that.

    `clean` turns slices into float32 first; a few at a time, as the volume may fill the memory.
    The cells divide each axis evenly, so a flipped volume gives the flipped result.
    """
    shape = np.array(volume.array.shape)
    ratio = spacing / volume.spacing
    sizes = np.where(ratio > 1.4, np.maximum(np.round(shape / ratio), 1), shape).astype(int)

    def averaged(array: Array, axis: int) -> Array:
        if sizes[axis] == shape[axis]:
            return array
        edges = np.linspace(0, shape[axis], sizes[axis] + 1)[:, None] - np.arange(shape[axis])
        weights = np.diff(np.clip(edges, 0, 1), axis=0) * sizes[axis] / shape[axis]
        return np.moveaxis(np.tensordot(array, weights.astype(np.float32), (axis, 1)), -1, axis)

    slabs = []
    for slab in np.array_split(volume.array, min(shape[0], 1 + volume.array.size // 500_000)):
        slab = clean(slab)
        for axis in range(volume.ndim - 1, 0, -1):
            slab = averaged(slab, axis)
        slabs.append(slab)
    steps = shape / sizes
    array = np.ascontiguousarray(averaged(np.concatenate(slabs), 0))
    return Volume(array, volume.affine @ affine_of(np.diag(steps), (steps - 1) / 2))
