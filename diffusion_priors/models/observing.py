"""From a user's scan or shape to an observation."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..appearance.model import Appearance, Sight
from ..errors import InputError
from ..files.formats import name_of
from ..files.hints import read_hint
from ..files.planes import flattened, points_in_plane
from ..files.volumes import Source, Spacing, placed, read_plane, read_voxels
from ..geometry.resampling import covered
from ..geometry.volume import Array, Grid, Volume, apply
from .fitting import Observation

Hint = str | PathLike[str] | Array | Volume | None

_MOST_COARSE_VOXELS = 12_000_000
_FAR_SCALE = 4.0


def observe_scan(
    appearance: Appearance, source: Source, hint: Hint, mirror: bool, spacing: Spacing
) -> Observation:
    stored = read_voxels(source)
    scan, plane = placed(stored, name_of(source), spacing), read_plane(stored, spacing=spacing)
    _require_comparable(appearance, scan.grid, name_of(source))
    centre = None if hint is None else _centre_of(hint, scan.grid, plane, name_of(source))
    flip = np.diag([-1.0 if mirror else 1.0] + [1.0] * scan.ndim)  # LPS x runs right to left.
    sight = appearance.see(scan.moved(flip), None if centre is None else apply(flip, centre))
    observation = observation_of(
        replace(sight, pose=flip @ sight.pose), appearance.grid, scan.grid, plane
    )
    ratio = float(scan.spacing.min()) / appearance.voxel
    if sight.signs["presence"] < 0.4 and not 1 / _FAR_SCALE < ratio < _FAR_SCALE:
        observation = replace(
            observation, notes=(*observation.notes, _far_scale(appearance, scan.grid))
        )
    return observation


def observation_of(sight: Sight, grid: Grid, source: Grid, plane: Array | None) -> Observation:
    notes = []
    if sight.turned:
        notes.append("The anatomy lies otherwise than the scan's header says; check the side.")
    if not sight.image.any():
        notes.append("The scan is blank here.")
    evidence, trust, image = sight.evidence, sight.trust, sight.image
    return Observation(
        source, sight.pose, grid, evidence, trust, image, sight.signs, tuple(notes), plane
    )


def as_points(points: Any, ndim: int, plane: Array | None, what: str) -> Array:
    """(n, ndim) from whatever the user typed."""
    try:
        array = np.atleast_2d(np.asarray(points, float))
    except (TypeError, ValueError):
        array = np.full((1, 1), np.nan)
    if array.size == 0:
        return np.zeros((0, ndim))
    if array.ndim != 2 or array.shape[1] not in (ndim, 3) or not np.isfinite(array).all():
        raise InputError(f"{what} must be points in LPS mm, with {ndim} finite numbers each.")
    return points_in_plane(array, plane)


def _centre_of(hint: Hint, scan: Grid, plane: Array | None, name: str) -> Array:
    if isinstance(hint, str | PathLike):
        hint = read_hint(hint, plane=plane)
    if isinstance(hint, Volume):
        mask = flattened(hint) if scan.ndim == 2 else hint
        hint = mask.grid.to_world(np.argwhere(mask.array))
    points = as_points(hint, scan.ndim, plane, "A hint")
    if not len(points):
        raise InputError(f"{name}: the hint is empty. Give a point, a box or a rough segment.")
    centre = np.asarray(points.mean(axis=0))
    spot = np.eye(scan.ndim + 1)
    spot[:-1, -1] = centre
    if not covered(Grid((1,) * scan.ndim, spot), scan).any():
        raise InputError(f"{name}: the hint lies outside the scan. Place it on the structure.")
    return centre


def _require_comparable(appearance: Appearance, scan: Grid, name: str) -> None:
    grid = appearance.grid
    if scan.ndim != grid.ndim:
        raise InputError(f"{name}: it is {scan.ndim}D, and the model is for {grid.ndim}D scans.")
    coarse = np.prod(np.abs(scan.affine[:-1, :-1]) @ scan.shape / appearance.locator.spacing + 8)
    side = np.max(scan.spacing * scan.shape) / np.max(grid.spacing * grid.shape)
    if coarse > _MOST_COARSE_VOXELS or side < 1 / (2 * _FAR_SCALE):
        raise InputError(
            f"{name}: its size is far from the model's. {_far_scale(appearance, scan)}"
        )


def _far_scale(appearance: Appearance, scan: Grid) -> str:
    return (
        f"Its voxels measure {scan.spacing.min():.3g} mm and the training scans' "
        f"{appearance.voxel:.3g} mm. If that scale is wrong, give the right one with --spacing; "
        "if not, crop the scan."
    )
