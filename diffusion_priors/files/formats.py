"""What a file's name says about it."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
SEGMENTATIONS = (".seg.nrrd", ".seg.nhdr")
VOLUMES = (*SEGMENTATIONS, ".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd", ".hdr", *PICTURES)
DICOM = (".dcm", ".ima")
SURFACES = (".stl", ".ply", ".obj", ".vtk", ".vtp")
MARKUPS = (".mrk.json", ".fcsv", ".json")
FOR_SLICER = (".mgz", ".mgh", ".mnc", ".mrb", ".seg.vtm", ".gipl", ".gipl.gz", ".vti", ".isq")
"""Listed as cases, so that each gets a message instead of being passed over."""

LOAD_IN_SLICER = "Load it in Slicer and work there, or save it from there as .nrrd."


def suffix_of(path: Path) -> str:
    """The known ending in lower case, or ''."""
    known = (*VOLUMES, *DICOM, *SURFACES, *MARKUPS, *FOR_SLICER)
    return next((suffix for suffix in known if path.name.lower().endswith(suffix)), "")


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


def name_of(source: Any) -> str:
    """How a message refers to an input."""
    return str(source) if isinstance(source, str | PathLike) else "The input"


def existing(source: str | PathLike[str]) -> Path:
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    return path


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file's permissions.") from error


def is_dicom(path: Path) -> bool:
    if suffix := suffix_of(path):
        return suffix in DICOM
    return path.is_file() and first_bytes(path, 132)[128:] == b"DICM"


def is_surface(path: Path) -> bool:
    return suffix_of(path) in SURFACES and path.is_file()


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts slice2 before slice10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def visible(folder: Path) -> list[Path]:
    """What a folder holds, but for hidden files and those that unzipping leaves."""
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give a folder that can be read.") from error
    return sorted(paths, key=lambda path: natural_order(path.name))


def numbered_slices(folder: Path) -> dict[int, Path]:
    """The folder's largest family of pictures whose names differ only in their last number.

    It is empty unless that family is most of the folder's images, which lets a preview through.
    """
    images = [path for path in visible(folder) if suffix_of(path) in VOLUMES]
    families: dict[tuple[str, ...], dict[int, Path]] = {}
    for path in images:
        match = re.fullmatch(r"(.*?)([0-9]+)([^0-9]*)", path.name.casefold())
        if match and suffix_of(path) in PICTURES:
            families.setdefault((match[1], match[3]), {})[int(match[2])] = path
    largest = max(families.values(), key=len, default={})
    return largest if len(largest) > max(1, 0.7 * len(images)) else {}


def is_series(folder: Path) -> bool:
    """Whether the folder's files are the slices of one volume."""
    return bool(numbered_slices(folder)) or holds_dicom(folder)


def holds_dicom(folder: Path) -> bool:
    paths = visible(folder)
    converted = any(
        suffix_of(path) in VOLUMES and suffix_of(path) not in PICTURES for path in paths
    )
    return not converted and any(is_dicom(path) for path in paths)


def is_picture(source: Any) -> bool:
    """Whether it is a picture or a stack of them, which has no place in space."""
    if not isinstance(source, str | PathLike):
        return False
    path = Path(source)
    if path.is_dir():
        return {suffix_of(file) in PICTURES for file in visible(path) if suffix_of(file)} == {True}
    return suffix_of(path) in PICTURES
