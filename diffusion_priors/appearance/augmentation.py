"""Random variations of training scans: turned, warped, noisy, cut off and partly hidden."""

from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..geometry.volume import Array, Grid, Volume, affine_of
from .intensities import compressed

Random = np.random.Generator


def random_pose(rng: Random, ndim: int, *, degrees: float, stretch: float, shift: float) -> Array:
    """An affine near the identity; the arguments are standard deviations."""
    turn = rng.normal(0, np.radians(degrees), 3) * ([0, 0, 1] if ndim == 2 else 1)
    rotation = Rotation.from_rotvec(turn).as_matrix()[:ndim, :ndim]
    scales = np.exp(rng.normal(0, stretch) + rng.normal(0, stretch * 0.7, ndim))
    return affine_of(rotation * scales, rng.normal(0, shift, ndim))


def smooth_noise(rng: Random, grid: Grid, wavelength: float, channels: int) -> Array:
    """(channels, *shape) of about unit deviation that varies over `wavelength` mm."""
    mixers = []
    for size, step in zip(grid.shape, grid.spacing, strict=True):
        places = np.arange(size)[:, None] * step / wavelength + rng.random()
        mixer = np.exp(-1.5 * (places - np.arange(int(places[-1, 0]) + 2)) ** 2)
        mixers.append((mixer / np.linalg.norm(mixer, axis=1, keepdims=True)).astype(np.float32))
    field = rng.standard_normal((channels, *(mixer.shape[1] for mixer in mixers)), np.float32)
    for mixer in mixers:
        field = np.tensordot(field, mixer, (1, 1))
    return field


def moved(affine: Array, points: Array) -> Array:
    """`apply` for float32 points that are laid out as (d, ...)."""
    affine = affine.astype(np.float32)
    flat = affine[:-1, :-1] @ points.reshape(len(points), -1) + affine[:-1, -1:]
    return np.asarray(flat.reshape(points.shape))


def voxel_centres(grid: Grid) -> Array:
    """(d, *shape) float32."""
    return moved(grid.affine, np.indices(grid.shape, dtype=np.float32))


class Probe:
    """Linear interpolation at fixed points (d, *shape), of intensities or of labels."""

    def __init__(self, grid: Grid, points: Array) -> None:
        self.shape = points.shape[1:]
        indices = moved(np.linalg.inv(grid.affine), points).reshape(grid.ndim, -1)
        sizes = np.array(grid.shape, np.float32)[:, None]
        inside = (np.abs(indices - (sizes - 1) / 2) <= sizes / 2).all(axis=0)
        self.inside: Array = np.reshape(inside, self.shape)
        indices = np.clip(indices, 0, sizes - 1)
        low = np.minimum(np.floor(indices), np.maximum(sizes - 2, 0))
        strides = np.cumprod([1, *grid.shape[:0:-1]])[::-1] * (np.array(grid.shape) > 1)
        self.first = sum(row.astype(np.intp) * step for row, step in zip(low, strides, strict=True))
        self.offsets = np.array(list(product((0, 1), repeat=grid.ndim))) @ strides
        self.weights = [np.float32(1)]
        for share in indices - low:
            sides = (1 - share, share)
            self.weights = [weight * side for weight in self.weights for side in sides]

    def values(self, volume: Volume) -> Array:
        flat, total = volume.array.ravel(), np.zeros(self.inside.size, np.float32)
        for offset, weight in zip(self.offsets, self.weights, strict=True):
            total += flat[offset:].take(self.first) * weight
        return total.reshape(self.shape)

    def shares(self, labels: Volume, classes: int) -> Array:
        """(classes, *shape): how much of each label is at each point."""
        flat, count = labels.array.ravel(), self.inside.size
        corners = np.stack([flat[offset:].take(self.first) for offset in self.offsets])
        shares = (corners[0] == np.arange(classes)[:, None]).astype(np.float32)
        mixed = np.flatnonzero((corners != corners[0]).any(axis=0))
        shares[:, mixed] = 0
        for corner, weight in zip(corners, self.weights, strict=True):
            shares[corner[mixed], mixed] += np.broadcast_to(weight, count)[mixed]
        return shares.reshape(classes, *self.shape)


def random_blob(rng: Random, points: Array, centre: Array, radius: float) -> Array:
    """A mask of a turned ellipsoid or box among points (d, *shape)."""
    frame = random_pose(rng, len(centre), degrees=90, stretch=0.2, shift=0)
    frame[:-1, -1] = centre
    offsets = np.abs(moved(np.linalg.inv(frame), points))
    if rng.random() < 0.3:
        return np.asarray(offsets.max(axis=0) < 0.8 * radius)
    return np.asarray(np.square(offsets).sum(axis=0) < radius**2)


def hide(rng: Random, image: Array, blob: Array) -> Array:
    """The image with the blob filled evenly, as a dropout, an implant or a lesion would."""
    low, high = np.quantile(image.ravel()[::13], [0.01, 0.99])
    # Often the darkest or the brightest that the scan has, and at times far brighter, as metal is.
    share = np.interp(rng.random(), (0.12, 0.85, 0.92, 1), (-0.1, 1.05, 1.15, 2))
    fill = np.float32(low + (high - low) * share)
    # Often with the scan's own grain, or smoothness alone would give it away.
    return np.where(blob, fill if rng.random() < 0.5 else fill + grain_of(image), image)


def blotched(
    rng: Random, image: Array, grid: Grid, structure: Array, background: Array, side: float
) -> Array:
    """The image with soft patches of its background as grey as a structure, as lesions may be."""
    if not structure.any():
        return image
    noise = smooth_noise(rng, grid, side * rng.uniform(0.05, 0.15), 1)[0]
    shares = rng.uniform(0.5, 1) * np.clip(2 * (noise - rng.random()), 0, 1) * background
    return np.asarray(image + shares * (np.median(image[structure]) + grain_of(image) - image))


def grain_of(image: Array) -> Array:
    """Noise like the image's, without its edges."""
    grain = np.flip(image - ndimage.uniform_filter(image, 3))
    limit = 3 * np.median(np.abs(grain.ravel()[::13]))
    return np.asarray(np.clip(grain, -limit, limit))


def cut_off(rng: Random, points: Array, centre: Array, reach: float) -> Array:
    """What is left in view when the scan ends at a plane within `reach` of the centre."""
    normal = rng.normal(size=len(centre)) ** 3
    normal = (normal / np.linalg.norm(normal)).astype(np.float32)
    return np.asarray(
        np.tensordot(normal, points, 1) < normal @ centre + rng.uniform(0.15, 1) * reach
    )


def vary_intensities(rng: Random, image: Array, grid: Grid, centre: float, spread: float) -> Array:
    """Another scanner's view of windowed intensities, `compressed`: curve, bias, blur and noise."""
    if rng.random() < 0.5:
        level = np.float32(max(centre, 0.1))
        image = level * (np.maximum(image, 0) / level) ** np.float32(np.exp(rng.normal(0, 0.2)))
    bias = smooth_noise(rng, grid, 20 * grid.spacing.min(), 1)[0]
    image = image + (spread * rng.uniform(0, 0.25)) * bias * np.minimum(image, 2)
    if rng.random() < 0.1:
        blur = rng.uniform(0.3, 0.9) * grid.spacing.min() / grid.spacing
        image = ndimage.gaussian_filter(image, blur, truncate=2)
    if rng.random() < 0.35:
        noise = spread * rng.uniform(0, 0.55)
        image = image + noise * rng.standard_normal(image.shape, np.float32)
        spread = float(np.hypot(spread, noise))
    return compressed(image, centre + spread * rng.normal(0, 0.12), spread * rng.lognormal(0, 0.15))


def patch_at(grid: Grid, shape: Array, centre: Array) -> Grid:
    """A part of the grid round a point. It reaches beyond the grid only where it is larger."""
    room = np.array(grid.shape) - shape
    start = np.round(grid.to_index(centre) - shape / 2)
    start = np.clip(start, np.minimum(room, 0), np.maximum(room, 0)).astype(int)
    return grid.cropped(tuple(slice(a, a + n) for a, n in zip(start, shape, strict=True)))


def patch_shape(shape: Array, spacing: Array, stride: Array, voxels: int) -> Array:
    """A shape of at most about this many voxels, as near to a cube in mm as `shape` allows."""
    stride = stride[: len(shape)]
    sides = np.maximum(np.round(shape / stride + 0.15), 1) * stride
    while sides.prod() > voxels and (sides > 2 * stride).any():
        longest = np.argmax(sides * spacing * (sides > 2 * stride))
        sides[longest] -= stride[longest]
    return np.asarray(sides, int)
