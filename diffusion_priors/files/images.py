"""One image file through SimpleITK, with the checks that ITK leaves out."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry.volume import Array
from ..limits import require_voxels
from .formats import LOAD_IN_SLICER, PICTURES, first_bytes, is_dicom, suffix_of
from .integrity import damaged, require_complete

_READERS = {
    "NiftiImageIO": (".nii.gz", ".nii", ".hdr"),
    "NrrdImageIO": (".nrrd", ".nhdr", ".seg.nrrd", ".seg.nhdr"),
    "MetaImageIO": (".mha", ".mhd"),
    "": PICTURES,  # By content: they are often misnamed.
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
_MAX_SKEW = 0.01
"""The cosine between two axes up to which a grid is taken as rectangular but rounded."""
_settings = threading.RLock()


@contextmanager
def _itk_settings() -> Iterator[None]:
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
    with _reading(path) as reader:
        return reader


def read_image(path: Path, *, layered: bool = False) -> sitk.Image:
    """`layered` allows a fourth axis, which old segmentations have."""
    with _reading(path) as reader:
        if not (layered and reader.HasMetaDataKey("Segment0_Name")):
            require_one_volume(reader.GetSize(), path)
        require_complete(path, reader)
        image = reader.Execute()
    if image.HasMetaDataKey("sform_code"):
        _follow_sform(image, path)
    return image


def write_nifti(path: Path, image: sitk.Image) -> None:
    try:
        with _itk_settings(), _plainly_named(path) as name:
            sitk.WriteImage(image, str(name))
            if name != path:
                shutil.copyfile(name, path)
        require_complete(path, read_header(path))  # ITK does not notice a full disk.
    except (RuntimeError, InputError) as error:
        raise OSError("the writer stopped short") from error


def voxels_of(image: sitk.Image) -> Array:
    """A read-only view that keeps the image alive, since a copy would double a large scan."""
    return np.asarray(_Voxels(image))


class _Voxels:
    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.view = sitk.GetArrayViewFromImage(image)
        self.__array_interface__ = self.view.__array_interface__


def require_one_volume(size: tuple[int, ...], name: object) -> None:
    if any(count > 1 for count in size[3:]):
        raise InputError(
            f"{name}: it is {len(size)}D ({' x '.join(map(str, size))}), as a time series is. "
            "Save the one 3D volume that you want as a file of its own."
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


def dicom_object(path: Path) -> str | None:
    """What a DICOM file is, if it is no image."""
    start = first_bytes(path, 512)
    return next((kind for uid, kind in _NOT_IMAGES.items() if uid in start), None)


@contextmanager
def _reading(path: Path) -> Iterator[sitk.ImageFileReader]:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_reader_for(path))
    try:
        with _itk_settings(), _plainly_named(path) as name:
            if name != path:
                shutil.copyfile(path, name)
            reader.SetFileName(str(name))
            reader.ReadImageInformation()
            require_voxels([*reader.GetSize(), reader.GetNumberOfComponents()], path)
            yield reader
    except RuntimeError as error:
        raise damaged(path, _reason(error)) from error


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """The path, or a temporary one if ITK would stumble over it."""
    suffix = suffix_of(path)
    mixed_case = suffix.startswith(".nii") and not path.name.endswith((suffix, suffix.upper()))
    # Asked for x.nii.gz, ITK takes the voxels from an x.nii that lies beside it.
    has_twin = suffix == ".nii.gz" and path.with_suffix("").exists()
    accented = sys.platform == "win32" and not str(path).isascii()
    if (mixed_case or has_twin or accented) and suffix not in (
        ".hdr",
        ".mhd",
        ".nhdr",
        ".seg.nhdr",
    ):
        with TemporaryDirectory() as folder:
            yield Path(folder, "image" + suffix)
    else:
        yield path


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


def _follow_sform(image: sitk.Image, path: Path) -> None:
    """ITK squares a sheared sform, or takes the qform instead, and says nothing."""
    sform, qform = (int(image.GetMetaData(key)) for key in ("sform_code", "qform_code"))
    to_an_atlas = sform > 2 and qform > 0
    axes = np.array([image.GetMetaData(f"srow_{axis}").split()[:3] for axis in "xyz"], float)
    if sform <= 0 or to_an_atlas or not axes.any(axis=0).all():
        return
    require_rectangular(axes, path)
    if image.GetMetaData("ITK_sform_corrected") == "YES" and image.GetDimension() > 2:
        # ITK's own correction of rounded cosines comes out transposed, so it is made again.
        left, _, right = np.linalg.svd(axes / np.linalg.norm(axes, axis=0))
        direction = np.eye(image.GetDimension())
        direction[:3, :3] = np.diag([-1, -1, 1]) @ left @ right
        image.SetDirection(direction.ravel().tolist())


def _reason(error: RuntimeError) -> str:
    """The last line of ITK's message, without its class names and addresses."""
    return str(error).strip().splitlines()[-1].split("): ")[-1].strip(" .")
