"""Starting Slicer's own Python as a separate process."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError


def start_python(module: str, arguments: Sequence[object], **streams: Any) -> subprocess.Popen[Any]:
    """Run a module of this library, wherever that is installed, without a console window."""
    launcher = shutil.which("PythonSlicer")
    if launcher is None:
        raise InputError("Slicer's PythonSlicer program was not found. Install Slicer again.")
    paths = (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH"))
    settings = {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "PYTHONSAFEPATH": "1",  # A script in the current folder must not pass for a package.
        "PYTHONUTF8": "1",
    }
    return subprocess.Popen(
        [launcher, "-m", module, *map(str, arguments)],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        **streams,
    )
