"""Completing a drawn shape that has a part missing, a blob added or only a few slices."""

import numpy as np

from ..geometry.alignment import boundary_points, find_pose
from ..geometry.anatomy import LabelMap
from ..geometry.resampling import covered, resample
from ..geometry.volume import Array, Grid, Volume
from .fitting import Fit, Fitter, Guide, Observation


def observe_labels(
    label_map: LabelMap, grid: Grid, mean_distances: Array, *, complete: bool
) -> Observation:
    labels = label_map.volume
    template = [Volume(field, grid.affine) for field in mean_distances]
    masks = [labels.with_array(labels.array == i + 1) for i in range(len(template))]
    mean = [boundary_points(shape.with_array(shape.array < 0)) for shape in template]
    pose = find_pose([boundary_points(mask) for mask in masks], template, mean)
    shares = np.stack([resample(mask, grid.moved(pose)) for mask in masks])
    shares = np.concatenate([1 - shares.sum(axis=0, keepdims=True), shares])
    trust = covered(grid.moved(pose), labels.grid).astype(np.float32)
    return Observation(labels.grid, pose, grid, np.log(shares.clip(1e-3)), trust, None)


def mend(observation: Observation, fitter: Fitter, guide: Guide, prior_weight: float) -> Fit:
    return fitter.fit(observation, guide, prior_weight)
