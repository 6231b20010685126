"""Calls that wait for the event loop."""

from collections.abc import Callable
from typing import Any

import qt


def one_shot(action: Callable[[], None]) -> Any:
    """A timer that calls `action` once, however often it was started meanwhile."""
    timer = qt.QTimer()
    timer.setSingleShot(True)  # In PythonQt `singleShot` is the static function.
    timer.connect("timeout()", action)
    return timer
