"""From a user's table to a linear model: the predictor, the covariates and the people."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from ..errors import InputError
from ..files.case_rows import match_cases
from ..files.tables import Table, read_table
from ..geometry.volume import Array

USUAL_PREDICTOR = "group"
"""The column that is studied if none is named."""
NO_TABLE = "--by, --subject and --covariate name columns of a table. Add --table."
_MOST_CODED_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    columns: Array
    """(cases, q): the numbers themselves, or 0 and 1 for each group but the first."""
    groups: tuple[str, ...] = ()
    """Empty for a continuous variable."""

    @property
    def values(self) -> Array:
        """Each case's number, or the index of its group."""
        return np.asarray(self.columns @ np.arange(1, self.columns.shape[1] + 1))


@dataclass(frozen=True, eq=False)
class Design:
    cases: list[str]
    predictor: Variable
    covariates: list[Variable]
    people: Array
    """Each case's person, numbered from 0."""
    notes: list[str]


def read_design(
    path: str | PathLike[str],
    cases: Sequence[str],
    *,
    by: str,
    subject: str | None = None,
    covariates: Sequence[str] = (),
) -> Design:
    """The design for those cases that have a row with every value; the notes list the rest."""
    names = [by, *covariates, *([subject] if subject else [])]
    match = match_cases(read_table(path, names), cases)
    lacking = {name: ~match.table.filled(name) for name in names}
    left_out = {"no row in the table": match.without_row} | {
        f"no value for '{name}'": [match.cases[row] for row in np.flatnonzero(rows)]
        for name, rows in lacking.items()
    }
    notes = [
        f"Left out of the tests, with {cause}: {', '.join(which)}."
        for cause, which in left_out.items()
        if which
    ]
    if match.without_case:
        notes.append(f"Rows of the table with no case: {', '.join(match.without_case)}.")
    complete = np.flatnonzero(~np.any(list(lacking.values()), axis=0)).tolist()
    table = match.table.take(complete)

    predictor = _variable(table, by)
    if len(np.unique(predictor.values)) < 2:
        raise InputError(
            " ".join([f"'{by}' needs two or more different values among the cases.", *notes])
        )
    for number, group in enumerate(predictor.groups):
        rows = np.flatnonzero(predictor.values == number)
        if len(rows) == 1:
            raise table.error(
                table.lines[rows[0]],
                f"it is the only case whose '{by}' is '{group}'. Correct the spelling, or take "
                "the row out: a group needs two or more cases.",
            )
    adjusters = [_variable(table, name) for name in covariates]
    for variable in (predictor, *adjusters):
        if len(variable.groups) > 2 and table.holds_numbers(variable.name):
            notes.append(f"'{variable.name}' has a few repeated whole numbers, taken as groups.")
        elif len(variable.groups) > _MOST_CODED_GROUPS:
            notes.append(f"'{variable.name}' is text, taken as {len(variable.groups)} groups.")
    people = table.texts(subject) if subject else complete
    numbers = {person: number for number, person in enumerate(dict.fromkeys(people))}
    return Design(
        [match.cases[row] for row in complete],
        predictor,
        adjusters,
        np.array([numbers[person] for person in people]),
        notes,
    )


def _variable(table: Table, name: str) -> Variable:
    if table.holds_numbers(name):
        numbers = table.numbers(name)
        distinct, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        coded = len(distinct) <= _MOST_CODED_GROUPS and min(counts) > 1 and not any(distinct % 1)
        if len(distinct) > 2 and not coded:
            return Variable(name, numbers[:, None])
        groups = [f"{number:.9g}" for number in distinct]
    else:
        distinct, codes = np.unique(table.texts(name), return_inverse=True)
        groups = distinct.tolist()
        if len(groups) > max(2, len(codes) - 2):
            raise InputError(
                f"Column '{name}' of {table.path.name} holds neither plain numbers nor groups "
                f"of several cases: {', '.join(groups[:5])}... Check the column."
            )
    return Variable(name, np.eye(len(groups))[codes, 1:], tuple(groups))
