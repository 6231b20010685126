"""How the panels and the Logic respond, on real nodes and real Qt but without rendering.

    python -m Benchmarks.panels MODEL SCANS [--images DIR --labels DIR [--label L]...]

The first few scans are segmented and corrected. With a cohort, it also times Cancel at several
points of a training, and one training through the Logic.
"""

import argparse
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from Harness import data
from Harness.application import standalone
from Harness.user import User

from diffusion_priors import load_model
from diffusion_priors.files.cohorts import complete, find_cases, find_inputs

_SCANS, _POINTS = 3, 5
times = defaultdict(list)


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    times[name].append(time.perf_counter() - start)


@contextmanager
def held(app, name):
    app.longest_hold = 0
    yield
    times[f"event loop held, {name}"].append(app.longest_hold)
    assert not app.dialogs, app.dialogs


def segment_and_correct(user, scan):
    with timed("Logic, segment"):
        user.widget.logic.segment(user.bench.model, scan)
    with held(user.app, "Apply"), timed("Apply, to the result in the scene"):
        user.segment(scan)
    user.click("placeButton")
    fit = user.bench.fit
    surface = fit.result.surfaces[0]
    for at in np.random.default_rng(0).integers(len(surface.points), size=_POINTS):
        outside = surface.points[at] + 2 * min(scan.GetSpacing()) * surface.normals[at]
        fit.points.AddControlPointWorld(outside * [-1, -1, 1])
        with timed("refit, with the nodes written"):
            fit.refit()
    user.settle()


def explore(user, kind):
    if kind == "shape":
        user.click("plotButton")
    slider = user.reach("morphSlider" if kind == "shape" else "modeSlider0")
    for value in range(1, 21):
        with timed("morph slider" if kind == "shape" else "mode slider"):
            slider.setValue(value)
            user.app.wait(lambda: True)


def batch(user, paths):
    folder = user.app.scratch / "scans"
    folder.mkdir()
    for path in paths:
        (folder / path.name).write_bytes(path.read_bytes())
    user.enter(batchInput=folder, batchOutput=user.app.scratch / "results")
    with held(user.app, "batch"):
        user.click("batchButton")
    with held(user.app, "review"):
        user.click("nextButton")
        user.click("acceptButton")


def cancel(user, args):
    user.enter(imagesFolder=args.images.resolve(), labelsFolder=args.labels.resolve())
    user.bench.parameters.set("structureList", args.label)
    for percent in (0, 2, 5, 15):
        with held(user.app, "training"):
            user.press("trainButton")
            user.wait_for(percent)
            with timed("Cancel"):
                user.click("cancelButton")


def train(user, args):
    cases = complete(find_cases(args.images, args.labels))
    scans = [data.load_volume(case.scan) for case in cases]
    labels = [data.load_segmentation(case.labels) for case in cases]
    with timed("Logic, train"):
        user.widget.logic.train(scans, labels, label=args.label, effort=args.effort)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--label", action="append", default=[])
    parser.add_argument("--effort", type=float, default=1.0, help="of the Logic's training")
    args = parser.parse_args()
    kind = load_model(args.model).kind
    paths = list(islice(find_inputs([args.scans]).values(), _SCANS))
    with standalone() as app:
        with timed("opening the panel"):
            user = User(app, kind)
        with held(app, "loading a model"):
            user.load_model(args.model)
        for path in paths:
            segment_and_correct(user, data.load_volume(path))
        explore(user, kind)
        batch(user, paths)
        if args.images:
            cancel(user, args)
            train(user, args)
    print(f"{'seconds':40}{'median':>8}{'worst':>8}")
    for name, values in times.items():
        print(f"{name:40}{np.median(values):8.3f}{max(values):8.3f}")


if __name__ == "__main__":
    main()
