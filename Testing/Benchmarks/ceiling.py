"""Dice with a far larger network and longer training: whether more computing would meet the goals.

python -m Benchmarks.ceiling DATA [--task NAME...] [--effort X]
"""

import argparse
import json
import time
from pathlib import Path

from Benchmarks.robustness import labelled_scans
from Benchmarks.tasks import TASKS, dice, mean
from diffusion_priors import ShapePrior
from diffusion_priors.appearance import evidence_lesson

LARGE = ((16, 1, 2), (32, 2, 2), (64, 2, 1), (96, 2, 0))


def scores(data, task, effort):
    began = time.process_time()
    scans, labels = zip(*task.training_cases(data), strict=True)
    model = ShapePrior(effort=effort).fit(list(scans), list(labels), label=task.labels)
    figures = {"training_cpu_s": round(time.process_time() - began)}
    cases = list(labelled_scans(data / task.data / "test"))
    figures["dice"] = mean(
        dice(model.segment(s).labels, truth, task.labels) for _, s, truth in cases
    )
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--task", nargs="+", choices=TASKS, default=("whole", "parts", "many"))
    parser.add_argument("--effort", type=float, default=2)
    args = parser.parse_args()
    evidence_lesson.FINE_PLAN = LARGE
    for name in args.task:
        print(name, json.dumps(scores(args.data, TASKS[name], args.effort)), flush=True)


if __name__ == "__main__":
    main()
