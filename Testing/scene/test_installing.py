"""The extension as CMake installs it, the headless script, and the console page's snippets."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from Harness import data
from Harness.scripted import ROOT

from diffusion_priors import load_model

MODULES = ["DiffusionShapePrior", "DiffusionWaveletPrior"]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix() for path in paths}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder of scripted modules, after CMake has configured and installed the project."""
    search = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if not (cmake := shutil.which("cmake", path=search)):
        pytest.skip("cmake is not installed")
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("Slicer ëxtension")
    # Nothing is compiled or made, so any program will do as a compiler.
    tools = [f"-DCMAKE_{tool}={cmake}" for tool in ("C_COMPILER", "CXX_COMPILER", "MAKE_PROGRAM")]
    for language in ("C", "CXX"):
        tools += [f"-DCMAKE_{language}_COMPILER_{flag}=ON" for flag in ("FORCED", "ID_RUN")]
    options = ["-G", "Unix Makefiles", f"-DSlicer_DIR={ROOT / 'Testing/Harness'}", *tools]
    subprocess.run([cmake, "-S", ROOT, "-B", build, *options], check=True)
    subprocess.run([cmake, "--install", build, "--prefix", prefix], check=True)
    for name in MODULES:
        assert f"py_{name}.py" in (build / name / "CTestTestfile.cmake").read_text()
    return prefix / "lib/qt-scripted-modules"


def test_every_file_is_installed(installed):
    library = {f"diffusion_priors/{name}" for name in files_in(ROOT / "diffusion_priors")}
    modules = {file for name in MODULES for file in files_in(ROOT / name)}
    icons = {f"Resources/Icons/{name}.png" for name in MODULES}
    left_out = {"CMakeLists.txt", "diffusion_priors/py.typed"}
    assert files_in(installed) == (library | modules | icons) - left_out
    entry = json.loads((ROOT / "Resources/DiffusionPriors.json").read_text())
    assert entry["category"] == "Segmentation" and {"$schema", "scm_url"} <= entry.keys()


def test_both_panels_segment_from_the_installed_tree(
    app, installed, shape_model_file, wavelet_model_file, cohort_3d, tmp_path
):
    code = """import pathlib, sys
installed, testing, cases, *models = sys.argv[1:]
sys.path[:0] = installed, testing
from Harness import data
from Harness.application import standalone
from Harness.user import User
with standalone() as app:
    scan, truth = data.load_case(pathlib.Path(cases), "case100")
    for kind, model in zip(("shape", "wavelet"), models):
        user = User(app, kind, installed)
        user.load_model(model)
        assert data.dice(*(data.labels_of(n, scan) for n in (user.segment(scan), truth))) > 0.85
    assert sys.modules["diffusion_priors"].__file__.startswith(installed)
"""
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file in the current folder ran')")
    paths = [installed, ROOT / "Testing", cohort_3d / "test", shape_model_file, wavelet_model_file]
    subprocess.run([sys.executable, "-P", "-c", code, *paths], cwd=tmp_path, check=True)


def test_the_headless_script_exits_with_the_commands_status(
    app, shape_model_file, cohort_3d, tmp_path, monkeypatch, capsys
):
    def run(*arguments):
        """As `--python-script` does."""
        script = ROOT / "diffusion_priors/scene/headless.py"
        monkeypatch.setattr(sys, "argv", [str(script), *map(str, arguments)])
        exec(script.read_text("ascii"), {"__name__": "__main__", "__file__": str(script)})
        return app.exit_status, "".join(capsys.readouterr())

    monkeypatch.setattr(sys, "path", list(sys.path))
    scan, output = cohort_3d / "test/images/case100.nrrd", tmp_path / "öut 脑"
    status, text = run("segment", shape_model_file, scan, "-o", output, "--format", "nii.gz")
    assert status == 0 and "öut 脑" in text
    written = sitk.ReadImage(shutil.copy(output / "case100.nii.gz", tmp_path))
    expected = load_model(shape_model_file).segment(scan).labels
    assert np.array_equal(*map(sitk.GetArrayFromImage, (written, expected)))

    status, text = run("segment", "--no-such-option")
    assert status == 2 and "--help" in text
    monkeypatch.setenv("PATH", "")
    status, text = run("demo")
    assert status == 3 and "PythonSlicer" in text


def test_the_snippets_of_the_console_page_run(app, tmp_path, monkeypatch):
    for name in MODULES:
        app.load(name)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    page, console = (ROOT / "Docs/python-console.md").read_text("utf-8"), {"slicer": slicer}
    for snippet in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(snippet, console)
    scan = console["scan"]
    truth = data.load_segmentation(console["folder"] / "labels/case008.seg.nrrd")
    found = data.labels_of(console["segmentation"], scan)
    assert data.dice(found, data.labels_of(truth, scan)) > 0.8
    assert console["markups"].GetNumberOfControlPoints() == 200
