"""All that a segmentation holds, before any of it is chosen."""

import colorsys
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..geometry.anatomy import LabelMap, Structure
from ..geometry.volume import Array, Grid, Volume
from ..limits import require_at_most, require_voxels
from . import formats, seg_nrrd
from .grids import grown
from .images import read_image, voxels_of
from .label_values import is_soft_mask, whole_labels
from .meshes import read_surface, surface_mask
from .volumes import Source, Spacing, affine_from, placed, read_scan, volume_in

LabelSource: TypeAlias = Source | LabelMap
_MAX_VALUES = 4096
"""Above the largest atlases, and below what a scan has."""


@dataclass(frozen=True, eq=False)
class Segment:
    structure: Structure
    mask: Volume
    """Cropped to the segment."""

    @property
    def size(self) -> float:
        return np.count_nonzero(self.mask.array) * self.mask.grid.voxel_size


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments that may overlap. None is empty."""

    name: str
    grid: Grid
    segments: list[Segment]
    binary: bool = False
    """A black and white picture or a surface, whose inside has no value of its own."""


def unnamed(*values: int) -> Structure:
    """The structure of label values that have no name."""
    hue = (0.33 + 0.618 * (values[0] - 1)) % 1  # Golden steps keep neighbouring values apart.
    red, green, blue = (round(part, 3) for part in colorsys.hsv_to_rgb(hue, 0.6, 0.9))
    return Structure("Label " + "+".join(map(str, values)), values[0], (red, green, blue))


def read_segments(source: LabelSource, *, spacing: Spacing = None) -> Segmentation:
    name = formats.name_of(source)
    if isinstance(source, LabelMap):
        volume = placed(source.volume, name, spacing)
        masks = _masks(volume, name)
        return Segmentation(
            name, volume.grid, [Segment(source.structures[key - 1], masks[key]) for key in masks]
        )
    if isinstance(source, sitk.Image) and seg_nrrd.has_segments(source):
        return _named_segments(source, name, spacing)
    if isinstance(source, str | PathLike):
        path = formats.existing(source)
        if path.is_dir() and not formats.is_series(path):
            return _mask_folder(path, spacing)
        if formats.is_surface(path):
            mask = surface_mask(read_surface(path), name)
            segments = [Segment(unnamed(1), mask) for mask in _masks(mask, name).values()]
            return Segmentation(name, mask.grid, segments, binary=True)
        if formats.suffix_of(path).endswith((".nrrd", ".nhdr")):
            image = read_image(path, layered=True)
            if seg_nrrd.has_segments(image):
                return _named_segments(image, name, spacing)
            return _plain_segments(placed(volume_in(image, path), name, spacing), source)
    return _plain_segments(read_scan(source, spacing=spacing), source)


def _plain_segments(volume: Volume, source: Source) -> Segmentation:
    name, array = formats.name_of(source), volume.array
    picture = formats.is_picture(source) or volume.ndim == 2
    if picture and is_soft_mask(array):
        array = array > (float(array.min()) + float(array.max())) / 2
    masks = _masks(volume.with_array(whole_labels(array, name)), name)
    segments = [Segment(unnamed(value), mask) for value, mask in masks.items()]
    return Segmentation(name, volume.grid, segments, picture and list(masks) in ([1], [255]))


def _named_segments(image: sitk.Image, name: str, spacing: Spacing) -> Segmentation:
    layers, affine = seg_nrrd.layers_of(image, voxels_of(image), affine_from(image))
    volumes = [placed(Volume(layer, affine), name, spacing) for layer in layers]
    masks = [_masks(v.with_array(whole_labels(v.array, name)), name) for v in volumes]
    segments = []
    for entry in seg_nrrd.entries_of(image, name):
        found = masks[entry.layer] if 0 <= entry.layer < len(masks) else {}
        # Files from before Slicer 4.11 have a layer for each segment, and no label values.
        value = next(iter(found), 0) if entry.stored is None else entry.stored
        if value in found:
            default = unnamed(entry.layer + 1 if entry.stored is None else value)
            structure = Structure(
                entry.name or default.name, default.value, entry.color or default.color, entry.term
            )
            segments.append(Segment(structure, found[value]))
    grid = volumes[0].grid
    # Slicer may crop a segmentation to its segments; the volume it was drawn on is its view.
    reference = seg_nrrd.reference_of(image)
    if reference is not None and grid.ndim == 3 and spacing is None:
        view = grown(grid, reference.corners())
        grid = view if seg_nrrd.is_view(view, reference) else grid
    return Segmentation(name, grid, segments)


def _mask_folder(folder: Path, spacing: Spacing) -> Segmentation:
    """One mask or surface for each structure, which is named after its file."""
    known = (*formats.VOLUMES, *formats.SURFACES, *formats.FOR_SLICER)
    paths = [path for path in formats.visible(folder) if formats.suffix_of(path) in known]
    if not paths:
        raise InputError(f"{folder}: it holds no masks. Give a label map or a folder of masks.")
    parts = [read_segments(path, spacing=spacing) for path in paths]
    if len({part.grid.ndim for part in parts}) > 1:
        raise InputError(f"{folder}: it holds both 2D and 3D masks. Keep one kind.")
    segments = []
    for value, (path, part) in enumerate(zip(paths, parts, strict=True), 1):
        if len(part.segments) > 1:
            raise InputError(
                f"{path}: it has {len(part.segments)} labels, but in a case's folder each file is "
                "one structure. Keep either one label map there, or only masks."
            )
        structure = replace(unnamed(value), name=_structure_name(path))
        segments += [Segment(structure, segment.mask) for segment in part.segments]
    finest = min((part.grid for part in parts), key=lambda grid: round(grid.voxel_size, 12))
    grid = grown(finest, np.vstack([part.grid.corners() for part in parts]))
    require_voxels(grid.shape, folder)
    return Segmentation(str(folder), grid, segments)


def _structure_name(path: Path) -> str:
    """The file's name without its case's, which would differ from case to case."""
    stem, case = formats.stem_of(path), path.parent.name
    if stem.casefold().startswith(case.casefold()) and stem[len(case) :][:1] in ("_", "-", " "):
        return stem[len(case) + 1 :] or stem
    return stem


def _masks(volume: Volume, name: str) -> dict[int, Volume]:
    """Each value's cropped mask."""
    array: Array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    values = np.arange(min(int(array.max()), 2**16) + 1)
    if len(values) > 2**16:  # Atlas codes can be huge, and find_objects counts up to the largest.
        values = np.union1d(np.zeros(1, array.dtype), array)
        array = np.searchsorted(values, array)
    boxes = ndimage.find_objects(array, len(values) - 1)
    found = {index: box for index, box in enumerate(boxes, 1) if box}
    require_at_most(len(found), _MAX_VALUES, "label values", name, "Check that it is not a scan.")
    return {
        int(values[index]): Volume(array[box] == index, volume.grid.cropped(box).affine)
        for index, box in found.items()
    }
