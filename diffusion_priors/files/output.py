"""Files that appear whole or not at all."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from ..errors import InputError
from .formats import suffix_of


def require_free(path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Refuse a path that is taken. Call it before long work too, so that none is wasted."""
    if Path(path).is_dir():
        raise InputError(f"{path}: this is a folder. Give the name of a file to write.")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path}: the file exists. Choose another name, or pass --overwrite.")


@contextmanager
def whole_file(path: str | PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """A hidden path with the same ending, which becomes `path` if the block ends well."""
    path = Path(path)
    prefix = f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-"
    temporary = path.with_name(prefix + secrets.token_hex(4) + (suffix_of(path) or path.suffix))
    try:
        require_free(path, overwrite=overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        require_free(path, overwrite=overwrite)
        temporary.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: could not be written ({error.strerror or error}). "
            "Check the free space and the folder's permissions, and that no program has it open."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    for left_by_a_kill in path.parent.glob(prefix + "*"):
        with suppress(OSError):
            left_by_a_kill.unlink()
