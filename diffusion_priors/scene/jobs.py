"""Long work that leaves the window alive.

A job is a generator. It yields a task to wait for it and get its outcome, or None just to let the
event loop run. It changes the scene only after its last task, so a failure changes nothing.
"""

from collections.abc import Callable, Generator
from typing import Any

from slicer.i18n import tr as _

from ..errors import InputError
from .tasks import Task
from .timers import one_shot
from .workspace import Workspace

Steps = Generator[Task | None, Any, Any]
_TICK_MILLISECONDS = 15


class Job:
    """Runs at once. `on_end` gets the steps' return value, or what stopped them."""

    def __init__(
        self,
        steps: Callable[[Workspace], Steps],
        on_progress: Callable[[float, str], None],
        on_end: Callable[[str | Exception], None],
    ) -> None:
        self._files = Workspace()
        self._steps = steps(self._files)
        self._on_progress, self._on_end = on_progress, on_end
        self.task: Task | None = None
        self.cancelled = False
        # One shot at a time, or a dialog's own event loop would enter a step twice.
        self._timer = one_shot(self._tick)
        self._timer.start(0)

    def cancel(self) -> None:
        self.cancelled = True
        if self.task is not None:
            self.task.cancel()

    def abandon(self) -> None:
        """Cancel and wait, when the scene or the module is about to go."""
        self._timer.stop()
        self.cancel()
        if self.task is not None:
            self.task.wait()
        self._end(_("Cancelled."))

    def _tick(self) -> None:
        try:
            if self.task is not None and not self.task.finished():
                if not self.cancelled and (progress := self.task.progress()):
                    self._on_progress(*progress)
            elif self.cancelled:
                raise StopIteration(_("Cancelled."))
            else:
                self._advance()
        except StopIteration as end:
            self._end(end.value or "")
        except InputError as error:
            self._end(InputError(self._files.readable(str(error))))
        except Exception as error:
            self._end(error)
        else:
            self._timer.start(_TICK_MILLISECONDS)

    def _advance(self) -> None:
        task, self.task = self.task, None
        try:
            outcome = task and task.outcome()
        except Exception as error:
            self.task = self._steps.throw(error)
        else:
            self.task = self._steps.send(outcome)

    def _end(self, outcome: str | Exception) -> None:
        self._steps.close()
        self._files.remove()
        self._on_end(outcome)
