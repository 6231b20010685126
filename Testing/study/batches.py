"""What the tests of batches and commands share: a quick 2D model, a few scans, and readers."""

import csv
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from diffusion_priors import ShapePrior


@cache
def _train(cohort, folder):
    model = ShapePrior(effort=0.02).fit(cohort / "train/images", cohort / "train/labels")
    model.save(folder / "quick.dprior")
    return folder / "quick.dprior"


@pytest.fixture
def model(cohort_2d, tmp_path_factory):
    return _train(cohort_2d, tmp_path_factory.getbasetemp())


@pytest.fixture
def scans(cohort_2d, tmp_path):
    """A folder with the cases a, b and c."""
    return copy_scans(cohort_2d, tmp_path / "scans", "abc")


def copy_scans(cohort, folder, names):
    sources = sorted((cohort / "train/images").iterdir())
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        source = sources[index % len(sources)]
        sitk.WriteImage(sitk.ReadImage(source), folder.parent / "copy.nii.gz")
        shutil.move(folder.parent / "copy.nii.gz", folder / f"{name}.nii.gz")
    return folder


def files_in(folder):
    """Every file's bytes, the hidden ones too."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def rows_in(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def statuses(folder):
    return {row["case"]: row["status"] for row in rows_in(folder / "results.csv")}


def draw_square(path, side):
    """Edit a result as a user would, leaving a square of its first label. Returns its area."""
    image = sitk.ReadImage(path)
    labels = np.zeros_like(sitk.GetArrayFromImage(image))
    labels[..., 2 : 2 + side, 2 : 2 + side] = int(image.GetMetaData("Segment0_LabelValue"))
    edited = sitk.GetImageFromArray(labels)
    edited.CopyInformation(image)
    for key in image.GetMetaDataKeys():
        if key.startswith("Segment") and not key.endswith("_Extent"):
            edited.SetMetaData(key, image.GetMetaData(key))
    sitk.WriteImage(edited, path)
    return side**2 * np.prod(image.GetSpacing())
