"""The choices that define a manifold. No NumPy, so that the command line can list them."""

from dataclasses import dataclass
from typing import Literal, get_args

from ..errors import InputError

Metric = Literal["l2", "sobolev", "symmetric-difference"]
Graph = Literal["full", "epsilon", "nearest"]
Preimage = Literal["karcher", "constant-embedding"]


@dataclass(frozen=True, kw_only=True)
class Options:
    dimension: int = 2
    """How many diffusion coordinates are kept: the paper's k."""
    neighbours: int | None = None
    """How many shapes a Karcher mean blends; None for the paper's k + 1."""
    bandwidth: float = 1.0
    """The kernel's sigma, as a multiple of the median distance between training shapes."""
    metric: Metric = "l2"
    graph: Graph = "full"
    normalise_density: bool = True
    diffusion_time: int = 1
    preimage: Preimage = "karcher"

    def __post_init__(self) -> None:
        for name, kind in (("metric", Metric), ("graph", Graph), ("preimage", Preimage)):
            require_choice(name, getattr(self, name), kind)
        for name in ("dimension", "neighbours", "bandwidth", "diffusion_time"):
            value = getattr(self, name)
            if value is not None and not 0 < value < float("inf"):
                raise InputError(f"The {name} is {value}. Give a number above 0.")
            if value is not None and name != "bandwidth" and not hasattr(value, "__index__"):
                raise InputError(f"The {name} is {value}. Give a whole number.")
        if (self.metric, self.preimage) == ("symmetric-difference", "constant-embedding"):
            raise InputError(
                "The constant-embedding pre-image needs an inner product, which the symmetric "
                "difference lacks. Choose the metric l2 or sobolev, or the karcher pre-image."
            )


def require_choice(name: str, value: str, kind: object) -> None:
    if value not in get_args(kind):
        raise InputError(f"The {name} is {value!r}. Choose one of {', '.join(get_args(kind))}.")
