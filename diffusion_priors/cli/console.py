"""What a person at a terminal sees: progress on standard error, results on standard output."""

import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..progress import Progress

_LOG_SECONDS = 5.0
_REDRAW_SECONDS = 0.1


class CasesFailedError(Exception):
    """A batch ran to its end, but some of its cases have no result."""

    def __init__(self, messages: dict[str, str]) -> None:
        super().__init__("\n".join(f"Failed {case}: {text}" for case, text in messages.items()))


@contextmanager
def console_progress() -> Iterator[Progress]:
    """One line that is redrawn on a terminal, or a line every few seconds in a log."""
    terminal = sys.stderr.isatty()
    start, due = time.monotonic(), 0.0

    def report(done: float, step: str) -> None:
        nonlocal due
        elapsed = time.monotonic() - start
        if elapsed < due and done < 1:
            return
        due = elapsed + (_REDRAW_SECONDS if terminal else _LOG_SECONDS)
        line = f"{done:4.0%} {elapsed // 60:2.0f}:{int(elapsed % 60):02}  {step}"
        if terminal:
            _redraw("" if done >= 1 else line)
        else:
            print(line, file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if terminal:
            _redraw("")


def _redraw(line: str) -> None:
    width = shutil.get_terminal_size().columns - 1
    print(f"{line[:width]:{width}}", end="\r", file=sys.stderr, flush=True)


def show(text: str) -> None:
    """Print a result, clear of the progress line."""
    if sys.stderr.isatty():
        _redraw("")
    print(text)


def show_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if 0.1 <= abs(value) < 1e4 else f"{value:.3g}"
    return "" if value is None else str(value)
