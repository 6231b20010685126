"""The benchmark's tasks, and Dice by SimpleITK alone."""

import csv
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

sitk.ProcessObject.SetGlobalWarningDisplay(False)


@dataclass(frozen=True)
class Task:
    data: str
    labels: tuple[str, ...]
    splits: tuple[str, ...] = ("train",)
    only: tuple[str, ...] = ()
    """Train on the cases whose names end so."""
    without_group: str = ""
    peer: bool = True

    def training_cases(self, data):
        """The paths of each scan and its labels."""
        groups = groups_of(data / self.data) if self.without_group else {}
        return [
            (scan, scan.parents[1] / "labels" / scan.name)
            for split in self.splits
            for case, scan in files_in(data / self.data / split / "images").items()
            if case.endswith(self.only or "") and groups.get(case) != self.without_group
        ]


TASKS = {
    "whole": Task("hippocampus", ("1+2",)),
    "parts": Task("hippocampus", ("1", "2")),
    "many": Task("hippocampus", ("1", "2"), splits=("train", "extra"), peer=False),
    "five": Task("hippocampus", ("1+2",), only=("014", "025", "093", "104", "141")),
    "brain": Task("brain", ("52", "37", "48")),
    "headneck": Task("headneck", ("1", "2", "4")),
    "heart": Task("heart", ("1", "2", "3")),
    "undilated": Task("heart", ("1", "2", "3"), without_group="DCM", peer=False),
}
METHODS = ("shape", "wavelet")


def files_in(folder):
    paths = sorted(folder.glob("[!.]*"))
    return {p.name.split(".")[0]: p for p in paths if p.suffix in (".gz", ".nrrd", ".jpg", ".png")}


def groups_of(folder):
    with (folder / "cases.csv").open(newline="") as table:
        return {row["case"]: row["group"] for row in csv.DictReader(table)}


def mask_of(image, label):
    return np.isin(sitk.GetArrayViewFromImage(image), [int(value) for value in label.split("+")])


def dice(found, truth, labels):
    """For each label, of two images on one grid."""
    pairs = ((mask_of(found, label), mask_of(truth, label)) for label in labels)
    return [2 * np.count_nonzero(a & b) / max(a.sum() + b.sum(), 1) for a, b in pairs]


def dice_by_case(results, references, labels):
    truths = files_in(references)
    return {
        case: dice(sitk.ReadImage(path), sitk.ReadImage(truths[case]), labels)
        for case, path in files_in(results).items()
    }


def mean(rows):
    return np.mean(list(rows), axis=0).round(4).tolist()
