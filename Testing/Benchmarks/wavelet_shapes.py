"""The second paper's Table 1, denoising, and the time that a wavelet tree takes.

    python -m Benchmarks.wavelet_shapes DATA_DIR [--label L]... [--more SPLIT] [--tree N...]

DATA_DIR holds `train/labels` and `<SPLIT>/labels`. The two are pooled, so that no learned model
places the landmarks; as many shapes as `train` holds are then drawn to learn from, and the rest
are unseen. Errors are mean mm a landmark.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np

from diffusion_priors import WaveletTree
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork
from diffusion_priors.models.wavelet_settings import WaveletSettings
from diffusion_priors.models.wavelet_training import align, model_learner
from diffusion_priors.wavelets.correspondence import correspond
from diffusion_priors.wavelets.denoising import denoise
from diffusion_priors.wavelets.measures import landmark_error
from diffusion_priors.wavelets.operators import spatial_operator
from diffusion_priors.wavelets.placement import radius_of

MODELS = {
    "wavelets, spatial": {},
    "wavelets, shape map": {"operator": "shape-map"},
    "global PCA": {"basis": "pca"},
}
NOISE, OUTLIER_SHARE, OUTLIER_NOISE = 0.04, 0.1, 0.4
"""The two noises are standard deviations, as shares of the shape's radius."""


def spoiled(shapes):
    random, radius = np.random.default_rng(0), radius_of(shapes[0])
    wild = random.random(shapes.shape[:2]) < OUTLIER_SHARE
    scales = radius * np.where(wild, OUTLIER_NOISE, NOISE)
    return shapes + scales[..., None] * random.normal(size=shapes.shape)


def tree_seconds(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    start = time.process_time()
    WaveletTree().fit(spatial_operator(points / np.linalg.norm(points, axis=1, keepdims=True)))
    return round(time.process_time() - start, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--label", action="append", default=[])
    parser.add_argument("--more", default="test")
    parser.add_argument("--tree", type=int, nargs="*", default=[1000, 5000])
    args = parser.parse_args()
    train, more = (find_cases(None, args.data / split / "labels") for split in ("train", args.more))
    cohort = lay_groundwork(prepare(train + more[: len(train)], label=args.label)).cohort
    distances, known = zip(*((case.distances, case.known) for case in cohort.cases), strict=True)
    found = correspond(list(distances), cohort.grid, known=list(known))
    learned, shapes = np.split(np.random.default_rng(0).permutation(found.shapes), [len(train)])
    aligned = align(learned)
    models = {
        name: model_learner(aligned, WaveletSettings(**settings))(aligned)
        for name, settings in MODELS.items()
    }
    noisy = spoiled(shapes)

    def error(change, given):
        return round(float(landmark_error(np.array([*map(change, given)]), shapes).mean()), 3)

    report = {
        "landmarks": shapes.shape[1],
        "distance_to_surface": found.errors.mean(axis=0).round(3).tolist(),
        "folded_faces": sum(int(found.mesh.folded(shape).sum()) for shape in found.shapes),
        "reconstruction": {n: error(m.reconstruct, shapes) for n, m in models.items()},
        "denoising": {name: error(partial(denoise, model), noisy) for name, model in models.items()}
        | {"input": error(np.asarray, noisy)},
        "tree_cpu_seconds": {count: tree_seconds(count) for count in args.tree},
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
