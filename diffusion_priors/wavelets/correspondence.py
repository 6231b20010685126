"""Corresponding landmarks from signed distances, for any topology (sections 4.1, 4.2).

One even mesh of the typical shape is pulled onto every case. The paper optimises the landmarks
over the group by description length instead, which takes hours.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from ..geometry.resampling import sample
from ..geometry.volume import Array, Grid, Volume, affine_of
from ..progress import Progress, silent
from .boundary import Boundary, main_contour
from .guidance import Guidance
from .mesh import Mesh, joined
from .placement import Placement, radius_of
from .remeshing import even_surface
from .shape_model import ShapeModel
from .surface_search import search_surface

_EDGE = 1.5
"""In voxels, unless that would make more landmarks than `_MOST`."""
_MOST = {2: 500, 3: 3000}
_LEAST = {2: 24, 3: 120}
"""For one structure."""


@dataclass(frozen=True, eq=False)
class Correspondence:
    mesh: Mesh
    shapes: Array
    """(cases, n, d)"""
    errors: Array
    """(cases, structures) the mean mm from the landmarks to the true surface."""


def correspond(
    distances: list[Array],
    grid: Grid,
    *,
    known: list[Array] | None = None,
    anchors: Array | None = None,
    count: int | None = None,
    progress: Progress = silent,
) -> Correspondence:
    """Landmarks on roughly aligned cases, each given as distances (structures, *grid.shape).

    Only what is `known` of a case attracts them. Named `anchors` (cases, k, d) take the surface
    points near them along, and come last among the landmarks.
    """
    known = known or [np.ones(grid.shape, bool)] * len(distances)
    anchors = np.zeros((len(distances), 0, grid.ndim)) if anchors is None else anchors
    fields = [
        _typical_field([case[part] for case in distances], known, grid)
        for part in range(len(distances[0]))
    ]
    counts = _counts(fields, count)
    surfaces = [even_surface(field, wanted) for field, wanted in zip(fields, counts, strict=True)]
    mesh, template = joined(surfaces, anchors.mean(axis=0))
    model, edge = _smooth_model(mesh, template), mesh.edge_length(template)
    shapes, errors = [], []
    for number, (case, seen, pins) in enumerate(zip(distances, known, anchors, strict=True)):
        progress(number / len(distances), "Placing corresponding landmarks")
        volumes = [Volume(field, grid.affine) for field in case]
        belief = Volume(seen.view(np.uint8), grid.affine)
        guidance = Guidance(np.arange(mesh.dense, len(template)), pins, pins[:0])
        boundary = Boundary(volumes, belief, mesh, edge, guidance.boundary)
        points, _ = search_surface(Placement(model, 1.0), boundary, guidance)
        points[mesh.dense :] = pins
        shapes.append(mesh.unfolded(points))
        errors.append(
            [
                np.average(np.abs(sample(volume, own)), weights=sample(belief, own) + 1e-9)
                for volume, own in zip(volumes, mesh.split(shapes[-1]), strict=True)
            ]
        )
    return Correspondence(mesh, np.array(shapes), np.array(errors))


def _typical_field(distances: list[Array], known: list[Array], grid: Grid) -> Volume:
    """The mean distance, lowered to enclose more than the usual volume.

    A mean erodes thin parts, and a surface shrinks into one more readily than it grows one. So
    the more is eroded, the more is added.
    """
    voxel = float(grid.spacing.min())
    total, weight = np.zeros((2, *grid.shape), np.float32)
    sizes = []
    for distance, seen in zip(distances, known, strict=True):
        if (distance < 0).any():
            share = np.where(seen, np.float32(1), np.float32(0.1))
            total += share * np.minimum(distance, 8 * voxel)
            weight += share
            sizes.append(np.sum((distance < 0) & seen))
    mean = ndimage.gaussian_filter(total / weight, 0.7)
    usual = max(float(np.mean(sizes)), 8)
    spare = np.clip(2 * (1 - np.count_nonzero(mean < 0) / usual), 0.1, 0.5)
    level = np.quantile(mean, min((1 + spare) * usual / mean.size, 0.9))
    # Closed at the grid's border, or points there would find no zero level to settle on.
    closed = np.abs(np.pad(mean - level, 1, mode="edge")) * (1 - 2 * np.pad(mean < level, 1))
    back = affine_of(np.eye(grid.ndim), -np.ones(grid.ndim))
    return Volume(closed.astype(np.float32), grid.affine @ back)


def _counts(fields: list[Volume], total: int | None) -> list[int]:
    """How many landmarks each structure gets."""
    ndim = fields[0].ndim
    areas = np.array([main_contour(field).area for field in fields])
    if total is None:
        share = (_EDGE * fields[0].spacing.min()) ** (ndim - 1) * (0.87 if ndim == 3 else 1)
        total = min(areas.sum() / share, _MOST[ndim])
        return [max(round(total * area / areas.sum()), _LEAST[ndim]) for area in areas]
    return [max(round(total * area / areas.sum()), _LEAST[ndim] // 4) for area in areas]


def _smooth_model(mesh: Mesh, template: Array) -> ShapeModel:
    """Deformations that need no training: a Gaussian process of several widths, by Nystrom."""
    count, ndim = template.shape
    radius = radius_of(template)
    knots = np.unique(np.r_[np.linspace(0, count - 1, 500).astype(int), mesh.dense : count])
    squared = cdist(template, template[knots], "sqeuclidean") / radius**2
    kernel = sum(width**2 * np.exp(-squared / (2 * width**2)) for width in (1, 0.4, 0.15))
    own = mesh.parts[:, None] == mesh.parts[knots]
    kernel = (0.15 * radius) ** 2 * (kernel + own * 0.1 * np.exp(-2 * squared))
    values, vectors = np.linalg.eigh(kernel[knots])
    rank = min(100, int(np.sum(values > 1e-8 * values[-1])))
    fields = (kernel @ vectors[:, ::-1][:, :rank] / np.sqrt(values[::-1][:rank])).T
    return ShapeModel(
        template,
        np.repeat(fields, ndim, axis=0)[:, None].astype(np.float32),
        np.tile(np.arange(ndim), rank)[:, None],
        np.repeat(np.log2(np.arange(rank) // 4 + 1).astype(int), ndim),
        np.arange(rank * ndim),
        np.ones(rank * ndim),
        np.zeros((0, rank * ndim)),
        np.inf,
    )
