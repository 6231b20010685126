"""Where every scan enters, whatever its format."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry.volume import Array, Volume, affine_of
from .formats import PICTURES, existing, holds_dicom, is_dicom, name_of, numbered_slices, suffix_of
from .images import read_image, require_one_volume, require_rectangular, voxels_of
from .planes import FLAT, flattened, lifted, plane_of
from .series import dicom_series, read_dicom, read_stack

Source: TypeAlias = str | PathLike[str] | sitk.Image | Volume
Spacing: TypeAlias = float | Sequence[float] | None
"""A voxel size in mm that replaces the header's: one number, or one for each of x, y and z."""

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def read_scan(source: Source, *, spacing: Spacing = None) -> Volume:
    """A 2D or 3D volume in its stored type, which may hold NaN. The array may be read-only."""
    return placed(read_voxels(source), name_of(source), spacing)


def read_plane(source: Source, *, spacing: Spacing = None) -> Array | None:
    """Where a 2D scan lies in 3D (see `planes`), or None for a 3D scan."""
    return plane_of(respaced(read_voxels(source), spacing))


def read_voxels(source: Source) -> Volume:
    """The volume as stored: a single slice keeps its third axis."""
    if isinstance(source, Volume):
        return source
    if isinstance(source, sitk.Image):
        return _volume_of(source, sitk.GetArrayFromImage(source), name_of(source))
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"A {type(source).__name__} has no place in space. Give a path or a SimpleITK image."
        )
    path = existing(source)
    if holds_dicom(path) if path.is_dir() else is_dicom(path):
        headers = dicom_series(path)
        return read_dicom(headers, _read_slice) if len(headers) > 1 else _read_file(*headers)
    if not path.is_dir():
        return _read_file(path)
    if not numbered_slices(path):
        raise InputError(
            f"{path}: the folder holds neither a DICOM series nor numbered slices. "
            "Give the scan's own file."
        )
    return read_stack(path, _read_slice)


def placed(volume: Volume, name: str, spacing: Spacing) -> Volume:
    """The volume with its grid checked, its voxel size set and a single slice made 2D."""
    shape = volume.array.shape
    if volume.ndim not in (2, 3) or sum(size > 1 for size in shape) < 2 or 0 in shape:
        raise InputError(f"{name}: its size is {shape[::-1]}. Give a 2D or a 3D image.")
    if not np.isfinite(volume.affine).all():
        raise InputError(f"{name}: its header gives no usable position. Correct the header.")
    require_rectangular(volume.affine[:-1, :-1], name)
    return flattened(respaced(volume, spacing))


def to_image(volume: Volume, plane: Array | None = None) -> sitk.Image:
    """A SimpleITK image on the volume's grid; a single slice in 3D if it has a plane."""
    if plane is not None and not np.array_equal(plane, FLAT):
        volume = lifted(volume, plane)
    array = volume.array
    image = sitk.GetImageFromArray(array.view(np.uint8) if array.dtype == bool else array, False)
    image.SetOrigin(volume.affine[:-1, -1].tolist())
    image.SetSpacing(volume.spacing[::-1].tolist())
    image.SetDirection((volume.affine[:-1, :-1] / volume.spacing)[:, ::-1].ravel().tolist())
    return image


def affine_from(header: Any) -> Array:
    """The affine of a SimpleITK image's first three axes, for arrays in NumPy's order."""
    count = header.GetDimension()
    axes = np.reshape(header.GetDirection(), (count, count)) * header.GetSpacing()
    return affine_of(axes[:3, :3][:, ::-1], np.array(header.GetOrigin()[:3]))


def volume_in(image: sitk.Image, path: Path) -> Volume:
    """The image that was read from a file, without a copy."""
    return _volume_of(image, voxels_of(image), str(path), suffix_of(path) in PICTURES)


def _read_file(path: Path) -> Volume:
    return volume_in(read_image(path), path)


def _read_slice(path: Path) -> Array:
    return _read_file(path).array.squeeze()


def _volume_of(image: sitk.Image, array: Array, name: str, picture: bool = False) -> Volume:
    size = image.GetSize()
    require_one_volume(size, name)
    if array.dtype.kind == "c":
        raise InputError(f"{name}: its voxels are complex. Save their magnitude.")
    array = array.reshape(*size[:3][::-1], -1)
    colour = picture or (array.dtype == np.uint8 and array.shape[-1] > 2 and 1 in (*size, 1)[:3])
    return Volume(_grey(array, name, colour), affine_from(image))


def _grey(array: Array, name: str, colour: bool) -> Array:
    count = array.shape[-1]
    channels = array[..., : 1 if count == 2 else 3] if colour else array  # Without opacity.
    if all(np.array_equal(channels[..., 0], other) for other in np.moveaxis(channels, -1, 0)[1:]):
        return np.ascontiguousarray(channels[..., 0])
    if colour:
        return np.rint(channels @ _LUMINANCE).astype(array.dtype)
    raise InputError(
        f"{name}: it is a vector volume, with {count} values a voxel. "
        "Save the one component that you want as a scalar volume."
    )


def respaced(volume: Volume, spacing: Spacing) -> Volume:
    if spacing is None:
        return volume
    sizes = np.atleast_1d(np.asarray(spacing, float))[::-1]
    thick = np.array(volume.array.shape) > 1
    if (
        len(sizes) not in (1, volume.ndim, thick.sum())
        or not ((sizes > 0) & (sizes < np.inf)).all()
    ):
        raise InputError(
            f"The spacing {spacing} does not suit a {thick.sum()}D image. "
            "Give one voxel size in mm, or one for each axis, all above 0."
        )
    factors = np.ones(volume.ndim)
    chosen = slice(None) if len(sizes) == volume.ndim else thick
    factors[chosen] = sizes / volume.spacing[chosen]
    # The origin stretches too, so that a cropped label map stays on its scan.
    axes = volume.affine[:-1, :-1]
    return volume.moved(affine_of(axes * factors @ np.linalg.inv(axes), np.zeros(volume.ndim)))
