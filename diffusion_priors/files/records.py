"""The model file: a zip of `.npy` arrays and a JSON manifest. Nothing in it is executed."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from math import prod
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib import format as npy

from ..errors import InputError
from ..geometry.volume import Array
from ..limits import MAX_MODEL_BYTES, MAX_TEXT_BYTES, require_at_most
from .encoding import ARRAY_KINDS, decode, encode
from .formats import existing
from .output import whole_file

FORMAT = "diffusion-priors"
VERSION = 2
_MANIFEST = "manifest.json"
_SMALLER = "Train on fewer cases or at a coarser resolution."
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, TokenError, SyntaxError),
    *(ValueError, TypeError, LookupError, OverflowError),
)


def save_record(
    path: str | PathLike[str], record: Any, *, kind: str, overwrite: bool = False
) -> None:
    """Write a dataclass. The same record always gives the same bytes."""
    arrays: list[Array] = []
    content = encode(record, arrays)
    require_at_most(sum(array.nbytes for array in arrays), MAX_MODEL_BYTES, "bytes", path, _SMALLER)
    members = [_pack(array) for array in arrays]
    manifest = {"format": FORMAT, "version": VERSION, "kind": kind, "arrays": len(members)}
    manifest |= {"sha256": _checksum(content, members), "content": content}
    with whole_file(path, overwrite) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        _add(archive, _MANIFEST, json.dumps(manifest).encode())
        for index, member in enumerate(members):
            _add(archive, f"{index}.npy", member)


def load_record(path: str | PathLike[str], classes: Mapping[str, Any]) -> Any:
    """The record in a file, as the class that `classes` gives for its kind."""
    try:
        with zipfile.ZipFile(existing(path)) as archive:
            manifest = _read_manifest(archive, Path(path), list(classes))
            members = [_read(archive, f"{index}.npy") for index in range(manifest["arrays"])]
        if _checksum(manifest["content"], members) != manifest["sha256"]:
            raise ValueError("its checksum is wrong")
        arrays = [_unpack(members.pop(0)) for _ in range(len(members))]
        return decode(manifest["content"], classes[manifest["kind"]], arrays)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path}: this is not a model file, or it is damaged or truncated ({error}). "
            "Copy it again, or train the model again."
        ) from error


def _read_manifest(archive: zipfile.ZipFile, path: Path, kinds: list[str]) -> dict[str, Any]:
    size = sum(member.file_size for member in archive.infolist())
    require_at_most(size, MAX_MODEL_BYTES, "bytes", path, _SMALLER)
    size = archive.getinfo(_MANIFEST).file_size
    require_at_most(size, MAX_TEXT_BYTES, "bytes of manifest", path, _SMALLER)
    manifest = dict(json.loads(_read(archive, _MANIFEST)))
    if manifest["format"] != FORMAT or manifest["version"] < 1:
        raise ValueError("its manifest is of another format")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{path}: it was saved by a newer version (format {manifest['version']}; this one "
            f"reads up to {VERSION}). Update Diffusion Priors."
        )
    if manifest["kind"] not in kinds:
        raise InputError(
            f"{path}: it is of the kind {manifest['kind']!r}. "
            f"Give a file of the kind {' or '.join(map(repr, kinds))}."
        )
    return manifest


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    member = zipfile.ZipInfo(name)  # Dated 1980, so that the bytes do not depend on the day.
    member.create_system = 0
    archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is packed in an unknown way")
    with archive.open(member) as file:
        return file.read(member.file_size)  # Unpacks no more than the size that was checked.


def _checksum(content: Any, members: list[bytes]) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    for member in members:
        digest.update(member)
    return digest.hexdigest()


def _pack(array: Array) -> bytes:
    buffer = io.BytesIO()
    npy.write_array(buffer, array, version=(1, 0), allow_pickle=False)
    return buffer.getvalue()


def _unpack(member: bytes) -> Array:
    buffer = io.BytesIO(member)
    npy.read_magic(buffer)
    shape, _, dtype = npy.read_array_header_1_0(buffer)
    if dtype.kind not in ARRAY_KINDS or prod(shape) * dtype.itemsize != len(member) - buffer.tell():
        raise ValueError("an array is not the plain numbers that its header claims")
    return npy.read_array(io.BytesIO(member), allow_pickle=False)
