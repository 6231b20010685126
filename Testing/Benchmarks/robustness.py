"""What untidy brain scans cost, the other side by mirroring, and how much dilation is kept.

    python -m Benchmarks.robustness DATA MODELS

MODELS is the output of `Benchmarks.targets`.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from Benchmarks.tasks import METHODS, TASKS, dice, files_in, groups_of, mask_of, mean
from Benchmarks.untidy import PERTURBATIONS
from diffusion_priors import load_model

RIGHT_TO_LEFT = {51: 52, 36: 37, 47: 48, 52: 0, 37: 0, 48: 0}
LV_CAVITY = "3"


def labelled_scans(split):
    truths = files_in(split / "labels")
    for case, path in files_in(split / "images").items():
        yield case, sitk.ReadImage(path), sitk.ReadImage(truths[case])


def both_results(models, scan, **options):
    """The two methods of a task share their appearance, so one observation serves both."""
    observation = models["shape"].observe(scan, **options)
    return {method: model.refit(observation) for method, model in models.items()}


def load_models(folder, task):
    return {method: load_model(folder / f"{task}-{method}.dprior") for method in METHODS}


def untidy_brains(data, models):
    scores = defaultdict(list)
    for seed, (_, scan, truth) in enumerate(labelled_scans(data / "brain/test")):
        variants = {name: change(scan, truth, seed) for name, change in PERTURBATIONS.items()}
        variants |= {
            "clean": (scan, truth),
            "mirror": (scan, sitk.ChangeLabel(truth, RIGHT_TO_LEFT)),
        }
        for name, (image, labels) in variants.items():
            for method, result in both_results(models, image, mirror=name == "mirror").items():
                scores[f"{name}, {method}"].append(
                    dice(result.labels, labels, TASKS["brain"].labels)
                )
    return {name: mean(rows) for name, rows in scores.items()}


def dilation_kept(data, models):
    """Of the gap in LV volume between the dilated hearts and the other unseen ones."""
    groups, volumes = groups_of(data / "heart"), {True: [], False: []}
    for split in ("train", "test"):
        for case, scan, truth in labelled_scans(data / "heart" / split):
            if (dilated := groups[case] == "DCM") or split == "test":
                images = [truth, *(result.labels for result in both_results(models, scan).values())]
                voxel = np.prod(scan.GetSpacing()) / 1000
                volumes[dilated].append([mask_of(each, LV_CAVITY).sum() * voxel for each in images])
    true, *found = np.mean(volumes[True], axis=0) - np.mean(volumes[False], axis=0)
    shares = {method: round(gap / true, 3) for method, gap in zip(METHODS, found, strict=True)}
    return {"true_gap_ml": round(true, 1), **shares}


def main(data, models):
    print(json.dumps(untidy_brains(data, load_models(models, "brain"))))
    print(json.dumps(dilation_kept(data, load_models(models, "undilated"))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
