"""One image file through SimpleITK, with the checks that ITK leaves out."""

import gzip
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry.volume import Array
from ..limits import require_voxels
from .formats import LOAD_IN_SLICER, first_bytes, is_dicom, suffix_of

_READERS = {
    "NiftiImageIO": (".nii.gz", ".nii", ".hdr"),
    "NrrdImageIO": (".nrrd", ".nhdr", ".seg.nrrd", ".seg.nhdr"),
    "MetaImageIO": (".mha", ".mhd"),
    "": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),  # By content: they are often misnamed.
}
_NOT_IMAGES = {
    b"1.2.840.10008.5.1.4.1.1.481.3": "an RTSTRUCT",
    b"1.2.840.10008.5.1.4.1.1.481.5": "a treatment plan",
    b"1.2.840.10008.5.1.4.1.1.66": "a DICOM segmentation or other derived object",
    b"1.2.840.10008.5.1.4.1.1.88.": "a DICOM report",
    b"1.2.840.10008.5.1.4.1.1.11.": "a DICOM presentation state",
    b"1.2.840.10008.1.3.10": "a DICOM index",
}
_PERMISSIVE = "ITK_NIFTI_SFORM_PERMISSIVE"
_DEFLATE_RATIO = 1040  # No deflate stream expands by more.
_MAX_SKEW = 0.01
"""The cosine between two axes up to which a grid is taken as rectangular but rounded."""
_settings = threading.RLock()


@contextmanager
def itk_settings() -> Iterator[None]:
    """Quiet, and tolerant of rounded cosines. Both are global, so they are put back for Slicer."""
    with _settings:
        warned, permissive = sitk.ProcessObject.GetGlobalWarningDisplay(), os.getenv(_PERMISSIVE)
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
        os.environ[_PERMISSIVE] = "ON"
        try:
            yield
        finally:
            sitk.ProcessObject.SetGlobalWarningDisplay(warned)
            if permissive is None:
                del os.environ[_PERMISSIVE]
            else:
                os.environ[_PERMISSIVE] = permissive


def read_header(path: Path) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(_reader_for(path))
    try:
        with itk_settings():
            reader.ReadImageInformation()
    except RuntimeError as error:
        raise damaged(path, _reason(error)) from error
    require_voxels([*reader.GetSize(), reader.GetNumberOfComponents()], path)
    return reader


def read_image(path: Path) -> sitk.Image:
    reader = read_header(path)
    require_complete(path, reader)
    if reader.HasMetaDataKey("srow_x"):
        _require_rectangular_sform(path, reader)
    try:
        with itk_settings():
            return reader.Execute()
    except RuntimeError as error:
        raise damaged(path, _reason(error)) from error


def voxels_of(image: sitk.Image) -> Array:
    """A read-only view that keeps the image alive, since a copy would double a large scan."""
    return np.asarray(_Voxels(image))


class _Voxels:
    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.view = sitk.GetArrayViewFromImage(image)
        self.__array_interface__ = self.view.__array_interface__


def damaged(path: object, reason: str) -> InputError:
    return InputError(
        f"{path}: the file is damaged or truncated ({reason}). Copy or save it again."
    )


def require_rectangular(axes: Array, name: object) -> None:
    """Refuse a grid whose axes, the columns, are not at right angles."""
    lengths = np.linalg.norm(axes, axis=0)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise InputError(f"{name}: its header gives no usable voxel size. Correct the header.")
    skew = np.abs((axes.T @ axes) / np.outer(lengths, lengths) - np.eye(len(lengths))).max()
    if skew > _MAX_SKEW:
        raise InputError(
            f"{name}: its grid is sheared by {np.degrees(np.arcsin(min(skew, 1))):.1f} degrees, as "
            "by a tilted gantry. Resample it onto a rectangular grid, as Slicer's Crop Volume does."
        )


def require_complete(path: Path, header: sitk.ImageFileReader) -> None:
    """ITK reads a short NIfTI or JPEG without an error, and allocates whatever a header claims."""
    suffix, size = suffix_of(path), path.stat().st_size
    count = prod(header.GetSize()) * header.GetNumberOfComponents()
    if suffix in (".nii", ".nii.gz"):
        voxels = prod(header.GetSize()) * (1 if _is_rgb(header) else header.GetNumberOfComponents())
        data = voxels * int(header.GetMetaData("bitpix")) // 8
        needed = int(float(header.GetMetaData("vox_offset"))) + data
        if _unpacked_size(path, needed) < needed:
            raise damaged(path, "it holds fewer voxels than its header claims")
    elif first_bytes(path, 2) == b"\xff\xd8":
        content = path.read_bytes()
        if content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda"):
            raise damaged(path, "the picture has no end")
    elif suffix in (".nrrd", ".seg.nrrd", ".mha") and count > size * _DEFLATE_RATIO:
        raise damaged(path, "it holds fewer voxels than its header claims")


def dicom_object(path: Path) -> str | None:
    """What a DICOM file is, if it is no image."""
    start = first_bytes(path, 512)
    return next((kind for uid, kind in _NOT_IMAGES.items() if uid in start), None)


def _reader_for(path: Path) -> str:
    if not first_bytes(path, 1):
        raise damaged(path, "it is empty")
    if is_dicom(path):
        if kind := dicom_object(path):
            raise InputError(f"{path}: this is {kind}, not an image. {LOAD_IN_SLICER}")
        return "GDCMImageIO"
    for reader, suffixes in _READERS.items():
        if suffix_of(path) in suffixes:
            return reader
    raise InputError(
        f"{path}: this is not NRRD, NIfTI, MetaImage, DICOM, PNG, JPEG, BMP or TIFF. "
        + LOAD_IN_SLICER
    )


def _is_rgb(header: sitk.ImageFileReader) -> bool:
    return header.GetMetaData("datatype") in ("128", "2304")


def _unpacked_size(path: Path, expected: int) -> int:
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return path.stat().st_size
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") == expected % 2**32:  # gzip's own record
            return expected
    try:
        with gzip.open(path) as unpacked:
            return unpacked.seek(0, os.SEEK_END)
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(path, str(error)) from error


def _require_rectangular_sform(path: Path, header: sitk.ImageFileReader) -> None:
    """ITK squares a sheared sform, or takes the qform instead, and says nothing."""
    sform, qform = (int(header.GetMetaData(key)) for key in ("sform_code", "qform_code"))
    to_an_atlas = sform > 2 and qform > 0
    rows = np.array([header.GetMetaData(f"srow_{axis}").split()[:3] for axis in "xyz"], float)
    if sform > 0 and not to_an_atlas and rows.any(axis=0).all():
        require_rectangular(rows, path)


def _reason(error: RuntimeError) -> str:
    """The last line of ITK's message, without its class names and addresses."""
    return str(error).strip().splitlines()[-1].split("): ")[-1].strip(" .")
