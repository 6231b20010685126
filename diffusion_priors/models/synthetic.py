"""A made-up organ with a known truth, for the demo, the sample data and the tests.

It has a body and a tail that swings, lies beside a bright vessel, and carries five landmarks.
"""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..appearance.augmentation import random_pose, smooth_noise
from ..files.markups import write_landmarks
from ..files.output import whole_file
from ..files.segmentations import write_labels
from ..files.volumes import to_image
from ..geometry.anatomy import LabelMap, Landmarks, Structure
from ..geometry.volume import Array, Grid, Volume, affine_of, apply

STRUCTURES = (Structure("Body", 1, (0.85, 0.45, 0.35)), Structure("Tail", 2, (0.35, 0.6, 0.85)))
_NAMES = ("Front", "Left", "Right", "Knob", "Tip")
_SIDE = 64.0  # The field of view, in mm.


def make_case(
    seed: int, *, ndim: int = 3, size: int = 32, occluded: bool = False, turned: bool = False
) -> tuple[Volume, LabelMap, Landmarks]:
    """A scan of `size` voxels a side with its labels and landmarks; `turned` is any way round."""
    rng = np.random.default_rng(seed)
    step = _SIDE / size
    grid = Grid((size,) * ndim, affine_of(step * np.eye(ndim)[::-1], np.full(ndim, -_SIDE / 2)))
    pose = random_pose(rng, ndim, degrees=180 if turned else 7, stretch=0.04, shift=1.5)
    places = apply(np.linalg.inv(pose), grid.points())

    def at(*point: float) -> Array:
        return np.array(point[:ndim])

    def within(centre: Array, radii: Array | float) -> Array:
        return np.asarray(np.linalg.norm((places - centre) / radii, axis=-1) < 1)

    centre, radii = at(-8, 0, 0), at(13, 10, 8.5) * rng.uniform(0.87, 1.13, ndim)
    swing, length, width = rng.uniform(0.05, 0.8), rng.uniform(15, 20), rng.uniform(4.6, 5.8)
    heading, knob = at(np.cos(swing), np.sin(swing), 0), centre + radii * at(0.1, -0.7, 0.6)
    tail = np.any([within(heading * t, width) for t in np.linspace(0, length, 12)], axis=0)
    body = within(centre, radii) | within(knob, 5.0)
    labels = np.where(body, 1, 2 * tail).astype(np.uint8)
    sides = [centre + radii * at(*way) for way in ((-1, 0, 0), (0, 1, 0), (0.7, -0.3, -0.65))]
    points = [*sides, knob + 5 * at(0, -0.8, 0.6), heading * (length + width)]

    image = np.array([100.0, 165.0, 135.0])[labels] + 9 * smooth_noise(rng, grid, 14, 1)[0]
    image[within(at(8, -15, 0), at(4, 4, 40)) & (labels == 0)] = 210
    if occluded:
        spot = rng.choice(places[labels > 0])
        reach = np.quantile(np.linalg.norm(places[labels > 0] - spot, axis=1), 0.2)
        image[within(spot, reach)] = rng.choice([75.0, 205.0])
    image += rng.normal(0, 8, grid.shape)
    scan = Volume(image.astype(np.float32), grid.affine)
    landmarks = Landmarks(apply(pose, np.array(points)), _NAMES)
    return scan, LabelMap(scan.with_array(labels), STRUCTURES), landmarks


def write_cohort(
    folder: str | PathLike[str],
    seeds: Iterable[int],
    *,
    ndim: int = 3,
    size: int = 32,
    occluded: bool = False,
    turned: bool = False,
) -> None:
    """Write `case<seed>` into the folder's `images`, `labels` and `landmarks`."""
    for seed in seeds:
        scan, labels, points = make_case(
            seed, ndim=ndim, size=size, occluded=occluded, turned=turned
        )
        name = f"case{seed:03}"
        with whole_file(Path(folder, "images", f"{name}.nrrd")) as path:
            sitk.WriteImage(to_image(scan), path)
        write_labels(Path(folder, "labels", f"{name}.seg.nrrd"), labels)
        write_landmarks(Path(folder, "landmarks", f"{name}.mrk.json"), points)
