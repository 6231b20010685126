"""Whether an image file is whole. ITK reads many that are not without an error."""

import os
import re
import struct
import zlib
from math import prod
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from .formats import first_bytes, is_dicom, suffix_of

_CHUNK = 2**20
_SHORT = "it holds fewer voxels than its header claims"
_RGB_TYPES = ("128", "2304")
_PACKED = rb"(?im)^(encoding: *gz|CompressedData *= *True)"
_DATA_FOLLOWS = rb"(?i)\r?\n\r?\n|ElementDataFile *= *LOCAL\r?\n"
_PIXEL_DATA = rb"(?s)\xe0\x7f\x10\x00(?:O[BW]\x00\x00)?(....)"
"""DICOM's tag (7FE0,0010), with its length."""
_IN_FRAGMENTS, _END_OF_FRAGMENTS = 0xFFFFFFFF, b"\xfe\xff\xdd\xe0"


def damaged(path: object, reason: str) -> InputError:
    return InputError(
        f"{path}: the file is damaged or truncated ({reason}). Copy or save it again."
    )


def require_complete(path: Path, header: sitk.ImageFileReader) -> None:
    """Refuse a file that is short or fails its checksum, before its voxels are allocated."""
    suffix, start = suffix_of(path), first_bytes(path, _CHUNK)
    voxels, components = prod(header.GetSize()), header.GetNumberOfComponents()
    if suffix in (".nii", ".nii.gz"):
        count = voxels * (1 if header.GetMetaData("datatype") in _RGB_TYPES else components)
        needed = count * int(header.GetMetaData("bitpix")) // 8
        needed += int(float(header.GetMetaData("vox_offset")))
        _require_bytes(path, 0, needed, packed=start.startswith(b"\x1f\x8b"))
    elif suffix in (".nrrd", ".seg.nrrd", ".mha") and (end := re.search(_DATA_FOLLOWS, start)):
        packed = bool(re.search(_PACKED, start[: end.start()]))
        width = sitk.Image([1, 1], header.GetPixelID()).GetSizeOfPixelComponent()
        as_text = re.search(
            rb"(?im)^(encoding: *(ascii|te?xt)|BinaryData *= *False)", start[: end.start()]
        )
        _require_bytes(path, end.end(), voxels * components * (1 if as_text else width), packed)
    elif is_dicom(path):
        _require_pixel_data(path, start, voxels)
    elif start.startswith(b"\xff\xd8"):
        content = path.read_bytes()
        if content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda"):
            raise damaged(path, "the picture has no end")
    elif start.startswith((b"II", b"MM")) and suffix in (".tif", ".tiff"):
        _require_every_page(path, start)


def _require_bytes(path: Path, start: int, needed: int, packed: bool) -> None:
    if not packed:
        if path.stat().st_size - start < needed:
            raise damaged(path, _SHORT)
        return
    with path.open("rb") as file:
        file.seek(start)
        data = b""
        while needed > 0:  # A gzip file may have several members.
            stream = zlib.decompressobj(32 + zlib.MAX_WBITS)  # Either gzip or zlib.
            while not stream.eof:
                data = data or file.read(_CHUNK)
                try:
                    count = len(stream.decompress(data, _CHUNK))
                except zlib.error as error:
                    raise damaged(path, "its checksum or compression is wrong") from error
                if not (data or count):
                    raise damaged(path, _SHORT)
                needed, data = needed - count, stream.unused_data or stream.unconsumed_tail


def _require_pixel_data(path: Path, start: bytes, voxels: int) -> None:
    for tag in re.finditer(_PIXEL_DATA, start):
        length = int.from_bytes(tag[1], "little")
        if length == _IN_FRAGMENTS:
            if _END_OF_FRAGMENTS not in path.read_bytes()[tag.end() :]:
                raise damaged(path, _SHORT)
        elif length < voxels:  # An icon comes before the image.
            continue
        else:
            _require_bytes(path, tag.end(), length, packed=False)
        return


def _require_every_page(path: Path, start: bytes) -> None:
    """A TIFF's pages each point to the next, and ITK stops without a word where that fails."""
    order = "<" if start.startswith(b"II") else ">"
    big = b"+" in start[2:4]
    pointer, counter = (struct.Struct(order + code) for code in ("QQ" if big else "IH"))
    with path.open("rb") as file:
        file.seek(pointer.size)
        seen = {0}
        try:
            while (page := pointer.unpack(file.read(pointer.size))[0]) not in seen:
                seen.add(page)
                file.seek(page)
                (entries,) = counter.unpack(file.read(counter.size))
                file.seek(entries * (20 if big else 12), os.SEEK_CUR)
        except (struct.error, OSError, ValueError) as error:
            raise damaged(path, "pages are missing") from error
