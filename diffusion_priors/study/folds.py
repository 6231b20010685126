"""Who is held out with whom in a cross-validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike

import numpy as np

from ..errors import InputError
from ..files.case_rows import match_cases
from ..files.tables import fold, read_table
from .design import NO_TABLE, USUAL_PREDICTOR


@dataclass(frozen=True)
class Member:
    """What the user's table says of a case."""

    subject: str
    group: str = ""
    covariates: dict[str, str | float] = field(default_factory=dict)


def read_members(
    cases: Sequence[str],
    table: str | PathLike[str] | None,
    by: str | None,
    subject: str | None,
    covariates: Sequence[str],
) -> list[Member]:
    """A `by` of numbers with many values names no groups, and becomes a covariate."""
    columns = [name for name in (by, subject, *covariates) if name]
    if not table:
        if columns:
            raise InputError(NO_TABLE)
        return [Member(case) for case in cases]
    match = match_cases(read_table(table, columns), cases)
    if match.without_row:
        raise InputError(
            f"{match.table.path.name} has no row for {', '.join(match.without_row)}. "
            "Add their rows, or take these cases out of the cohort."
        )
    rows = match.table
    if not by and (not columns or USUAL_PREDICTOR in map(fold, rows.header)):
        by = USUAL_PREDICTOR
    if by and rows.holds_numbers(by) and len(set(rows.texts(by))) > max(5, len(cases) / 4):
        covariates = [by, *covariates]
        by = None
    subjects = rows.texts(subject) if subject else list(match.cases)
    if unknown := [case for case, name in zip(match.cases, subjects, strict=True) if not name]:
        raise InputError(
            f"Column '{subject}' of {rows.path.name} is empty for {', '.join(unknown)}. "
            "Fill it in, or one person's scans could be both trained and tested on."
        )
    groups = [name or "(none)" for name in rows.texts(by)] if by else [""] * len(cases)
    values = {
        name: rows.numbers(name).tolist() if rows.holds_numbers(name) else rows.texts(name)
        for name in covariates
    }
    members = {
        case: Member(subjects[i], groups[i], {name: cells[i] for name, cells in values.items()})
        for i, case in enumerate(match.cases)
    }
    return [members[case] for case in cases]


def assign_folds(members: Sequence[Member], folds: int, seed: int) -> list[int]:
    """A fold for each case, from 0. A person is in one fold; each group is spread over all."""
    sizes = Counter(member.subject for member in members)
    if not 2 <= folds <= len(sizes):
        raise InputError(
            f"{len(sizes)} people cannot fill {folds} folds. "
            "Use at least 2 folds, and no more folds than people."
        )
    group_of = {m.subject: m.group for m in sorted(members, key=lambda member: member.group)}
    people = sorted(sizes)
    np.random.default_rng(seed).shuffle(people)
    in_group: Counter[tuple[int, str]] = Counter()
    in_all: Counter[int] = Counter()
    fold_of = {}
    for person in sorted(people, key=lambda person: (group_of[person], -sizes[person])):
        group = group_of[person]
        *_, emptiest = min((in_group[at, group], in_all[at], at) for at in range(folds))
        fold_of[person] = emptiest
        in_group[emptiest, group] += sizes[person]
        in_all[emptiest] += sizes[person]
    return [fold_of[member.subject] for member in members]
