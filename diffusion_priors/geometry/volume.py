"""The one volume type: an array, and an affine from its indices to LPS millimetres."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def apply(affine: Array, points: Array) -> Array:
    """Points (..., d) moved by a (d + 1, d + 1) affine."""
    return np.asarray(points @ affine[:-1, :-1].T + affine[:-1, -1])


def affine_of(linear: Array, shift: Array) -> Array:
    affine = np.eye(len(shift) + 1)
    affine[:-1, :-1], affine[:-1, -1] = linear, shift
    return affine


@dataclass(frozen=True, eq=False)
class Grid:
    """A 2D or 3D lattice. `affine` takes an array index, in the array's own order, to mm."""

    shape: tuple[int, ...]
    affine: Array

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def spacing(self) -> Array:
        return np.asarray(np.linalg.norm(self.affine[:-1, :-1], axis=0))

    @property
    def voxel_size(self) -> float:
        """The volume of one voxel in mm3, or its area in 2D."""
        return float(abs(np.linalg.det(self.affine)))

    @property
    def centre(self) -> Array:
        return self.to_world((np.array(self.shape) - 1) / 2)

    def to_world(self, indices: Array) -> Array:
        return apply(self.affine, indices)

    def to_index(self, points: Array) -> Array:
        return apply(np.linalg.inv(self.affine), points)

    def corners(self) -> Array:
        """The centres of the corner voxels, (2^d, d)."""
        return self.to_world(np.array(list(product(*((0, size - 1) for size in self.shape)))))

    def points(self) -> Array:
        """Every voxel's centre, (*shape, d)."""
        return self.to_world(np.moveaxis(np.indices(self.shape, dtype=np.float32), 0, -1))

    def moved(self, transform: Array) -> "Grid":
        return Grid(self.shape, transform @ self.affine)

    def box_around(self, points: Array, margin: float = 0.0) -> tuple[slice, ...]:
        """The part of the grid that holds the points and `margin` mm round them; may be empty."""
        indices, reach = self.to_index(points), margin / self.spacing
        low = np.clip(np.floor(indices.min(axis=0) - reach + 1e-6), 0, self.shape)
        high = np.clip(np.ceil(indices.max(axis=0) + reach - 1e-6) + 1, 0, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def cropped(self, box: tuple[slice, ...]) -> "Grid":
        start = self.to_world(np.array([side.start for side in box]))
        shape = tuple(side.stop - side.start for side in box)
        return Grid(shape, affine_of(self.affine[:-1, :-1], start))


@dataclass(frozen=True, eq=False)
class Volume:
    array: Array
    affine: Array

    @property
    def ndim(self) -> int:
        return self.array.ndim

    @property
    def grid(self) -> Grid:
        return Grid(self.array.shape, self.affine)

    @property
    def spacing(self) -> Array:
        return self.grid.spacing

    def with_array(self, array: Array) -> "Volume":
        return Volume(array, self.affine)

    def moved(self, transform: Array) -> "Volume":
        return Volume(self.array, transform @ self.affine)

    def cropped(self, box: tuple[slice, ...]) -> "Volume":
        return Volume(self.array[box], self.grid.cropped(box).affine)
