"""The one pipeline that both methods share: train, observe, fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, make_dataclass, replace
from functools import cache
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np

from ..errors import InputError
from ..files.cohorts import Case, find_cases
from ..files.records import save_record
from ..files.selection import Labels
from ..files.volumes import Source, Spacing
from ..geometry.anatomy import Structure
from ..geometry.volume import Array, Grid, apply
from ..progress import Progress, part, silent
from .calibration import calibrate
from .examples import prepare
from .fitting import AlignedCohort, Fit, Guide, Observation
from .groundwork import Basis, Groundwork, lay_groundwork
from .observing import Hint, as_points, observe_scan
from .observing_shapes import observe_shape
from .quality import Calibration, Verdict
from .repair import doubt_damage
from .result import Result


@dataclass(frozen=True, eq=False)
class Trained:
    """All that a model file holds, but for the method's own settings and fitter."""

    basis: Basis
    structures: tuple[Structure, ...]
    landmark_names: tuple[str, ...]
    calibration: Calibration
    effort: float
    seed: int


class Prior(ABC):
    """A shape prior with the appearance of its scans. Points are LPS millimetres."""

    kind: ClassVar[str]
    Settings: ClassVar[type]
    Fitter: ClassVar[type]
    fitter: Any

    def __init__(self, *, effort: float = 1.0, seed: int = 0, **settings: Any) -> None:
        """`effort` scales the time spent on learning from scans."""
        if not 0 < effort <= 100 or seed < 0:
            raise InputError("The effort must be above 0 and at most 100, and the seed 0 or more.")
        self.effort, self.seed, self.settings = float(effort), int(seed), self.Settings(**settings)
        self.notes: tuple[str, ...] = ()
        """Warnings about the training cases. They name cases, so they are not saved."""
        self._state: Trained | None = None

    @abstractmethod
    def _learn(self, cohort: AlignedCohort, progress: Progress) -> Any:
        """The method's fitter."""

    def fit(
        self,
        images: Any,
        labels: Any,
        landmarks: Any = None,
        *,
        label: Labels = (),
        spacing: Spacing = None,
        progress: Progress = silent,
    ) -> Self:
        """Train on folders, or on lists of paths or images. Without `images`, on shape alone."""
        cases = find_cases(images, labels, landmarks)
        return self.fit_cases(cases, label=label, spacing=spacing, progress=progress)

    def fit_cases(
        self,
        cases: list[Case],
        *,
        label: Labels = (),
        spacing: Spacing = None,
        progress: Progress = silent,
    ) -> Self:
        examples = prepare(cases, label=label, spacing=spacing, progress=part(progress, 0, 0.03))
        self._require_suitable(examples.structures)
        middle = 0.85 if examples.cases[0].scan else 0.3
        groundwork = lay_groundwork(
            examples, effort=self.effort, seed=self.seed, progress=part(progress, 0.03, middle)
        )
        self.notes = examples.notes
        return self.fit_groundwork(groundwork, part(progress, middle, 1))

    def _require_suitable(self, structures: tuple[Structure, ...]) -> None:  # noqa: B027
        """Refuse, before the long work, a cohort that the method cannot learn from."""

    def fit_groundwork(self, groundwork: Groundwork, progress: Progress = silent) -> Self:
        """Finish training. One groundwork can serve several priors."""
        cohort, calibration = groundwork.cohort, Calibration()
        fitter = self._learn(cohort, part(progress, 0, 0.6))
        if groundwork.trials:
            unseen = fitter.without(groundwork.held_out)
            calibration = calibrate(unseen, groundwork.trials, part(progress, 0.6, 1))
        names = cohort.structures, cohort.landmark_names
        self._state = Trained(groundwork.basis, *names, calibration, self.effort, self.seed)
        self.fitter = fitter
        progress(1, "Trained")
        return self

    @property
    def trained(self) -> Trained:
        if self._state is None:
            raise InputError("The model is not trained. Call fit, or load a model file.")
        return self._state

    @property
    def structures(self) -> tuple[Structure, ...]:
        return self.trained.structures

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """Of the user's own landmarks."""
        return self.trained.landmark_names

    @property
    def grid(self) -> Grid:
        return self.trained.basis.grid

    @property
    def segments(self) -> bool:
        """Whether it was trained with scans."""
        return self.trained.basis.appearance is not None

    @property
    def prior_weight(self) -> float:
        return self.trained.calibration.prior_weight

    def summary(self) -> dict[str, float | int | str]:
        """What the model holds, what training chose and how well it did."""
        basis, names = self.trained.basis, [structure.name for structure in self.structures]
        facts: dict[str, float | int | str] = {"method": self.kind, "training cases": basis.cases}
        facts["structures"] = ", ".join(names) or "none"
        facts["segments scans"] = "yes" if self.segments else "no"
        facts["working voxel (mm)"] = " x ".join(f"{step:.3g}" for step in basis.grid.spacing)
        facts["prior weight"] = self.prior_weight
        measured = {
            "held-out Dice": self.trained.calibration.dice,
            "Dice kept by the grid": basis.kept,
        }
        for measure, values in measured.items():
            facts |= {f"{measure}, {n}": round(v, 3) for n, v in zip(names, values, strict=False)}
        return facts | dict(self.fitter.summary())

    def observe(
        self, scan: Source, *, hint: Hint = None, mirror: bool = False, spacing: Spacing = None
    ) -> Observation:
        """Locate the structures and gather the evidence: all of segmenting but the quick fit."""
        if (appearance := self.trained.basis.appearance) is None:
            raise InputError("This model knows shape alone. To segment, train one with --images.")
        return observe_scan(appearance, scan, hint, mirror, spacing)

    def observe_shape(
        self, shape: Any, *, complete: bool = False, spacing: Spacing = None
    ) -> Observation:
        """A label map, a surface or landmarks. Unless `complete`, parts of it may be doubted."""
        state = self.trained
        names = state.landmark_names
        observation = observe_shape(state.basis, state.structures, names, shape, complete, spacing)
        return doubt_damage(observation, self.fitter, state.basis.mean)

    def refit(
        self,
        observation: Observation,
        *,
        points: Any = None,
        pins: dict[str, Any] | None = None,
        prior_weight: float | None = None,
    ) -> Result:
        """Fit through boundary `points` and pinned landmarks.

        `prior_weight` multiplies the trained weight; 0 drops the prior's term.
        """
        factor = 1.0 if prior_weight is None else float(prior_weight)
        if not 0 <= factor < np.inf:
            raise InputError(f"The prior's weight is {prior_weight}. Give a number, 0 or more.")
        back = np.linalg.inv(observation.pose)

        def in_model(given: Any, what: str) -> Array:
            return apply(back, as_points(given, self.grid.ndim, observation.plane, what))

        pinned = {name: in_model(pin, "Pins")[0] for name, pin in (pins or {}).items()}
        boundary = None if points is None else in_model(points, "Boundary points")
        guide = Guide(boundary, observation.pins | pinned)
        drawn = observation.image is None  # The trained weight was set on scans.
        fit = self.fitter.fit(observation, guide, factor * (1 if drawn else self.prior_weight))
        return replace(
            self.result_of(fit),
            pose=observation.pose,
            source_grid=observation.source_grid,
            plane=observation.plane,
            verdict=self.trained.calibration.judge(observation, fit, self.structures),
        )

    def segment(
        self,
        scan: Source,
        *,
        hint: Hint = None,
        mirror: bool = False,
        spacing: Spacing = None,
        points: Any = None,
        pins: dict[str, Any] | None = None,
        prior_weight: float | None = None,
    ) -> Result:
        observation = self.observe(scan, hint=hint, mirror=mirror, spacing=spacing)
        return self.refit(observation, points=points, pins=pins, prior_weight=prior_weight)

    def repair(self, shape: Any, *, points: Any = None, spacing: Spacing = None) -> Result:
        """Complete a partial or damaged shape."""
        return self.refit(self.observe_shape(shape, spacing=spacing), points=points)

    def describe(self, shape: Any, *, spacing: Spacing = None) -> Result:
        """The coordinates and landmarks of a shape that is taken as it is."""
        return self.refit(self.observe_shape(shape, complete=True, spacing=spacing))

    def shape_at(self, coordinates: Array) -> Result:
        """The model's own shape at these coordinates, in model space."""
        return self.result_of(self.fitter.shape_at(coordinates))

    def result_of(self, fit: Fit) -> Result:
        """A fit as a result in model space."""
        grid, topology = self.grid, self.trained.basis.topology
        pose, verdict = np.eye(grid.ndim + 1), Verdict((1.0,) * len(self.structures))
        return Result(fit, self.structures, topology, grid, pose, grid, None, verdict)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        record = self.record_type()(self.trained, self.settings, self.fitter)
        save_record(path, record, kind=self.kind, overwrite=overwrite)

    @classmethod
    @cache
    def record_type(cls) -> type:
        parts = [("trained", Trained), ("settings", cls.Settings), ("fitter", cls.Fitter)]
        return make_dataclass(cls.kind, parts)

    @classmethod
    def from_record(cls, record: Any) -> Self:
        model = cls(effort=record.trained.effort, seed=record.trained.seed)
        model._state, model.settings, model.fitter = record.trained, record.settings, record.fitter
        return model
