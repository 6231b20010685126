"""Time and peak memory of each feature through the command line, Python and the Logic.

    python -m Benchmarks.features MODEL SPLIT_DIR [MODEL SPLIT_DIR...] [--train] [--only NAME...]

SPLIT_DIR has images/ and labels/; give a pair with small scans and a pair with large ones. Each
figure is a new process on one thread, start-up included. `again_s` is a second call in that
process. The Logic runs on Slicer's core under the test harness, whose start-up stands in for the
application's. `--train` adds `train` and a two-fold `evaluate`, at the model's effort; they
take minutes.
"""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path

from Benchmarks.processes import command, measure
from diffusion_priors import load_model
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.selection import is_named

# Each program is given `model`, `scan`, `shape`, `images`, `labels`, `label`, `kind`, `effort`
# and `out`.
_LOAD = "import diffusion_priors as dp; prior = dp.load_model(model)"
_CASES = """from diffusion_priors.files.cohorts import find_cases
cases = find_cases(images, labels)"""
_UNTRAINED = f"{_CASES}\nfrom diffusion_priors.models.loading import MODELS"
_BATCH = "from diffusion_priors.study.batch import segment_batch"
PYTHON = {
    "start": ("import diffusion_priors as dp", "dp.load_model(model)"),
    "segment": (_LOAD, "prior.segment(scan).save(out, 'case', overwrite=True)"),
    "refit": (f"{_LOAD}; seen = prior.observe(scan)", "prior.refit(seen).labels"),
    "repair": (_LOAD, "prior.repair(shape).save(out, 'case', overwrite=True)"),
    "batch": (_BATCH, "segment_batch(model, images, out)"),
    "report": (_BATCH, "segment_batch(model, images, out, report=True)"),
    "check": (
        f"{_CASES}\nfrom diffusion_priors.models.checks import check",
        "check(cases, label=label)",
    ),
    "analyze": (
        "from diffusion_priors.study.analysis import analyze",
        "analyze(labels, out, model=model, label=label)",
    ),
    "train": (_UNTRAINED, "MODELS[kind](effort=effort).fit_cases(cases, label=label)"),
    "evaluate": (
        f"{_UNTRAINED}\nfrom diffusion_priors.study.evaluation import evaluate",
        "evaluate(MODELS[kind](effort=effort), cases, out, folds=2, label=label)",
    ),
}
_SLICER = """import os, pathlib, pytest, slicer, sys
os.environ["QT_QPA_PLATFORM"] = "offscreen"
from Harness import core
from Harness.application import Application
slicer.mrmlScene, slicer.modules = core.start().scene, core.modules()
name = f"Diffusion{kind.title()}Prior"
app = Application(pytest.MonkeyPatch(), pathlib.Path(out))
sys.excepthook = sys.__excepthook__
logic = getattr(app.load(name), name + "Logic")()
def volume(path):  # Option 4 reads one file, not a numbered series.
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "scan", 4)
def segments(path): return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))
"""
LOGIC = {
    "start": (_SLICER, "logic.load(model)"),
    "segment": (
        f"{_SLICER}prior, node = logic.load(model), volume(scan)",
        "logic.segment(prior, node)",
    ),
    "repair": (
        f"{_SLICER}prior, node = logic.load(model), segments(shape)",
        "logic.repair(prior, node)",
    ),
    "train": (
        f"{_SLICER}{_CASES}\n"
        "nodes = [volume(c.scan) for c in cases], [segments(c.labels) for c in cases]",
        "logic.train(*nodes, label=label, effort=effort)",
    ),
}
REPEATED = ("segment", "refit", "repair")
LONG = ("train", "evaluate")


def commands(model, scan, shape, images, labels, label, kind, effort, out):
    chosen = [word for each in label for word in ("--label", each)]
    cohort = ["--images", images, "--labels", labels, *chosen]
    training = [kind, *cohort, "--effort", effort]
    return {
        "help": ["--help"],
        "demo": ["demo", "-o", out],
        "segment": ["segment", model, scan, "-o", out],
        "observe": ["observe", model, scan, "-o", Path(out, "seen")],
        "repair": ["repair", model, shape, "-o", out],
        "batch": ["segment", model, images, "--jobs", 1, "-o", out],
        "report": ["segment", model, images, "--jobs", 1, "--report", "-o", out],
        "check": ["check", *cohort],
        "analyze": ["analyze", labels, "--model", model, *chosen, "-o", out],
        "train": ["train", *training, "-o", Path(out, "model.dprior")],
        "evaluate": ["evaluate", *training, "--folds", 2, "-o", out],
    }


def program(feature, setup, call, names):
    lines = [*(f"{name} = {value!r}" for name, value in names.items()), setup, call]
    if feature not in REPEATED:
        return measure("-c", "\n".join(lines))[0]
    # The first call alone gives the figures from a cold start.
    timed = ["import time; began = time.perf_counter()", call, "print(time.perf_counter() - began)"]
    again = float(measure("-c", "\n".join(lines + timed))[1])
    return measure("-c", "\n".join(lines))[0] | {"again_s": round(again, 3)}


def features(path, split, wanted):
    model, cases = load_model(path), find_cases(split / "images", split / "labels")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        paths = {"model": path, "scan": cases[0].scan, "shape": cases[0].labels, "out": out}
        paths |= {"images": split / "images", "labels": split / "labels"}
        label = [s.name if is_named(s) else re.sub("[^0-9+]", "", s.name) for s in model.structures]
        names = {name: str(value) for name, value in paths.items()}
        names |= {"label": label, "kind": model.kind, "effort": model.effort}
        routes = {"command line": commands(**names), "python": PYTHON, "logic": LOGIC}
        figures = {"method": model.kind, "cases": len(cases)}
        for route, table in routes.items():
            for feature in filter(wanted, table):
                out.mkdir()
                figures.setdefault(feature, {})[route] = (
                    command(*table[feature])
                    if route == "command line"
                    else program(feature, *table[feature], names)
                )
                shutil.rmtree(out)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=lambda text: Path(text).absolute(), nargs="+")
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    figures = {}
    for model, split in zip(args.pairs[::2], args.pairs[1::2], strict=True):
        left_out = (() if args.train else LONG) + (("help", "demo") if figures else ())

        def wanted(feature, left_out=left_out):
            return feature in args.only if args.only else feature not in left_out

        figures[f"{model.stem} on {split.parent.name}"] = features(model, split, wanted)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
