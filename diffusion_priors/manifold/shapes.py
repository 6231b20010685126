"""The training shapes, stored small."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.distances import redistance
from ..geometry.resampling import resample
from ..geometry.volume import Array, Grid, Volume, affine_of
from .fields import redistanced, with_background
from .metrics import Blend

_MOST_BYTES = 24_000_000
_LEVELS = 127


@dataclass(frozen=True, eq=False)
class Shapes:
    levels: Array
    """(cases, maps, *shape) int8 signed distances: the structures', then their union's if several.

    A blend of the structures alone would open a gap where they touch.
    """
    affine: Array
    reach: float
    """The distance in mm at which the maps are clipped."""
    radius: float
    """A structure's typical RMS radius in mm."""

    @classmethod
    def pack(cls, cases: Sequence[Array], grid: Grid) -> "Shapes":
        """From signed distances (structures, *grid.shape). Many cases get a coarser grid."""
        radius = _radius(cases[0], grid)
        reach = max(0.6 * radius, 6 * float(grid.spacing.min()))
        maps = len(cases[0]) + (len(cases[0]) > 1)
        store = _within(grid, _MOST_BYTES // (len(cases) * maps))
        levels = np.empty((len(cases), maps, *store.shape), np.int8)
        for packed, distances in zip(levels, cases, strict=True):
            fields = list(distances)
            if store.shape != grid.shape:
                fields = [resample(Volume(f, grid.affine), store, fill=None) for f in fields]
            if maps > 1:
                fields.append(_union(np.array(fields), store.spacing))
            packed[...] = np.rint(np.clip(np.array(fields) / reach, -1, 1) * _LEVELS)
        return cls(levels, store.affine, reach, radius)

    @property
    def grid(self) -> Grid:
        return Grid(self.levels.shape[2:], self.affine)

    @property
    def structures(self) -> int:
        return int(max(self.levels.shape[1] - 1, 1))

    @property
    def step(self) -> float:
        """The millimetres of one level."""
        return self.reach / _LEVELS

    def fields(self, blend: Blend) -> Array:
        """The blend as fields in mm, background first."""
        if blend.votes is not None:
            blend = replace(blend, votes=blend.votes / self.step)
        maps = blend.of(self.levels) * np.float32(self.step)
        fields = (
            with_background(maps) if len(maps) == 1 else np.concatenate([-maps[-1:], maps[:-1]])
        )
        return fields if blend.votes is None else redistanced(fields, self.grid.spacing)


def _union(distances: Array, spacing: Array) -> Array:
    # Outside, the least distance is the union's; inside, it also sees the walls between them.
    least = distances.min(axis=0)
    wall = np.partition(distances, 1, axis=0)[1] + least < 0.5 * spacing.min()
    inside = redistance(np.where(wall & (least >= 0), -1e-3, least), spacing)
    return np.where(inside < 0, inside, least)


def _radius(distances: Array, grid: Grid) -> float:
    clouds = [np.argwhere(field < 0) * grid.spacing for field in distances]
    radii = [np.sqrt(cloud.var(axis=0).sum()) for cloud in clouds if len(cloud)]
    return float(max(np.mean(radii) if radii else 0, 2 * grid.spacing.min()))


def _within(grid: Grid, voxels: int) -> Grid:
    """The grid with its finest axes coarsened until it has no more voxels than that."""
    extent, finest = (np.array(grid.shape) - 1) * grid.spacing, grid.spacing.min()
    spacing, shape = grid.spacing, np.array(grid.shape)
    while shape.prod() > max(voxels, 8**grid.ndim):
        finest *= 1.03
        spacing = np.maximum(grid.spacing, finest)
        shape = np.ceil(extent / spacing - 1e-6).astype(int) + 1
    return Grid(tuple(shape.tolist()), affine_of(np.diag(spacing), grid.affine[:-1, -1]))
