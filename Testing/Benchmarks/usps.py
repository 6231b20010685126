"""Denoising of handwritten digits (section 4.4 of the first paper).

    python -m Benchmarks.usps DATA_DIR

Pixels run from -1 to 1 and the peak is 2. Each digit has its own model, of dimension 8.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from Benchmarks.kernel_pca import KernelPreimage
from diffusion_priors import DiffusionMap

DIMENSION = 8
VARIANCES = (0.25, 0.45, 0.65, 0.85)


def denoisers(train):
    pca = PCA(DIMENSION, svd_solver="full").fit(train)
    return {
        "noisy": lambda noisy: noisy,
        "nearest neighbour": lambda noisy: train[cdist(noisy, train).argmin(axis=1)],
        "pca": lambda noisy: pca.inverse_transform(pca.transform(noisy)),
        "kernel pca": KernelPreimage(train, DIMENSION),
        "karcher": DiffusionMap(dimension=DIMENSION).fit(train).project,
        "karcher, 30 neighbours": DiffusionMap(dimension=DIMENSION, neighbours=30)
        .fit(train)
        .project,
        "constant embedding": DiffusionMap(dimension=DIMENSION, preimage="constant-embedding")
        .fit(train)
        .project,
    }


def psnr(data, training_size, tests):
    rng, scores = np.random.default_rng(0), {}
    for digit in range(10):
        train, test = (
            rng.permutation(data[f"{split}_images"][data[f"{split}_digits"] == digit])[:count]
            for split, count in (("train", training_size), ("test", tests))
        )
        train, test = (2.0 * images.reshape(len(images), -1) - 1 for images in (train, test))
        methods = denoisers(train.astype(float))
        for variance in VARIANCES:
            noisy = test + rng.normal(0, np.sqrt(variance), test.shape)
            for name, denoise in methods.items():
                errors = np.mean((denoise(noisy) - test) ** 2, axis=1)
                scores.setdefault(name, {}).setdefault(variance, []).extend(
                    10 * np.log10(4 / errors)
                )
    return {
        name: {variance: round(float(np.mean(each)), 2) for variance, each in row.items()}
        for name, row in scores.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tests", type=int, default=40, help="test images of each digit")
    args = parser.parse_args()
    data = dict(np.load(args.data / "usps" / "usps.npz"))
    print(json.dumps({size: psnr(data, size, args.tests) for size in (60, 200)}, indent=1))


if __name__ == "__main__":
    main()
