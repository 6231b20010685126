"""The Karcher pre-image beside no prior, a mean shape and PCA, all in the same level set.

python -m Benchmarks.other_priors SHAPE_MODEL IMAGES LABELS [--label L]...
"""

import argparse
import json
from dataclasses import replace

import numpy as np

from Benchmarks import labelled
from diffusion_priors import load_model
from diffusion_priors.manifold.metrics import Blend
from diffusion_priors.manifold.space import ShapeSpace


class MeanSpace(ShapeSpace):
    def blend_for(self, features, trust):
        count = len(self.manifold.features)
        return self.mean.coordinates, Blend(np.arange(count), np.full(count, 1 / count))


class PcaSpace(ShapeSpace):
    """The likeliest shape under a Gaussian of all principal modes, given the trusted features."""

    RIDGE = 0.01
    """The noise, as a share of the total variance."""

    def blend_for(self, features, trust):
        mean = self.manifold.features.mean(axis=0)
        centred = (self.manifold.features - mean).astype(float)
        count = len(centred)
        ridge = self.RIDGE * np.square(centred).sum() + 1e-9
        gram = (centred * trust) @ centred.T + ridge * np.eye(count)
        weights = np.linalg.solve(gram, (centred * trust) @ (features - mean))
        return self.mean.coordinates, Blend(np.arange(count), weights - weights.mean() + 1 / count)


def compare(model, pairs):
    own = model.fitter
    scores = {"no prior": labelled.mean_dice(model, pairs, prior_weight=0)}
    for name, kind in (("mean shape", MeanSpace), ("pca", PcaSpace), ("karcher", ShapeSpace)):
        model.fitter = replace(
            own, space=kind(own.space.shapes, own.space.probes, own.space.options)
        )
        scores[name] = labelled.mean_dice(model, pairs)
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    labelled.add_arguments(parser)
    args = parser.parse_args()
    model = load_model(args.model)
    print(json.dumps(compare(model, labelled.observed(model, args)), indent=1))


if __name__ == "__main__":
    main()
