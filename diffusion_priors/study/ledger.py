"""What we wrote into an output folder, so that our own files can be told from the user's."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ..errors import InputError
from ..files.output import whole_file

CASES = "cases"
"""A batch's entries have the keys cases/<case>."""


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def contents(folder: Path) -> dict[str, bytes]:
    """Every file under a folder by its relative name, as `Entry.deliver` takes them."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def refuse_to_replace(paths: Sequence[Path]) -> None:
    if paths:
        more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
        raise InputError(
            f"This would replace what may be your own work: {', '.join(map(str, paths[:5]))}"
            f"{more}. Choose another output, or pass --overwrite."
        )


def protect_inputs(targets: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse to write over an input, even with --overwrite. Inputs in memory are passed over."""

    def identity(path: Path) -> object:
        """The same under any link or letter case, where the file system numbers its files."""
        status = path.stat()
        return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()

    paths = (Path(source) for source in inputs if isinstance(source, str | PathLike))
    given = {identity(path) for path in paths if path.exists()}
    for target in targets:
        if target.exists() and identity(target) in given:
            raise InputError(
                f"The results would replace the input {target}. Choose another output folder."
            )


def start_writing(folder: Path) -> None:
    """Make the folder and try it, so that long work is not done in vain."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"{folder}: no folder can be written here ({error.strerror}). Choose another output."
        ) from None


@dataclass(frozen=True)
class Entry:
    """One piece of work in a folder: its files' digests, and facts about how they were made."""

    folder: Path
    key: str
    files: dict[str, str]
    facts: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, key: str) -> "Entry":
        """Without a readable record, none of the files counts as ours."""
        try:
            saved = json.loads(_record(folder, key).read_bytes())
            files = dict(saved["files"])
            if any(Path(name).anchor or ".." in Path(name).parts for name in files):
                raise ValueError("A record names only files within its folder.")
            return cls(folder, key, files, dict(saved["facts"]))
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return cls(folder, key, {}, {})

    def in_the_way(self, names: Iterable[str]) -> list[Path]:
        """Those of these files that exist and are not exactly as we wrote them."""
        return [
            path
            for name in names
            if (path := self.folder / name).exists()
            and not (name in self.files and path.is_file() and digest(path) == self.files[name])
        ]

    def require_room(
        self, names: Sequence[str], inputs: Iterable[object], *, overwrite: bool
    ) -> None:
        """Refuse before the work if delivering these files would cost the user one of theirs."""
        protect_inputs((self.folder / name for name in (*names, *self.files)), inputs)
        if not overwrite:
            refuse_to_replace(self.in_the_way(names))

    def edited(self) -> list[Path]:
        return self.in_the_way(self.files)

    def complete(self) -> bool:
        return bool(self.files) and all((self.folder / name).exists() for name in self.files)

    def deliver(
        self, files: Mapping[str, bytes], facts: dict[str, Any], *, overwrite: bool
    ) -> None:
        """Put new files in the place of the entry's old ones.

        All are written aside first. Then the old go, the record changes and the new appear. So a
        kill may leave files missing, but never one that the record mistakes for the user's.
        """
        if not overwrite:
            refuse_to_replace(self.in_the_way(files))
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        with self._aside() as aside:
            for name, data in files.items():
                _write(aside / "files" / name, data)
            _write(aside / "record", json.dumps({"files": digests, "facts": facts}).encode())
            for name in self.files:
                if name in files or not self.in_the_way([name]):
                    (self.folder / name).unlink(missing_ok=True)
            (aside / "record").replace(_record(self.folder, self.key))
            for name in files:
                (self.folder / name).parent.mkdir(exist_ok=True, parents=True)
                (aside / "files" / name).replace(self.folder / name)

    def update(self, **facts: Any) -> None:
        with self._aside() as aside:
            record = {"files": self.files, "facts": self.facts | facts}
            _write(aside / "record", json.dumps(record).encode())
            (aside / "record").replace(_record(self.folder, self.key))

    @contextmanager
    def _aside(self) -> Iterator[Path]:
        """A small folder of the entry's own: writing in a large one costs a listing of it."""
        aside = _record(self.folder, self.key).with_suffix(".partial")
        try:
            yield aside
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def _write(path: Path, data: bytes) -> None:
    with whole_file(path, overwrite=True) as temporary:
        temporary.write_bytes(data)


def ledger_folder(folder: Path) -> Path:
    return folder / ".diffusion-priors"


def recorded_cases(folder: Path) -> set[str]:
    return {path.stem for path in (ledger_folder(folder) / CASES).glob("*.json")}


def _record(folder: Path, key: str) -> Path:
    return ledger_folder(folder) / f"{key}.json"
