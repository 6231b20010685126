"""Volumes kept as one file a slice: DICOM series and stacks of pictures."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..geometry.volume import Array, Volume, affine_of
from ..limits import require_voxels
from .formats import is_dicom, numbered_slices, visible
from .images import dicom_object, read_header

SliceReader = Callable[[Path], Array]
_SERIES, _NUMBER, _DESCRIPTION = "0020|000e", "0020|0011", "0008|103e"


def read_stack(folder: Path, read_slice: SliceReader) -> Volume:
    slices = numbered_slices(folder)
    numbers = sorted(slices)
    steps = np.diff(numbers)
    if (gaps := np.flatnonzero(steps > steps.min())).size:
        before, after = (slices[numbers[gaps[0] + side]].name for side in (0, 1))
        raise InputError(f"{folder}: slices are missing between {before} and {after}. Add them.")
    paths = [slices[number] for number in numbers]
    width, height = read_header(paths[0]).GetSpacing()[:2]
    axes = np.diag([width, height, 1.0])[:, ::-1]
    return Volume(_stacked(paths, read_slice), affine_of(axes, np.zeros(3)))


def dicom_series(path: Path) -> dict[Path, sitk.ImageFileReader]:
    """The headers of a folder's only series, or of the series to which a file belongs."""
    chosen = None if path.is_dir() else read_header(path)
    if chosen and (chosen.GetSize()[2] > 1 or not chosen.HasMetaDataKey("0020|0032")):
        return {path: chosen}
    series: dict[str, dict[Path, sitk.ImageFileReader]] = {}
    for file in visible(path.parent if chosen else path):
        if is_dicom(file) and not dicom_object(file):
            header = read_header(file)
            series.setdefault(_tag(header, _SERIES), {})[file] = header
    if chosen:
        return series.get(_tag(chosen, _SERIES), {path: chosen})
    if not series:
        raise InputError(
            f"{path}: its DICOM files hold no image. Load an RTSTRUCT or a SEG in Slicer, "
            "and save it as .seg.nrrd."
        )
    if len(series) > 1:
        listed = "; ".join(_describe(headers) for headers in series.values())
        raise InputError(
            f"{path}: it holds {len(series)} DICOM series: {listed}. "
            "Give one file of the series that you want, or put each in a folder of its own."
        )
    return next(iter(series.values()))


def read_dicom(headers: dict[Path, sitk.ImageFileReader], read_slice: SliceReader) -> Volume:
    """Slices in the order of their positions, which must be evenly spaced."""
    folder, first = next(iter(headers)).parent, next(iter(headers.values()))
    axes = np.reshape(first.GetDirection(), (3, 3)) * first.GetSpacing()
    for path, header in headers.items():
        own = np.reshape(header.GetDirection(), (3, 3)) * header.GetSpacing()
        if header.GetSize()[2] > 1 or not np.allclose(own[:, :2], axes[:, :2], atol=1e-3):
            raise InputError(
                f"{folder}: {path.name} differs from its series in orientation, pixel size or "
                "frames, as a localizer does. Move it out, or import the series in Slicer."
            )
    normal = np.cross(axes[:, 0], axes[:, 1])
    paths = sorted(headers, key=lambda path: normal @ headers[path].GetOrigin())
    origins = np.array([headers[path].GetOrigin() for path in paths])
    _require_even(paths, origins)
    axes[:, 2] = (origins[-1] - origins[0]) / (len(paths) - 1)
    return Volume(_stacked(paths, read_slice), affine_of(axes[:, ::-1], origins[0]))


def _require_even(paths: list[Path], origins: Array) -> None:
    steps = np.linalg.norm(np.diff(origins, axis=0), axis=1)
    if steps.min() < 1e-5:
        at = int(steps.argmin())
        raise InputError(
            f"{paths[0].parent}: {paths[at].name} and {paths[at + 1].name} lie at one position, as "
            "copies, echoes or time points do. Keep one volume's slices, or import it in Slicer."
        )
    usual = np.quantile(steps, 0.5, method="lower")
    drift = np.linalg.norm(origins - np.linspace(origins[0], origins[-1], len(paths)), axis=1)
    at = int(np.abs(steps - usual).argmax())
    if max(abs(steps[at] - usual), drift.max()) > 0.25 * usual:
        raise InputError(
            f"{paths[0].parent}: there is a gap of {steps[at]:.4g} mm between {paths[at].name} and "
            f"{paths[at + 1].name}, where slices are {usual:.4g} mm apart. Add the missing slices, "
            "or import the series in Slicer, which resamples uneven ones."
        )


def _stacked(paths: list[Path], read_slice: SliceReader) -> Array:
    first = read_slice(paths[0])
    require_voxels([len(paths), *first.shape], paths[0].parent)
    stack = np.empty((len(paths), *first.shape), first.dtype)
    for index, path in enumerate(paths):
        pixels = read_slice(path) if index else first
        if pixels.ndim != 2 or pixels.shape != first.shape:
            raise InputError(
                f"{path}: this is not one slice of the size of {paths[0].name}, so the folder is "
                "not one volume. Keep only one volume's slices in it."
            )
        # DICOM slices may each have their own scaling, and so their own type.
        stack = stack.astype(np.promote_types(stack.dtype, pixels.dtype), copy=False)
        stack[index] = pixels
    return stack


def _tag(header: sitk.ImageFileReader, key: str) -> str:
    return header.GetMetaData(key).strip() if header.HasMetaDataKey(key) else ""


def _describe(headers: dict[Path, sitk.ImageFileReader]) -> str:
    path, header = next(iter(headers.items()))
    title = f"{_tag(header, _NUMBER)} {_tag(header, _DESCRIPTION)}".strip()
    return f"series {title!r} ({len(headers)} files, such as {path.name})"
