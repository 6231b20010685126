"""Segmentation under occlusion by each image term, with and without the prior (section 4.5).

    python -m Benchmarks.image_terms TRAIN_DIR IMAGES LABELS [--label L]...

IMAGES are partly hidden scans: ventricles for eq. 40, horses for eq. 41. The three models share
one training of appearance, so all start from the same pose.
"""

import argparse
import json
from pathlib import Path
from typing import get_args

from Benchmarks import labelled
from diffusion_priors import ShapePrior
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork
from diffusion_priors.models.shape_settings import ImageTerm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="holds images/ and labels/")
    labelled.add_arguments(parser)
    parser.add_argument("--effort", type=float, default=1.0)
    args = parser.parse_args()
    cases = find_cases(args.train / "images", args.train / "labels", None)
    groundwork = lay_groundwork(prepare(cases, label=args.label), effort=args.effort)
    pairs, scores = None, {}
    for term in get_args(ImageTerm):
        model = ShapePrior(image_term=term).fit_groundwork(groundwork)
        pairs = pairs or labelled.observed(model, args)
        scores[term] = {
            "no prior": labelled.mean_dice(model, pairs, prior_weight=0),
            "prior": labelled.mean_dice(model, pairs),
        }
    print(json.dumps(scores, indent=1))


if __name__ == "__main__":
    main()
