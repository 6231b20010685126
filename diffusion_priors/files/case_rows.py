"""Which row of a user's table belongs to which case."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..errors import InputError
from .folders import loose_key
from .tables import Table, fold, tidy


@dataclass(frozen=True)
class Match:
    cases: list[str]
    """The cases that have a row, in the order given."""
    table: Table
    """Their rows, in the same order."""
    without_row: list[str]
    without_case: list[str]


def match_cases(table: Table, cases: Sequence[str]) -> Match:
    """Pair by name, from the column 'case' or else the one that holds the most case names."""
    named = [index for index, heading in enumerate(table.header) if fold(heading) == "case"]
    pairings = {
        column: rows_of(cases, [row[column] for row in table.rows])
        for column in named or range(len(table.header))
    }
    column = max(pairings, key=lambda column: len(pairings[column]))
    rows = pairings[column]
    if not rows:
        raise InputError(
            f"No row of {table.path.name} names a case. It needs a row of headings, and a column "
            f"'case' with names such as {', '.join(cases[:3])}."
        )
    for other, pairing in pairings.items():
        if len(pairing) == len(rows) and pairing != rows:
            raise InputError(
                f"In {table.path.name}, the columns '{table.header[column]}' and "
                f"'{table.header[other]}' could both be case names. Name the right one 'case'."
            )
    repeats = [
        f"{case} (lines {', '.join(str(table.lines[index]) for index in indices)})"
        for case, indices in rows.items()
        if len(indices) > 1
    ]
    if repeats:
        raise InputError(f"{table.path.name} repeats {'; '.join(repeats)}. Keep one row a case.")
    found = [case for case in cases if case in rows]
    used = {rows[case][0] for case in found}
    return Match(
        found,
        table.take([rows[case][0] for case in found]),
        [case for case in cases if case not in rows],
        [
            tidy(row[column]) or f"line {line}"
            for index, (line, row) in enumerate(zip(table.lines, table.rows, strict=True))
            if index not in used
        ],
    )


def rows_of(cases: Sequence[str], cells: list[str]) -> dict[str, list[int]]:
    """The rows that name each case. A looser spelling counts only where it fits one case."""
    spellings: list[Callable[[str], str]] = [tidy, fold, _file_stem]
    if not any(re.fullmatch(r"0\d+", tidy(cell)) for cell in cells):
        spellings.append(_without_zeros)
    keys: list[dict[str, list[str]]] = [{} for _ in spellings]
    for spell, by_key in zip(spellings, keys, strict=True):
        for case in cases:
            by_key.setdefault(spell(case), []).append(case)
    rows: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        for spell, by_key in zip(spellings, keys, strict=True):
            if len(fitting := by_key.get(spell(cell), [])) == 1:
                rows.setdefault(fitting[0], []).append(index)
                break
    return rows


def _file_stem(name: str) -> str:
    """Without a folder, an ending, or a word such as `_seg`."""
    return loose_key(re.sub(r"^.*[/\\]|(\.(seg|mrk|nii))?\.[a-z]{2,4}$", "", fold(name)))


def _without_zeros(name: str) -> str:
    """A spreadsheet that has opened the table saves 007 as 7."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", tidy(name))
