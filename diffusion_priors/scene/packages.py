"""The few packages that Slicer lacks."""

from collections.abc import Sequence
from importlib.util import find_spec

from ..errors import InputError

TRAINING = ("threadpoolctl",)
REPORTS = ("jinja2", "matplotlib")


def missing(names: Sequence[str]) -> list[str]:
    return [name for name in names if find_spec(name) is None]


def require(names: Sequence[str]) -> None:
    """For code without a GUI, which cannot ask."""
    if absent := " ".join(missing(names)):
        raise InputError(f"This needs {absent}. Run slicer.util.pip_install('{absent}') first.")
