"""The header of Slicer's segmentation files."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..geometry.anatomy import Structure
from ..geometry.volume import Array, Grid, affine_of
from ..limits import MAX_VOXELS
from .integrity import damaged

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_TERMINOLOGY = "TerminologyEntry:"
_REFERENCE = "Reference image geometry|"


@dataclass(frozen=True)
class Entry:
    name: str
    layer: int
    stored: int | None
    color: tuple[float, float, float] | None
    term: str


def has_segments(image: sitk.Image) -> bool:
    return bool(image.HasMetaDataKey("Segment0_ID") or image.HasMetaDataKey("Segment0_Name"))


def entries_of(image: sitk.Image, name: str) -> list[Entry]:
    def listed(index: int) -> bool:
        return any(image.HasMetaDataKey(f"Segment{index}_{key}") for key in ("ID", "Name"))

    try:
        return [_entry(image, index) for index in takewhile(listed, count())]
    except ValueError as error:
        raise damaged(name, f"its list of segments: {error}") from error


def layers_of(image: sitk.Image, array: Array, affine: Array) -> tuple[list[Array], Array]:
    """The layers, and the affine that places them."""
    if image.GetDimension() < 4:
        return list(np.moveaxis(array.reshape(*image.GetSize()[::-1], -1), -1, 0)), affine
    if extent := _field(image, "Segmentation_Extent"):
        # The oldest files are in RAS, with their origin at index 0 of the reference volume.
        start = np.array(extent.split()[::2], float)[::-1]
        affine = RAS_TO_LPS @ affine @ affine_of(np.eye(3), start)
    return list(array), affine


def reference_of(image: sitk.Image) -> Grid | None:
    """The grid of the volume that the segments were drawn on, if the file records it."""
    _, _, rest = _field(image, "Segmentation_ConversionParameters").partition(_REFERENCE)
    try:
        numbers = np.array(rest.split("|")[0].strip(";").split(";"), float)
        matrix, (start, end) = numbers[:16].reshape(4, 4), numbers[16:].reshape(3, 2).T
    except ValueError:
        return None
    if not np.isfinite(numbers).all() or (end < start).any():
        return None
    affine = RAS_TO_LPS @ matrix @ affine_of(np.eye(3)[::-1], start)
    return Grid(tuple(int(size) for size in (end - start + 1)[::-1]), affine)


def is_view(view: Grid, reference: Grid) -> bool:
    """Whether a grid grown to its reference stayed near it, which it does not if that is stale."""
    voxels = np.prod(view.shape, dtype=float)
    size = np.prod(reference.shape, dtype=float) * reference.voxel_size
    return bool(voxels <= MAX_VOXELS and voxels * view.voxel_size <= 2 * size)


def write(path: Path, grid: Grid, structures: Sequence[Structure], slabs: Iterable[Array]) -> None:
    """Write one layer of unsigned values, a slab at a time so that no second volume is held."""
    kind = np.min_scalar_type(max((structure.value for structure in structures), default=1))
    lines = [*_geometry(grid, kind.name), *_segments(grid, structures)]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "", ""]).encode(errors="replace"))
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            for slab in slabs:
                packed.write(slab.astype(kind.newbyteorder("<"), copy=False).tobytes())


def _field(image: sitk.Image, key: str) -> str:
    text = image.GetMetaData(key) if image.HasMetaDataKey(key) else ""
    return text.encode(errors="replace").decode()


def _entry(image: sitk.Image, index: int) -> Entry:
    def field(key: str) -> str:
        return _field(image, f"Segment{index}_{key}")

    color = None
    if text := field("Color") or field("DefaultColor"):
        red, green, blue = map(float, text.split())
        color = (red, green, blue)
    terms = [tag for tag in field("Tags").split("|") if tag.startswith(_TERMINOLOGY)]
    return Entry(
        name=field("Name"),
        layer=int(field("Layer") or index),
        stored=int(field("LabelValue")) if field("LabelValue") else None,
        color=color,
        term=terms[0].removeprefix(_TERMINOLOGY) if terms else "",
    )


def _geometry(grid: Grid, kind: str) -> list[str]:
    *axes, origin = ("(" + ",".join(map(repr, row)) + ")" for row in grid.affine[:3].T.tolist())
    return [
        "NRRD0004",
        f"type: {kind}",
        "dimension: 3",
        "space: left-posterior-superior",
        "sizes: " + " ".join(map(str, grid.shape[::-1])),
        "space directions: " + " ".join(axes[::-1]),
        "kinds: domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {origin}",
    ]


def _segments(grid: Grid, structures: Sequence[Structure]) -> Iterator[str]:
    extent = [end for size in grid.shape[::-1] for end in (0, size - 1)]
    for index, structure in enumerate(structures):
        fields = {
            "Color": " ".join(f"{part:g}" for part in structure.color),
            "ColorAutoGenerated": "0",
            "Extent": " ".join(map(str, extent)),
            "ID": f"Segment_{structure.value}",
            "LabelValue": str(structure.value),
            "Layer": "0",
            "Name": structure.name,
            "NameAutoGenerated": "0",
            "Tags": f"{_TERMINOLOGY}{structure.terminology}|" if structure.terminology else "",
        }
        for key, text in fields.items():
            escaped = text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", " ")
            yield f"Segment{index}_{key}:={escaped}"
    matrix = (RAS_TO_LPS @ grid.affine)[:, [2, 1, 0, 3]]
    reference = "".join(f"{number!r};" for number in [*matrix.ravel().tolist(), *extent])
    yield "Segmentation_ContainedRepresentationNames:=Binary labelmap|"
    yield f"Segmentation_ConversionParameters:={_REFERENCE}{reference}|The scan's grid.&"
    yield "Segmentation_MasterRepresentation:=Binary labelmap"
    yield "Segmentation_ReferenceImageExtentOffset:=0 0 0"
