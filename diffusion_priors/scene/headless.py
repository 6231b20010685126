"""The command line, run by Slicer:

    Slicer --no-splash --no-main-window --python-script headless.py segment MODEL SCANS -o DIR

The command runs in Slicer's Python as a separate process, since process pools break inside the
application. Slicer then exits with the command's status.
"""

import subprocess
import sys
import traceback
from pathlib import Path

import slicer


def run(arguments: list[str]) -> int:
    from diffusion_priors.scene.launch import start_python

    with start_python(
        "diffusion_priors",
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
    return process.returncode


if __name__ == "__main__":
    status = 3
    try:
        sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
        status = run(sys.argv[1:])
    except Exception:
        traceback.print_exc()
    finally:
        slicer.util.exit(status)  # Otherwise Slicer would stay open, without a window.
