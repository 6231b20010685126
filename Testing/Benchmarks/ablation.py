"""What the locator, the evidence, the prior and the trust each add on the whole hippocampus.

    python -m Benchmarks.ablation DATA MODELS

MODELS is the output of `Benchmarks.targets`. MODELS/damaged is that of `Benchmarks.damage`.
"""

import json
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from Benchmarks.robustness import labelled_scans, load_models
from Benchmarks.tasks import dice, files_in, mean
from diffusion_priors.models.fitting import Fit


def stages(model, observation):
    result, seen = model.refit(observation), (observation.trust > 0).astype(np.float32)
    return {
        "mean shape": replace(result, fit=Fit(np.zeros(0), 0, model.trained.basis.mean)),
        "evidence": model.refit(observation, prior_weight=0),
        "evidence and prior": model.refit(replace(observation, trust=seen)),
        "evidence, prior and trust": result,
    }


def main(data, folder):
    models, scores = load_models(folder, "whole"), defaultdict(list)
    damaged = files_in(folder / "damaged")
    for case, scan, truth in labelled_scans(data / "hippocampus/test"):
        for state, image in (("clean", scan), ("damaged", damaged[case])):
            for method, model in models.items():
                for stage, result in stages(model, model.observe(image)).items():
                    scores[f"{state}, {method}, {stage}"] += dice(result.labels, truth, ["1+2"])
    print(json.dumps({name: mean(rows) for name, rows in scores.items()}, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
