"""Which segments make which structure."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import TypeAlias

import numpy as np

from ..errors import InputError
from ..geometry.anatomy import Structure
from ..geometry.volume import Volume
from .segments import Segment, Segmentation, unnamed

Labels: TypeAlias = str | int | Sequence[str | int]
"""As `--label`: values or names, where `1+2` merges two."""


def name_key(name: str) -> str:
    """Names that differ only in letter case, spaces or underscores are one name."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def is_named(structure: Structure) -> bool:
    """Whether someone chose its name, rather than Slicer or this library."""
    return not re.fullmatch(r"(label|segment) [0-9+]+", name_key(structure.name))


def as_list(label: Labels | None) -> list[str]:
    labels = [label] if isinstance(label, str | int) else () if label is None else label
    return [str(one).strip() for one in labels]


def listing(segmentation: Segmentation) -> str:
    """The labels that a case has, for a message."""
    structures = [segment.structure for segment in segmentation.segments]
    names = [
        str(one.value) if one.name == unnamed(one.value).name else f"{one.name!r} ({one.value})"
        for one in structures
    ]
    return f"it has {', '.join(names)}" if names else "it is empty"


def by_label(segmentation: Segmentation, label: str) -> list[Segment]:
    """The segments that one `--label` asks for. Each part of it must be there."""
    # A result of `--label 1+2` has one segment, which `merged` called "Label 1+2".
    merge = _by_name(segmentation, f"Label {label.replace(' ', '')}") if "+" in label else []
    if whole := _by_name(segmentation, label) or merge:
        return whole
    chosen: list[Segment] = []
    for part in (part.strip() for part in label.split("+")):
        found = _by_name(segmentation, part)
        if not found and part.isdecimal():
            found = _by_value(segmentation, int(part))
        if not found:
            raise InputError(
                f"{segmentation.name}: it has no label {part!r}; {listing(segmentation)}. "
                "Choose among those with --label, or leave this case out."
            )
        chosen += [segment for segment in found if segment not in chosen]
    return chosen


def by_structure(segmentation: Segmentation, structure: Structure) -> list[Segment]:
    """The segments of a model's structure: by name where both have names, else by value."""
    if whole := _by_name(segmentation, structure.name):
        return whole
    if not is_named(structure):
        numbers = re.findall("[0-9]+", structure.name) if "+" in structure.name else []
        values = [int(number) for number in numbers] or [structure.value]
        return [segment for value in values for segment in _by_value(segmentation, value)]
    named = [one for part in structure.name.split("+") for one in _by_name(segmentation, part)]
    nameless = [one for one in segmentation.segments if not is_named(one.structure)]
    values = list(structure.parts) or [structure.value]
    return named or [one for one in nameless if one.structure.value in values]


def may_be_chosen(segmentation: Segmentation, labels: Sequence[str]) -> Segmentation:
    """Without the voxels of plain labels that are not asked for, of which an atlas has many."""
    parts = [part.strip() for label in labels for part in label.split("+")]
    if segmentation.binary or not parts or not all(part.isdecimal() for part in parts):
        return segmentation
    nothing = Volume(np.zeros((0,) * segmentation.grid.ndim, bool), segmentation.grid.affine)
    segments = [
        one
        if is_named(one.structure) or one.structure.value in map(int, parts)
        else Segment(one.structure, nothing)
        for one in segmentation.segments
    ]
    return replace(segmentation, segments=segments)


def every_structure(segmentation: Segmentation) -> list[list[Segment]]:
    """The segments, with those of one name together."""
    groups: dict[str, list[Segment]] = {}
    for segment in segmentation.segments:
        groups.setdefault(name_key(segment.structure.name), []).append(segment)
    return list(groups.values())


def merged(segments: Sequence[Segment]) -> Structure:
    """The structure that several segments make. It has the first one's value and colour."""
    structures = list({name_key(one.structure.name): one.structure for one in segments}.values())
    first = segments[0].structure
    if len(structures) == 1:
        return first
    values = tuple(structure.value for structure in structures)
    if not any(is_named(structure) for structure in structures):
        return Structure(unnamed(*values).name, first.value, first.color)
    name = "+".join(structure.name for structure in structures)
    return Structure(name, first.value, first.color, parts=values)


def with_distinct_values(structures: Sequence[Structure]) -> tuple[Structure, ...]:
    """Segments of different layers may share a value; in one label map they cannot."""
    taken = {structure.value for structure in structures}
    free = (value for value in count(1) if value not in taken)
    distinct: dict[int, Structure] = {}
    for structure in structures:
        value = next(free) if structure.value in distinct else structure.value
        distinct[value] = structure
    return tuple(
        replace(one, value=value, parts=one.parts and (value, *sorted({*one.parts} - {*distinct})))
        for value, one in distinct.items()
    )


def _by_name(segmentation: Segmentation, name: str) -> list[Segment]:
    key = name_key(name)
    return [one for one in segmentation.segments if name_key(one.structure.name) == key]


def _by_value(segmentation: Segmentation, value: int) -> list[Segment]:
    if segmentation.binary and value in (1, 255):
        return segmentation.segments
    found = [one for one in segmentation.segments if one.structure.value == value]
    if len({name_key(one.structure.name) for one in found}) > 1:
        raise InputError(
            f"{segmentation.name}: segments in several layers have the value {value}; "
            f"{listing(segmentation)}. Choose by name."
        )
    return found
