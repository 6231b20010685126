"""The shapes that a study is given, less those that the review of their batch has ruled out."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import InputError
from ..files.case_rows import rows_of
from ..files.cohorts import Case, find_inputs, kind_of
from ..files.folders import list_cases
from ..files.formats import stem_of
from ..files.tables import fold, read_table
from .analysis_names import LEDGER
from .ledger import Entry
from .report import REPORT
from .results import files_of
from .sheet import RESULTS, Row, Sheet

Inputs: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]] | Mapping[str, Any]
"""Files and folders, or shapes by case name."""

_UNUSABLE = ("failed", "excluded")


def gather(inputs: Inputs, *, landmarks_first: bool = False) -> tuple[list[Case], list[str]]:
    """The cases in order of name, and notes on their reviews.

    A case with both labels and landmarks gives its labels, which are what a user corrects.
    """
    notes: list[str] = []
    if not isinstance(inputs, Mapping):
        paths = paths_of(inputs)
        inputs, notes = _reviewed(_found(paths, landmarks_first), paths)
    cases = [
        Case(name, landmarks=source) if kind_of(source) == "landmarks" else Case(name, None, source)
        for name, source in sorted(inputs.items())
    ]
    if not cases:
        raise InputError(" ".join(["There is no case to analyze.", *notes]))
    kinds = {case.labels is None: case.name for case in cases}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} is landmarks, but {kinds[False]} is a label map or a surface. "
            "Give one kind for all cases."
        )
    return cases, notes


def paths_of(inputs: Inputs) -> list[Path]:
    if isinstance(inputs, Mapping):
        return []
    return [Path(path) for path in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]


def _found(paths: list[Path], landmarks_first: bool) -> dict[str, Path]:
    files = [path for path in paths if path.name not in (RESULTS, REPORT)]
    if landmarks_first:
        files = [found for path in files for found in _landmarks_in(path) or [path]]
    preferred = {
        (path.parent, stem_of(path))
        for path in files
        if (kind_of(path) == "landmarks") == landmarks_first
    }
    files = [
        path
        for path in files
        if (kind_of(path) == "landmarks") == landmarks_first
        or (path.parent, stem_of(path)) not in preferred
    ]
    earlier = {inner for path in paths if path.is_dir() for inner in _analyses_in(path)}
    found = find_inputs(files, role="shape").items()
    kept = {case: path for case, path in found if not earlier & {path, *path.parents}}
    # The maps of an earlier analysis are the only surfaces in a folder of landmarks.
    return kept if kept or landmarks_first else _found(paths, True)


def _analyses_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_dir() and Entry.read(path, LEDGER).files]


def _landmarks_in(path: Path) -> list[Path]:
    """Those beside label maps. Elsewhere `find_inputs` finds them, and names them better."""
    found = list_cases(path, "landmarks") if path.is_dir() else []
    return [file for _, file in found if file.parent == path]


def _reviewed(found: dict[str, Path], given: list[Path]) -> tuple[dict[str, Path], list[str]]:
    listed: dict[str, set[str]] = {status: set() for status in (*_UNUSABLE, "flagged")}
    for folder in {path.parent for path in found.values()}:
        rows = _results_in(folder)
        here = {stem_of(path): case for case, path in found.items() if path.parent == folder}
        matched = rows_of(list(here), [row.case for row in rows])
        case_of = {index: here[stem] for stem, indices in matched.items() for index in indices}
        unseen = {row.case for at, row in enumerate(rows) if at not in case_of}
        unseen -= {row.case for row in rows if row.status in _UNUSABLE}
        if folder in given and (hidden := sorted(one for one in unseen if files_of(folder, one))):
            raise InputError(
                f"{folder}: other label maps lie beside the results and are named like them, so "
                f"{', '.join(hidden[:5])} would be left out. Save each correction over its case's "
                "own file, and move the other files out."
            )
        for index, row in enumerate(rows):
            # A failed case has no file, but is worth a word if its whole batch was asked for.
            if row.status in listed and (index in case_of or folder in given):
                listed[row.status].add(case_of.get(index, row.case))
                if row.status in _UNUSABLE and index in case_of:
                    found = {case: path for case, path in found.items() if case != case_of[index]}
    listed["flagged"] &= found.keys()
    wording = {status: f"Left out, as {status} in {RESULTS}" for status in _UNUSABLE}
    wording["flagged"] = f"Included, though flagged in {RESULTS} and not yet reviewed"
    return found, [
        f"{wording[status]}: {', '.join(sorted(cases))}."
        for status, cases in listed.items()
        if cases
    ]


def _results_in(folder: Path) -> list[Row]:
    """A batch's rows. A table of the user's own may have the same name."""
    path = folder / RESULTS
    if not path.is_file() or not {"status", "structure"} <= set(map(fold, read_table(path).header)):
        return []
    return Sheet.read(folder).rows()
