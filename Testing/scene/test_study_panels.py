"""A whole study by clicking: batch, review, analysis and cross-validation."""

import csv
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from Harness import data

from diffusion_priors.cli.main import main


def table_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def body_rows(folder):
    rows = table_of(folder / "results.csv")
    return {row["case"]: row for row in rows if row["structure"] != "Tail"}


@pytest.mark.parametrize("kind", ["wavelet"])
def test_batch_and_review_worst_first(user, app, model_file, cohort_3d, tmp_path):
    scans, results = tmp_path / "scäns 脑", tmp_path / "my results"
    shutil.copytree(cohort_3d / "test/images", scans)
    sitk.WriteImage(sitk.ReadImage(scans / "case103.nrrd") * 0, scans / "case103.nrrd")
    (scans / "broken.nrrd").write_text("NRRD0004")
    user.load_model(model_file)
    user.enter(batchInput=scans, batchOutput=results, reportBox=True)
    user.click("batchButton")
    assert app.dialogs.pop().startswith("Failed broken")
    worst, second, third, best, failed = (row[0] for row in user.rows("reviewTable"))
    qualities = [float(row[1]) for row in user.rows("reviewTable")[:4]]
    assert (worst, failed) == ("case103", "broken") and qualities == sorted(qualities)

    assert user["batchReportButton"].enabled

    empty, first_rows = data.contents(), body_rows(results)
    user.click("nextButton")
    assert slicer.util.getNode(worst).IsA("vtkMRMLScalarVolumeNode")
    user.click("excludeButton")

    scan, node = slicer.util.getNode(second), slicer.util.getNode(f"{second} segmentation")
    found = data.labels_of(node, scan)
    top, middle = np.argwhere(found == 1)[-1], np.nonzero(found)[0][[0, -1]].mean()
    offset = slicer.util.getNode("vtkMRMLSliceNodeRed").GetSliceOffset()
    assert offset == pytest.approx(data.ras_of(scan, [middle, 0, 0])[2])
    user.click("reviewPointsButton")
    user.place(data.ras_of(scan, top + np.array([1.7, 0, 0])))
    corrected = data.labels_of(node, scan)
    app.answers.append(False)
    user.click_row("reviewTable", 3)
    assert "Discard your corrections" in app.dialogs.pop() and node.GetScene()
    user.click("acceptButton")
    user.click("acceptButton")
    user.click("acceptButton")
    assert user.status == "Every case is reviewed." and data.contents() == empty

    rows = body_rows(results)
    statuses = [rows[case]["status"] for case in (worst, second, third, best)]
    assert statuses == ["excluded", "corrected", "accepted", "accepted"]
    assert rows[second]["volume_mm3"] != first_rows[second]["volume_mm3"]
    assert float(rows[second]["volume_mm3"]) == 8 * np.sum(corrected == 1)

    user.click_row("reviewTable", [row[0] for row in user.rows("reviewTable")].index(second))
    again = slicer.util.getNode(f"{second} segmentation")
    assert np.array_equal(data.labels_of(again, slicer.util.getNode(f"{second}")), corrected)

    user.enter(analyzeOutput=tmp_path / "analysis", useModelBox=True)
    user.click("analyzeButton")
    analysed = {row["case"] for row in table_of(tmp_path / "analysis/coordinates.csv")}
    assert analysed == {second, third, best} and app.dialogs == []


@pytest.mark.parametrize("kind", ["shape"])
def test_an_edit_of_a_nifti_result_is_saved_as_nifti(user, app, model_file, cohort_3d, tmp_path):
    source = cohort_3d / "test/images/case100.nrrd"
    main(["segment", str(model_file), str(source), "-o", str(tmp_path), "--format=nii.gz"])
    user.enter(batchOutput=tmp_path)
    user.click("nextButton")
    user.click("reviewEditButton")
    assert app.selected_module == "SegmentEditor"
    scan, node = slicer.util.getNode("case100"), slicer.util.getNode("case100 segmentation")
    edited = data.labels_of(node, scan)
    edited[:, :, :9] = 0
    data.paint(node, scan, "Body", edited == 1)
    app.answers.append(False)
    user.click("excludeButton")
    assert "Discard your corrections" in app.dialogs.pop()
    user.click("acceptButton")
    saved = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "case100.nii.gz"))
    assert np.array_equal(saved, edited) and body_rows(tmp_path)["case100"]["status"] == "corrected"


@pytest.mark.parametrize("kind", ["shape"])
def test_only_the_result_on_show_can_be_accepted(user, model_file, cohort_3d, tmp_path):
    def segment(folder, *options):
        source = cohort_3d / "test/images/case100.nrrd"
        main(["segment", str(model_file), str(source), "-o", str(tmp_path / folder), *options])

    def shown():
        return data.labels_of(*map(slicer.util.getNode, ("case100 segmentation*", "case100")))

    segment("first")
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    user.enter(batchOutput=tmp_path / "first")
    user.click("nextButton")
    user.enter(batchOutput=tmp_path / "second")
    assert not user["acceptButton"].enabled
    user.click_row("reviewTable", 0)
    assert user["acceptButton"].enabled

    before = shown()
    segment("second", "--mirror")
    user.widget.enter()
    assert not user["acceptButton"].enabled
    user.click("nextButton")
    assert not np.array_equal(shown(), before)
    user.click("acceptButton")
    statuses = [body_rows(tmp_path / name)["case100"]["status"] for name in ("first", "second")]
    assert statuses == ["ok", "accepted"]


@pytest.mark.parametrize("kind", ["shape"])
def test_evaluate_by_group_and_open_the_maps_as_models(user, app, cohort_2d, tmp_path):
    labels, table = cohort_2d / "train/labels", tmp_path / "groups.csv"
    lines = [f"case{at:03},{'AB'[at % 2]},{20 + at * 7 % 11}" for at in range(12)]
    table.write_text("\n".join(["case,diagnosis,age", *lines]))
    user.enter(labelsFolder=labels, tablePath=table, byBox="diagnosis", foldsBox=2)
    user.enter(evaluateOutput="scores")
    user.click("evaluateButton")
    assert "give the whole path" in app.dialogs.pop()
    user.enter(evaluateOutput=tmp_path / "scores")
    user.click("evaluateButton")
    scores = table_of(tmp_path / "scores/scores.csv")
    assert len(scores) == 24 and {row["group"] for row in scores} == {"A", "B"}
    user.click("evaluateReportButton")
    assert [(tmp_path / "scores/report.html").as_posix()] == app.opened

    user.tick("covariateList", "age")
    user.enter(analyzeInput=labels, analyzeOutput=tmp_path / "maps")
    user.click("analyzeButton")
    assert app.dialogs == [] and "age" in (tmp_path / "maps/report.html").read_text("utf-8")
    without, with_size = map(slicer.util.getNode, ("map_without_size", "map_with_size"))
    assert without.GetDisplayVisibility() and not with_size.GetDisplayVisibility()
    user.enter(mapBox="Corrected p", sizeBox=True)
    assert with_size.GetDisplayVisibility() and not without.GetDisplayVisibility()
    shown = with_size.GetDisplayNode().GetActiveScalarName()
    tests = [
        row for row in table_of(tmp_path / "maps/tests_points.csv") if row["size"] == "with size"
    ]
    expected = [float(row["p_corrected"]) for row in tests]
    assert np.allclose(slicer.util.arrayFromModelPointData(with_size, shown), expected, atol=1e-3)
