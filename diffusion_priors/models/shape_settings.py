"""The diffusion-map prior's settings. None means that training chooses."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ..manifold.options import Graph, Metric, Options, Preimage, require_choice

ImageTerm = Literal["learned", "threshold", "edge"]


@dataclass(frozen=True)
class ShapeSettings:
    image_term: ImageTerm = field(
        default="learned",
        metadata={
            "help": "What moves the surface: learned evidence, or the paper's local threshold "
            "(eq. 40) or edges with a balloon force (eq. 41)."
        },
    )
    metric: Metric = field(default="l2", metadata={"help": "The distance between two shapes."})
    graph: Graph = field(
        default="full", metadata={"help": "Which training shapes the kernel connects."}
    )
    preimage: Preimage = field(
        default="karcher",
        metadata={
            "help": "The way on to the manifold: as a Karcher mean (Algorithm 1) or at "
            "constant embedding (Algorithm 2)."
        },
    )
    bandwidth: float | None = field(
        default=None,
        metadata={
            "help": "The kernel's width, as a multiple of the median distance between shapes."
        },
    )
    dimension: int | None = field(
        default=None, metadata={"help": "The number of diffusion coordinates."}
    )
    neighbours: int | None = field(
        default=None, metadata={"help": "The number of training shapes that a fit blends."}
    )
    diffusion_time: int = field(
        default=1, metadata={"help": "Steps of the random walk; more stress the coarse modes."}
    )
    normalise_density: bool = field(
        default=True,
        metadata={"help": "Keep the embedding independent of how densely the shapes are sampled."},
    )

    def __post_init__(self) -> None:
        require_choice("image term", self.image_term, ImageTerm)
        Options(**self.given())

    def given(self) -> dict[str, Any]:
        """The manifold's options that are not left to training."""
        chosen = {name: value for name, value in asdict(self).items() if value is not None}
        del chosen["image_term"]
        return chosen
