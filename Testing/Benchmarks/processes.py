"""Time and memory of a Python process from its start, with the processes that it starts."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from diffusion_priors.study.workers import one_thread

TESTING = Path(__file__).parents[1]


def start(*arguments, **options):
    with one_thread():
        return psutil.Popen([sys.executable, *map(str, arguments)], cwd=TESTING, **options)


def measure(*arguments):
    """Wall and CPU seconds, and the peak of the summed resident memory, sampled 50 times a second.

    The second value is the last line that it printed.
    """
    us, family, peak = psutil.Process(), [], 0
    with tempfile.TemporaryFile("w+") as output:
        before, began, listed = us.cpu_times(), time.perf_counter(), 0.0
        process = start(*arguments, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.perf_counter() > listed + 0.5:  # Listing costs more than sampling.
                    family, listed = [process, *process.children(True)], time.perf_counter()
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
        wall, after = time.perf_counter() - began, us.cpu_times()
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise RuntimeError(f"{arguments} ended with {process.returncode}:\n{text}")
    cpu = sum(after[2:4]) - sum(before[2:4])
    figures = {"wall_s": round(wall, 2), "cpu_s": round(cpu, 2), "peak_mb": round(peak / 1e6)}
    return figures, text.strip().rpartition("\n")[2]


def command(*words):
    return measure("-m", "diffusion_priors", *words)[0]
