"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the current step. Raising from it cancels the work."""


def silent(done: float, step: str) -> None:
    """Report nothing."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `end`."""
    return lambda done, step: progress(start + done * (end - start), step)
