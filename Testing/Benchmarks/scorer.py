"""The scores of `evaluate` against those of an independent scoring script.

    python -m Benchmarks.scorer SCORE_PY EVALUATE_OUTPUT LABELS_DIR --label L...

Give the labels as `evaluate` had them. The script's `score(predicted, reference, labels)` returns
each label's Dice by case and mean HD95; it rounds them to 4 and 2 places.
"""

import argparse
import json
import runpy
from pathlib import Path

import numpy as np

from diffusion_priors.files.tables import read_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("script", "output", "labels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--label", action="append", required=True)
    args = parser.parse_args()
    score = runpy.run_path(str(args.script))["score"]
    table, figures = read_table(args.output / "scores.csv"), {}
    for label, theirs in score(args.output / "segmentations", args.labels, args.label).items():
        ours = table.take(np.flatnonzero(np.array(table.column("structure")) == f"Label {label}"))
        differences = ours.numbers("dice") - [theirs["dice"][case] for case in ours.column("case")]
        figures[label] = {
            "cases": len(differences),
            "dice": [round(ours.numbers("dice").mean(), 4), theirs["dice_mean"]],
            "largest_dice_difference": round(np.abs(differences).max(), 5),
            "hd95_mm": [round(np.nanmean(ours.numbers("hd95_mm")), 2), theirs["hd95_mm_mean"]],
        }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
