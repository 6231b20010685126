"""A batch's output folder: its rows and files, and the user's review of them."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from ..errors import InputError
from ..files.segmentations import read_labels
from ..files.segments import read_segments
from ..files.selection import by_structure
from ..files.volumes import read_voxels, respaced
from ..geometry.anatomy import Structure
from ..geometry.volume import Volume
from .ledger import CASES, Entry
from .metrics import measure
from .sheet import RESULTS, REVIEWED, Row, Sheet

Folder = str | PathLike[str]
MARKUPS = ".mrk.json"


def read_results(folder: Folder) -> list[Row]:
    return Sheet.read(Path(folder)).rows()


def review_order(rows: Iterable[Row]) -> list[str]:
    """Flagged cases, then the rest, each by its worst structure. Failed ones are left out."""
    ranked = sorted(
        (row.status != "flagged", row.quality or 0.0, row.case)
        for row in rows
        if row.status != "failed"
    )
    return list(dict.fromkeys(case for *_, case in ranked))


def set_status(folder: Folder, case: str, status: str) -> None:
    """Record a review. If the case's file was edited, its volume and area are measured again."""
    if status not in REVIEWED:
        raise InputError(f"'{status}' is no review. Use one of: {', '.join(REVIEWED)}.")
    sheet, entry = Sheet.read(Path(folder)), entry_of(folder, case)
    if case not in sheet.cases:
        raise InputError(f"{Path(folder, RESULTS)} has no case '{case}'. Check its name.")
    rows = sheet.cases[case]
    if status != "excluded":
        if not entry.complete() or any(row.status == "failed" for row in rows):
            raise InputError(f"{case} has no result to be {status}. Run its batch again.")
        if entry.edited():
            rows = measured_again(entry, rows)
    sheet.cases[case] = [row._replace(status=status) for row in rows]
    sheet.save()


def scan_of(folder: Folder, case: str) -> Path:
    """Where the case's input was when the batch last ran."""
    source = entry_of(folder, case).facts.get("source")
    if not source or not Path(source).exists():
        raise InputError(
            f"The input of {case} is {f'no longer at {source}' if source else 'not recorded'}. "
            f"Run the batch into {folder} again from where the inputs are now; finished cases "
            "are not repeated."
        )
    return Path(source)


def read_input(folder: Folder, case: str) -> Volume:
    """The case's scan as stored, with the voxel size that its result was made with."""
    return respaced(read_voxels(scan_of(folder, case)), entry_of(folder, case).facts["spacing"])


def files_of(folder: Folder, case: str) -> list[Path]:
    """The case's label map and then its landmarks, as far as it has them."""
    return _files(entry_of(folder, case))


def entry_of(folder: Folder, case: str) -> Entry:
    return Entry.read(Path(folder), f"{CASES}/{case}")


def endings_of(kind: str, structures: Sequence[Structure], format: str) -> list[str]:
    """How the names of a case's files end, for a model of this kind."""
    return [f".{format}"] * bool(structures) + [MARKUPS] * (kind == "wavelet")


def structures_of(entry: Entry) -> tuple[Structure, ...]:
    return tuple(
        Structure(name, value, tuple(color)) for name, value, color in entry.facts["structures"]
    )


def label_file(entry: Entry) -> Path | None:
    return next((path for path in _files(entry) if not path.name.endswith(MARKUPS)), None)


def measured_again(entry: Entry, rows: Sequence[Row]) -> list[Row]:
    path = label_file(entry)
    if path is None:
        return list(rows)
    structures = structures_of(entry)
    names = (structure.name for structure in structures)
    sizes = dict(zip(names, measure(read_labels(path, structures=structures)), strict=True))
    if empty := [name for name, (volume, _) in sizes.items() if not volume]:
        _require_no_strangers(path, structures, empty[0])
    return [
        row._replace(volume_mm3=sizes[row.structure][0], area_mm2=sizes[row.structure][1])
        if row.structure in sizes
        else row
        for row in rows
    ]


def _require_no_strangers(path: Path, structures: Sequence[Structure], empty: str) -> None:
    """A structure that was renamed must not be measured as erased."""
    drawn = read_segments(path)
    known = [segment for structure in structures for segment in by_structure(drawn, structure)]
    if strangers := [one.structure.name for one in drawn.segments if one not in known]:
        raise InputError(
            f"{path}: it has no {empty!r}, but it has {strangers[0]!r}, which the model lacks. "
            "Give the segment its name back, or remove it."
        )


def _files(entry: Entry) -> list[Path]:
    names = sorted(entry.files, key=lambda name: name.endswith(MARKUPS))
    return [entry.folder / name for name in names if (entry.folder / name).exists()]
