"""Named landmarks on synthetic scans in any orientation, learned without label maps.

python -m Benchmarks.named_landmarks [--effort E] [--with-labels]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from diffusion_priors import WaveletPrior
from diffusion_priors.models.synthetic import make_case, write_cohort
from diffusion_priors.wavelets.measures import landmark_error

SIZE = 48


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--with-labels", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cohort(folder, range(20), size=SIZE, turned=True)
        labels = folder / "labels" if args.with_labels else None
        model = WaveletPrior(effort=args.effort).fit(
            folder / "images", labels, folder / "landmarks"
        )
    errors = []
    for seed in range(100, 120):
        scan, _, truth = make_case(seed, size=SIZE, turned=True)
        found = model.segment(scan).landmarks.points[-len(truth.names) :]
        errors.append(landmark_error(found, truth.points) / scan.spacing[0])
    summary = {"mean": np.mean(errors), "median": np.median(errors), "worst": np.max(errors)}
    print(json.dumps({"error_voxels": summary}, indent=2))


if __name__ == "__main__":
    main()
