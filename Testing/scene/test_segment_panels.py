"""Segment, correct, explore and reopen, by clicking."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from Harness import data

from diffusion_priors import load_model


def beyond_the_body(labels, scan):
    """A voxel just outside the body, and a point beyond that."""
    top = np.argwhere(labels == 1)[-1]
    return (top[0] + 1, top[1], top[2]), data.ras_of(scan, top + np.array([1.7, 0, 0]))


def test_segment_correct_and_reopen(user, app, model_file, case, cohort_3d, scene, tmp_path):
    scan = case[0]
    assert not user["applyButton"].enabled
    assert user["applyButton"].toolTip == "Train or load a model first."
    user.load_model(model_file)
    assert ["structures", "Body, Tail"] in user.rows("summaryTable")

    output = user.segment(scan)
    expected = load_model(model_file).segment(cohort_3d / "test/images/case100.nrrd")
    plain = data.labels_of(output, scan)
    assert np.array_equal(plain, sitk.GetArrayFromImage(expected.labels))
    volumes = [float(row[1]) for row in user.rows("resultTable")]
    assert volumes == [8 * np.sum(plain == value) for value in (1, 2)]
    assert (
        slicer.util.getNode("vtkMRMLSliceCompositeNodeRed").GetBackgroundVolumeID() == scan.GetID()
    )

    voxel, point = beyond_the_body(plain, scan)
    user.click("placeButton")
    points = user.place(point)
    corrected = data.labels_of(output, scan)
    assert (plain[voxel], corrected[voxel]) == (0, 1) and "Points: 1" in user["fitLabel"].text
    user.drag(points, 0, point + np.array([0, 0, -3.0]))
    assert not np.array_equal(data.labels_of(output, scan), corrected)
    user.drag(points, 0, point)
    user.enter(seedBox=7)

    bundle, saved = tmp_path / "scène 1.mrb", data.contents()
    assert scene.WriteToMRB(str(bundle))
    scene.Clear()
    user.settle()
    assert user["modelSelector"].currentNode() is None and user["seedBox"].value == 0
    assert user.rows("resultTable") == [] and not user["placeButton"].enabled

    assert scene.ReadFromMRB(str(bundle))
    user.settle()
    scan, output = user["volumeSelector"].currentNode(), user["outputSelector"].currentNode()
    assert data.contents() == saved and user["seedBox"].value == 7
    assert np.array_equal(data.labels_of(output, scan), corrected)
    user.click("clearButton")  # A refit, with the model and the observation from the bundle.
    assert np.array_equal(data.labels_of(output, scan), plain)

    app.answers.append(tmp_path / "copy")
    user.click("saveButton")
    assert (tmp_path / "copy.dprior").read_bytes() == model_file.read_bytes()
    assert app.dialogs == []


@pytest.mark.parametrize("kind", ["shape"])
def test_the_advanced_settings_reach_the_fit(user, model_file, case, cohort_3d):
    user.load_model(model_file)
    user.enter(mirrorBox=True, weightBox=0)
    found = data.labels_of(user.segment(case[0]), case[0])
    model, path = load_model(model_file), cohort_3d / "test/images/case100.nrrd"
    for mirror, weight in ((True, 0), (True, 1), (False, 0)):
        labels = model.segment(path, mirror=mirror, prior_weight=weight).label_map.volume.array
        assert np.array_equal(found, labels) == (mirror and weight == 0)


@pytest.mark.parametrize("kind", ["shape"])
def test_edits_survive_unless_the_user_agrees(user, app, model_file, case, scene):
    scan, drawn = case
    truth = data.labels_of(drawn, scan)
    user.load_model(model_file)
    user.enter(volumeSelector=scan, outputSelector=drawn)
    user.click("pointButton")
    user.place(data.ras_of(scan, np.argwhere(truth).mean(axis=0)))
    app.answers.append(False)
    user.click("applyButton")
    assert "Replace Body, Tail" in app.dialogs.pop() and "were kept" in user.status
    assert np.array_equal(data.labels_of(drawn, scan), truth)

    voxel, point = beyond_the_body(truth, scan)
    user.click("placeButton")
    app.answers.append(True)
    user.place(point)
    assert data.labels_of(drawn, scan)[voxel] == 1 and app.dialogs.pop()

    user.click("editButton")
    editor = scene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    assert (editor.GetSegmentationNode(), editor.GetSourceVolumeNode()) == (drawn, scan)
    user.click("learnButton")
    assert user.rows("caseTable") == [["case100", "Not checked", "case100", "case100_seg", ""]]

    user.enter(volumeSelector=scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
    assert not drawn.GetDisplayVisibility() and user["hintSelector"].currentNode() is None
    user.enter(volumeSelector=scan)
    assert drawn.GetDisplayVisibility()

    scan.SetOrigin(0, 0, 0)
    user.click("clearButton")
    assert "has moved" in app.dialogs.pop()
    scene.RemoveNode(scan)
    user.settle()
    assert not user["applyButton"].enabled and not user["placeButton"].enabled


@pytest.mark.parametrize("kind", ["shape"])
def test_another_model_asks_before_it_replaces_a_corrected_result(user, app, model_file, case):
    scan = case[0]
    user.load_model(model_file)
    output = user.segment(scan)
    voxel, point = beyond_the_body(data.labels_of(output, scan), scan)
    user.click("placeButton")
    user.place(point)
    first = user.bench.parameters.reference("observation").GetName()

    user.load_model(model_file)
    app.answers.append(False)
    user.click("applyButton")
    assert "Replace Body, Tail" in app.dialogs.pop() and data.labels_of(output, scan)[voxel] == 1
    assert user.bench.parameters.reference("observation").GetName() != first  # Its file's name.


@pytest.mark.parametrize("kind", ["shape"])
def test_apply_asks_before_it_replaces_a_training_case(user, app, model_file, case):
    user.load_model(model_file)
    output = user.segment(case[0])
    learned = data.labels_of(output, case[0])
    user.click("learnButton")
    user.enter(mirrorBox=True)
    app.answers.append(False)
    user.click("applyButton")
    assert "Replace Body, Tail" in app.dialogs.pop()
    assert np.array_equal(data.labels_of(output, case[0]), learned)


@pytest.mark.parametrize("kind", ["shape"])
def test_repair_and_the_map_of_shapes(user, app, model_file, case):
    scan, damaged = case
    truth = data.labels_of(damaged, scan)
    data.paint(damaged, scan, "Body", (truth == 1) & (np.arange(32) > 9))
    before = data.dice(data.labels_of(damaged, scan), truth)
    user.load_model(model_file)
    user.enter(repairSelector=damaged)
    user.click("repairButton")
    repaired = slicer.util.getNode("case100_seg repaired")
    assert data.dice(data.labels_of(repaired, scan), truth) > before + 0.03

    def plotted(name):
        table = slicer.util.getNode(name).GetTableNode()
        return np.column_stack([slicer.util.arrayFromTableColumn(table, axis) for axis in "xy"])

    def shown():
        points = slicer.util.arrayFromModelPoints(slicer.util.getNode("Explored shape"))
        return points * [-1, -1, 1]

    def points_of(result):
        return np.vstack([surface.points for surface in result.surfaces])

    model = load_model(model_file)
    user.click("plotButton")
    assert np.allclose(plotted("Training shapes")[:, 0], model.embedding[:, 0])
    assert plotted("Current result")[0, 0] == pytest.approx(user.bench.fit.result.coordinates[0])
    app.layout.plotWidget(0)._view._click(slicer.util.getNode("Training shapes"), 4)
    user.settle()
    assert user["firstBox"].value == 5 and np.allclose(shown(), points_of(model.morph(4, 1, 0)))
    user.enter(secondBox=9, morphSlider=50)
    assert np.allclose(shown(), points_of(model.morph(4, 8, 0.5)))

    assert not repaired.GetDisplayNode().GetVisibility3D()
    user.reach("repairButton")
    assert repaired.GetDisplayNode().GetVisibility3D()
    assert not slicer.util.getNode("Explored shape").GetDisplayVisibility()
    user.reach("plotButton")
    slicer.mrmlScene.RemoveNode(slicer.util.getNode("Explored shape"))
    user.reach("repairButton")
    assert repaired.GetDisplayNode().GetVisibility3D()


@pytest.mark.parametrize("kind", ["wavelet"])
def test_pins_mode_sliders_and_the_support_map(user, app, model_file, case):
    user.load_model(model_file)
    assert not user["supportBox"].enabled
    output = user.segment(case[0])
    markups = slicer.util.getNode("case100 landmarks")
    before = slicer.util.arrayFromMarkupsControlPoints(markups)
    pin = before[7] + [1.5, -1, 1]
    user.drag(markups, 7, pin)
    after = slicer.util.arrayFromMarkupsControlPoints(markups)
    assert np.allclose(after[7], pin, atol=0.05) and "Pins: 1" in user["fitLabel"].text
    assert np.sum(np.linalg.norm(after - before, axis=1) > 0.2) > 3  # Its neighbours follow.

    user.click("resetButton")
    shape = slicer.util.getNode("Explored shape")
    mean = slicer.util.arrayFromModelPoints(shape).copy()
    user["levelBox"].currentIndex = user["levelBox"].count - 1
    user.enter(modeSlider0=20)
    moved = np.linalg.norm(slicer.util.arrayFromModelPoints(shape) - mean, axis=1)
    colours = slicer.util.arrayFromModelPointData(
        shape, shape.GetDisplayNode().GetActiveScalarName()
    )
    assert moved.max() > 0.01 and np.allclose(moved, 2 * colours, atol=1e-3)
    user.click("resetButton")
    assert np.array_equal(slicer.util.arrayFromModelPoints(shape), mean)

    user.enter(supportBox=True)
    support = slicer.util.getNode("Image support")
    values = slicer.util.arrayFromModelPointData(support, "Image support")
    assert np.array_equal(values, user.bench.fit.result.support)
    assert np.allclose(slicer.util.arrayFromModelPoints(support), after, atol=1e-3)
    assert support.GetDisplayVisibility() and not shape.GetDisplayVisibility()
    assert not output.GetDisplayNode().GetVisibility3D() and app.dialogs == []


def test_every_control_has_a_tooltip_and_opening_adds_no_data(app, kind):
    from Harness.user import User
    from PyQt5 import QtWidgets

    before = data.contents()
    user = User(app, kind)
    plain = {"QWidget", "QLabel", "QGroupBox", "QTabWidget", "QScrollArea", "QProgressBar"}
    controls = [
        widget
        for widget in user.root.findChildren(QtWidgets.QWidget)
        if widget.objectName()[:3] not in ("", "qt_", "Scr")  # Not the parts of Qt's own widgets.
        and type(widget).__name__ not in (*plain, "ctkCollapsibleButton")
    ]
    assert len(controls) > 60
    assert [widget.objectName() for widget in controls if not widget.toolTip()] == []
    assert data.contents() == before
