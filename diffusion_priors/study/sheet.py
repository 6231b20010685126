"""results.csv, which the user may edit: their statuses and added columns survive our updates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files.folders import exact_key
from ..files.tables import fold, read_table, write_table
from .ledger import recorded_cases

RESULTS = "results.csv"
REVIEWED = ("accepted", "corrected", "excluded")
STATUSES = ("ok", "flagged", "failed", *REVIEWED)


class Row(NamedTuple):
    """One structure of one case. In 2D the volume is an area and the area a perimeter."""

    case: str
    structure: str
    volume_mm3: float | None
    area_mm2: float | None
    quality: float | None
    """The expected Dice of the model's own result."""
    status: str
    message: str


@dataclass
class Sheet:
    folder: Path
    cases: dict[str, list[Row]] = field(default_factory=dict)
    added_columns: list[str] = field(default_factory=list)
    added_cells: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """The user's cells, by case and structure."""

    @classmethod
    def read(cls, folder: Path) -> "Sheet":
        table = read_table(folder / RESULTS, Row._fields)
        added = [i for i, name in enumerate(table.header) if fold(name) not in Row._fields]
        recorded = recorded_cases(folder)
        sheet = cls(folder, added_columns=[table.header[i] for i in added])
        volumes, areas, qualities = (
            [None if math.isnan(value) else value for value in table.numbers(name).tolist()]
            for name in ("volume_mm3", "area_mm2", "quality")
        )
        rows = map(
            Row,
            _as_recorded(table.column("case"), recorded),
            table.column("structure"),
            volumes,
            areas,
            qualities,
            map(fold, table.column("status")),
            table.column("message"),
        )
        for row, line, cells in zip(rows, table.lines, table.rows, strict=True):
            if row.status not in STATUSES:
                raise table.error(
                    line, f"'{row.status}' is no status. Use one of: {', '.join(STATUSES)}."
                )
            sheet.cases.setdefault(row.case, []).append(row)
            sheet.added_cells[row.case, row.structure] = [cells[i] for i in added]
        sheet._require_names(recorded)
        return sheet

    def rows(self) -> list[Row]:
        return [row for case in sorted(self.cases) for row in self.cases[case]]

    def put(self, rows: Sequence[Row]) -> None:
        """A case's new result. An exclusion stands, since its reason may lie with the scan."""
        case = rows[0].case
        excluded = any(row.status == "excluded" for row in self.cases.get(case, ()))
        self.cases[case] = [row._replace(status="excluded") if excluded else row for row in rows]

    def save(self) -> None:
        by_case = {case: cells for (case, _), cells in self.added_cells.items()}
        blank = [""] * len(self.added_columns)

        def added(row: Row) -> list[str]:
            return self.added_cells.get((row.case, row.structure), by_case.get(row.case, blank))

        write_table(
            self.folder / RESULTS,
            [*Row._fields, *self.added_columns],
            ([*row, *added(row)] for row in self.rows()),
            overwrite=True,
        )

    def _require_names(self, recorded: set[str]) -> None:
        """A spreadsheet saves 1-2 as a date, and its review would then count for no case."""
        listed, known = (set(map(exact_key, cases)) for cases in (self.cases, recorded))
        lost = sorted(case for case in recorded if exact_key(case) not in listed)
        # A case that failed has a message, no size and no record.
        done = (row.case for row in self.rows() if row.volume_mm3 is not None or not row.message)
        strange = [case for case in done if exact_key(case) not in known]
        if lost and strange:
            raise InputError(
                f"{self.folder / RESULTS} has a row for '{strange[0]}' but none for '{lost[0]}', "
                "as when a spreadsheet takes names for dates or numbers. Restore the cases' "
                "names, and open that column as text."
            )


def _as_recorded(cases: list[str], recorded: set[str]) -> list[str]:
    """A spreadsheet that has opened the table saves the case 007 as 7."""
    padded = {str(int(case)): case for case in sorted(recorded) if case.isdecimal()}
    return [case if case in recorded else padded.get(case, case) for case in cases]
