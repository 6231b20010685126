"""Where the user says that the structure is: points, a box or a rough segment."""

from itertools import product
from os import PathLike
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.volume import Array, Volume
from .formats import MARKUPS, existing, suffix_of
from .markups import control_points, markups_in, to_lps
from .planes import points_in_plane
from .segmentations import painted
from .segments import read_segments


def read_hint(path: str | PathLike[str], *, plane: Array | None = None) -> Array | Volume:
    """(n, d) LPS points, which for a box are its corners, or a boolean mask."""
    path = existing(path)
    if suffix_of(path) not in MARKUPS:
        segmentation = read_segments(path)
        if not segmentation.segments:
            raise InputError(f"{path}: the hint is empty. Paint some of the structure in it.")
        mask = painted([segmentation.segments], segmentation.grid, str(path))
        return mask.with_array(mask.array.view(bool))
    with markups_in(path) as markups:
        points = np.vstack([np.empty((0, 3)), *map(_points, markups)])
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise InputError(f"{path}: the hint has no placed point. Place a point or a box in it.")
    return points_in_plane(points, plane)


def _points(markup: dict[str, Any]) -> Array:
    if markup.get("type") != "ROI":
        return control_points(markup)
    axes = np.reshape(markup.get("orientation", np.eye(3)), (3, 3))
    offsets = np.array(list(product((-0.5, 0.5), repeat=3))) * markup["size"]
    return np.asarray((markup["center"] + offsets @ axes.T) * to_lps(markup))
