"""The diffusion-map prior (Thorstensen et al.)."""

from ..errors import InputError
from ..geometry.anatomy import Structure
from ..geometry.volume import Array
from ..progress import Progress
from .fitting import AlignedCohort
from .prior import Prior
from .result import Result
from .shape_fitter import ShapeFitter
from .shape_settings import ShapeSettings


class ShapePrior(Prior):
    """Segments and repairs with a level set drawn to the manifold of the training shapes.

    The keywords are `effort`, `seed` and the fields of `ShapeSettings`.
    """

    kind = "shape"
    Settings = ShapeSettings
    Fitter = ShapeFitter
    settings: ShapeSettings
    fitter: ShapeFitter

    def _require_suitable(self, structures: tuple[Structure, ...]) -> None:
        if not structures:
            raise InputError(
                "The diffusion-map prior learns from label maps, and there are none. "
                "Give labels, or train the wavelet model on the landmarks."
            )

    def _learn(self, cohort: AlignedCohort, progress: Progress) -> ShapeFitter:
        return ShapeFitter.learn(cohort, self.settings, self.seed, progress)

    @property
    def embedding(self) -> Array:
        """The training shapes' diffusion coordinates, (cases, dimension)."""
        return self.fitter.space.manifold.embedding.coordinates

    def morph(self, first: int, second: int, share: float) -> Result:
        """The shape at `share` (0 to 1) of the way between two rows of `embedding`."""
        return self.result_of(self.fitter.between(first, second, share))
