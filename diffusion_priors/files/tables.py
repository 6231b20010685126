"""CSV tables, as people and spreadsheets save them. Every cell is text until asked otherwise."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.volume import Array
from .output import whole_file

_DELIMITERS = ",;\t|"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "."}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    lines: tuple[int, ...]
    """Where each row is in the file, for messages."""

    def column(self, name: str) -> list[str]:
        """The cells under a heading, exactly as written. The heading's letter case is free."""
        found = [index for index, heading in enumerate(self.header) if heading == name] or [
            index for index, heading in enumerate(self.header) if fold(heading) == fold(name)
        ]
        if len(found) != 1:
            raise InputError(
                f"{self.path.name} has {'several columns' if found else 'no column'} named "
                f"'{name}'. Its columns are: {', '.join(filter(None, self.header))}. "
                "Check the name and the row of headings."
            )
        return [row[found[0]] for row in self.rows]

    def filled(self, name: str) -> Array:
        """Which rows have a value in this column."""
        return np.array([bool(_value(cell)) for cell in self.column(name)], bool)

    def texts(self, name: str) -> list[str]:
        """A column of names, such as groups or people; a missing value is ''."""
        texts = [_value(cell) for cell in self.column(name)]
        spellings: dict[str, str] = {}
        for line, text in zip(self.lines, texts, strict=True):
            # Control and control are one group, but the genotypes Aa and AA are two.
            other = spellings.setdefault(text.casefold(), text)
            if other != text:
                raise self.error(
                    line,
                    f"'{text}' and '{other}' in column '{name}' differ only in letter case. "
                    "Spell them alike if they are the same, or else rename one.",
                )
        return texts

    def holds_numbers(self, name: str) -> bool:
        """Whether a column is meant as numbers, even if some have units or slips."""
        values = {_value(cell) for cell in self.column(name)} - {""}
        plain = sum(bool(_NUMBER.fullmatch(value)) for value in values)
        with_digits = sum(any(map(str.isdigit, value)) for value in values)
        return 2 * plain > len(values) or with_digits > max(8, len(self.rows) / 2)

    def numbers(self, name: str) -> Array:
        """A column of numbers, with a decimal point or comma; a missing value is NaN."""
        values = [_value(cell) for cell in self.column(name)]
        # A mark that could also group thousands is a decimal one if any value shows it to be.
        decimal = {"."} if self.delimiter != ";" else set()
        for value in values:
            if not _THOUSANDS.fullmatch(value):
                decimal |= set(value) & set(".,")
        if "," in decimal and not any("." in v and not _THOUSANDS.fullmatch(v) for v in values):
            decimal = {","}
        for line, value in zip(self.lines, values, strict=True):
            if value and (not _NUMBER.fullmatch(value) or set(value) & set(".,") - decimal):
                raise self.error(
                    line,
                    f"'{value}' in column '{name}' is not a plain number, or can be read in two "
                    "ways. Write it like 1234.5, with no unit and no mark between thousands, "
                    "in a table with commas between its columns.",
                )
        return np.array([float(value.replace(",", ".") or "nan") for value in values])

    def take(self, indices: Sequence[int]) -> "Table":
        """These rows only, in this order."""
        return replace(
            self,
            rows=tuple(self.rows[index] for index in indices),
            lines=tuple(self.lines[index] for index in indices),
        )

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path.name}, line {line}: {message}")


def read_table(path: str | PathLike[str], columns: Sequence[str] = ()) -> Table:
    """The table whose headings include `columns`. Titles above it and empty rows are skipped."""
    path = Path(path)
    advice = "Save it from the spreadsheet as 'CSV UTF-8'."
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. {advice}") from None
    except OSError as error:
        raise InputError(f"Cannot read the table {path}: {error.strerror}.") from None
    try:
        splits = {delimiter: _split(text, delimiter) for delimiter in _DELIMITERS}
    except csv.Error as error:
        raise InputError(f"{path.name} is not a CSV table: {error}. {advice}") from None
    if not all(splits.values()):
        raise InputError(f"{path.name} is empty. It needs a row of headings and a row per case.")

    wanted = {fold(name) for name in (*columns, "case")}

    def fitness(delimiter: str, start: int) -> tuple[int, int]:
        cells = {fold(cell) for cell in splits[delimiter][start][1]} - {""}
        return len(cells & wanted), len(cells)

    delimiter, start = max(
        ((mark, start) for mark, rows in splits.items() for start in range(min(len(rows), 50))),
        key=lambda choice: fitness(*choice),
    )
    (_, header), *body = splits[delimiter][start:]
    body = [(line, cells) for line, cells in body if cells != header]
    width = len(header)
    table = Table(
        path,
        delimiter,
        tuple(map(tidy, header)),
        tuple(tuple(cells + [""] * width)[:width] for _, cells in body),
        tuple(line for line, _ in body),
    )
    for name in columns:
        table.column(name)
    for line, cells in body:
        if any(map(tidy, cells[width:])):
            raise table.error(
                line,
                f"it has more cells than the {width} headings. Name every column, and put "
                f"quotes round a value that holds '{delimiter}'.",
            )
    return table


def write_table(
    path: str | PathLike[str],
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    overwrite: bool = False,
) -> None:
    """Text that a spreadsheet would run gets an apostrophe, which `read_table` takes off again.

    Pass numbers as numbers. None and NaN give empty cells.
    """
    with (
        whole_file(Path(path), overwrite=overwrite) as temporary,
        Path(temporary).open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.9g}"
    return "" if value is None else str(value)


def _split(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    return [
        (reader.line_num, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells])
        for cells in reader
        if any(map(tidy, cells))
    ]


def tidy(cell: str) -> str:
    """What a person sees in the cell."""
    visible = (letter for letter in cell if unicodedata.category(letter) != "Cf")
    text = " ".join(unicodedata.normalize("NFC", "".join(visible)).split())
    return re.sub(r'^=?"(.*)"$', r"\1", text).removeprefix("'")


def fold(cell: str) -> str:
    return tidy(cell).casefold()


def _value(cell: str) -> str:
    return "" if fold(cell) in _MISSING else tidy(cell).replace("\N{MINUS SIGN}", "-")
