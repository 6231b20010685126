"""Landmarks in and out of Slicer's markups files."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..geometry.anatomy import Landmarks
from ..geometry.volume import Array
from ..limits import MAX_LANDMARKS, MAX_TEXT_BYTES, require_at_most
from .fcsv import parse_fcsv
from .formats import MARKUPS, existing, name_of, suffix_of
from .output import whole_file
from .planes import points_in_plane, points_in_space

LandmarkSource: TypeAlias = str | PathLike[str] | Landmarks

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
_SIGNS = {"LPS": (1.0, 1.0, 1.0), "RAS": (-1.0, -1.0, 1.0)}
_MILLIMETRES = {"mm": 1.0, "um": 1e-3}
_READABLE_LABELS = 100
"""With more points than this, their labels would hide the view."""


def read_landmarks(source: LandmarkSource, *, plane: Array | None = None) -> Landmarks:
    """Points in LPS mm, or in 2D if a plane is given. Every one must be placed."""
    name = name_of(source)
    landmarks = source if isinstance(source, Landmarks) else _read(existing(source))
    require_at_most(len(landmarks.names), MAX_LANDMARKS, "landmarks", name, "Use fewer.")
    if not landmarks.names:
        raise InputError(f"{name}: it holds no points. Place them in Slicer, and save it again.")
    if (unplaced := np.flatnonzero(~np.isfinite(landmarks.points).all(axis=1))).size:
        listed = ", ".join(f"{landmarks.names[at]!r} (point {at + 1})" for at in unplaced)
        raise InputError(f"{name}: not placed: {listed}. Place every point, or leave the case out.")
    return Landmarks(points_in_plane(landmarks.points, plane), landmarks.names)


def match_landmarks(landmarks: Landmarks, names: Sequence[str], case: str = "The input") -> Array:
    """The points in the order of `names`: by name, or by order where the names tell nothing."""
    own = [name.strip().casefold() for name in landmarks.names]
    wanted = [name.strip().casefold() for name in names]
    places, asked = {name: index for index, name in enumerate(own)}, set(wanted)
    if len(places) == len(own) == len(wanted) and places.keys() == asked:
        return landmarks.points[[places[name] for name in wanted]]
    missing = [name for name, key in zip(names, wanted, strict=True) if key not in places]
    extra = [name for name, key in zip(landmarks.names, own, strict=True) if key not in asked]
    detail = "".join(
        f"; {what}: {', '.join(map(repr, listed))}"
        for what, listed in (("missing", missing), ("extra", extra))
        if listed and asked & places.keys()
    )
    if len(own) != len(wanted):
        raise InputError(
            f"{case}: it has {len(own)} landmarks where {len(wanted)} are expected{detail}. "
            "Give every case the same points."
        )
    # Slicer's automatic numbers shift when a point is placed again; chosen names do not.
    for one, other in zip(own, wanted, strict=True):
        if one != other and one in asked and not re.search("[0-9]$", one):
            raise InputError(
                f"{case}: its landmarks differ from the others' in both names and order{detail}. "
                "Give every case the same names."
            )
    return landmarks.points


def write_landmarks(
    path: str | PathLike[str],
    landmarks: Landmarks,
    *,
    plane: Array | None = None,
    overwrite: bool = False,
) -> None:
    """Write a `.mrk.json` point list."""
    if not str(path).lower().endswith(".json"):
        raise InputError(f"{path}: landmarks cannot be written so. End the name in .mrk.json.")
    positions = points_in_space(landmarks.points, plane).tolist()
    markup = {
        "type": "Fiducial",
        "coordinateSystem": "LPS",
        "coordinateUnits": "mm",
        "controlPoints": [
            {"id": str(number), "label": name, "position": position, "positionStatus": "defined"}
            for number, (name, position) in enumerate(
                zip(landmarks.names, positions, strict=True), 1
            )
        ],
        "display": {"pointLabelsVisibility": len(positions) <= _READABLE_LABELS},
    }
    text = json.dumps({"@schema": _SCHEMA, "markups": [markup]}, allow_nan=False)
    with whole_file(path, overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextmanager
def markups_in(path: Path) -> Iterator[list[dict[str, Any]]]:
    """The file's markups. An entry that turns out malformed within the block is bad input."""
    if suffix_of(path) not in MARKUPS:
        raise InputError(f"{path}: this is not a markups file. Give .mrk.json or .fcsv.")
    require_at_most(path.stat().st_size, MAX_TEXT_BYTES, "bytes", path, "Use fewer points.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
        yield (
            [parse_fcsv(text, path)] if suffix_of(path) == ".fcsv" else json.loads(text)["markups"]
        )
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (
        *(OSError, csv.Error, RecursionError, OverflowError),
        *(ValueError, TypeError, LookupError, AttributeError),
    ) as error:
        raise InputError(
            f"{path}: it is damaged, or is not a Slicer markups file ({type(error).__name__}: "
            f"{error}). Save the points from Slicer again."
        ) from error


def to_lps(markup: dict[str, Any]) -> Array:
    """The factors that take a markup's coordinates to LPS mm."""
    unit = markup.get("coordinateUnits", "mm")
    scale = _MILLIMETRES[unit if isinstance(unit, str) else unit[0]]
    return scale * np.array(_SIGNS[markup.get("coordinateSystem", "LPS")])


def control_points(markup: dict[str, Any]) -> Array:
    """(n, 3) in LPS mm, with NaN for a point that is not placed."""
    points = markup.get("controlPoints", [])
    positions = [
        point.get("position") if point.get("positionStatus", "defined") == "defined" else None
        for point in points
    ]
    array = np.array([position or [np.nan] * 3 for position in positions], float)
    return array.reshape(len(points), 3) * to_lps(markup)


def _read(path: Path) -> Landmarks:
    with markups_in(path) as markups:
        points = np.vstack([np.empty((0, 3)), *map(control_points, markups)])
        entries = [point for markup in markups for point in markup.get("controlPoints", [])]
        names = (str(point.get("label") or number) for number, point in enumerate(entries, 1))
        return Landmarks(points, tuple(names))
