"""Label maps in and out."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.anatomy import LabelMap, Structure
from ..geometry.volume import Array, Grid, Volume
from ..limits import MAX_STRUCTURES, require_at_most
from . import seg_nrrd
from .formats import suffix_of
from .grids import paint
from .images import write_nifti
from .output import whole_file
from .planes import lifted
from .segments import LabelSource, Segment, Segmentation, read_segments
from .selection import (
    Labels,
    as_list,
    by_label,
    by_structure,
    every_structure,
    is_named,
    merged,
    with_distinct_values,
)
from .volumes import Spacing, to_image


def read_labels(
    source: LabelSource,
    *,
    label: Labels = (),
    structures: Sequence[Structure] | None = None,
    spacing: Spacing = None,
) -> LabelMap:
    """The chosen structures on the file's whole grid.

    `label` chooses as `--label` does. `structures` picks out a model's, which may be absent.
    With both, each label stands for the structure in the same place.
    """
    segmentation, labels = read_segments(source, spacing=spacing), as_list(label)
    if structures is not None and len(labels) != len(structures):
        groups = _of_model(segmentation, structures)
    else:
        groups = [by_label(segmentation, one) for one in labels] or every_structure(segmentation)
    if structures is None:
        structures = with_distinct_values([merged(group) for group in groups])
    return LabelMap(painted(groups, segmentation.grid, segmentation.name), tuple(structures))


def painted(groups: Sequence[Sequence[Segment]], grid: Grid, name: str) -> Volume:
    """Each group of segments as 1 + its index. Where they overlap, the smaller one shows."""
    require_at_most(len(groups), MAX_STRUCTURES, "structures", name, "Choose some with --label.")
    volume = Volume(np.zeros(grid.shape, np.uint8), grid.affine)
    for index in np.argsort([-sum(one.size for one in group) for group in groups], stable=True):
        for segment in groups[index]:
            paint(volume, segment.mask, int(index) + 1)
    return volume


def write_labels(
    path: str | PathLike[str],
    label_map: LabelMap,
    *,
    plane: Array | None = None,
    overwrite: bool = False,
) -> None:
    """Write `.seg.nrrd`, with names, colours and terminology, or `.nii.gz`, with values only."""
    suffix = suffix_of(Path(path))
    if suffix not in (".seg.nrrd", ".nii.gz"):
        raise InputError(f"{path}: labels cannot be written so. End it in .seg.nrrd or .nii.gz.")
    volume = lifted(label_map.volume, plane)
    values = np.array([0, *(structure.value for structure in label_map.structures)])
    values = values.astype(np.min_scalar_type(values.max()))
    blank = np.zeros(volume.array.shape[1:], values.dtype)
    slabs = (values.take(slab) if slab.any() else blank for slab in volume.array)
    with whole_file(path, overwrite) as temporary:
        if suffix == ".seg.nrrd":
            seg_nrrd.write(temporary, volume.grid, label_map.structures, slabs)
        else:
            array = np.fromiter(slabs, (values.dtype, blank.shape), len(volume.array))
            write_nifti(temporary, to_image(volume.with_array(array)))


def _of_model(segmentation: Segmentation, structures: Sequence[Structure]) -> list[list[Segment]]:
    groups = [by_structure(segmentation, structure) for structure in structures]
    if groups == [[]] and len(segmentation.segments) == 1:
        # A lone mask is the model's lone structure, unless their names say otherwise.
        (only,) = segmentation.segments
        if not (is_named(only.structure) and is_named(structures[0])):
            return [[only]]
    return groups
