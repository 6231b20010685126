"""Set up `.venv` and run the command line or the tests in it. Needs only Python 3.11 or later.

python run.py demo -o demo      any `diffusion-priors` command
python run.py test              the tests; further arguments go to pytest
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def main(arguments: list[str]) -> int:
    folder, testing = ROOT / ".venv", arguments[:1] == ["test"]
    builder = venv.EnvBuilder(with_pip=True)
    if not (folder / "pyvenv.cfg").exists():
        builder.create(folder)
    python = builder.ensure_directories(folder).env_exe
    package = f"{ROOT}[test,slicer-test]" if testing else str(ROOT)
    if status := subprocess.call([python, "-m", "pip", "install", "--quiet", "-e", package]):
        return status
    if testing:
        return subprocess.call([python, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    return subprocess.call([python, "-m", "diffusion_priors", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
