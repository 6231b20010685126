"""The work on one case of a batch. It only reads: the batch alone writes to the output folder."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from .. import __version__
from ..errors import InputError
from ..files.formats import is_dicom, visible
from ..files.volumes import Spacing
from ..models.loading import load_model
from ..models.prior import Prior
from ..models.result import Result
from .ledger import contents, digest
from .sheet import Row

# Formats whose header and voxels may lie in separate files.
_DETACHED = (".mhd", ".nhdr", ".hdr", ".img")
_VOXEL_FILES = (".raw", ".raw.gz", ".zraw", ".hdr", ".img", ".img.gz")


@dataclass(frozen=True)
class Recipe:
    """All that decides a result, but for the case's own input."""

    verb: Literal["segment", "repair"]
    model: Path
    model_digest: str
    format: str
    spacing: Spacing = None
    prior_weight: float = 1.0
    hint: Path | None = None
    mirror: bool = False

    @property
    def voxel_size(self) -> list[float] | None:
        """The spacing in one form, however it was given."""
        return None if self.spacing is None else np.ravel(self.spacing).astype(float).tolist()

    def fingerprint(self) -> str:
        """The same for the same model, settings and hint, wherever their files are."""
        hint = self.hint and input_digest(self.hint)
        parts = vars(self) | {"model": None, "version": __version__}
        parts |= {"hint": hint, "spacing": self.voxel_size}
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def load(self) -> Prior:
        return _load(self.model, self.model_digest)


@dataclass(frozen=True)
class Task:
    case: str
    source: Path


@dataclass(frozen=True)
class Product:
    source_digest: str
    files: dict[str, bytes]
    rows: list[Row]


def process(recipe: Recipe, task: Task) -> Product:
    source_digest = input_digest(task.source)
    model = recipe.load()
    if recipe.verb == "repair":
        result = model.repair(task.source, spacing=recipe.spacing)
    else:
        result = model.segment(
            task.source,
            hint=recipe.hint,
            mirror=recipe.mirror,
            spacing=recipe.spacing,
            prior_weight=recipe.prior_weight,
        )
    with TemporaryDirectory() as folder:
        result.save(Path(folder), task.case, format=recipe.format)
        return Product(source_digest, contents(Path(folder)), _rows(task.case, result))


def input_digest(source: Path) -> str:
    if source.is_dir() or is_dicom(source):  # One DICOM file stands for its series.
        files = list(filter(Path.is_file, visible(source if source.is_dir() else source.parent)))
    elif source.suffix.lower() in _DETACHED:
        files = [source, *filter(Path.is_file, map(source.with_suffix, _VOXEL_FILES))]
    else:
        files = [source]
    return hashlib.sha256("".join(map(digest, files)).encode()).hexdigest()


@lru_cache(maxsize=1)
def _load(path: Path, expected_digest: str) -> Prior:
    model = load_model(path)
    if digest(path) != expected_digest:
        raise InputError(f"The model {path} changed during the batch. Run the batch again.")
    return model


def _rows(case: str, result: Result) -> list[Row]:
    sizes = zip(result.structures, result.volumes, result.areas, result.quality, strict=False)
    verdict = result.status, result.message
    return [
        Row(case, structure.name, float(volume), float(area), round(float(quality), 4), *verdict)
        for structure, volume, area, quality in sizes
    ] or [Row(case, "", None, None, None, *verdict)]
