"""Labelled scans, observed once and fitted many times."""

from pathlib import Path

import numpy as np

from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.segmentations import read_labels
from diffusion_priors.geometry.resampling import resample
from diffusion_priors.models.calibration import overlaps


def add_arguments(parser):
    parser.add_argument("images", type=Path, help="scans, clean or damaged")
    parser.add_argument("labels", type=Path, help="their reference labels")
    parser.add_argument("--label", action="append", default=[], help="as in training")
    parser.add_argument("--cases", type=int, help="use only the first few")


def observed(model, args):
    """Each scan's observation, and its true labels on the scan's grid."""
    pairs = []
    for case in find_cases(args.images, args.labels, None)[: args.cases]:
        observation = model.observe(case.scan)
        truth = read_labels(case.labels, label=args.label, structures=model.structures).volume
        pairs.append((observation, resample(truth, observation.source_grid, nearest=True)))
    return pairs


def dice(result, truth):
    return overlaps(result.label_map.volume.array, truth, len(result.structures))


def mean_dice(model, pairs, **options):
    scores = [dice(model.refit(observation, **options), truth) for observation, truth in pairs]
    return np.mean(scores, axis=0).round(4).tolist()
