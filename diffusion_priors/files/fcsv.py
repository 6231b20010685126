"""Slicer's comma-separated markups, from Slicer 3 on, also after a spreadsheet has saved them."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from ..errors import InputError

_SYSTEMS = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_PLACED = "2"
_STATUSES = ("", "0", "1", "2", "3")
_STATUS = 14  # Slicer writes this column and the next, but leaves them out of the header.
_AGAIN = "Save the points from Slicer again, best as .mrk.json."
_COMMAS = "Write decimals with a point, and put quotes round any text that has a comma."


def parse_fcsv(text: str, path: Path) -> dict[str, Any]:
    """The file as a markup of Slicer's JSON format."""
    found = re.search(r'columns\s*=\s*\w+"?\s*([,;\t])', text, re.IGNORECASE)
    delimiter = found[1] if found else ","
    # Slicer carries a Windows line's return along inside the last field, and writes it out again.
    text = text.replace("\r,", ",")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    header: dict[str, list[str]] = {}
    rows: dict[int, list[str]] = {}
    for row in reader:
        cells = [cell.strip() for cell in row]
        is_title = "columns" not in header and sum(map(bool, cells)) < 3
        if any(cells) and cells[0].startswith("#"):
            key, _, value = cells[0][1:].partition("=")
            header[key.strip().casefold()] = [value.strip(), *cells[1:]]
        elif any(cells) and not is_title:
            rows[reader.line_num] = cells
    columns = [name.casefold() for name in header.get("columns", [])]
    if not {"x", "y", "z"} <= set(columns):
        raise InputError(f"{path}: it has no '# columns = ' line that names x, y and z. {_AGAIN}")
    if any(re.fullmatch(r"[-+0-9.,]+", name) for name in columns):
        raise InputError(f"{path}: a point has run into its '# columns = ' line. {_AGAIN}")
    return {
        "coordinateSystem": _system(header, columns, path),
        "controlPoints": [
            _point(cells, columns, delimiter, f"{path}, line {line}")
            for line, cells in rows.items()
        ],
    }


def _system(header: dict[str, list[str]], columns: list[str], path: Path) -> str:
    if "coordinatesystem" not in header and columns[0] == "label":
        return "RAS"  # Slicer 3 knew no other.
    stated = header.get("coordinatesystem", [""])[0].upper()
    if stated not in _SYSTEMS:
        raise InputError(
            f"{path}: its coordinate system is {stated or 'not stated'}. "
            "Give it a line '# CoordinateSystem = RAS' or '# CoordinateSystem = LPS'."
        )
    return _SYSTEMS[stated]


def _point(cells: list[str], columns: list[str], delimiter: str, place: str) -> dict[str, Any]:
    fields = dict(zip(columns, cells, strict=False))
    if any(name not in fields for name in ("x", "y", "z", "label") if name in columns):
        raise InputError(f"{place}: the line has too few columns, as if truncated. {_AGAIN}")
    texts = [fields[axis] for axis in "xyz"]
    known = [name for name in columns if name]
    extra = cells[len(known) :]
    status = _whole(extra[0]) if extra and len(known) == _STATUS else ""
    if _is_shifted(fields) or status not in _STATUSES or any(extra[2 * bool(status) :]):
        raise InputError(f"{place}: its values are not in their columns. {_COMMAS}")
    point: dict[str, Any] = {"label": fields.get("label", "")}
    if status in ("", _PLACED) and not {"", "NA"} & set(texts):
        point["position"] = [_number(text, delimiter, place) for text in texts]
    return point


def _is_shifted(fields: dict[str, str]) -> bool:
    """Decimal commas between commas push the coordinates into the columns that follow."""
    flags = {_whole(fields.get(name, "")).upper() for name in ("vis", "sel", "lock")}
    axis = [fields.get(name, "") for name in ("ox", "oy", "oz")]
    no_unit_vector = any(re.fullmatch(r"-?([2-9]|[0-9]{2,})", part) for part in axis)
    return no_unit_vector or not flags <= {"", "0", "1", "TRUE", "FALSE"}


def _whole(flag: str) -> str:
    """Programs for tables save 1 as 1.0."""
    return re.sub(r"[.,]0+$", "", flag)


def _number(text: str, delimiter: str, place: str) -> float:
    try:
        return float(text if delimiter == "," else text.replace(",", "."))
    except ValueError:
        raise InputError(f"{place}: {text!r} is not a number. Write it as in 1234.5.") from None
