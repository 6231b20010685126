"""Training by clicking, its problems table, and the consent that it may need."""

import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import slicer
from Harness import data

shape_only = pytest.mark.parametrize("kind", ["shape"])


def test_train_from_a_folder_and_the_scene_then_segment(user, app, kind, cohort_2d):
    train, test = cohort_2d / "train", cohort_2d / "test"
    assert not user["trainButton"].enabled
    user.enter(imagesFolder=train / "images", labelsFolder=train / "labels", effortBox=0.05)
    data.load_case(test, "case100")
    if kind == "wavelet":
        user.enter(landmarksFolder=train / "landmarks", setting_surface_points=60)
        data.load_markups(test / "landmarks/case100.mrk.json")
    else:
        user.enter(setting_dimension=2)
    user.click("addAllButton")
    user.press("trainButton")
    user.wait_for(percent=1)
    assert user["progressBar"].value > 0
    assert user["cancelButton"].visible and not user["applyButton"].enabled
    user.settle()
    assert app.dialogs == [] and user.status.startswith("Trained. Dice on held-out cases: Body")
    assert [row[1] for row in user.rows("caseTable")] == ["None"] * 13
    assert ["training cases", "13"] in user.rows("summaryTable")
    settings = user.bench.model.settings
    assert settings.surface_points == 60 if kind == "wavelet" else settings.dimension == 2

    scan, truth = data.load_case(test, "case101")
    found = data.labels_of(user.segment(scan), scan)
    assert data.dice(found, data.labels_of(truth, scan)) > 0.8
    if kind == "wavelet":
        user.click("learnButton")
        named = slicer.util.getNode(user.rows("caseTable")[1][4])
        true = data.load_markups(test / "landmarks/case101.mrk.json")
        errors = np.subtract(*map(slicer.util.arrayFromMarkupsControlPoints, (named, true)))
        assert np.linalg.norm(errors, axis=1).mean() < 4


@shape_only
def test_the_table_names_each_problem_and_ticks_choose_the_structures(user, app, cohort_2d):
    scan, labels = data.load_case(cohort_2d / "test", "case100")
    labels.GetSegmentation().RemoveSegment(labels.GetSegmentation().GetNthSegmentID(1))
    labels.SetName("<b>=1+1")
    user.enter(labelsFolder=cohort_2d / "train/labels", caseLabels=labels)
    user.click("addButton")
    before = data.contents()
    user.click("trainButton")
    assert "<b>=1+1" in app.dialogs.pop() and data.contents() == before
    name, problem, *_ = user.rows("caseTable")[0]
    assert name == "<b>=1+1" and problem.startswith("Error") and "Tail" in problem
    user.click_row("caseTable", 0)
    assert problem in user["problemLabel"].text

    user.click("removeButton")
    user.tick("structureList", "Body")
    user.tick("structureList", "Tail")
    user.enter(mergeBox=True)
    user.click("trainButton")
    assert ["structures", "Body+Tail"] in user.rows("summaryTable")
    user.enter(volumeSelector=scan)
    assert "trained without scans" in user["applyButton"].toolTip

    whole = data.labels_of(data.load_segmentation(cohort_2d / "test/labels/case100.seg.nrrd"), scan)
    data.paint(labels, scan, "My sketch", whole > 0)
    user.enter(repairSelector=labels, segmentBox="My sketch")
    user.click("repairButton")
    repaired = data.labels_of(slicer.util.getNode("<b>=1+1 repaired"), scan, ["Body+Tail"])
    assert data.dice(repaired, whole) > 0.9


@shape_only
def test_a_package_is_installed_only_for_training_after_asking(app, kind, cohort_2d, monkeypatch):
    from Harness.user import User

    monkeypatch.setitem(sys.modules, "threadpoolctl", None)
    user = User(app, kind)
    user.enter(labelsFolder=cohort_2d / "train/labels")
    assert app.dialogs == app.installed == []

    app.answers.append(False)
    user.press("trainButton")
    assert "threadpoolctl" in app.dialogs.pop()
    assert app.installed == [] and user.bench.job is None

    def offline_pip(arguments):
        app.installed.append((arguments[:-1], Path(arguments[-1]).read_text("utf-8").split()))
        raise OSError("no network")

    monkeypatch.setattr(slicer.util, "pip_install", offline_pip)
    app.answers.append(True)
    user.press("trainButton")
    ((arguments, held),) = app.installed
    assert arguments == ["threadpoolctl", "--constraint"]
    for name in ("numpy", "scipy", "simpleitk", "vtk"):
        assert f"{name}==={metadata.version(name)}" in held
    assert "could not be installed" in app.dialogs[-1] and user.bench.job is None
