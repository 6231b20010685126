# ruff: noqa: F811
"""The package as pip builds it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from study.batches import model, scans, statuses  # noqa: F401

ROOT = Path(__file__).parents[2]


def test_the_installed_wheel_segments_and_reports(model, scans, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site é"
    shutil.copytree(ROOT / "diffusion_priors", source / "diffusion_priors")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    def python(*words):
        call, environment = (
            [sys.executable, *map(str, words)],
            os.environ | {"PYTHONPATH": str(site)},
        )
        return subprocess.check_output(call, cwd=tmp_path, env=environment)

    python("-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, source)
    shutil.rmtree(source)
    assert b"site \\xe9" in python("-c", "import diffusion_priors as dp; print(ascii(dp.__file__))")
    python("-m", "diffusion_priors", "segment", model, scans, "-o", "out", "--report")
    assert list(statuses(tmp_path / "out")) == ["a", "b", "c"]
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8").count('class="case"') == 3
