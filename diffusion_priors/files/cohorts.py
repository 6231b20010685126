"""Scans, labels and landmarks, paired into cases."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from ..geometry.anatomy import Landmarks
from . import formats
from .folders import Role, exact_key, list_cases, loose_key, one_contrast, without_role
from .images import read_header
from .markups import LandmarkSource
from .segments import LabelSource
from .series import dicom_series
from .volumes import Source

_ROLES: tuple[Role, ...] = ("scan", "labels", "landmarks")
_Named = list[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    scan: Source | None = None
    labels: LabelSource | None = None
    landmarks: LandmarkSource | None = None


def find_cases(
    images: Any, labels: Any, landmarks: Any = None, *, channel: str | None = None
) -> list[Case]:
    """Cases from folders, paired by name, or from lists, paired by name or else by position.

    What is left unpaired comes back as a case that lacks a part; `complete` drops those.
    """
    given = {
        role: sources
        for role, sources in zip(_ROLES, (images, labels, landmarks), strict=True)
        if sources is not None
    }
    if not given.keys() - {"scan"}:
        raise InputError("There are no labels and no landmarks. Give --labels or --landmarks.")
    found = {role: _listed(sources, role, channel) for role, sources in given.items()}
    if "scan" in found:
        known = [name for role in found.keys() - {"scan"} for name, _ in found[role]]
        found["scan"] = one_contrast(found["scan"], channel, frozenset(map(loose_key, known)))
    if any(isinstance(sources, str | PathLike) for sources in given.values()):
        return _by_name(found)
    if all(_distinct(named) for named in found.values()):
        cases = _by_name(found)
        paired = {tuple(getattr(case, role) for role in found) for case in complete(cases)}
        in_order = zip(*([source for _, source in named] for named in found.values()), strict=False)
        # Position must not part two files that have one name.
        if len(paired) > len(cases) / 2 or paired.difference(in_order):
            return cases
    return _by_position(found)


def lacking(case: Case, cases: Sequence[Case]) -> list[Role]:
    """The parts that other cases have and this one has not."""
    absent = [role for role in _ROLES if getattr(case, role) is None]
    return [role for role in absent if any(getattr(other, role) is not None for other in cases)]


def complete(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if not lacking(case, cases)]


def find_inputs(
    paths: Iterable[str | PathLike[str]],
    *,
    role: Literal["scan", "shape"] = "scan",
    channel: str | None = None,
    ndim: int | None = None,
) -> dict[str, Path]:
    """The scans or the shapes in files and folders, by case name.

    With `ndim=3`, a folder of numbered pictures is one volume rather than many 2D cases.
    """
    named: _Named = []
    for path in map(formats.existing, paths):
        if not path.is_dir():
            # A shell's pattern may bring in the hidden twins that macOS makes.
            named += [] if path.name.startswith("._") else [(formats.stem_of(path), path)]
        elif formats.holds_dicom(path) or (ndim == 3 and _is_stack(path)):
            named.append((path.resolve().name, path))
        elif role == "scan":
            named += _listed(path, "scan", channel)
        else:
            named += list_cases(path, "labels") or list_cases(path, "landmarks") or _none_in(path)
    if not named:
        raise InputError("There is no input. Give a file or a folder.")
    named = _whole_series(named)
    named = list({path.resolve(): (name, path) for name, path in named}.values())
    named = one_contrast(named, channel) if role == "scan" else named
    _require_usable_names(named)
    return dict(named)


def kind_of(source: Any) -> Literal["volume", "surface", "landmarks"]:
    if not isinstance(source, str | PathLike):
        return "landmarks" if isinstance(source, Landmarks) else "volume"
    if formats.suffix_of(Path(source)) in formats.MARKUPS:
        return "landmarks"
    return "surface" if formats.suffix_of(Path(source)) in formats.SURFACES else "volume"


def _whole_series(named: _Named) -> _Named:
    """Files of one DICOM series, as a shell's pattern gives them, are one case."""
    cases, seen = [], set[Path]()
    for name, path in named:
        if path in seen:
            continue
        cases.append((name, path))
        if path.is_file() and formats.is_dicom(path):
            with suppress(InputError):  # The case itself will fail, with this message.
                seen |= dicom_series(path).keys()
    return cases


def _is_stack(folder: Path) -> bool:
    slices = formats.numbered_slices(folder)
    return bool(slices) and read_header(next(iter(slices.values()))).GetDimension() == 2


def _listed(sources: Any, role: Role, channel: str | None) -> _Named:
    if isinstance(sources, str | PathLike):
        path = formats.existing(sources)
        if not path.is_dir():
            return [(formats.stem_of(path), path)]
        return list_cases(path, role, channel) or _none_in(path)
    return [
        (formats.stem_of(Path(source)) if isinstance(source, str | PathLike) else "", source)
        for source in sources
    ]


def _none_in(folder: Path) -> _Named:
    raise InputError(
        f"{folder}: it holds no files of the kind needed. Scans and labels are NRRD, NIfTI, "
        "MetaImage, DICOM or pictures, and landmarks are .mrk.json or .fcsv; load others in Slicer."
    )


def _distinct(named: _Named) -> bool:
    return len({exact_key(name) for name, _ in named if name}) == len(named)


def _require_usable_names(named: _Named) -> None:
    for _, path in named:
        # Python keeps bytes of another encoding as surrogates, which ITK and tables cannot take.
        if re.search("[\ud800-\udfff]", name := formats.name_of(path)):
            shown = name.encode(errors="replace").decode()
            raise InputError(f"{shown}: its path has letters that are not UTF-8. Rename it.")
    counts = Counter(exact_key(name) for name, _ in named)
    if twice := [formats.name_of(path) for name, path in named if counts[exact_key(name)] > 1]:
        raise InputError(
            f"Several inputs have one case name: {', '.join(twice)}. Rename or move all but one."
        )


def _by_name(found: dict[Role, _Named]) -> list[Case]:
    """Equal names pair first, then those that are equal but for words such as `_seg`."""
    cases: dict[str, dict[str, Any]] = {}
    for role, named in found.items():
        _require_usable_names(named)
        keys = {exact_key(name) for name, _ in named}
        waiting: dict[str, list[str]] = {}
        for key in cases.keys() - keys:
            waiting.setdefault(loose_key(key), []).append(key)
        rivals = Counter(loose_key(key) for key in keys - cases.keys())
        for name, source in named:
            key, loose = exact_key(name), loose_key(name)
            if key not in cases and rivals[loose] == 1:
                key = waiting[loose][0] if len(waiting.get(loose, ())) == 1 else key
                name = name if role == "scan" else without_role(name)
            cases.setdefault(key, {"name": name})[role] = source
    return [Case(**parts) for parts in cases.values()]


def _by_position(found: dict[Role, _Named]) -> list[Case]:
    if len({len(named) for named in found.values()}) > 1:
        counts = ", ".join(f"{role}: {len(named)}" for role, named in found.items())
        raise InputError(f"The lists differ in length ({counts}). Give one of each for every case.")
    first = next(iter(found.values()))
    names = [name if _distinct(first) else f"case {at}" for at, (name, _) in enumerate(first, 1)]
    return [
        Case(name, **{role: named[at][1] for role, named in found.items()})
        for at, name in enumerate(names)
    ]
