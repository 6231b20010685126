"""Learning a diffusion-wavelet fitter from an aligned cohort (the paper's Algorithm 1)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..geometry.procrustes import fit_similarity, generalised_procrustes
from ..geometry.volume import Array, Volume, apply
from ..progress import Progress, part, silent
from ..wavelets.contacts import find_contacts
from ..wavelets.correspondence import correspond
from ..wavelets.measures import compactness, generalisation, specificity
from ..wavelets.mesh import Mesh, joined
from ..wavelets.operators import shape_map_operator, spatial_operator
from ..wavelets.patches import PatchModel, learn_patches
from ..wavelets.shape_model import ShapeModel, global_model, wavelet_model
from ..wavelets.tree import WaveletTree
from .fitting import AlignedCohort
from .wavelet_fitter import WaveletFitter
from .wavelet_settings import Search, WaveletSettings

_LEAST_SCANS = 3
"""For patches: a mean of fewer would show one person's scan."""
_PATCHES = 400


def learn_fitter(
    cohort: AlignedCohort, settings: WaveletSettings, seed: int = 0, progress: Progress = silent
) -> WaveletFitter:
    search = settings.search if cohort.structures else "patches"
    images = _patch_images(cohort, search)
    mesh, shapes, measures = _landmarks(cohort, settings, part(progress, 0, 0.7))
    progress(0.7, "Building the wavelet model")
    aligned = align(shapes)
    learn = model_learner(aligned, settings, seed)
    model = learn(aligned)
    progress(0.85, "Measuring the wavelet model")
    measures["compactness (modes for 95%)"] = compactness(aligned)
    if len(shapes) > 1:
        measures["generalisation (mm)"] = round(generalisation(learn, aligned), 3)
        measures["specificity (mm)"] = round(specificity(model, aligned, seed=seed), 3)
    progress(0.9, "Learning the landmarks' appearance")
    return WaveletFitter(
        model,
        mesh,
        _names(cohort, mesh),
        find_contacts(mesh, shapes, float(cohort.grid.spacing.min())),
        search,
        _patches(images, shapes, mesh, search, settings.patch_share) if images else None,
        {"basis": settings.basis, "operator": settings.operator, **measures},
    )


def align(shapes: Array) -> Array:
    """Procrustes-aligned shapes (N, n, d), whose mean lies where the shapes lay."""
    aligned, mean, _ = generalised_procrustes(shapes)
    return apply(fit_similarity(mean, shapes.mean(axis=0), scale=False), aligned)


def model_learner(
    aligned: Array, settings: WaveletSettings, seed: int = 0
) -> Callable[[Array], ShapeModel]:
    """What learns a model from some of these shapes. The wavelet tree is built once, from all."""
    variance, limit = settings.variance or 0.99, settings.limit or 3.0
    if settings.basis == "pca":
        return lambda shapes: replace(global_model(shapes, variance=variance), limit=limit)
    if settings.operator == "spatial":
        operator = spatial_operator(aligned.mean(axis=0))
    else:
        operator = shape_map_operator(aligned, seed=seed)
    tree = WaveletTree().fit(operator)
    return lambda shapes: replace(wavelet_model(shapes, tree, variance=variance), limit=limit)


def _landmarks(
    cohort: AlignedCohort, settings: WaveletSettings, progress: Progress
) -> tuple[Mesh, Array, dict[str, float | int | str]]:
    """Every case's landmarks, and measures of those that had to be made."""
    named = [case.landmarks for case in cohort.cases if case.landmarks is not None]
    if not cohort.structures:
        return joined([], named[0])[0], np.array(named), {}
    found = correspond(
        [case.distances for case in cohort.cases if case.distances is not None],
        cohort.grid,
        known=[case.known for case in cohort.cases],
        anchors=np.array(named) if named else None,
        count=settings.surface_points,
        progress=progress,
    )
    measures: dict[str, float | int | str] = {
        f"distance to the surface (mm), {structure.name}": round(float(error), 3)
        for structure, error in zip(cohort.structures, found.errors.mean(axis=0), strict=True)
    }
    measures["folded faces"] = sum(int(found.mesh.folded(each).sum()) for each in found.shapes)
    return found.mesh, found.shapes, measures


def _names(cohort: AlignedCohort, mesh: Mesh) -> tuple[str, ...]:
    owners = (cohort.structures[index].name for index in mesh.parts[: mesh.dense])
    names = [f"{owner}-{number}" for number, owner in enumerate(owners, 1)]
    taken = set(cohort.landmark_names)
    return (
        *(f"{name} (surface)" if name in taken else name for name in names),
        *cohort.landmark_names,
    )


def _patch_images(cohort: AlignedCohort, search: Search) -> list[Volume]:
    """The scans from which patches are learned; none if the search needs no patches."""
    if search != "patches" and not (cohort.landmark_names and search == "evidence"):
        return []
    images = [case.image for case in cohort.cases if case.image is not None]
    different = len({hash(image.tobytes()) for image in images})
    if 0 < different < _LEAST_SCANS:
        raise InputError(
            f"Learning the landmarks' appearance needs at least {_LEAST_SCANS} different scans, "
            f"and the cohort has {different}. Add cases, or train without scans."
        )
    return [Volume(image, cohort.grid.affine) for image in images]


def _patches(
    images: list[Volume], shapes: Array, mesh: Mesh, search: Search, share: float | None
) -> PatchModel:
    named = np.arange(mesh.dense, len(mesh.parts))
    if search == "evidence" or not mesh.dense:
        return learn_patches(images, shapes, named, len(named))
    keep = _PATCHES if share is None else max(round(share * mesh.dense), 10)
    candidates = np.unique(np.linspace(0, mesh.dense - 1, 2 * max(keep, _PATCHES)).astype(int))
    return learn_patches(images, shapes, np.r_[candidates, named], keep + len(named))
