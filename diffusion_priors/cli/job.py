"""A command run by another program, which follows and cancels it through files in a folder."""

import _thread
import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..progress import Progress

CANCELLED = 130
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.7


@contextmanager
def job_progress(folder: Path) -> Iterator[Progress]:
    """Within this block, a file named `cancel` acts as Ctrl+C does."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "error.txt").unlink(missing_ok=True)
    if (folder / "cancel").exists():
        raise KeyboardInterrupt
    ended = threading.Event()
    # A program started in the background inherits an ignored Ctrl+C, and could not clean up.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def watch() -> None:
        while not ended.wait(_POLL_SECONDS):
            if (folder / "cancel").exists():
                _thread.interrupt_main()
                # One long call into a library cannot be interrupted, only abandoned.
                if not ended.wait(_GRACE_SECONDS):
                    os._exit(CANCELLED)

    last = ""

    def report(done: float, step: str) -> None:
        nonlocal last
        line = json.dumps({"done": round(float(done), 3), "step": step})
        if line != last:
            print(line, file=log, flush=True)
            last = line

    with (folder / "progress.jsonl").open("a", encoding="utf-8") as log:
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield report
        finally:
            ended.set()


def write_error(folder: Path, message: str) -> None:
    with suppress(OSError):  # The message is on standard error too.
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "error.txt").write_text(f"{message}\n", "utf-8", "backslashreplace")
