"""The second paper's search experiment (section 4.4): its patches against its two baselines.

    python -m Benchmarks.wavelet_search DATA_DIR MODEL [--label L]... [--unseen SPLIT] [--cases N]

MODEL is any model trained on DATA_DIR/train with scans; it only locates and scales the scans.
Every search gets the same starts: the located pose, and that pose shifted until the mean shape
barely overlaps the truth. Errors are in voxels of the working grid.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from diffusion_priors import load_model
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.segmentations import read_labels
from diffusion_priors.geometry.frames import distances_on
from diffusion_priors.geometry.resampling import covered, resample, sample
from diffusion_priors.geometry.surfaces import contour, fill, unit
from diffusion_priors.geometry.volume import Volume, affine_of
from diffusion_priors.models.fitting import AlignedCase, AlignedCohort, Guide
from diffusion_priors.models.wavelet_settings import WaveletSettings
from diffusion_priors.models.wavelet_training import learn_fitter
from diffusion_priors.wavelets.measures import landmark_error

SEARCHES = {
    "wavelets with patches": {"search": "patches"},
    "sparse model with patches": {"search": "patches", "basis": "pca", "patch_share": 0.25},
    "Gaussian model with gradients": {"search": "gradients", "basis": "pca"},
}
LITTLE_OVERLAP = 0.2


def seen(model, case, label):
    """The case's observation, and its true distances on the same grid."""
    observation = model.observe(case.scan)
    labels = read_labels(case.labels, label=label, structures=model.structures).volume
    labels = labels.moved(np.linalg.inv(observation.pose))
    distances = distances_on(labels, len(model.structures), model.grid)
    known = covered(model.grid, labels.grid)
    return observation, AlignedCase(observation.pose, distances, known, None, observation.image)


def true_landmarks(fitter, observation, case):
    logits = np.concatenate([case.distances.min(axis=0, keepdims=True), -case.distances])
    clear = replace(observation, evidence=logits, image=None, trust=case.known.astype(np.float32))
    return fitter.fit(clear, Guide(), 1).landmarks.points


def poor_start(fitter, case, grid, random):
    """A shift of the mean shape, in a random direction, after which it barely overlaps."""
    mean = fitter.mesh.surfaces(fitter.model.mean)
    inside = np.any([fill(surface, grid) for surface in mean], axis=0)
    truth, step = (
        case.distances.min(axis=0) < 0,
        grid.spacing.min() * unit(random.normal(size=grid.ndim)),
    )
    shift = np.zeros(grid.ndim)
    while True:
        moved = Volume(inside, affine_of(np.eye(grid.ndim), shift) @ grid.affine)
        if resample(moved, grid, nearest=True)[truth].mean() < LITTLE_OVERLAP:
            return shift
        shift = shift + step


def errors(fitter, observation, case, truth, shift):
    grid = observation.grid
    # Moving the scan one way starts the model the other way.
    moved = grid.moved(affine_of(np.eye(grid.ndim), -shift))
    plain = replace(observation, grid=moved, evidence=None, trust=case.known.astype(np.float32))
    points = fitter.fit(plain, Guide(), 1).landmarks.points + shift
    gaps = []
    for own, distances in zip(fitter.mesh.split(points), case.distances, strict=True):
        field = Volume(distances, grid.affine)
        gaps += [
            np.abs(sample(field, own)).mean(),
            KDTree(own).query(contour(field).points)[0].mean(),
        ]
    return np.array([landmark_error(points, truth), np.mean(gaps)]) / grid.spacing.min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--label", action="append", default=[])
    parser.add_argument("--unseen", default="test")
    parser.add_argument("--cases", type=int, default=30)
    args = parser.parse_args()
    model = load_model(args.model)
    train, unseen = (
        find_cases(args.data / split / "images", args.data / split / "labels")
        for split in ("train", args.unseen)
    )
    aligned = [seen(model, case, args.label)[1] for case in train]
    cohort = AlignedCohort(model.grid, model.structures, (), aligned)
    fitters = {
        name: learn_fitter(cohort, WaveletSettings(**each)) for name, each in SEARCHES.items()
    }
    first, random, found = next(iter(fitters.values())), np.random.default_rng(0), {}
    for observation, case in (seen(model, each, args.label) for each in unseen[: args.cases]):
        truth = true_landmarks(first, observation, case)
        starts = {"located": np.zeros(model.grid.ndim)}
        starts["barely overlapping"] = poor_start(first, case, model.grid, random)
        for start, shift in starts.items():
            for name, fitter in fitters.items():
                outcome = errors(fitter, observation, case, truth, shift)
                found.setdefault(f"{start}: {name}", []).append(outcome)
    report = {
        name: dict(zip(("landmark", "surface"), np.mean(rows, axis=0).round(3), strict=True))
        for name, rows in found.items()
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
