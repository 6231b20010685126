"""The figures of an analysis."""

from typing import Any

import numpy as np

from ..geometry.surfaces import Surface, unit
from ..geometry.volume import Array
from .case_page import panels
from .comparison import ALPHA, Comparison, Difference
from .shapes import Shapes

# Where the eye is and which way is up, in LPS.
_VIEWS = {
    "Superior": ((0, 0, 1), (0, -1, 0)),
    "Inferior": ((0, 0, -1), (0, -1, 0)),
    "Anterior": ((0, -1, 0), (0, 0, 1)),
    "Posterior": ((0, 1, 0), (0, 0, 1)),
    "Left": ((1, 0, 0), (0, 0, 1)),
    "Right": ((-1, 0, 0), (0, 0, 1)),
}
_MARKERS = "os^Dv<>P"


def map_figure(shapes: Shapes, found: Difference) -> Any:
    """The mean shape coloured by the difference: a row for each structure, and for landmarks."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.figure import Figure

    mesh, values = shapes.mesh, found.difference_mm
    limit, signed = max(np.abs(values).max(), 1e-6), values.min() < 0
    colors = ScalarMappable(Normalize(-limit * signed, limit), "coolwarm" if signed else "YlOrRd")
    parts = dict(enumerate(one.name for one in shapes.structures))
    parts |= {-1: "Landmarks"} if mesh.dense < len(values) else {}
    views = _views(found.mean.shape[1], list(_VIEWS)[:: 1 if mesh.dense else 2])
    width = 1.5 if len(views) > 3 else 3.0
    figure = Figure((width * len(views) + 1.2, width * len(parts) + 0.5), layout="constrained")
    grid = figure.subplots(len(parts), len(views), squeeze=False)
    significant = found.points.p_corrected <= ALPHA
    for row, (part, name) in zip(grid, parts.items(), strict=True):
        own, faces = mesh.parts == part, mesh.faces[mesh.parts[mesh.faces[:, 0]] == part]
        centre = (found.mean[own].min(axis=0) + found.mean[own].max(axis=0)) / 2
        reach = 0.55 * np.ptp(found.mean[own], axis=0).max()
        for panel, (title, turn) in zip(row, views.items(), strict=True):
            points = (found.mean - centre) @ turn.T
            if part >= 0:
                _draw_surface(panel, Surface(points, faces), values, significant, colors)
            else:
                rims = np.where(significant[own], 1.6, 0.2)
                panel.scatter(*points[own, :2].T, 40, colors.to_rgba(values[own]), lw=rims, ec="k")
            panel.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect=1, xticks=[], yticks=[])
            panel.set_frame_on(False)
            panel.set_title(title if panel in grid[0] else "", fontsize=9)
        row[0].set_ylabel(name, fontsize=9, parse_math=False)
    bar = figure.colorbar(colors, ax=grid, shrink=min(0.9, 2 / len(parts)), label="mm")
    bar.ax.tick_params(labelsize=8)
    return figure


def cohort_figure(shapes: Shapes, comparison: Comparison | None) -> Any:
    """Every case on the first two principal components of shape, and its sizes."""
    rows = comparison.rows if comparison else list(range(len(shapes.cases)))
    points = next(iter(shapes.aligned.values()))[rows].reshape(len(rows), -1)
    vectors, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    scores = np.pad(vectors * lengths / len(shapes.point_names) ** 0.5, ((0, 0), (0, 1)))
    shares = np.append(lengths**2 / max(lengths @ lengths, 1e-300), 0)
    figure, (plane, *others) = panels(["Shape without size", *shapes.sizes])
    plane.set(xlabel=f"PC 1 ({shares[0]:.0%}), mm", ylabel=f"PC 2 ({shares[1]:.0%}), mm")
    if not comparison:
        plane.scatter(*scores[:, :2].T, 14)
        for panel, sizes in zip(others, shapes.sizes.values(), strict=True):
            panel.hist(sizes, range=(0.95 * sizes.min(), 1.05 * sizes.max()))
            panel.set_ylabel("Cases")
        return figure
    predictor = comparison.design.predictor
    values, groups = predictor.values, predictor.groups
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(rows)) * bool(groups)
    clouds = [(scores[:, 0], scores[:, 1])]
    clouds += [(values + jitter, sizes[rows]) for sizes in shapes.sizes.values()]
    for panel, (x, y) in zip((plane, *others), clouds, strict=True):
        for number in range(len(groups)):
            marker = _MARKERS[number % len(_MARKERS)]
            panel.scatter(x[values == number], y[values == number], 14, marker=marker)
        if not groups:
            panel.scatter(x, y, 14, values)
    for panel in others:
        panel.set_xlabel(predictor.name, parse_math=False)
        if groups:
            slant = {"rotation": 30, "ha": "right"} if len("".join(groups)) > 20 else {}
            panel.set_xticks(range(len(groups)), groups, parse_math=False, **slant)
            panel.set_xlim(-0.5, len(groups) - 0.5)
    return figure


def _views(ndim: int, titles: list[str]) -> dict[str, Array]:
    """Rotations to (right, up, toward the eye). Pictures have their y axis down."""
    if ndim == 2:
        return {"": np.diag([1, -1])}
    return {
        title: np.array([np.cross(up, eye), up, eye])
        for title in titles
        for eye, up in [_VIEWS[title]]
    }


def _draw_surface(
    panel: Any, surface: Surface, values: Array, significant: Array, colors: Any
) -> None:
    from matplotlib.collections import LineCollection, PolyCollection

    corners = surface.points[surface.faces]
    paint = colors.to_rgba(values[surface.faces].mean(axis=1))[:, :3]
    marked = significant[surface.faces].mean(axis=1) >= 0.5
    if corners.shape[1] == 2:
        panel.add_collection(LineCollection(corners[marked], colors="k", linewidths=6))
        panel.add_collection(LineCollection(corners, colors=paint, linewidths=3.5))
        return
    facing = unit(surface.face_vectors)[:, 2]
    paint *= 0.55 + 0.45 * np.abs(facing)[:, None]
    rims = np.where(marked[:, None], 0.35 * paint, paint)
    order = np.argsort(corners[..., 2].mean(axis=1))
    order = order[facing[order] > 0]
    panel.add_collection(
        PolyCollection(corners[order, :, :2], fc=paint[order], ec=rims[order], linewidths=0.35)
    )
