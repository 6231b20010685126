import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from study.batches import files_in, rows_in

from diffusion_priors import InputError, ShapePrior, WaveletPrior
from diffusion_priors.cli.main import main
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.markups import read_landmarks
from diffusion_priors.geometry.anatomy import Landmarks
from diffusion_priors.study.evaluation import evaluate


def test_cross_validation_holds_out_whole_people_and_scores_the_saved_results(
    cohort_2d, tmp_path, monkeypatch, capsys
):
    images, labels, out = cohort_2d / "train/images", cohort_2d / "train/labels", tmp_path / "out"
    names = [case.name for case in find_cases(images, labels)]
    table = tmp_path / "cases.csv"
    lines = [
        f"{n},p{i // 2},{'<b>$x^$' if i < 4 else '=1+1'},{20 + i}" for i, n in enumerate(names)
    ]
    table.write_text("\n".join(["case,person,group,age", *lines]))
    trained_on, fit_cases = [], ShapePrior.fit_cases

    def watched(model, cases, **options):
        trained_on.append({case.name for case in cases})
        return fit_cases(model, cases, **options)

    monkeypatch.setattr(ShapePrior, "fit_cases", watched)
    call = ["evaluate", "shape", "--images", images, "--labels", labels, "--label", "Body+Tail"]
    call += ["--table", table, "--by", "group", "--subject", "person", "--covariate", "age"]
    assert main(list(map(str, [*call, "--folds", 2, "--effort", 0.02, "-o", out]))) == 0

    scores = rows_in(out / "scores.csv")
    assert [row["case"] for row in scores] == names
    for row in scores:
        own = {other["case"] for other in scores if other["subject"] == row["subject"]}
        assert len(own) == 2 and not own & trained_on[int(row["fold"]) - 1]
        found, truth = (
            sitk.GetArrayFromImage(sitk.ReadImage(folder / f"{row['case']}.seg.nrrd")) > 0
            for folder in (out / "segmentations", labels)
        )
        dice = 2 * np.sum(found & truth) / (found.sum() + truth.sum())
        assert float(row["dice"]) == pytest.approx(dice)
        error = 100 * (found.sum() - truth.sum()) / truth.sum()
        assert float(row["volume_error_percent"]) == pytest.approx(error, abs=1e-6)
    everyone, few, many = rows_in(out / "summary.csv")
    assert (few["cases"], many["group"], many["cases"]) == ("4", "'=1+1", "8")
    assert float(few["dice"]) == pytest.approx(np.mean([float(r["dice"]) for r in scores[:4]]))
    assert f"{float(everyone['dice']):.3f}" in capsys.readouterr().out
    page = (out / "report.html").read_text("utf-8")
    worst_first = [row["case"] for row in sorted(scores, key=lambda row: float(row["dice"]))]
    assert re.findall('class="name">(.*?)<', page) == worst_first
    assert "<b>" not in page and "against age" in page


def test_landmarks_alone_are_scored_by_their_distance(cohort_2d, tmp_path):
    cases = find_cases(None, None, cohort_2d / "train/landmarks")
    scores = evaluate(WaveletPrior(), cases, tmp_path, folds=2).scores
    for case, score in zip(cases, scores, strict=True):
        found = read_landmarks(tmp_path / f"segmentations/{case.name}.mrk.json").points
        distances = np.linalg.norm(found - read_landmarks(case.landmarks).points, axis=1)
        assert score.mean_distance_mm == pytest.approx(distances.mean(), abs=1e-3)


def test_a_rerun_replaces_our_own_files_but_refuses_an_edited_one_at_once(
    cohort_2d, tmp_path, monkeypatch
):
    cases = find_cases(None, cohort_2d / "train/labels")
    for folds in (3, 2):
        evaluation = evaluate(ShapePrior(), cases, tmp_path, folds=folds)
    assert {row["fold"] for row in rows_in(tmp_path / "scores.csv")} == {"1", "2"}
    assert min(summary.dice for summary in evaluation.summary) > 0.8
    Path(tmp_path, "summary.csv").write_text("mine")
    monkeypatch.setattr(ShapePrior, "fit_cases", lambda *_, **__: pytest.fail("Training began."))
    with pytest.raises(InputError, match=r"summary\.csv.*--overwrite"):
        evaluate(ShapePrior(), cases, tmp_path, folds=2)


def test_reference_labels_are_never_replaced_even_with_overwrite(cohort_2d, tmp_path):
    labels = shutil.copytree(cohort_2d / "train/labels", tmp_path / "segmentations")
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=r"would replace the input .*case000\.seg\.nrrd"):
        evaluate(ShapePrior(), find_cases(None, labels), tmp_path, folds=2, overwrite=True)
    assert files_in(tmp_path) == before


def test_landmarks_that_two_people_numbered_differently_are_scored(cohort_2d, tmp_path):
    cases = find_cases(None, None, cohort_2d / "train/landmarks")[:6]
    for at, case in enumerate(cases):
        points = read_landmarks(case.landmarks).points
        names = tuple(f"{'FL'[at % 2]}-{number}" for number in range(len(points)))
        cases[at] = replace(case, landmarks=Landmarks(points, names))
    scores = evaluate(WaveletPrior(), cases, tmp_path, folds=2).scores
    assert len(scores) == 6 and max(score.mean_distance_mm for score in scores) < 3
