"""Completing a drawn shape that has a part missing or a blob added, with either method."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..geometry.distances import signed_distance
from ..geometry.volume import Array, Grid
from ..manifold.fields import labels_of
from .fitting import Fit, Fitter, Guide, Observation
from .painting import working_labels

LAST = 1
STIFF = 1e4  # A prior's weight under which a fit is the model's own shape.
ROUNDS = 2
DEEP = 7.0
WIDE = 3.0
SHARE = 0.015
GROW = 1.0
FIRST = 0.6


def mend(observation: Observation, fitter: Fitter, guide: Guide, prior_weight: float) -> Fit:
    """The fit that keeps what is drawn, save where that strays far from the model."""
    if observation.evidence is None or not prior_weight:
        return fitter.fit(observation, guide, prior_weight)
    grid, drawn = observation.grid, labels_of(-observation.evidence)
    known = observation.trust > 0.5
    fit = fitter.shape_at(np.zeros_like(fitter.fit(observation, guide, STIFF).coordinates))
    # Damage draws a fit towards itself, so the first look is at the typical shape, and the first
    # rounds doubt more than the last.
    damage = _damage(drawn, working_labels(fit, grid), known, grid, DEEP * FIRST)
    for turn in range(ROUNDS):
        fit = fitter.fit(replace(observation, trust=observation.trust * ~damage), guide, STIFF)
        damage = _damage(
            drawn,
            working_labels(fit, grid),
            known,
            grid,
            DEEP * (FIRST if turn < ROUNDS - 1 else 1),
        )
    return fitter.fit(
        replace(observation, trust=observation.trust * ~damage), guide, prior_weight * LAST
    )


def _damage(drawn: Array, expected: Array, known: Array, grid: Grid, deep: float) -> Array:
    """Regions where the two differ much more than they do along most of the boundary."""
    voxel, damage = float(grid.spacing.min()), np.zeros(grid.shape, bool)
    for index in range(1, expected.max() + 1):
        have, want = drawn == index, expected == index
        to_have, to_want = (signed_distance(mask, grid.spacing) for mask in (have, want))
        rim = known & (np.abs(to_have) < voxel)
        usual = max(np.median(np.abs(to_want - to_have)[rim]) if rim.any() else 0, 0.4 * voxel)
        for wrong, depth in ((want & ~have, to_have), (have & ~want, to_want)):
            regions, count = ndimage.label(wrong & known & (depth > WIDE * usual))
            sizes = np.bincount(regions.ravel())
            severe = np.bincount(regions[depth > deep * usual], minlength=count + 1) > 0
            severe &= sizes > SHARE * np.count_nonzero(want & known)
            severe[0] = False
            if severe.any():
                reach = ndimage.distance_transform_edt(~severe[regions], grid.spacing)
                damage |= reach < WIDE * usual + GROW * voxel
    return damage
