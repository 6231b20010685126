"""Batches: two cores against one, many scans against few, and a run that is killed midway.

    python -m Benchmarks.batches MODEL SCANS_DIR [--few 30] [--many 300] [--only NAME...]

The scans are repeated under new names to make up the numbers. It needs a quiet machine.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

from Benchmarks.processes import command, start
from diffusion_priors.files.cohorts import find_inputs
from diffusion_priors.files.formats import suffix_of
from diffusion_priors.study.ledger import contents


class Runs:
    def __init__(self, model, scans, scratch):
        self.model, self.scratch = model, scratch
        self.sources = list(find_inputs([scans]).values())
        self.done = {}

    def call(self, count, jobs, name):
        scans = self.scratch / f"scans{count}"
        if not scans.exists():
            scans.mkdir()
            for index, source in zip(range(count), cycle(self.sources)):
                shutil.copy(source, scans / f"scan{index}{suffix_of(source)}")
        return "segment", self.model, scans, "--jobs", jobs, "-o", self.scratch / name

    def whole(self, count, jobs):
        """The figures and the files of an unbroken run."""
        name = f"{count} by {jobs}"
        if name not in self.done:
            self.done[name] = command(*self.call(count, jobs, name))
        return self.done[name], contents(self.scratch / name)


def cores(runs, few, many):
    (one, first), (two, second) = runs.whole(many, 1), runs.whole(many, 2)
    gain = round(one["wall_s"] / two["wall_s"], 2)
    return {"scans": many, "one": one, "two": two, "gain": gain, "same_files": first == second}


def growth(runs, few, many):
    small, large = runs.whole(few, 1)[0], runs.whole(many, 1)[0]
    return {
        f"{few} scans": small,
        f"{many} scans": large,
        "ratios": {name: round(large[name] / small[name], 2) for name in small},
        "one_more_scan_s": round((large["wall_s"] - small["wall_s"]) / (many - few), 3),
        "rerun_with_nothing_to_do": command(*runs.call(many, 1, f"{many} by 1")),
    }


def killed(runs, few, many):
    call, output = runs.call(few, 2, "killed"), runs.scratch / "killed"
    process = start("-m", "diffusion_priors", *call, stderr=subprocess.DEVNULL)
    while len(list(output.glob("*.seg.nrrd"))) < few // 2 and process.poll() is None:
        time.sleep(0.002)
    process.kill()
    process.wait()
    finished = {path: path.stat().st_mtime_ns for path in output.glob("*.seg.nrrd")}
    command(*call)
    return {
        "finished_at_the_kill": len(finished),
        "of_those_repeated": sum(path.stat().st_mtime_ns != at for path, at in finished.items()),
        "same_files": contents(output) == runs.whole(few, 1)[1],
    }


def main():
    marks = {mark.__name__: mark for mark in (cores, growth, killed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--few", type=int, default=30)
    parser.add_argument("--many", type=int, default=300)
    parser.add_argument("--only", nargs="+", choices=marks, default=list(marks))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs = Runs(args.model.absolute(), args.scans, Path(scratch))
        figures = {name: marks[name](runs, args.few, args.many) for name in args.only}
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
