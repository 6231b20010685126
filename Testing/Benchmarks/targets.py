"""Accuracy and cost of both methods on each task, beside joint label fusion.

    python -m Benchmarks.targets DATA OUT [--task NAME...] [--peer PYTHON]

The models stay in OUT as <task>-<method>.dprior, and a task's figures as <task>.json.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from Benchmarks.processes import TESTING, command, measure
from Benchmarks.tasks import METHODS, TASKS, dice_by_case, files_in, mean


def segment(model, inputs, output, *options):
    shutil.rmtree(output, ignore_errors=True)
    return command("segment", model, inputs, "-o", output, "--jobs", 1, *options)


def ours(model, test, task, peers_cases):
    results, scans = model.with_suffix(""), files_in(test / "images")
    one = segment(model, next(iter(scans.values())), results)
    segment(model, test / "images", results, "--prior-weight", 0)
    bare = dice_by_case(results, test / "labels", task.labels)
    batch = segment(model, test / "images", results)
    dice = dice_by_case(results, test / "labels", task.labels)
    return {
        "dice": mean(dice.values()),
        "dice_without_prior": mean(bare.values()),
        "dice_on_the_peers_scans": mean(dice[case] for case in peers_cases),
        "one_more_scan_s": round((batch["wall_s"] - one["wall_s"]) / (len(scans) - 1), 3),
        "cold_start_s": one["wall_s"],
        "segmenting_mb": batch["peak_mb"],
        "model_mb": round(model.stat().st_size / 1e6, 1),
    }


def peer(python, data, output, task, scans):
    atlases = [scan.name.split(".")[0] for scan, _ in task.training_cases(data)]
    call = [python, "-m", "Benchmarks.fusion", data / task.data / "train", output, *scans]
    call += ["--label", *task.labels, "--atlas", *atlases]
    call += ["--whole"] * (task.data == "hippocampus")
    runs = json.loads(subprocess.check_output(call, cwd=TESTING))["scans"].values()
    dice = dice_by_case(output, data / task.data / "test/labels", task.labels)
    return {
        "dice": mean(dice.values()) if dice else None,
        "failed": sum("failed" in run for run in runs),
        "scan_s": mean(run["wall_seconds"] for run in runs),
    }


def run_task(name, data, output, python):
    task, test = TASKS[name], data / TASKS[name].data / "test"
    scans = files_in(test / "images")
    two = {case: scans[case] for case in (min(scans), max(scans))}
    cost, seconds = measure("-m", "Benchmarks.training", data, output, name)
    figures = {"training_s": json.loads(seconds), "training_mb": cost["peak_mb"]}
    for method in METHODS:
        figures[method] = ours(output / f"{name}-{method}.dprior", test, task, two)
    if task.peer:
        figures["fusion"] = peer(python, data, output / f"{name}-fusion", task, two.values())
        for method in METHODS:
            ratio = figures["fusion"]["scan_s"] / figures[method]["one_more_scan_s"]
            figures[method]["times_faster"] = round(ratio)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "output"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--task", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has antspyx")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    for name in args.task:
        figures = json.dumps(run_task(name, args.data, args.output, args.peer))
        (args.output / f"{name}.json").write_text(figures)
        print(name, figures, flush=True)


if __name__ == "__main__":
    main()
