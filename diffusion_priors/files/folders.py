"""The cases that a folder holds, however it is laid out."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ..errors import InputError
from . import formats
from .formats import stem_of, suffix_of, visible

Role = Literal["scan", "labels", "landmarks"]
Named = list[tuple[str, Path]]

_WORDS: dict[Role, str] = {
    "scan": "images?(?:tr)?|imaging|img|scans?|volumes?|vol",
    "labels": "segmentations?|segs?|label[-_]?maps?|labels?(?:tr)?|lab|lbl|gt|masks?|truth|manual",
    "landmarks": "landmarks?|lms?[0-9]?|markups?|points|fiducials?",
}
_SUFFIXES: dict[Role, tuple[str, ...]] = {
    "scan": (*formats.VOLUMES, *formats.DICOM, *formats.FOR_SLICER),
    "labels": (*formats.VOLUMES, *formats.DICOM, *formats.SURFACES, *formats.FOR_SLICER),
    "landmarks": formats.MARKUPS,
}
_MAX_DEPTH = 4
_MAX_CONTRASTS = 4


def exact_key(name: str) -> str:
    """Names with one key are one file on Windows and macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def loose_key(name: str) -> str:
    """The name without the words that say which part of a case a file is."""
    words = "|".join(_WORDS.values())
    key = re.sub(rf"([-_. ]+({words}))+$|^({words})([-_. ]+|(?=[0-9]))", "", exact_key(name))
    return re.sub("[-_. ]+", "_", key)


def without_role(name: str) -> str:
    words = "|".join(_WORDS.values())
    return re.sub(rf"(?<=.)([-_. ]+({words}))+$", "", name, flags=re.IGNORECASE)


def list_cases(folder: Path, role: Role, channel: str | None = None, depth: int = 0) -> Named:
    """Each case's name and its file or folder. A name may repeat."""
    entries = visible(folder)
    folders = [path for path in entries if path.is_dir()]
    files = _of_role([path for path in entries if _is_candidate(path, role)], role)
    named = [(stem_of(path), path) for path in files]
    own = [path for path in folders if re.fullmatch(_WORDS[role], path.name, re.IGNORECASE)]
    if len(own) == 1 and not named and not depth:  # The top of a Decathlon or nnU-Net data set.
        return list_cases(own[0], role, channel, 1)
    if role == "scan" and named:
        # Folders beside scans are results or backups, unless they are scans themselves.
        folders = [path for path in folders if formats.holds_dicom(path)]
    elif named:
        return named
    return named + [case for path in folders for case in _in_case_folder(path, role, channel)]


def one_contrast(named: Named, channel: str | None, known: frozenset[str] = frozenset()) -> Named:
    """Scans with `_0000` or the chosen `_t1` taken off. `known` has the labels' keys."""
    families: dict[str, dict[str, Path]] = {}
    endings = {re.split("[-_. ]", name)[-1].casefold() for name, _ in named}
    by_word = channel is not None and not str(channel).isdecimal() and channel.casefold() in endings
    for name, path in named:
        match = re.fullmatch("(.+)[-_. ][^-_. ]+" if by_word else "(.+)_[0-9]{4}", name)
        if match and loose_key(name) not in known:
            families.setdefault(match[1], {})[name] = path
    renamed: dict[str, str | None] = {}
    for case, paths in families.items():
        # A lone family such as case_0000 to case_0099 is numbered cases.
        numbers = [] if by_word else [int(name[-4:]) for name in paths]
        likely = 1 < len(paths) <= _MAX_CONTRASTS or len(families) > 1 or re.search("[0-9]", case)
        if loose_key(case) in known or channel or (likely and 0 in numbers and max(numbers) < 10):
            chosen = _choose(case, list(paths.values()), channel)
            renamed |= {name: case if path == chosen else None for name, path in paths.items()}
    return [(renamed.get(name) or name, path) for name, path in named if renamed.get(name, True)]


def _is_candidate(path: Path, role: Role) -> bool:
    suffix = suffix_of(path)
    if suffix not in _SUFFIXES[role] or path.is_dir():
        return False
    return suffix != ".json" or b"markups" in formats.first_bytes(path, 4096)


def _says(path: Path, role: Role) -> bool:
    if role == "labels" and suffix_of(path) in (*formats.SEGMENTATIONS, *formats.SURFACES):
        return True
    return bool(
        re.search(rf"(^|[-_. ])({_WORDS[role]})($|[-_. 0-9])", stem_of(path), re.IGNORECASE)
    )


def _of_role(paths: list[Path], role: Role) -> list[Path]:
    """Where scans and labels share a folder, those of the role."""
    marked = {path for path in paths if _says(path, "labels")}
    others = [path for path in paths if path not in marked]
    if role == "landmarks" or not marked or not others:
        return paths
    scans = _keys(others) | {loose_key(_base(path)) for path in others}
    if role == "labels":
        return [path for path in paths if path in marked] if scans & _keys(marked) else paths
    # A scan may itself be called "manual_2"; only one that has a scan beside it is a label map.
    labels = {path for path in marked if _keys([path]) & scans}
    labels |= {path for path in marked if suffix_of(path) in formats.SEGMENTATIONS}
    return [path for path in paths if path not in labels]


def _base(path: Path) -> str:
    return re.sub("_[0-9]{4}$", "", stem_of(path))


def _in_case_folder(folder: Path, role: Role, channel: str | None, depth: int = 0) -> Named:
    case, entries = folder.name, visible(folder)
    if role != "landmarks" and formats.is_series(folder) and not _holds_both(entries):
        return [(case, folder)]
    files = [path for path in entries if _is_candidate(path, role) and not formats.is_dicom(path)]
    folders = [path for path in entries if path.is_dir()] if depth < _MAX_DEPTH else []
    marked = [path for path in files + folders if _says(path, "labels")]
    if role == "labels":
        if not marked or (len(marked) > 1 and not _holds_both(files)):
            # A lone file is the label map; several are a mask for each structure.
            return [(case, files[0] if len(files) == 1 else folder)] if files else []
        return _named_in(case, [_only_file(path) for path in marked])
    if role == "scan":
        files, folders = (
            [path for path in paths if path not in marked] for paths in (files, folders)
        )
        paired = [path for path in files if loose_key(stem_of(path)) in _keys(marked)]
        if files:
            return _named_in(case, paired if len(paired) > 1 else [_choose(case, files, channel)])
    if files:
        return _named_in(case, files)
    deeper = [
        found for path in folders for _, found in _in_case_folder(path, role, channel, depth + 1)
    ]
    return [(case, _choose(case, deeper, channel))] if deeper else []


def _keys(paths: Iterable[Path]) -> set[str]:
    return {loose_key(stem_of(path)) for path in paths}


def _holds_both(paths: list[Path]) -> bool:
    """Whether some of the files are labels of the others."""
    marked = [path for path in paths if _says(path, "labels")]
    return bool(_keys(marked) & _keys([path for path in paths if path not in marked]))


def _only_file(path: Path) -> Path:
    inside = visible(path) if path.is_dir() else []
    return inside[0] if len(inside) == 1 and _says(inside[0], "labels") else path


def _named_in(case: str, paths: list[Path]) -> Named:
    """One file is its folder's case; several are cases within it, such as phases."""
    if len(paths) == 1:
        return [(case, paths[0])]
    stems = [stem_of(path) for path in paths]
    names = [stem if exact_key(case) in exact_key(stem) else f"{case}_{stem}" for stem in stems]
    return list(zip(names, paths, strict=True))


def _choose(case: str, paths: list[Path], channel: str | None) -> Path:
    if channel is not None:
        ending = f"0*{int(channel)}" if str(channel).isdecimal() else re.escape(channel)
        found = [p for p in paths if re.search(rf"(^|[-_. ]){ending}$", stem_of(p), re.IGNORECASE)]
        if len(found) == 1:
            return found[0]
    elif len(paths) == 1:
        return paths[0]
    raise InputError(
        f"{case}: its contrasts are {', '.join(path.name for path in paths)}. Choose one by the "
        "end of its name, as in --channel 0000; if they are separate cases, rename them."
    )
