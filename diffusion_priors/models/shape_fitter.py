"""The diffusion-map prior as the pipeline's fitter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..errors import InputError
from ..geometry.resampling import resample
from ..geometry.volume import Array, Grid, Volume
from ..manifold.evolution import evolve
from ..manifold.image_terms import EdgeTerm, ThresholdTerm
from ..manifold.level_set import settle
from ..manifold.metrics import Blend
from ..manifold.options import Options
from ..manifold.probes import Probes
from ..manifold.shapes import Shapes
from ..manifold.space import ShapeSpace
from ..manifold.tuning import choose_options
from ..progress import Progress
from .fitting import AlignedCohort, Fit, Guide, Observation
from .shape_settings import ShapeSettings

_WEIGHT_ON_DRAWINGS = 0.25  # A drawn boundary is surer than one that was read from a scan.


@dataclass(frozen=True, eq=False)
class ShapeFitter:
    grid: Grid
    space: ShapeSpace
    spread: float
    """The RMS distance in mm from a left-out training shape to its pre-image."""
    threshold: ThresholdTerm | None = None
    edge: EdgeTerm | None = None

    @classmethod
    def learn(
        cls, cohort: AlignedCohort, settings: ShapeSettings, seed: int, progress: Progress
    ) -> Self:
        distances = [case.distances for case in cohort.cases if case.distances is not None]
        images = [case.image for case in cohort.cases if case.image is not None]
        grid, given = cohort.grid, settings.given()
        progress(0, "Storing the shapes")
        shapes = Shapes.pack(distances, grid)
        probes = Probes.scatter(shapes, seed)
        features = probes.of_training(shapes, Options(**given).metric)
        options, error = choose_options(
            features, shapes.grid.to_world(probes.indices), given, progress
        )
        # Few or equal shapes show too little spread, and no shape is surer than its voxels.
        spread = max(error, 0.4 * float(grid.spacing.min()), 0.15 * shapes.radius / len(distances))
        fitter = cls(grid, ShapeSpace(shapes, probes, options), spread)
        if images and settings.image_term == "threshold":
            return replace(fitter, threshold=ThresholdTerm.learn(images, distances, grid.spacing))
        if images and settings.image_term == "edge":
            return replace(fitter, edge=EdgeTerm.learn(images, distances, grid.spacing))
        return fitter

    def fit(self, observation: Observation, guide: Guide, prior_weight: float) -> Fit:
        grid, term = observation.grid, self.threshold or self.edge
        if guide.pins or observation.evidence is None:
            raise InputError(
                "The diffusion-map prior has no landmarks. Give a label map and points on its "
                "boundary, or use a wavelet model."
            )
        points = np.empty((0, grid.ndim)) if guide.boundary is None else guide.boundary
        if observation.image is None:
            prior_weight *= _WEIGHT_ON_DRAWINGS
        if term is None or observation.image is None:
            trust = Volume(observation.trust, grid.affine)
            fields, projection = settle(
                self.space, observation.evidence, trust, points, prior_weight, self.spread
            )
        else:
            forces = term.forces(observation.image.astype(np.float32), grid.spacing)
            view = Volume(observation.view.astype(np.float32), grid.affine)
            fields, projection = evolve(self.space, forces, view, points, prior_weight, self.spread)
        return _fit_of(fields, projection.coordinates, projection.error / self.spread)

    def without(self, cases: Sequence[int]) -> Self:
        rest = np.delete(np.arange(len(self.space.shapes.levels)), list(cases))
        return replace(self, space=self.space.only(rest)) if len(rest) else self

    def shape_at(self, coordinates: Array) -> Fit:
        target, dimension = np.asarray(coordinates, float), self.space.options.dimension
        if target.shape != (dimension,) or not np.isfinite(target).all():
            raise InputError(f"This model has {dimension} coordinates. Give a number for each.")
        return self._made(self.space.manifold.preimage(target), target)

    def between(self, first: int, second: int, share: float) -> Fit:
        manifold = self.space.manifold
        blend = manifold.between(first, second, share)
        distances = manifold.distances(blend.of(manifold.features))
        return self._made(blend, manifold.embedding.extend(distances))

    def summary(self) -> dict[str, float | int | str]:
        options = self.space.options
        return {
            "image term": "threshold" if self.threshold else "edge" if self.edge else "learned",
            "metric": options.metric,
            "graph": options.graph,
            "pre-image": options.preimage,
            "bandwidth": options.bandwidth,
            "dimension": options.dimension,
            "neighbours": min(
                options.neighbours or options.dimension + 1, len(self.space.shapes.levels)
            ),
            "leave-one-out error (mm)": round(self.spread, 3),
        }

    def _made(self, blend: Blend, coordinates: Array) -> Fit:
        shapes = self.space.shapes
        fields = [
            resample(Volume(field, shapes.affine), self.grid, fill=None)
            for field in shapes.fields(blend)
        ]
        return _fit_of(np.stack(fields), coordinates, 0.0)


def _fit_of(fields: Array, coordinates: Array, strain: float) -> Fit:
    # Measured against the background, touching structures overlap, and the least wins.
    return Fit(coordinates, strain, fields=((fields[1:] - fields[0]) / 2).astype(np.float32))
