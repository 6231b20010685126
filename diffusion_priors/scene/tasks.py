"""What a job can wait for: a worker process, or a short piece of work beside the event loop."""

import json
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from slicer.i18n import tr as _

from ..errors import InputError
from .launch import start_python
from .workspace import Workspace

_TURN_SECONDS = 0.03
_STOP_SECONDS = 5


class Task(Protocol):
    def finished(self) -> bool: ...

    def progress(self) -> tuple[float, str] | None: ...

    def outcome(self) -> Any:
        """What it gave, or else its error is raised."""

    def cancel(self) -> None:
        """Ask it to stop soon."""

    def wait(self) -> None: ...


class Worker:
    """A command of the command line, or of `worker.py`, in a process of its own."""

    def __init__(
        self, files: Workspace, arguments: Sequence[object], module: str = "diffusion_priors"
    ) -> None:
        self._log = files.path("log", ".txt")
        self._folder = self._log.parent
        with self._log.open("wb") as log:
            self.process = start_python(
                module, ["--job-dir", self._folder, *arguments], stdout=log, stderr=log
            )

    @classmethod
    def of_request(cls, files: Workspace, verb: str, **request: Any) -> "Worker":
        path = files.path("request", ".json")
        path.write_text(json.dumps(request, default=str), "utf-8")
        return cls(files, [verb, path], "diffusion_priors.scene.worker")

    def finished(self) -> bool:
        return self.process.poll() is not None

    def progress(self) -> tuple[float, str] | None:
        # The last piece is empty, or a line that is still being written.
        lines = self._read("progress.jsonl").split("\n")[:-1]
        last = json.loads(lines[-1]) if lines else None
        return last and (last["done"], last["step"])

    def outcome(self) -> None:
        if self.process.returncode == 0:
            return
        if message := self._read("error.txt").strip():
            raise InputError(message)
        crash = _(
            "The work stopped unexpectedly (status {status}). If the computer ran out of memory, "
            "close other programs or crop the scans, and try again."
        )
        last_words = "\n".join(self._read(self._log.name).splitlines()[-8:])
        raise InputError(f"{crash.format(status=self.process.returncode)}\n\n{last_words}".strip())

    def cancel(self) -> None:
        (self._folder / "cancel").touch()  # A kill would end the launcher alone.

    def wait(self) -> None:
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def _read(self, name: str) -> str:
        path = self._folder / name
        return path.read_text("utf-8", "replace") if path.exists() else ""


class Aside:
    """A function in a thread, for reading and writing files. It must not touch the scene.

    Slicer's threads stall while the event loop idles, so each look at this one gives it a turn.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._value: Any = None
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(function, arguments), daemon=True)
        self._thread.start()

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            self._value = function(*arguments)
        except Exception as error:
            self._error = error

    def finished(self) -> bool:
        self._thread.join(_TURN_SECONDS)
        return not self._thread.is_alive()

    def progress(self) -> None:
        return None

    def outcome(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._value

    def cancel(self) -> None:
        """It is short, and left to end."""

    def wait(self) -> None:
        self._thread.join()
