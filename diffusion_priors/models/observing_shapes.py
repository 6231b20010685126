"""From a user's label map, surface or landmarks to an observation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.cohorts import kind_of
from ..files.formats import name_of
from ..files.markups import match_landmarks, read_landmarks
from ..files.planes import FLAT
from ..files.segmentations import read_labels
from ..files.volumes import Spacing, read_plane
from ..geometry.anatomy import LabelMap, Structure
from ..geometry.procrustes import fit_similarity
from ..geometry.volume import Array, affine_of, apply
from .fitting import Observation
from .groundwork import Basis
from .sketches import observe_labels


def observe_shape(
    basis: Basis,
    structures: Sequence[Structure],
    names: Sequence[str],
    shape: Any,
    complete: bool,
    spacing: Spacing,
) -> Observation:
    name, grid = name_of(shape), basis.grid
    if kind_of(shape) == "landmarks":
        if basis.mean_landmarks is None:
            raise InputError(f"{name}: the model was not trained on landmarks. Give a label map.")
        observation = _observe_landmarks(basis, basis.mean_landmarks, names, shape)
        return replace(observation, complete=complete)
    if not structures:
        raise InputError(f"{name}: the model knows only landmarks. Give a markups file.")
    label_map = read_labels(shape, structures=structures, spacing=spacing)
    if label_map.volume.ndim != grid.ndim:
        raise InputError(f"{name}: it is {label_map.volume.ndim}D, and the model is {grid.ndim}D.")
    try:
        observation = observe_labels(label_map, grid, basis.mean, complete=complete)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    plane = None
    if grid.ndim == 2:
        plane = read_plane(shape.volume if isinstance(shape, LabelMap) else shape, spacing=spacing)
    return replace(observation, plane=plane, complete=complete)


def _observe_landmarks(basis: Basis, mean: Array, names: Sequence[str], shape: Any) -> Observation:
    grid = basis.grid
    plane = FLAT if grid.ndim == 2 else None
    points = match_landmarks(read_landmarks(shape, plane=plane), names, name_of(shape))
    pose = fit_similarity(mean, points)
    pins = dict(zip(names, apply(np.linalg.inv(pose), points), strict=True))
    # Labels of landmarks have no grid of their own; this one is square to the patient.
    corners = grid.moved(pose).corners()
    step = float(grid.moved(pose).spacing.min())
    sizes = np.ceil(np.ptp(corners, axis=0) / step).astype(int) + 1
    source = replace(
        grid,
        shape=tuple(sizes[::-1].tolist()),
        affine=affine_of(step * np.eye(grid.ndim)[::-1], corners.min(axis=0)),
    )
    trust = np.zeros(grid.shape, np.float32)
    return Observation(source, pose, grid, None, trust, None, plane=plane, pins=pins)
