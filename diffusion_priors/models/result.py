"""What segmenting or repairing one case gives. Each part is made when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..files.markups import write_landmarks
from ..files.output import require_free
from ..files.segmentations import write_labels
from ..files.volumes import to_image
from ..geometry.anatomy import LabelMap, Landmarks, Structure
from ..geometry.surfaces import Surface
from ..geometry.topology import Topology
from ..geometry.volume import Array, Grid, Volume, apply
from .fitting import Fit
from .painting import surfaces_of, tidy_labels
from .quality import Verdict

FORMATS = ("seg.nrrd", "nii.gz")


@dataclass(frozen=True, eq=False)
class Result:
    fit: Fit
    structures: tuple[Structure, ...]
    topology: Topology
    grid: Grid
    """The working grid."""
    pose: Array
    """Model space to the patient's LPS mm."""
    source_grid: Grid
    plane: Array | None
    verdict: Verdict

    @property
    def quality(self) -> tuple[float, ...]:
        """The expected Dice of each structure."""
        return self.verdict.quality

    @property
    def status(self) -> str:
        return "flagged" if self.verdict.flagged else "ok"

    @property
    def message(self) -> str:
        return self.verdict.message

    @property
    def coordinates(self) -> Array:
        """Diffusion coordinates, or wavelet coefficients."""
        return self.fit.coordinates

    coefficients = coordinates

    @property
    def support(self) -> Array | None:
        """How far the image backs each landmark, 0 to 1."""
        return self.fit.support

    @cached_property
    def landmarks(self) -> Landmarks | None:
        found = self.fit.landmarks
        return found and Landmarks(apply(self.pose, found.points), found.names)

    @cached_property
    def surfaces(self) -> list[Surface]:
        """One for each structure, in the patient's LPS mm."""
        return [each.moved(self.pose) for each in surfaces_of(self.fit, self.grid, self.topology)]

    @cached_property
    def label_map(self) -> LabelMap | None:
        """On the scan's grid; None from a model of landmarks alone."""
        if not self.structures:
            return None
        box, labels = self._painted
        whole = np.zeros(self.source_grid.shape, np.uint8)
        whole[box] = labels
        return LabelMap(Volume(whole, self.source_grid.affine), self.structures)

    @property
    def labels(self) -> sitk.Image:
        """An image on the scan's grid with the training labels' values."""
        if self.label_map is None:
            raise InputError("This model has only landmarks. Read the result's `landmarks`.")
        values = np.array([0, *(structure.value for structure in self.structures)])
        kind = np.result_type(*(np.min_scalar_type(value) for value in values))
        volume = self.label_map.volume
        return to_image(volume.with_array(values.astype(kind)[volume.array]), self.plane)

    @property
    def volumes(self) -> tuple[float, ...]:
        """Of the label map, in mm3 (mm2 in 2D)."""
        return tuple(
            np.count_nonzero(self._painted[1] == index + 1) * self.source_grid.voxel_size
            for index in range(len(self.structures))
        )

    @property
    def areas(self) -> tuple[float, ...]:
        """Of the surfaces, in mm2 (mm in 2D)."""
        return tuple(surface.area for surface in self.surfaces)

    def save(
        self,
        folder: str | PathLike[str],
        case: str,
        *,
        format: str = "seg.nrrd",
        overwrite: bool = False,
    ) -> list[Path]:
        """Write `<case>.<format>`, and `<case>.mrk.json` if there are landmarks."""
        if format not in FORMATS:
            raise InputError(f"There is no format {format!r}. Choose {' or '.join(FORMATS)}.")
        labels, points = Path(folder, f"{case}.{format}"), Path(folder, f"{case}.mrk.json")
        paths = [labels] * bool(self.label_map) + [points] * bool(self.landmarks)
        for path in paths:
            require_free(path, overwrite=overwrite)
        if self.label_map:
            write_labels(labels, self.label_map, plane=self.plane, overwrite=overwrite)
        if self.landmarks:
            write_landmarks(points, self.landmarks, plane=self.plane, overwrite=overwrite)
        return paths

    @cached_property
    def _painted(self) -> tuple[tuple[slice, ...], Array]:
        return tidy_labels(self.fit, self.grid, self.pose, self.source_grid, self.topology)
