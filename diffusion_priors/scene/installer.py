"""Installing packages into Slicer: on first need, after asking, and changing none that it has."""

import importlib
import re
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from ..errors import InputError
from .packages import missing


def ask_to_install(names: Sequence[str]) -> bool:
    """Whether the packages are there, now that the user has had the choice."""
    absent = missing(names)
    if not absent:
        return True
    question = _(
        "This step needs Python packages that Slicer does not include: {names}.\n\n"
        "Download and install them now? Slicer's own packages stay as they are."
    )
    if not slicer.util.confirmOkCancelDisplay(question.format(names=", ".join(absent))):
        return False
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "installed.txt")
        constraints.write_text(_installed(), "utf-8")
        try:
            slicer.util.pip_install([*absent, "--constraint", str(constraints)])
        except Exception as error:
            failure = _(
                "{names} could not be installed. Check the network connection and try again; "
                "the Python console has pip's messages."
            )
            raise InputError(failure.format(names=", ".join(absent))) from error
    importlib.invalidate_caches()
    return True


def _installed() -> str:
    """Every package at its present version, so that pip can change none."""
    versions: dict[str, str] = {}
    for package in metadata.distributions():
        if name := package.metadata["Name"]:
            versions.setdefault(re.sub(r"[-_.]+", "-", name).lower(), package.version)
    return "".join(f"{name}==={version}\n" for name, version in versions.items())
