"""Dice as boundary points are placed one by one at the worst error, for either model.

python -m Benchmarks.corrections MODEL IMAGES LABELS [--label L]...
"""

import argparse
import json
import time

import numpy as np
from scipy.spatial import KDTree

from Benchmarks import labelled
from diffusion_priors import load_model
from diffusion_priors.geometry.alignment import boundary_points


def worst_point(result, truth):
    """The point of the true boundary at the largest distance between the two, either way."""
    found, worst = result.label_map.volume, []
    for index in range(1, len(result.structures) + 1):
        true, own = (
            boundary_points(found.with_array(labels == index), truth.size)
            for labels in (truth, found.array)
        )
        if len(true) and not len(own):
            return true[0]
        if len(true):
            missed, _ = KDTree(own).query(true)
            excess, nearest = KDTree(true).query(own)
            worst += [(missed.max(), true[missed.argmax()])]
            worst += [(excess.max(), true[nearest[excess.argmax()]])]
    return max(worst, key=lambda error: error[0])[1]


def correct(model, pairs, count=5):
    scores, seconds = [], []
    for observation, truth in pairs:
        points, result = [], model.refit(observation)
        scores.append([labelled.dice(result, truth).mean()])
        for _ in range(count):
            points.append(worst_point(result, truth))
            start = time.process_time()
            result = model.refit(observation, points=np.array(points))
            scores[-1].append(labelled.dice(result, truth).mean())
            seconds.append(time.process_time() - start)
    curve = np.mean(scores, axis=0)
    return {
        "dice by points": curve.round(4).tolist(),
        "gain": round(float(curve[-1] - curve[0]), 4),
        "cpu seconds a refit": round(float(np.median(seconds)), 3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    labelled.add_arguments(parser)
    args = parser.parse_args()
    model = load_model(args.model)
    print(json.dumps(correct(model, labelled.observed(model, args)), indent=1))


if __name__ == "__main__":
    main()
