"""Repair of damaged label maps, from a model of shape alone.

    python -m Benchmarks.shape_repair TRAIN_LABELS TEST_LABELS [--label L]... [--method wavelet]

"dice" is the product's repair, which is told neither the pose nor what is damaged. "error" is
section 4.3 of the first paper: the L2 distance to the whole shape over the median distance between
training shapes, for aligned shapes of which a ball has removed a quarter.
"""

import argparse
import json
from dataclasses import replace

import numpy as np
from scipy import ndimage

from Benchmarks import labelled
from Benchmarks.kernel_pca import KernelPreimage
from diffusion_priors import DiffusionMap
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.segmentations import read_labels
from diffusion_priors.geometry.distances import redistance
from diffusion_priors.geometry.frames import distances_on
from diffusion_priors.manifold.neighbours import neighbours_of
from diffusion_priors.models.calibration import overlaps
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork
from diffusion_priors.models.loading import MODELS


def ball(mask, spacing, centre, share):
    """The ball round `centre` whose volume within the mask is that share of it."""
    axes = np.indices(mask.shape, sparse=True)
    squared = sum(((a - c) * s) ** 2 for a, c, s in zip(axes, centre, spacing, strict=True))
    return squared < np.quantile(squared[mask], share)


def damaged(labels, rng):
    array, mask = labels.array, labels.array > 0
    voxels = np.argwhere(mask)
    long = int((np.ptp(voxels, axis=0) * labels.spacing).argmax())
    slices = np.indices(mask.shape, sparse=True)[long] + np.zeros_like(array)
    along = slices * rng.choice([-1, 1])
    rim = rng.choice(np.argwhere(ndimage.binary_dilation(mask) & ~mask))
    blob = ball(~mask, labels.spacing, rim, 0.2 * mask.sum() / (~mask).sum())
    kinds = {
        "sound": array,
        "ball missing": array * ~ball(mask, labels.spacing, rng.choice(voxels), 0.25),
        "end missing": array * (along >= np.quantile(along[mask], 0.25)),
        "blob added": np.where(blob & ~mask, 1, array).astype(array.dtype),
        "six slices": array * (slices % max(np.ptp(voxels[:, long]) // 6, 2) == 0),
    }
    return {name: labels.with_array(each) for name, each in kinds.items()}


def product_dice(model, truths):
    rng, scores = np.random.default_rng(0), {}
    for truth in truths:
        for name, volume in damaged(truth.volume, rng).items():
            before = overlaps(volume.array, truth.volume.array, len(truth.structures))
            after = labelled.dice(model.repair(replace(truth, volume=volume)), truth.volume.array)
            scores.setdefault(name, []).append((before.mean(), after.mean()))
    return {
        name: dict(zip(("before", "after"), np.mean(pairs, axis=0).round(3), strict=True))
        for name, pairs in scores.items()
    }


def paper_errors(model, cohort, truths, dimension):
    grid, rng, errors = cohort.grid, np.random.default_rng(0), {}
    train = np.array([case.distances.min(axis=0) for case in cohort.cases], float)
    manifold = DiffusionMap(dimension=dimension, spacing=grid.spacing).fit(train)
    kernel = KernelPreimage(train.reshape(len(train), -1), dimension)
    for truth in truths:
        back = np.linalg.inv(model.observe_shape(truth, complete=True).pose)
        whole = distances_on(truth.volume.moved(back), len(truth.structures), grid).min(axis=0)
        hidden = ball(whole < 0, grid.spacing, rng.choice(np.argwhere(whole < 0)), 0.25)
        occluded = redistance(np.where(hidden, np.abs(whole) + 0.1, whole), grid.spacing)
        near = neighbours_of(manifold.transform([occluded])[0], manifold.embedding_)
        # Elsewhere the nearest surface may be the hidden one, or the cut.
        trust = np.abs(occluded) < ndimage.distance_transform_edt(~hidden, grid.spacing) - 1
        answers = {
            "occluded": occluded,
            "nearest neighbour": train[near[0]],
            "mean of neighbours": train[near].mean(axis=0),
            "kernel pca": kernel(occluded.reshape(1, -1)).reshape(grid.shape),
            "karcher": manifold.project([occluded])[0],
            "karcher, told what is hidden": manifold.project([occluded], trust=trust)[0],
        }
        for name, answer in answers.items():
            distance = np.linalg.norm(redistance(answer, grid.spacing) - whole)
            errors.setdefault(name, []).append(
                distance * np.sqrt(grid.voxel_size) / manifold.sigma_
            )
    return {name: round(float(np.mean(each)), 3) for name, each in errors.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--label", action="append", default=[])
    parser.add_argument("--method", choices=list(MODELS), default="shape")
    parser.add_argument("--cases", type=int, help="use only the first few")
    args = parser.parse_args()
    groundwork = lay_groundwork(prepare(find_cases(None, args.train, None), label=args.label))
    model = MODELS[args.method]().fit_groundwork(groundwork)
    truths = [
        read_labels(case.labels, label=args.label, structures=model.structures)
        for case in find_cases(None, args.test, None)[: args.cases]
    ]
    report = {"dice": product_dice(model, truths)}
    if args.method == "shape":
        report["error"] = {k: paper_errors(model, groundwork.cohort, truths, k) for k in (2, 5, 12)}
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
