"""The diffusion-wavelet prior: corresponding landmarks, and local modes that a person can read."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError
from ..files.cohorts import kind_of
from ..files.markups import read_landmarks
from ..files.volumes import Spacing
from ..geometry.volume import Array
from ..progress import Progress
from ..wavelets.denoising import denoise
from .fitting import AlignedCohort, Observation
from .observing_shapes import observe_shape
from .prior import Prior
from .result import Result
from .wavelet_fitter import WaveletFitter
from .wavelet_settings import WaveletSettings
from .wavelet_training import learn_fitter


@dataclass(frozen=True)
class Mode:
    level: int
    """0 is the coarsest."""
    index: int
    """Its rank within the level; 0 varies most."""
    deviation: float
    """The standard deviation of its coefficient, in mm."""


class WaveletPrior(Prior):
    """A mode's number is its place in `modes`, and in a result's `coefficients`."""

    kind: ClassVar[str] = "wavelet"
    Settings: ClassVar[type] = WaveletSettings
    Fitter: ClassVar[type] = WaveletFitter
    fitter: WaveletFitter

    def _learn(self, cohort: AlignedCohort, progress: Progress) -> WaveletFitter:
        return learn_fitter(cohort, self.settings, self.seed, progress)

    def observe_shape(
        self, shape: Any, *, complete: bool = False, spacing: Spacing = None
    ) -> Observation:
        """As for any prior; it also takes back the landmarks of this model's own results."""
        if kind_of(shape) != "landmarks":
            return super().observe_shape(shape, complete=complete, spacing=spacing)
        basis, names = self.trained.basis, self.landmark_names
        if self.fitter.names[0] in read_landmarks(shape).names:
            basis, names = replace(basis, mean_landmarks=self.fitter.model.mean), self.fitter.names
        return observe_shape(basis, self.structures, names, shape, complete, spacing)

    @property
    def modes(self) -> list[Mode]:
        levels, deviations = self.fitter.model.levels, self.fitter.model.deviations
        ranks = np.arange(len(levels)) - np.searchsorted(levels, levels)
        return [*map(Mode, levels.tolist(), ranks.tolist(), deviations.tolist())]

    def mode_shape(self, sliders: dict[int, float]) -> Result:
        """The mean shape, moved along some modes by so many standard deviations."""
        deviations = self.fitter.model.deviations
        standard = np.zeros(len(deviations))
        for mode, value in sliders.items():
            standard[self._checked(mode)] = value
        return self.shape_at(standard * deviations)

    def mode_extent(self, mode: int) -> Array:
        """The mm that each landmark moves for one standard deviation of the mode."""
        model = self.fitter.model
        lengths = np.linalg.norm(model.fields[self._checked(mode)], axis=0)
        return np.asarray(lengths * model.deviations[mode])

    def denoise(self, points: Array) -> Array:
        """All the model's landmarks (n, d), in any pose, cleaned of noise and outliers."""
        points, mean = np.asarray(points, float), self.fitter.model.mean
        if points.shape != mean.shape or not np.isfinite(points).all():
            raise InputError(f"Give all {len(mean)} landmarks, with {mean.shape[1]} numbers each.")
        return denoise(self.fitter.model, points)

    def _checked(self, mode: int) -> int:
        count = len(self.fitter.model.levels)
        if mode not in range(count):
            raise InputError(f"There is no mode {mode}: the model has {count}, numbered from 0.")
        return mode
