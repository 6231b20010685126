"""The diffusion-wavelet fitter: one shape model, and the search that suits each observation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from ..errors import InputError
from ..geometry.anatomy import Landmarks
from ..geometry.procrustes import fit_similarity
from ..geometry.volume import Array, Volume
from ..wavelets.boundary import Boundary
from ..wavelets.contacts import sealed
from ..wavelets.denoising import misplaced
from ..wavelets.guidance import Guidance
from ..wavelets.image_search import refine_named, search_gradients, search_patches
from ..wavelets.mesh import Mesh
from ..wavelets.patches import PatchModel
from ..wavelets.placement import Placement, radius_of
from ..wavelets.shape_model import ShapeModel
from ..wavelets.surface_search import search_surface
from .fitting import Fit, Guide, Observation
from .wavelet_settings import Search

_EVEN_DOUBT = 0.03
"""The lack of trust at which image and model count equally. It is small because the evidence
goes wrong round a hidden region well before trust has fallen far."""


@dataclass(frozen=True, eq=False)
class WaveletFitter:
    model: ShapeModel
    mesh: Mesh
    names: tuple[str, ...]
    contacts: Array
    search: Search
    patches: PatchModel | None
    """Of the named points alone, unless the search is by patches."""
    measures: dict[str, float | int | str]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def fit(self, observation: Observation, guide: Guide, prior_weight: float) -> Fit:
        if observation.pins and not observation.complete and prior_weight:
            guide = self._without_misplaced(guide, observation.pins)
        guidance = self._guidance(guide)
        voxel = float(observation.grid.spacing.min())
        if observation.evidence is None and observation.image is None:
            points, support = self._complete(guidance)
        else:
            points, support = self._search(observation, guidance, prior_weight)
        if self.mesh.dense:
            width = self.mesh.edge_length(self.model.mean)
            points = sealed(self.mesh, self.mesh.unfolded(points), self.contacts, voxel, support)
        else:
            width = 0.1 * radius_of(self.model.mean)
        points = guidance.met(self.mesh, points, width)
        support[guidance.pinned] = 1
        return self._fit_of(points, self.model.coefficients(points), np.clip(support, 0, 1))

    def _search(
        self, observation: Observation, guidance: Guidance, prior_weight: float
    ) -> tuple[Array, Array]:
        mesh, affine = self.mesh, observation.grid.affine
        placement = Placement(self.model, prior_weight)
        belief = Volume(_belief(observation.trust, prior_weight), affine)
        image = None if observation.image is None else Volume(observation.image, affine)
        if image is not None and self.search == "gradients":
            return search_gradients(placement, image, mesh, guidance)
        if image is not None and self.patches is not None and self.search == "patches":
            return search_patches(placement, self.patches, image, belief, mesh, guidance)
        if observation.evidence is None or not mesh.dense:
            raise InputError("This model has only landmarks. Give it landmarks, not a surface.")
        fields = [Volume(field, affine) for field in _fields(observation.evidence)]
        edge = mesh.edge_length(self.model.mean)
        boundary = Boundary(fields, belief, mesh, edge, guidance.boundary)
        points, support = search_surface(placement, boundary, guidance)
        if image is not None and self.patches is not None and self.search == "evidence":
            named = self.patches.index
            points[named], support[named] = refine_named(points[named], self.patches, image, belief)
        return points, support

    def _complete(self, guidance: Guidance) -> tuple[Array, Array]:
        """The likeliest shape that has the pinned landmarks."""
        mean, support = self.model.mean, np.zeros(len(self.names))
        if len(guidance.pinned) == len(mean):
            return mean, support
        enough = len(guidance.pinned) >= mean.shape[1]
        start = fit_similarity(mean[guidance.pinned], guidance.pins) if enough else None
        placement = Placement(self.model, 1.0, start)
        weight = (0.005 * radius_of(mean)) ** -2
        for detail in (0.0, 1.0, 1.0):
            placement.step(guidance.pulls(self.mesh, placement.points, weight), detail)
        return placement.points, support

    def _without_misplaced(self, guide: Guide, given: dict[str, Array]) -> Guide:
        """Frees the given landmarks that the model rejects, unless the user has put them anew."""
        guidance = self._guidance(Guide(pins=guide.pins))
        rejected = misplaced(self.model, guidance.pins, guidance.pinned)
        kept = {
            name: pin
            for (name, pin), wrong in zip(guide.pins.items(), rejected, strict=True)
            if not (wrong and pin is given.get(name))
        }
        return replace(guide, pins=kept)

    def _guidance(self, guide: Guide) -> Guidance:
        ndim = self.model.mean.shape[1]
        for name in guide.pins:
            if name not in self._numbers:
                raise InputError(
                    f"The model has no landmark named {name!r}. Use its own names, such as "
                    f"{self.names[-1]!r}."
                )
        boundary = np.zeros((0, ndim)) if guide.boundary is None else guide.boundary
        if len(boundary) and not self.mesh.dense:
            raise InputError(
                "This model has no surface for boundary points. Pin landmarks instead."
            )
        pinned = np.array([self._numbers[name] for name in guide.pins], int)
        return Guidance(pinned, np.reshape(list(guide.pins.values()), (-1, ndim)), boundary)

    def _fit_of(self, points: Array, coefficients: Array, support: Array | None = None) -> Fit:
        standard = coefficients / self.model.deviations
        return Fit(
            coordinates=coefficients,
            strain=float(np.sqrt(standard @ standard / max(len(standard), 1))),
            surfaces=self.mesh.surfaces(points) or None,
            landmarks=Landmarks(points, self.names),
            support=support,
        )

    def without(self, cases: Sequence[int]) -> Self:
        return replace(self, model=self.model.without(cases))

    def shape_at(self, coordinates: Array) -> Fit:
        coefficients = np.asarray(coordinates, float)
        if coefficients.shape != self.model.deviations.shape:
            raise InputError(f"This model's shapes have {len(self.model.deviations)} coefficients.")
        return self._fit_of(self.model.shape(coefficients), coefficients)

    def summary(self) -> dict[str, float | int | str]:
        return {
            "landmarks": len(self.names),
            "levels": len(np.unique(self.model.levels)),
            "modes": len(self.model.levels),
            "search": self.search,
            **self.measures,
        }


def _fields(evidence: Array) -> list[Array]:
    """For each structure, how much likelier its best rival is."""
    return [
        reduce(np.maximum, [*evidence[:label], *evidence[label + 1 :]]) - evidence[label]
        for label in range(1, len(evidence))
    ]


def _belief(trust: Array, prior_weight: float) -> Array:
    """The image's share against the model's, in each voxel."""
    trust = trust.astype(np.float32)
    doubt = np.square((1 - trust) * np.float32(prior_weight / _EVEN_DOUBT))
    return np.asarray(trust / (trust + doubt + np.float32(1e-9)))
