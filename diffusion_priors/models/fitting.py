"""What passes between the pipeline and a method's fitter.

Fitters work in model space: millimetres, with position, rotation and size taken out by each
case's pose. All their arrays lie on one working grid there, whose axes are those of the space.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self

from ..geometry.anatomy import Landmarks, Structure
from ..geometry.resampling import covered
from ..geometry.surfaces import Surface
from ..geometry.volume import Array, Grid


@dataclass(frozen=True, eq=False)
class AlignedCase:
    """A training case in model space."""

    pose: Array
    """Model space to the patient's millimetres."""
    distances: Array | None
    """(structures, *grid.shape) signed distances; None if the case has only landmarks."""
    known: Array
    """Where the labels' field of view covers the grid. Beyond it, `distances` is continued."""
    landmarks: Array | None
    """(n, d) the user's own points."""
    image: Array | None
    """Scaled intensities, roughly -1 to 1; None for a model of shape alone."""


@dataclass(frozen=True, eq=False)
class AlignedCohort:
    grid: Grid
    structures: tuple[Structure, ...]
    landmark_names: tuple[str, ...]
    cases: list[AlignedCase]


@dataclass(frozen=True, eq=False)
class Observation:
    """All that a fit needs to know of one scan or drawn shape. It is small and can be saved."""

    source_grid: Grid
    """The grid on which the result is wanted, in the patient's millimetres."""
    pose: Array
    """Model space to the patient's millimetres, right to within a few voxels and degrees."""
    grid: Grid
    evidence: Array | None
    """(1 + structures, *grid.shape) log-probabilities, background first."""
    trust: Array
    """0 to 1: how far to believe the evidence. It is 0 outside the scan."""
    image: Array | None
    signs: dict[str, float] = field(default_factory=dict)
    """Measures of how familiar the scan looked, for the quality estimate."""
    notes: tuple[str, ...] = ()
    """Reasons to flag the result."""
    plane: Array | None = None
    """Where a 2D scan lies in 3D."""
    complete: bool = False
    """Whether a drawn shape is taken as it is, rather than repaired."""
    pins: dict[str, Array] = field(default_factory=dict)
    """The shape itself, in model space, if it was given as landmarks."""

    @cached_property
    def view(self) -> Array:
        """Which voxels of `grid` lie within the source."""
        return covered(self.grid.moved(self.pose), self.source_grid)


@dataclass(frozen=True, eq=False)
class Guide:
    """The user's corrections."""

    boundary: Array | None = None
    """(n, d) points on the true boundary; each belongs to the structure nearest to it."""
    pins: dict[str, Array] = field(default_factory=dict)
    """Landmarks, by name, that stay where they are put."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted shape in the observation's model space.

    It is either `fields` or `surfaces`, one for each structure, or just landmarks.
    """

    coordinates: Array
    """Diffusion coordinates or wavelet coefficients."""
    strain: float
    """How far the shape is from the model; about 1 for an unseen shape of the same kind."""
    fields: Array | None = None
    """(structures, *grid.shape), negative inside. Where several are negative the least wins."""
    surfaces: list[Surface] | None = None
    landmarks: Landmarks | None = None
    support: Array | None = None
    """0 to 1 for each landmark: how far the image backs it."""


class Fitter(Protocol):
    """A learned shape model. It is a dataclass of arrays and numbers, so that it can be saved."""

    def fit(self, observation: Observation, guide: Guide, prior_weight: float) -> Fit:
        """A weight of 1 is about right, and 0 drops the prior's term and nothing else."""

    def without(self, cases: Sequence[int]) -> Self:
        """The model as if these training cases had not been seen; cheap."""

    def shape_at(self, coordinates: Array) -> Fit:
        """The model's own shape at these coordinates; zeros give a typical one."""

    def summary(self) -> dict[str, float | int | str]:
        """The settings that training chose and what it measured, for people to read."""
