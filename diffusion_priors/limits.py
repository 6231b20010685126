"""The stated limits. Each is checked before the memory that it guards is allocated."""

from collections.abc import Sequence
from math import prod

from .errors import InputError

MAX_VOXELS = 2**32
MAX_LANDMARKS = 20_000
MAX_STRUCTURES = 255
MIN_CASES = 3
MAX_CASES = 5_000
MAX_TRAINING_VALUES = 10**9
"""Cases x structures x voxels of the working grid."""
MAX_MODEL_BYTES = 2**30
MAX_TEXT_BYTES = 2**26
"""Of a markups file or a model's manifest."""
MAX_SURFACE_BYTES = 2**31


def require_at_most(count: int, limit: int, what: str, name: object, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{name}: {count:,} {what} are past the limit of {limit:,}. {remedy}")


def require_voxels(shape: Sequence[int], name: object) -> None:
    remedy = "Crop or downsample it; if it should be smaller, its header is damaged."
    require_at_most(prod(int(size) for size in shape), MAX_VOXELS, "voxels", name, remedy)
