"""Voxel values as labels: whole numbers from 0 up, or a reason why they are not."""

import numpy as np

from ..errors import InputError
from ..geometry.volume import Array

_ROUNDING = 0.2
_FEW_VALUES = 16
_FLAT_SHARE = 0.25
"""Of a label's voxels, more than this equal their neighbours; of a scan value's, far fewer."""


def whole_labels(array: Array, name: str) -> Array:
    if array.dtype.kind == "f":
        array = _rounded(array, name)
    elif array.dtype == bool:
        array = array.view(np.uint8)
    if array.min() < 0 or (array.max() > _FEW_VALUES and _is_graded(_sample(array), _FEW_VALUES)):
        raise _not_labels(array, name)
    return array


def is_soft_mask(array: Array) -> bool:
    """Whether a picture has two levels with smoothed or compressed edges between them."""
    low, high = float(array.min()), float(array.max())
    if array.dtype.kind == "f" or high - low < 100:
        return False
    sample = _sample(array)
    share = (sample - low) / (high - low)
    middle, top = np.mean(np.abs(share - 0.5) < 0.25), np.mean(share >= 0.75)
    extreme = np.mean(np.abs(share - 0.5) > 0.4)
    return bool(middle < top and extreme > 0.7 and _is_graded(sample, 2))


def _rounded(array: Array, name: str) -> Array:
    array = np.nan_to_num(array, posinf=0, neginf=0)
    whole = np.rint(array)
    if np.abs(array - whole).max() <= _ROUNDING and 0 <= whole.min() <= whole.max() < 2**32:
        return np.asarray(whole.astype(np.min_scalar_type(int(whole.max()))))
    if array.min() >= -_ROUNDING and array.max() <= 1 + _ROUNDING:
        raise InputError(
            f"{name}: its values run smoothly from 0 to 1, as in a probability map (or a scaled "
            "scan). Threshold it, at 0.5 for example, and save it as a label map."
        )
    raise _not_labels(array, name)


def _not_labels(array: Array, name: str) -> InputError:
    return InputError(
        f"{name}: it looks like a scan, a probability map or interpolated labels, not a label map: "
        f"its values vary from {array.min():.6g} to {array.max():.6g}. Check that the images and "
        "the labels are not swapped, and resample labels by nearest neighbour."
    )


def _sample(array: Array) -> Array:
    """Some whole slices of a volume."""
    return array[:: max(1, len(array) // 12)] if array.ndim == 3 else array


def _is_graded(array: Array, few: int) -> bool:
    """Whether it has more than a few values, and most of them form slopes rather than regions."""
    here = array[..., :-1, :-1]
    values, counts = np.unique(here, return_counts=True)
    if len(values) <= few:
        return False
    flat = here[(here == array[..., 1:, :-1]) & (here == array[..., :-1, 1:])]
    flat_counts = np.bincount(np.searchsorted(values, flat), minlength=len(values))
    return bool(np.median((flat_counts / counts)[1:-1]) < _FLAT_SHARE)
