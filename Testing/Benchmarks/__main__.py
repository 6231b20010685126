"""Run the benchmarks behind Docs/benchmarks.md. Each one's output is kept as OUT/<name>.txt.

    python -m Benchmarks DATA OUT [--only GROUP...] [--peer PYTHON]

The later groups use the models that `tasks` leaves in OUT.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from Benchmarks.processes import TESTING
from Benchmarks.tasks import METHODS


def groups(data, out, peer):
    """For each group, its runs by name: a module of this folder and its arguments."""
    crops, brains, horses = (data / name for name in ("hippocampus", "brain", "horses"))
    scans, truth = crops / "test/images", [crops / "test/labels", "--label", "1+2"]
    small, large = ({m: out / f"{task}-{m}.dprior" for m in METHODS} for task in ("whole", "brain"))
    damaged = out / "damaged"
    cohort = [f"--{k}={crops / 'train' / k}" for k in ("images", "labels")]
    pairs = {m: [small[m], crops / "test", large[m], brains / "test"] for m in METHODS}
    ventricles = [out / "damaged-brains", brains / "test/labels", "--label", "52"]
    occluded = [out / "damaged-horses", horses / "test/labels"]
    return {
        "tasks": {"targets": ["targets", data, out, "--peer", peer]},
        "robustness": {
            "damage": ["damage", crops / "test", damaged, "1+2"],
            "ablation": ["ablation", data, out],
            "priors-clean": ["other_priors", small["shape"], scans, *truth],
            "priors-damaged": ["other_priors", small["shape"], damaged, *truth],
            **{f"corrections-{m}": ["corrections", small[m], damaged, *truth] for m in METHODS},
            "untidy": ["robustness", data, out],
            "stored-forms": ["stored_forms", small["shape"], crops / "test"],
            "flags": ["flags", data, out],
            "groups": ["groups", data],
        },
        "speed": {
            **{f"features-{m}": ["features", *pairs[m]] for m in METHODS},
            "panels-small-shape": ["panels", small["shape"], scans, *cohort, "--label", "1+2"],
            "panels-small-wavelet": ["panels", small["wavelet"], scans],
            **{f"panels-large-{m}": ["panels", large[m], brains / "test/images"] for m in METHODS},
            "batches": ["batches", small["shape"], scans],
            "large-scan": ["large_scan", small["shape"], min(scans.iterdir())],
        },
        "ceiling": {"ceiling": ["ceiling", data]},
        "papers": {
            "repair": ["shape_repair", crops / "train/labels", *truth],
            "usps": ["usps", data],
            "damage-horses": ["damage", horses / "test", occluded[0], "1"],
            "horses": ["image_terms", horses / "train", *occluded, "--effort", "0.4"],
            "damage-brains": ["damage", brains / "test", ventricles[0], "52"],
            "ventricles": ["image_terms", brains / "train", *ventricles, "--effort", "0.4"],
            "wavelet-shapes": ["wavelet_shapes", crops, "--label", "1+2"],
            "wavelet-search": ["wavelet_search", crops, small["shape"], "--label", "1+2"],
            "named-landmarks": ["named_landmarks"],
        },
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m Benchmarks", description=__doc__)
    for name in ("data", "output"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    names = ("tasks", "robustness", "speed", "ceiling", "papers")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has antspyx")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    runs, failed = groups(args.data, args.output, args.peer), []
    for group in args.only:
        for name, (module, *arguments) in runs[group].items():
            print(name, flush=True)
            with (args.output / f"{name}.txt").open("w") as figures:
                call = [sys.executable, "-m", f"Benchmarks.{module}", *arguments]
                if subprocess.call(call, cwd=TESTING, stdout=figures):
                    failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
