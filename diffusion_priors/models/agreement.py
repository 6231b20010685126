"""The structures and landmark names that a cohort's cases share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ..errors import InputError
from ..files.segments import Segment, Segmentation, unnamed
from ..files.selection import (
    by_label,
    by_structure,
    is_named,
    listing,
    merged,
    name_key,
    with_distinct_values,
)
from ..geometry.anatomy import Landmarks, Structure
from ..limits import MAX_STRUCTURES, require_at_most
from .problems import COHORT, Problem

T = TypeVar("T", bound=Hashable)


def agree_on_structures(
    segmentations: Sequence[Segmentation], labels: Sequence[str]
) -> tuple[Structure, ...]:
    """The structures of the model. The order of the cases does not matter."""
    if labels:
        return with_distinct_values([_asked_for(segmentations, label) for label in labels])
    found = [segment.structure for each in segmentations for segment in each.segments]
    if are_lone_masks(segmentations):
        return (_typical(found),)
    names: dict[str, list[Structure]] = {}
    for structure in filter(is_named, found):
        names.setdefault(name_key(structure.name), []).append(structure)
    nameless = {one.value for one in found if not is_named(one)}
    # A name that one case gives to the others' nameless label may be that person's.
    common = [same for same in names.values() if len(same) > 1 or same[0].value not in nameless]
    structures = [_typical(same, shared=False) for same in common]
    # A nameless label is the named structure that has its value, if there is one.
    values = nameless - {one.value for one in structures}
    structures += [_typical([one for one in found if one.value == value]) for value in values]
    remedy = "Choose some with --label, and check that the labels are not scans."
    require_at_most(len(structures), MAX_STRUCTURES, "structures", COHORT, remedy)
    return with_distinct_values(sorted(structures, key=lambda one: (one.value, one.name)))


def without_rare_names(
    structures: Sequence[Structure], segmentations: Sequence[Segmentation], labels: Sequence[str]
) -> tuple[Structure, ...]:
    """A name that most cases lack may be one person's, unless the user has typed it."""
    typed = {name_key(part) for label in labels for part in (label, *label.split("+"))}
    cases = Counter(
        name
        for each in segmentations
        for name in {name_key(s.structure.name) for s in each.segments}
    )

    def is_common(name: str) -> bool:
        return name_key(name) in typed or 2 * cases[name_key(name)] >= len(segmentations)

    return tuple(
        one
        if not is_named(one) or is_common(one.name) or all(map(is_common, one.name.split("+")))
        else replace(one, name=unnamed(*one.parts or [one.value]).name, parts=())
        for one in structures
    )


def are_lone_masks(segmentations: Sequence[Segmentation]) -> bool:
    """Whether each case has one label, which is then one structure whatever its value.

    Names that cases share, such as "left hip" and "right hip", do tell structures apart.
    """
    found = [segment.structure for each in segmentations for segment in each.segments]
    names = Counter(name_key(one.name) for one in found if is_named(one))
    one_name = len(names) <= 1 or max(names.values()) == 1
    return bool(found) and one_name and all(len(each.segments) <= 1 for each in segmentations)


def segments_of(
    segmentation: Segmentation, structures: Sequence[Structure], labels: Sequence[str]
) -> list[list[Segment]]:
    """One case's segments for each structure."""
    if labels:
        pairs = zip(structures, labels, strict=True)
        return [_for_label(segmentation, structure, label) for structure, label in pairs]
    groups = [by_structure(segmentation, structure) for structure in structures]
    if absent := [one.name for one, group in zip(structures, groups, strict=True) if not group]:
        names = ", ".join(map(repr, absent))
        raise InputError(
            f"{segmentation.name}: it lacks {names}; {listing(segmentation)}. "
            "Choose labels that every case has with --label, or leave this case out."
        )
    return groups


def differing_values(segmentations: Sequence[Segmentation]) -> list[Problem]:
    found = {one.structure.name for each in segmentations for one in each.segments}
    if len({name_key(name) for name in found}) < 2:
        return []
    cause = (
        f"each case has one label, and {', '.join(sorted(found)[:5])} are taken as one structure"
    )
    return [Problem(COHORT, cause, "If they are not, train on each by itself.", fatal=False)]


def agree_on_landmarks(sets: Sequence[Landmarks]) -> tuple[str, ...]:
    """The names that most cases use, or else numbers: Slicer's own names hold the case's."""
    count = _commonest(len(each.names) for each in sets)
    lists = [each.names for each in sets if len(each.names) == count]
    names = _commonest(tuple(sorted(names)) for names in lists)
    orders = [order for order in lists if tuple(sorted(order)) == names]
    if 2 * len(orders) > len(lists) and len(set(names)) == count:
        return _commonest(orders)
    return tuple(str(number) for number in range(1, count + 1))


def _asked_for(segmentations: Sequence[Segmentation], label: str) -> Structure:
    found = []
    for segmentation in segmentations:
        with suppress(InputError):  # Reported with its case, by `segments_of`.
            found.append(merged(by_label(segmentation, label)))
    if not found:
        return replace(unnamed(1), name=label)
    parts = [part.strip() for part in label.split("+")]
    structure = _typical(found, shared=any(part.isdecimal() for part in parts))
    if not is_named(structure) and all(part.isdecimal() for part in parts):
        return replace(unnamed(*map(int, parts)), color=structure.color)
    return structure


def _for_label(segmentation: Segmentation, structure: Structure, label: str) -> list[Segment]:
    """A value stands for the name that it has in most cases, wherever that name is stored."""
    if is_named(structure):
        with suppress(InputError):
            return by_label(segmentation, structure.name)
        if "+" not in structure.name and (nameless := by_structure(segmentation, structure)):
            return nameless
    segments = by_label(segmentation, label)
    if is_named(structure) and is_named(found := merged(segments)):
        raise InputError(
            f"{segmentation.name}: label {label} is {found.name!r} here, but {structure.name!r} in "
            f"most cases; {listing(segmentation)}. Give the segment the same name in every case."
        )
    return segments


def _typical(structures: Sequence[Structure], *, shared: bool = True) -> Structure:
    """With `shared`, a name must be used by several cases, or it may be one case's own."""
    value = _commonest(one.value for one in structures)
    named = [one for one in structures if is_named(one)]
    name = _commonest(one.name for one in named) if named else ""
    same = [one for one in named if name_key(one.name) == name_key(name)]
    alone = len(same) == 1 < len(structures)
    if not same or (shared and (alone or 2 * len(same) <= len(named))):
        merges = [one.name for one in structures if not is_named(one) and "+" in one.name]
        name, same = _commonest(merges or [unnamed(value).name]), list(structures)
    terminology = _commonest([one.terminology for one in same if one.terminology] or [""])
    color, parts = _commonest(one.color for one in same), _commonest(one.parts for one in same)
    return Structure(name, value, color, terminology, parts)


def _commonest(values: Iterable[T]) -> T:
    counts = Counter(values)
    return min(counts, key=lambda value: (-counts[value], repr(value)))
