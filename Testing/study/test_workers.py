import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from diffusion_priors.study.workers import WorkerDiedError, run_in_workers

TESTING = Path(__file__).parents[1]


def act(item):
    """Workers import this by name."""
    if item == "crash":
        os._exit(9)
    if item == "raise":
        raise KeyError(item)
    if item == "environment":
        return os.environ["OPENBLAS_NUM_THREADS"], "pytest_was_forked" in sys.modules
    if isinstance(item, Path) and not item.exists():
        item.touch()
        os._exit(9)
    return item


def nothing():
    pass


def test_a_crash_or_an_error_fails_only_its_own_item(tmp_path):
    crashes_once = tmp_path / "once"
    outcomes = dict(run_in_workers(act, [1, "crash", 2, "raise", crashes_once, 3], 2, nothing))
    assert isinstance(outcomes.pop("crash"), WorkerDiedError)
    assert isinstance(outcomes.pop("raise"), KeyError)
    assert outcomes == {item: item for item in (1, 2, 3, crashes_once)}


def test_workers_are_spawned_with_one_thread_and_our_environment_is_untouched(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "7")
    monkeypatch.setitem(sys.modules, "pytest_was_forked", sys)
    before = dict(os.environ)
    assert dict(run_in_workers(act, ["environment"], 1, nothing)) == {"environment": ("1", False)}
    assert dict(os.environ) == before


def test_cancelling_stops_busy_workers():
    start, others = time.monotonic(), set(multiprocessing.active_children())

    def cancel():
        if time.monotonic() > start + 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(run_in_workers(time.sleep, [100, 100], 2, cancel))
    assert time.monotonic() < start + 20
    assert set(multiprocessing.active_children()) <= others


def test_workers_end_when_their_parent_is_killed():
    program = (
        "import time; from diffusion_priors.study.workers import run_in_workers\n"
        "for _ in run_in_workers(time.sleep, [0, 100], 1, int): print(flush=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, cwd=TESTING.parent
    ) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()

    def running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(running, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert children and not any(map(running, children))
