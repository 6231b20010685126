"""Islands and holes: which kinds a cohort has, and removing the others from a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .volume import Array, Volume

_NO_ISLAND = 0.1  # A piece with this share of its structure is a part of it that came loose.


@dataclass(frozen=True)
class Topology:
    pieces: tuple[int, ...]
    """The most that each structure has in a training case."""
    least_share: tuple[float, ...]
    """The smallest piece of each structure that is kept."""
    cavities: bool

    @classmethod
    def of(cls, shapes: Sequence[Volume], structures: int) -> "Topology":
        shares = [
            [_pieces(shape.array == index + 1)[1] for shape in shapes]
            for index in range(structures)
        ]
        # A speck in one drawing is a slip of the brush, not a kind of anatomy.
        real = [[each[each > 0.01] for each in cases] for cases in shares]
        hollow = [
            np.count_nonzero(_cavities(shape.array)) > 0.005 * np.count_nonzero(shape.array)
            for shape in shapes
        ]
        return cls(
            tuple(max(map(len, cases)) for cases in real),
            tuple(float(np.concatenate([*cases, [1.0]]).min() / 2) for cases in real),
            any(hollow),
        )

    def tidied(self, labels: Array) -> Array:
        """The labels without islands or holes of a kind that the training shapes lack."""
        labels = labels.copy()
        for index, box in enumerate(ndimage.find_objects(labels)):
            if box is not None:
                numbers, shares = _pieces(labels[box] == index + 1)
                rank = np.argsort(np.argsort(-shares, kind="stable"))
                kept = (rank < self.pieces[index]) & (shares >= self.least_share[index])
                dropped = ~(kept | (rank == 0) | (shares >= _NO_ISLAND))
                labels[box][np.append(False, dropped)[numbers]] = 0
        if not self.cavities:
            holes = _cavities(labels)
            while holes.any():
                labels[holes] = ndimage.maximum_filter(labels, 3)[holes]
                holes &= labels == 0
        return labels


def _pieces(mask: Array) -> tuple[Array, Array]:
    numbers, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    sizes = np.bincount(numbers[mask], minlength=count + 1)[1:]
    return numbers, sizes / max(sizes.sum(), 1)


def _cavities(labels: Array) -> Array:
    numbers, _ = ndimage.label(np.pad(labels == 0, 1, constant_values=True))
    return np.asarray(numbers[(slice(1, -1),) * labels.ndim] > 1)
