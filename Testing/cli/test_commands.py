# ruff: noqa: F811
import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib.image import imread
from study.batches import copy_scans, model, rows_in, scans, statuses  # noqa: F401

from diffusion_priors import ShapePrior, load_model
from diffusion_priors.cli import main as cli
from diffusion_priors.cli.options import untrained_model
from diffusion_priors.files.records import load_record
from diffusion_priors.models.fitting import Observation
from diffusion_priors.models.loading import MODELS
from diffusion_priors.study.results import read_input

ROOT = Path(__file__).parents[2]


def run(*words):
    return cli.main([str(word) for word in words])


def run_without(packages, *words):
    """In a new process, in which these packages cannot be imported."""
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({packages!r}))\n"
        "from diffusion_priors.cli.main import main; sys.exit(main())"
    )
    call = [sys.executable, "-c", program, *map(str, words)]
    return subprocess.run(call, capture_output=True, text=True, cwd=ROOT)


def labels_in(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path)).squeeze()


def test_help_needs_no_numpy():
    done = run_without(["numpy"], "--help")
    assert done.returncode == 0, done.stderr
    assert all(command in done.stdout for command in cli.COMMANDS)


def test_segmenting_needs_only_what_slicer_bundles(model, scans, tmp_path):
    absent = ["sklearn", "matplotlib", "jinja2", "tqdm", "threadpoolctl", "pandas", "distributed"]
    done = run_without(absent, "segment", model, scans / "a.nii.gz", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    expected = sitk.GetArrayFromImage(load_model(model).segment(scans / "a.nii.gz").labels)
    assert np.array_equal(labels_in(tmp_path / "out/a.seg.nrrd"), expected.squeeze())
    assert "Done" in done.stderr and "Done" not in done.stdout


def test_a_report_without_its_packages_is_refused_first(
    model, scans, tmp_path, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert run("segment", model, scans, "-o", tmp_path / "out", "--report") == 2
    assert "pip install jinja2" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("method", MODELS)
def test_every_setting_is_an_option_with_its_default(method, capsys):
    assert run("train", method, "--help") == 0
    text, settings = capsys.readouterr().out, MODELS[method].Settings()
    assert all(f"--{f.name.replace('_', '-')}" in text for f in dataclasses.fields(settings))
    assert untrained_model(
        cli.build_parser().parse_args(["train", method, "-o", "m"])
    ).settings == (settings)


def test_settings_reach_the_model_file(cohort_2d, tmp_path):
    options = ["--dimension", 2, "--bandwidth", 1.5, "--no-normalise-density", "--seed", 5]
    path, labels = tmp_path / "new folder/é.dprior", cohort_2d / "train/labels"
    assert run("train", "shape", "--labels", labels, "--label", "Tail", *options, "-o", path) == 0
    model = load_model(path)
    assert model.settings == ShapePrior.Settings(
        dimension=2, bandwidth=1.5, normalise_density=False
    )
    assert (model.seed, [each.name for each in model.structures]) == (5, ["Tail"])

    assert run("segment", path, cohort_2d / "test/images", "-o", tmp_path / "no") == 2
    assert run("repair", path, cohort_2d / "test/labels", "-o", tmp_path / "out") == 0
    found, truth = (
        labels_in(f / "case100.seg.nrrd") for f in (tmp_path / "out", cohort_2d / "test/labels")
    )
    assert set(np.unique(found)) == {0, 2} and np.mean(found[truth == 2] == 2) > 0.7


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "COMMAND"),
        ("segment m.dprior", "-o/--output"),
        ("segment m.dprior a -o out --jobs 0", "--jobs"),
        ("segment m.dprior a -o out --prior-weight nan", "--prior-weight"),
        ("segment m.dprior a -o out --spacing 1,0", "voxel size"),
        ("segment m.dprior a -o out", "m.dprior: there is no such"),
        ("train shape -o m.dprior", "--labels"),
        ("train shape --labels absent -o m.dprior", "absent: there is no such"),
        ("train wavelet --labels a --variance 2 -o m.dprior", "variance"),
        ("observe m.dprior a -o out --shape --mirror", "--shape"),
    ],
)
def test_a_bad_call_gets_its_cause_and_leaves_nothing(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(*words.split()) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_an_existing_model_is_refused_before_training(cohort_2d, tmp_path, monkeypatch, capsys):
    path = tmp_path / "m.dprior"
    path.write_text("mine")
    call = ("train", "shape", "--labels", cohort_2d / "train/labels", "-o")
    with monkeypatch.context() as patch:
        patch.setattr(ShapePrior, "fit_cases", lambda *_, **__: pytest.fail("Training began."))
        assert run(*call, path) == run(*call, path / "below.dprior") == run(*call, tmp_path) == 2
    assert "--overwrite" in capsys.readouterr().err and path.read_text() == "mine"
    assert run(*call, path, "--overwrite") == 0 and load_model(path).kind == "shape"


def test_a_failed_case_gives_status_1_and_its_name(model, scans, tmp_path, capsys):
    (scans / "b.nii.gz").write_text("no scan")
    assert run("segment", model, scans, "-o", tmp_path / "out") == 1
    assert "Failed b: " in capsys.readouterr().err
    assert [case for case, s in statuses(tmp_path / "out").items() if s == "failed"] == ["b"]


def test_channel_and_spacing_reach_the_batch(model, cohort_2d, tmp_path):
    folder = copy_scans(cohort_2d, tmp_path / "scans", ["p_0000", "p_0001"])
    assert run("segment", model, folder, "-o", tmp_path / "no") == 2
    options = ("--channel", "0001", "--spacing", "1.25,1.5")
    assert run("segment", model, folder, "-o", tmp_path / "out", *options) == 0
    expected = load_model(model).segment(folder / "p_0001.nii.gz", spacing=(1.25, 1.5)).labels
    found = sitk.ReadImage(tmp_path / "out/p.seg.nrrd")
    assert found.GetSpacing()[:2] == pytest.approx((1.25, 1.5))
    assert read_input(tmp_path / "out", "p").spacing == pytest.approx((1.5, 1.25))
    assert np.array_equal(
        labels_in(tmp_path / "out/p.seg.nrrd"), sitk.GetArrayFromImage(expected).squeeze()
    )


def test_check_lists_every_problem_at_once(cohort_2d, tmp_path, capsys):
    cohort = shutil.copytree(cohort_2d / "train", tmp_path / "cohort")
    call = ("check", "--images", cohort / "images", "--labels", cohort / "labels")
    (cohort / "labels/case001.seg.nrrd").unlink()
    assert run(*call) == 0 and "Warning: case001" in capsys.readouterr().out
    for case in ("case002", "case003"):
        (cohort / f"images/{case}.nrrd").write_text("no scan")
    assert run(*call) == 2
    text = capsys.readouterr().err
    assert all(line in text for line in ("Warning: case001", "Error: case002", "Error: case003"))


def test_a_saved_observation_refits_to_the_same_labels(model, scans, tmp_path):
    assert run("observe", model, scans / "a.nii.gz", "-o", tmp_path / "seen") == 0
    observation = load_record(tmp_path / "seen", {"observation": Observation})
    prior = load_model(model)
    found, expected = prior.refit(observation), prior.segment(scans / "a.nii.gz")
    assert np.array_equal(found.label_map.volume.array, expected.label_map.volume.array)


def test_the_demo_prints_the_dice_of_its_files_and_draws_them(tmp_path, capsys):
    assert run("demo", "-o", tmp_path, "--effort", 0.02) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    _, *printed = next(line for line in lines if line[0] == "case100")
    truth = labels_in(tmp_path / "test/labels/case100.seg.nrrd")
    for method, dice in zip(MODELS, printed, strict=True):
        found = labels_in(tmp_path / method / "case100.seg.nrrd")
        each = [
            2 * np.sum((found == v) & (truth == v)) / (np.sum(found == v) + np.sum(truth == v))
            for v in (1, 2)
        ]
        assert float(dice) == pytest.approx(np.mean(each), abs=1e-3)
    assert imread(tmp_path / "demo.png").std() > 0.1
