"""Whether the quality estimate finds bad results and foreign scans, with the hippocampus models.

    python -m Benchmarks.flags DATA MODELS [SPLIT]

MODELS is the output of `Benchmarks.targets`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from sklearn.metrics import roc_auc_score

from Benchmarks.robustness import both_results, labelled_scans, load_models
from Benchmarks.tasks import METHODS, dice, mask_of
from Benchmarks.untidy import damaged

HIDDEN_SHARES = (0.0, 0.15, 0.3, 0.45, 0.6)
BAD = 0.8


def heart_pieces(data, like):
    """Pieces on and off each heart, on the grid of a hippocampus crop."""
    random, sides = np.random.default_rng(0), np.array(like.GetSize()) * like.GetSpacing()
    for _, scan, truth in labelled_scans(data / "heart/test"):
        heart = random.choice(np.argwhere(mask_of(truth, "1+2+3")))[::-1]
        for index in (heart, random.uniform(0.25, 0.75, 3) * scan.GetSize()):
            centre = scan.TransformContinuousIndexToPhysicalPoint(index.astype(float).tolist())
            piece = sitk.Resample(
                scan,
                like.GetSize(),
                outputOrigin=(centre - sides / 2).tolist(),
                outputSpacing=like.GetSpacing(),
                outputDirection=np.eye(3).ravel().tolist(),
                useNearestNeighborExtrapolator=True,
            )
            piece.CopyInformation(like)
            yield piece


def flagged(models, scans):
    outcomes = [both_results(models, scan) for scan in scans]
    counts = {m: sum(each[m].status == "flagged" for each in outcomes) for m in METHODS}
    return {"scans": len(outcomes), **counts}


def main(data, folder, split="test"):
    data, models = Path(data), load_models(Path(folder), "whole")
    cases, rows = list(labelled_scans(data / "hippocampus" / split)), {m: [] for m in METHODS}
    for seed, (_, scan, truth) in enumerate(cases):
        for step, share in enumerate(HIDDEN_SHARES):
            image = damaged(scan, mask_of(truth, "1+2"), share, [seed, step])
            for method, result in both_results(models, image).items():
                rows[method].append([*dice(result.labels, truth, ["1+2"]), *result.quality])
    figures = {}
    for method, (true, expected) in ((m, np.transpose(each)) for m, each in rows.items()):
        figures[method] = {
            "results": len(true),
            "bad": int((true < BAD).sum()),
            "auc": round(roc_auc_score(true < BAD, -expected), 3),
            "mean_error_of_quality": round(np.abs(true - expected).mean(), 3),
        }
    figures["clean_flagged"] = flagged(models, [scan for _, scan, _ in cases])
    figures["heart_flagged"] = flagged(models, heart_pieces(data, cases[0][1]))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
