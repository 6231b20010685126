"""A cohort as corresponding points and as coordinates in a model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..files.cohorts import Case
from ..files.segmentations import read_labels
from ..files.volumes import Spacing
from ..geometry.anatomy import LabelMap, Landmarks, Structure
from ..geometry.procrustes import centroid_size, generalised_procrustes
from ..geometry.resampling import resample
from ..geometry.volume import Array, Volume
from ..models.calibration import overlaps
from ..models.examples import Example, Examples, survey
from ..models.prior import Prior
from ..models.problems import COHORT, Problem, noted
from ..models.wavelet_prior import WaveletPrior
from ..progress import Progress, silent
from ..wavelets.mesh import Mesh
from .analysis_names import WITH_SIZE, WITHOUT_SIZE
from .overlays import overlay


@dataclass(frozen=True, eq=False)
class Shapes:
    cases: list[str]
    structures: tuple[Structure, ...]
    mesh: Mesh
    point_names: tuple[str, ...]
    points: Array
    """(cases, n, d) in each patient's own millimetres."""
    coordinate_names: list[str]
    coordinates: Array
    volumes: Array
    """(cases, structures), by the input's voxels."""
    dice: Array
    """(cases, structures): how well the corresponding mesh covers the input."""
    pictures: list[Array]

    @cached_property
    def aligned(self) -> dict[str, Array]:
        """The points after Procrustes alignment, without size and with it.

        Without, every case has the cohort's mean centroid size, so distances are still in mm.
        """
        points = generalised_procrustes(self.points)[0]
        sizes = centroid_size(self.points)
        return {WITHOUT_SIZE: points, WITH_SIZE: points * (sizes / sizes.mean())[:, None, None]}

    @property
    def sizes(self) -> dict[str, Array]:
        volume = "volume_mm3" if self.points.shape[2] == 3 else "area_mm2"
        return {"centroid_size_mm": centroid_size(self.points)} | {
            f"{volume} ({structure.name})": values
            for structure, values in zip(self.structures, self.volumes.T, strict=True)
        }


def examples_for(
    model: Prior, cases: list[Case], label: list[str], spacing: Spacing, progress: Progress
) -> Examples:
    """The model's own structures in each case, checked and cleaned as for training."""
    problems: list[Problem] = []
    chosen = []
    for number, case in enumerate(cases):
        progress(number / len(cases), f"Reading {case.name}")
        with noted(case.name, problems):
            if case.labels is not None:
                found = read_labels(
                    case.labels, label=label, structures=model.structures, spacing=spacing
                )
                case = replace(case, labels=replace(found, volume=_surroundings(found.volume)))
            chosen.append(case)
    examples, more = survey(chosen)
    # What concerns the cohort as a whole is only that it may be too small to train on.
    _refuse(problems + [problem for problem in more if problem.case != COHORT])
    return examples


def measure_shapes(
    examples: Examples, wavelets: WaveletPrior, model: Prior, progress: Progress = silent
) -> Shapes:
    """The points come from `wavelets` and the coordinates from `model`, which may be the same."""
    cases = sorted(examples.cases, key=lambda example: example.name)
    points, coordinates, volumes, dice, pictures = [], [], [], [], []
    problems: list[Problem] = []
    count = len(wavelets.structures)
    for number, example in enumerate(cases):
        progress(number / len(cases), f"Measuring {example.name}")
        with noted(example.name, problems):
            shape = _shape_of(example, examples, wavelets)
            result = wavelets.describe(shape)
            assert result.landmarks
            points.append(result.landmarks.points)
            coordinates.append((result if model is wavelets else model.describe(shape)).coordinates)
            if isinstance(shape, LabelMap) and result.label_map:
                given = shape.volume
                sizes = [np.count_nonzero(given.array == value + 1) for value in range(count)]
                volumes.append(np.multiply(sizes, given.grid.voxel_size))
                dice.append(overlaps(result.label_map.volume.array, given.array, count))
                pictures.append(overlay(None, result.label_map, shape))
    _refuse(problems)
    if model is wavelets:
        names = [f"mode_{at}_level_{mode.level}" for at, mode in enumerate(wavelets.modes)]
    else:
        names = [f"diffusion_{at + 1}" for at in range(len(coordinates[0]))]
    return Shapes(
        [example.name for example in cases],
        wavelets.structures,
        wavelets.fitter.mesh,
        wavelets.fitter.names,
        np.array(points, float),
        names,
        np.array(coordinates, float),
        np.reshape(volumes, (len(cases), count)),
        np.reshape(dice, (len(cases), count)),
        pictures,
    )


def _shape_of(example: Example, examples: Examples, model: Prior) -> LabelMap | Landmarks:
    if example.labels is None or example.view is None:
        return Landmarks(np.asarray(example.landmarks), examples.landmark_names)
    # The background round the shape is evidence too, as far as the field of view goes.
    view = example.view
    grid = view.cropped(view.box_around(example.labels.grid.corners(), example.size / 2))
    labels = Volume(resample(example.labels, grid, nearest=True), grid.affine)
    return read_labels(LabelMap(labels, examples.structures), structures=model.structures)


def _surroundings(labels: Volume) -> Volume:
    """A copy of the part that matters, so that a cohort of large grids fits in memory."""
    for box in ndimage.find_objects((labels.array > 0).view(np.uint8)):
        reach = max(side.stop - side.start for side in box) // 2 + 3
        labels = labels.cropped(tuple(slice(max(s.start - reach, 0), s.stop + reach) for s in box))
    return labels.with_array(labels.array.copy())


def _refuse(problems: list[Problem]) -> None:
    if fatal := [str(problem) for problem in problems if problem.fatal]:
        raise InputError("\n".join(fatal))
