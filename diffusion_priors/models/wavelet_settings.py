"""What a user may set when training a diffusion-wavelet model."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from ..errors import InputError

Basis = Literal["wavelets", "pca"]
Operator = Literal["spatial", "shape-map"]
Search = Literal["evidence", "patches", "gradients"]

_POINTS = range(20, 5001)


@dataclass(frozen=True)
class WaveletSettings:
    surface_points: int | None = field(
        default=None,
        metadata={"help": "Corresponding points on all the surfaces together, 20 to 5000."},
    )
    operator: Operator = field(
        default="spatial",
        metadata={"help": "Landmarks are neighbours if they lie close, or if they move together."},
    )
    basis: Basis = field(
        default="wavelets",
        metadata={"help": "Local wavelet modes, or the global modes of the paper's baselines."},
    )
    search: Search = field(
        default="evidence",
        metadata={
            "help": "Follow the learned evidence, the paper's patches or plain image gradients."
        },
    )
    patch_share: float | None = field(
        default=None,
        metadata={"help": "The share of surface points, best supported first, that get a patch."},
    )
    variance: float | None = field(
        default=None,
        metadata={"help": "The share of each level's variance that its modes keep; 0.99 if unset."},
    )
    limit: float | None = field(
        default=None,
        metadata={"help": "How far a mode may go, in standard deviations; 3 if unset."},
    )

    def __post_init__(self) -> None:
        for name, kind in (("basis", Basis), ("operator", Operator), ("search", Search)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"{name} must be one of {', '.join(get_args(kind))}.")
        if self.surface_points is not None and self.surface_points not in _POINTS:
            raise InputError(f"surface_points must be from {_POINTS[0]} to {_POINTS[-1]}.")
        for name in ("patch_share", "variance"):
            if getattr(self, name) is not None and not 0 < getattr(self, name) <= 1:
                raise InputError(f"{name} must be above 0 and at most 1.")
        if self.limit is not None and not 0 < self.limit < float("inf"):
            raise InputError("limit must be a number above 0.")
