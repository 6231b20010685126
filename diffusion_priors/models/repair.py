"""Finding where a drawn shape has a part missing or a blob added, with either method."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..geometry.distances import signed_distance
from ..geometry.volume import Array, Grid
from ..manifold.fields import labels_of, with_background
from .fitting import Fitter, Guide, Observation
from .painting import working_labels

_STIFF = 1e4  # A prior's weight under which a fit is the model's own shape.
# Depths are multiples of the usual gap between drawing and model. Damage draws a fit towards
# itself, so the first look doubts more than the second.
_FIRST_DEPTH = 4.2
_SECOND_DEPTH = 7.0
_EDGE_DEPTH = 3.0  # Where a damaged region ends.
_LEAST_GAP = 0.4  # Voxels: what drawing on a grid alone causes.
_LEAST_SHARE = 0.015  # Of a structure; a smaller difference is anatomy.


def doubt_damage(observation: Observation, fitter: Fitter, mean: Array) -> Observation:
    """The drawn shape, no longer trusted where it strays far from the model.

    The first look is at the `mean` signed distances, and the second at a fit to what is left.
    """
    if observation.evidence is None or observation.complete:
        return observation
    grid, drawn, known = observation.grid, labels_of(-observation.evidence), observation.trust > 0.5

    def doubted(expected: Array, depth: float) -> Observation:
        damage = np.zeros(grid.shape, bool)
        for label in range(1, len(mean) + 1):
            have, want = drawn == label, expected == label
            if want.any():
                points = grid.to_world(np.argwhere(have | want))
                box = grid.box_around(points, 4 * grid.spacing.min())
                damage[box] |= _damage(have[box], want[box], known[box], grid.cropped(box), depth)
        return replace(observation, trust=observation.trust * ~damage)

    rest = doubted(labels_of(with_background(mean)), _FIRST_DEPTH)
    return doubted(working_labels(fitter.fit(rest, Guide(), _STIFF), grid), _SECOND_DEPTH)


def _damage(have: Array, want: Array, known: Array, grid: Grid, depth: float) -> Array:
    """Regions where two masks differ much more than they do along most of their boundary."""
    voxel = float(grid.spacing.min())
    to_have, to_want = (signed_distance(mask, grid.spacing) for mask in (have, want))
    rim = known & (np.abs(to_have) < voxel)
    usual = max(np.median(np.abs(to_want - to_have)[rim]) if rim.any() else 0, _LEAST_GAP * voxel)
    cores = np.zeros(grid.shape, bool)
    for wrong, gaps in ((want & ~have, to_have), (have & ~want, to_want)):
        regions, count = ndimage.label(wrong & known & (gaps > _EDGE_DEPTH * usual))
        severe = np.bincount(regions[gaps > depth * usual], minlength=count + 1) > 0
        severe &= np.bincount(regions.ravel()) > _LEAST_SHARE * np.count_nonzero(want & known)
        cores |= severe[regions] & (regions > 0)
    if not cores.any():
        return cores
    # Back to the drawn surface and a voxel beyond, so that none of the false boundary is left.
    reach = ndimage.distance_transform_edt(~cores, grid.spacing)
    return np.asarray(reach < _EDGE_DEPTH * usual + voxel)
