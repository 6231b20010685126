"""The tables, meshes and maps of an analysis, for Slicer and for other programs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from ..files.cohorts import Case
from ..files.markups import write_landmarks
from ..files.meshes import write_surface
from ..files.planes import points_in_space
from ..files.tables import write_table
from ..geometry.anatomy import Landmarks
from ..geometry.surfaces import Surface
from ..geometry.volume import Array
from . import analysis_names as names
from .comparison import ALPHA, Comparison, Difference, levels_of
from .design import Design
from .shapes import Shapes
from .statistics import Tests

_CORNERS = np.vstack([np.eye(3), -np.eye(3)])
_SIDES = np.array(
    [side[:: (-1) ** sum(side)] for side in map(list, product((0, 3), (1, 4), (2, 5)))]
)[:, ::-1]
"""With `_CORNERS`, an octahedron: a model cannot show a lone point."""


def files_to_write(cases: Sequence[Case], design: Design | None) -> list[str]:
    """Every name that an analysis may take within its folder."""
    files = [names.COORDINATES, names.POINTS, names.SIZES]
    stems = [names.MEAN, *(f"{names.MESHES}/{names.file_name(case.name)}" for case in cases)]
    if design:
        files += [names.TESTS, names.MODE_TESTS, names.POINT_TESTS, *names.MAPS.values()]
        means = list(map(names.file_name, _mean_names(levels_of(design))))
        stems += [f"{folder}/{mean}" for folder in names.MEANS.values() for mean in means]
    return files + [stem + ending for stem in stems for ending in (".vtk", ".mrk.json")]


def write_shapes(folder: Path, shapes: Shapes) -> None:
    for name, header, values in (
        (names.COORDINATES, shapes.coordinate_names, shapes.coordinates),
        (names.SIZES, list(shapes.sizes), np.stack(list(shapes.sizes.values()), axis=1)),
    ):
        rows = ([case, *row] for case, row in zip(shapes.cases, values.tolist(), strict=True))
        write_table(folder / name, ["case", *header], rows)
    axes = "xyz"[: shapes.points.shape[2]]
    both = np.concatenate(list(shapes.aligned.values()), axis=2)
    write_table(
        folder / names.POINTS,
        ["case", "point", *axes, *(f"{axis}_with_size" for axis in axes)],
        (
            [case, point, *place]
            for case, points in zip(shapes.cases, both, strict=True)
            for point, place in zip(shapes.point_names, points.tolist(), strict=True)
        ),
    )
    with_size = shapes.aligned[names.WITH_SIZE]
    _write_shape(folder, names.MEAN, shapes, with_size.mean(axis=0))
    for case, points in zip(shapes.cases, with_size, strict=True):
        _write_shape(folder / names.MESHES, case, shapes, points)


def write_comparison(folder: Path, shapes: Shapes, comparison: Comparison) -> None:
    statistics = statistic_names(comparison)
    write_table(folder / names.TESTS, ["test", *statistics], overall_rows(shapes, comparison))
    write_table(
        folder / names.MODE_TESTS,
        ["mode", *statistics],
        rows_of_tests(shapes.coordinate_names, comparison.modes),
    )
    write_table(
        folder / names.POINT_TESTS,
        ["size", "point", *statistics, "difference_mm", *"xyz"[: shapes.points.shape[2]]],
        (
            [size, *row, found.difference_mm[at], *found.mean[at]]
            for size, found in comparison.shape.items()
            for at, row in enumerate(rows_of_tests(shapes.point_names, found.points))
        ),
    )
    for size, found in comparison.shape.items():
        _write_map(folder / names.MAPS[size], shapes, found, comparison.design.predictor.groups)
        for name, points in zip(_mean_names(found.means), found.means.values(), strict=True):
            _write_shape(folder / names.MEANS[size], name, shapes, points)


def statistic_names(comparison: Comparison) -> list[str]:
    groups = comparison.design.predictor.groups
    effects = [f"effect ({group} - {groups[0]})" for group in groups[1:]] or ["effect (per SD)"]
    return ["F", "r_squared", *effects, "p", "p_corrected"]


def rows_of_tests(titles: Sequence[str], tests: Tests) -> Iterator[list[str | float]]:
    columns = np.vstack([tests.f, tests.explained, tests.effect, tests.p, tests.p_corrected])
    return ([title, *row] for title, row in zip(titles, columns.T.tolist(), strict=True))


def overall_rows(shapes: Shapes, comparison: Comparison) -> list[list[str | float]]:
    """The whole shape's test can miss a local change, so the strongest point stands beside it."""
    rows: list[list[str | float]] = []
    for size, found in comparison.shape.items():
        titles = [f"strongest point {size} ({name})" for name in shapes.point_names]
        rows += rows_of_tests([f"shape {size}"], found.overall)
        rows.append(list(rows_of_tests(titles, found.points))[found.points.ranking[0]])
    return [*rows, *rows_of_tests(list(shapes.sizes), comparison.sizes)]


def _mean_names(levels: Iterable[str]) -> list[str]:
    return [f"{number}_{level[:60]}" for number, level in enumerate(levels, 1)]


def _write_shape(folder: Path, name: str, shapes: Shapes, points: Array) -> None:
    folder.mkdir(exist_ok=True)
    mesh, stem = shapes.mesh, names.file_name(name)
    if mesh.dense:
        values = np.array([one.value for one in shapes.structures])[mesh.parts[: mesh.dense]]
        surface = Surface(points[: mesh.dense], mesh.faces)
        write_surface(folder / f"{stem}.vtk", surface, scalars={"structure": values})
    if named := shapes.point_names[mesh.dense :]:
        write_landmarks(folder / f"{stem}.mrk.json", Landmarks(points[mesh.dense :], named))


def _write_map(path: Path, shapes: Shapes, found: Difference, groups: Sequence[str]) -> None:
    tests = found.points
    scalars = {
        "difference_mm": found.difference_mm,
        "significant_mm": np.where(tests.p_corrected <= ALPHA, found.difference_mm, 0),
        "p": tests.p,
        "p_corrected": tests.p_corrected,
        "r_squared": tests.explained,
    }
    if len(groups) > 2:
        for group, change in zip(groups[1:], found.changes_mm, strict=True):
            scalars[f"difference_mm ({group} - {groups[0]})"] = change
    surface, owners = _as_model(shapes, found.mean)
    write_surface(path, surface, scalars={name: values[owners] for name, values in scalars.items()})


def _as_model(shapes: Shapes, points: Array) -> tuple[Surface, Array]:
    """The surface with a bead at each named landmark, and the landmark behind each vertex."""
    dense, faces = shapes.mesh.dense, shapes.mesh.faces
    named = np.arange(dense, len(points))
    if not len(named):
        return Surface(points, faces), np.arange(dense)
    points = points_in_space(points, None)
    beads = points[named, None] + 0.015 * np.ptp(points, axis=0).max() * _CORNERS
    sides = _SIDES + (dense + len(_CORNERS) * np.arange(len(named)))[:, None, None]
    # In 2D the beads are wire frames, since a file holds either lines or triangles.
    sides = sides if faces.shape[1] == 3 else np.stack([sides, np.roll(sides, 1, axis=2)], axis=3)
    surface = Surface(
        np.vstack([points[:dense], *beads]), np.vstack([faces, sides.reshape(-1, faces.shape[1])])
    )
    return surface, np.r_[:dense, np.repeat(named, len(_CORNERS))]
