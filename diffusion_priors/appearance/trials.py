"""Damaged copies of a held-out scan, on which the prior's weight and the quality are set."""

from dataclasses import replace

import numpy as np

from ..geometry.alignment import boundary_points
from ..geometry.volume import Volume
from . import augmentation as vary
from .intensities import Window
from .model import Appearance, Sight, crop

_HIDDEN_SHARES = (0.12, 0.35)


def damaged_sights(
    appearance: Appearance, scan: Volume, labels: Volume, clean: Sight, rng: np.random.Generator
) -> list[Sight]:
    """What the appearance makes of the scan with noise, and with part of the structures hidden."""
    posed = appearance.grid.moved(clean.pose)
    near = crop(scan, Window.of(scan.array), posed, 0.0)
    if near.array.size == 0:
        return [clean] * len(_HIDDEN_SHARES)
    boundary = boundary_points(labels.with_array(labels.array > 0))
    sights = []
    for share in _HIDDEN_SHARES:
        centre = rng.choice(boundary)
        radius = float(np.quantile(np.linalg.norm(boundary - centre, axis=1), share))
        blob = vary.random_blob(rng, vary.voxel_centres(near.grid), centre, radius)
        image = vary.hide(rng, near.array, blob)
        image += rng.uniform(0, 0.4) * near.array.std() * rng.standard_normal(image.shape)
        sight = appearance.see_at(near.with_array(image), Window.of(image), clean.pose)
        sights.append(replace(sight, signs=clean.signs | sight.signs))
    return sights
