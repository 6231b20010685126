"""The Logic of both modules on real nodes, with nothing of the application but the scene."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from Harness import data, scripted

from diffusion_priors import InputError, load_model
from diffusion_priors.cli.main import main
from diffusion_priors.models.synthetic import STRUCTURES

shape_only = pytest.mark.parametrize("kind", ["shape"])
wavelet_only = pytest.mark.parametrize("kind", ["wavelet"])


@pytest.fixture
def model(logic, model_file):
    return logic.load(model_file)


def segmentation_in(nodes):
    return nodes[0] if isinstance(nodes, tuple) else nodes


def add_points(scene, *points):
    node = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Points")
    slicer.util.updateMarkupsControlPointsFromArray(node, np.reshape(points, (-1, 3)))
    return node


def add_transform(scene, form):
    """A turn and a shift, alone, with a shear, or inside a thin-plate spline that also bends."""
    move = vtk.vtkTransform()
    move.Translate(30, -20, 10)
    move.RotateZ(8)
    if form == "shear":
        move.Concatenate([1, 0.12, 0, 0, 0, 1, 0.1, 0, 0, 0, 1, 0, 0, 0, 0, 1])
    if form == "warp":
        source, target = vtk.vtkPoints(), vtk.vtkPoints()
        for point in [*(80 * np.array(list(np.ndindex(2, 2, 2))) - 40), (0, 0, 0)]:
            source.InsertNextPoint(*point)
            target.InsertNextPoint(np.add(move.TransformPoint(point), 0 if any(point) else 2))
        move = vtk.vtkThinPlateSplineTransform()
        move.SetBasisToR()
        move.SetSourceLandmarks(source)
        move.SetTargetLandmarks(target)
    node = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    node.SetAndObserveTransformToParent(move)
    return node


def test_labels_are_those_of_python_and_the_command_line(
    logic, model, model_file, case, cohort_3d, tmp_path
):
    path = cohort_3d / "test/images/case100.nrrd"
    node = segmentation_in(logic.segment(model, case[0]))
    labels = data.labels_of(node, case[0])
    assert data.dice(labels, data.labels_of(case[1], case[0])) > 0.85
    assert np.array_equal(labels, sitk.GetArrayFromImage(model.segment(path).labels))
    assert main(["segment", str(model_file), str(path), "-o", str(tmp_path), "--jobs=1"]) == 0
    written = data.load_segmentation(tmp_path / "case100.seg.nrrd")
    assert np.array_equal(labels, data.labels_of(written, case[0]))
    for index, structure in enumerate(STRUCTURES):
        segment = node.GetSegmentation().GetNthSegment(index)
        assert (segment.GetName(), segment.GetLabelValue()) == (structure.name, structure.value)
        assert segment.GetColor() == pytest.approx(structure.color)
        assert segment.GetRepresentation("Closed surface").GetNumberOfPoints() > 50


def test_the_modules_own_test_passes(logic):
    module = sys.modules[type(logic).__module__]
    test = getattr(module, module.__name__ + "Test")()
    test.runTest()
    assert data.segment_names(slicer.util.getNode("Result")) == ["Body", "Tail"]


def test_loading_a_module_imports_no_numerical_library(scene):
    code = """import sys, pytest
from Harness import scripted
before = set(sys.modules)
scripted.load("DiffusionWaveletPrior", pytest.MonkeyPatch()).DiffusionWaveletPriorLogic()
assert "diffusion_priors.scene.logic" in sys.modules
assert not {"scipy", "SimpleITK", "threadpoolctl"} & (set(sys.modules) - before)
"""
    subprocess.run([sys.executable, "-c", code], cwd=scripted.ROOT / "Testing", check=True)


@shape_only
@pytest.mark.parametrize("form", ["rigid", "shear", "warp"])
def test_a_scan_under_a_transform_is_segmented_where_it_is_seen(logic, model, case, scene, form):
    scan, truth = case
    expected, voxels = data.labels_of(truth, scan), slicer.util.arrayFromVolume(scan).copy()
    transform = add_transform(scene, form)
    scan.SetAndObserveTransformNodeID(transform.GetID())
    before = data.contents()
    node = logic.segment(model, scan)
    assert scan.GetParentTransformNode() is transform
    assert np.array_equal(slicer.util.arrayFromVolume(scan), voxels)
    assert set(data.contents()) - set(before) == {(node.GetClassName(), "case100 segmentation")}
    node.ApplyTransform(transform.GetTransformFromParent())
    scan.SetAndObserveTransformNodeID(None)
    assert data.dice(data.labels_of(node, scan), expected) > 0.8


@shape_only
def test_an_output_under_a_transform_shows_the_result_on_the_scan(logic, model, case, scene):
    output = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    output.SetAndObserveTransformNodeID(add_transform(scene, "rigid").GetID())
    logic.segment(model, case[0], output=output)
    output.HardenTransform()
    assert data.dice(data.labels_of(output, case[0]), data.labels_of(case[1], case[0])) > 0.85


@shape_only
@pytest.mark.parametrize("form", ["rigid", "shear", "warp"])
def test_a_segmentation_under_a_transform_is_read_where_it_is_seen(logic, model, case, scene, form):
    scan, truth = case
    expected, transform = data.labels_of(truth, scan), add_transform(scene, form)
    truth.SetAndObserveTransformNodeID(transform.GetID())
    repaired = logic.repair(model, truth)
    assert truth.GetParentTransformNode() is transform
    truth.SetAndObserveTransformNodeID(None)
    assert np.array_equal(data.labels_of(truth, scan), expected)
    repaired.ApplyTransform(transform.GetTransformFromParent())
    assert data.dice(data.labels_of(repaired, scan), expected) > 0.85


@shape_only
def test_a_flipped_and_permuted_scan_gives_the_same_shape_in_space(
    logic, model, case, cohort_3d, tmp_path
):
    image = sitk.ReadImage(cohort_3d / "test/images/case100.nrrd")
    sitk.WriteImage(sitk.DICOMOrient(image, "SRA") * 1000, tmp_path / "other.nii.gz")
    plain = data.labels_of(logic.segment(model, case[0]), case[0])
    other = logic.segment(model, data.load_volume(tmp_path / "other.nii.gz"))
    assert data.dice(data.labels_of(other, case[0]), plain) > 0.98


@shape_only
def test_other_segments_stay_and_drawn_ones_are_replaced_only_on_request(logic, model, case):
    scan, drawn = case
    truth, note = data.labels_of(drawn, scan), np.zeros((32,) * 3, bool)
    note[10:20, 10:20, 10:20] = True  # It overlaps the body.
    data.paint(drawn, scan, "Note", note)
    with pytest.raises(InputError, match="would replace Body, Tail"):
        logic.segment(model, scan, output=drawn)
    assert np.array_equal(data.labels_of(drawn, scan), truth)

    assert logic.segment(model, scan, output=drawn, overwrite=True) is drawn
    logic.segment(model, scan, output=drawn)  # Its own untouched result needs no leave.
    assert data.segment_names(drawn) == ["Body", "Tail", "Note"]
    assert np.array_equal(data.labels_of(drawn, scan, ["Note"]), note)
    assert np.array_equal(data.labels_of(drawn, scan), logic.result.label_map.volume.array)

    data.paint(drawn, scan, "Tail", truth == 2)
    with pytest.raises(InputError, match="would replace Tail,"):
        logic.segment(model, scan, output=drawn)


@shape_only
@pytest.mark.parametrize("form", ["point", "box", "segment"])
def test_a_hint_chooses_between_two_organs(logic, model, case, scene, form):
    scan, rough = case
    truth, voxels = data.labels_of(rough, scan), slicer.util.arrayFromVolume(scan).copy()
    slicer.util.updateVolumeFromArray(scan, np.concatenate([voxels, voxels]))
    for wanted in (np.concatenate([truth, 0 * truth]), np.concatenate([0 * truth, truth])):
        centre = data.ras_of(scan, np.argwhere(wanted).mean(axis=0))
        if form == "point":
            hint = add_points(scene, centre)
        elif form == "box":
            hint = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
            hint.SetCenter(centre)
            hint.SetSize(50, 30, 30)
        else:
            hint = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
            data.paint(hint, scan, "Rough", np.roll(wanted, 1, axis=1))
        assert data.dice(data.labels_of(logic.segment(model, scan, hint=hint), scan), wanted) > 0.8


def test_the_surface_passes_through_a_boundary_point(logic, model, case, scene):
    scan = case[0]
    plain = data.labels_of(segmentation_in(logic.segment(model, scan)), scan)
    top = np.argwhere(plain == 1)[-1]
    points = add_points(scene, data.ras_of(scan, top + np.array([1.7, 0, 0])))
    node = segmentation_in(logic.segment(model, scan, points=points))
    assert data.labels_of(node, scan)[top[0] + 1, top[1], top[2]] == 1


def test_a_segment_drawn_on_a_few_slices_is_completed_beside_the_original(logic, model, case):
    scan, drawn = case
    truth = data.labels_of(drawn, scan)
    sparse = truth * (np.arange(32) % 3 == 0)[:, None, None]
    for value, name in enumerate(("Body", "Tail"), 1):
        data.paint(drawn, scan, name, sparse == value)
    repaired = segmentation_in(logic.repair(model, drawn))
    assert data.dice(data.labels_of(repaired, scan), truth) > 0.85
    assert np.array_equal(data.labels_of(drawn, scan), sparse)


@wavelet_only
def test_landmarks_arrive_in_a_few_events_without_labels_and_pins_hold(logic, model, case, scene):
    events = []

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def count_events_of(caller, event, node):
        if node.IsA("vtkMRMLMarkupsFiducialNode"):
            node.AddObserver(vtk.vtkCommand.AnyEvent, lambda *_: events.append(1))

    observer = scene.AddObserver(scene.NodeAddedEvent, count_events_of)
    markups = logic.segment(model, case[0]).markups
    scene.RemoveObserver(observer)
    points = slicer.util.arrayFromMarkupsControlPoints(markups)
    assert len(points) > 200 and 0 < len(events) < 40
    assert np.allclose(points * [-1, -1, 1], logic.result.landmarks.points)
    assert not markups.GetDisplayNode().GetPointLabelsVisibility()

    pin = points[7] + [1.5, -1, 1]
    pinned = logic.segment(model, case[0], pins={markups.GetNthControlPointLabel(7): pin}).markups
    assert np.allclose(pinned.GetNthControlPointPosition(7), pin, atol=0.05)


@wavelet_only
def test_markups_nodes_alone_train_a_model_that_keeps_their_names(logic, cohort_3d):
    nodes = [data.load_markups(path) for path in sorted((cohort_3d / "train/landmarks").iterdir())]
    model = logic.train(None, None, nodes[1:])
    segmentation, markups = logic.repair(model, nodes[0])
    assert segmentation is None and markups.GetDisplayNode().GetPointLabelsVisibility()
    assert markups.GetNthControlPointLabel(4) == "Tip"
    given, fitted = map(slicer.util.arrayFromMarkupsControlPoints, (nodes[0], markups))
    assert np.linalg.norm(given - fitted, axis=1).mean() < 2

    nodes[3].UnsetNthControlPointPosition(1)
    with pytest.raises(InputError, match="case003: the point 'Left' is not placed"):
        logic.train(None, None, nodes)


@shape_only
def test_label_map_nodes_of_one_name_train_a_model_that_survives_in_the_scene(
    logic, cohort_2d, scene, tmp_path
):
    nodes = []
    for path in sorted((cohort_2d / "train/labels").iterdir())[:6]:
        sitk.WriteImage(sitk.ReadImage(path) * 7, tmp_path / "mäsk 脑.nrrd")
        nodes.append(data.load_volume(tmp_path / "mäsk 脑.nrrd", labels=True))
        nodes[-1].SetName("mäsk 脑")
    model = logic.modelOf(logic.addToScene(logic.train(None, nodes, label=["14"]), "Tails"))
    assert [structure.value for structure in model.structures] == [14]
    assert model.summary()["training cases"] == 6


@shape_only
def test_bad_input_is_refused_by_name_and_changes_nothing(
    logic, model, case, scene, wavelet_model_file
):
    scan, truth = case
    empty = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Nothing drawn")
    blank = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "No voxels")
    unpainted = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Unpainted")
    unpainted.GetSegmentation().AddEmptySegment("Body")
    nowhere, far = add_points(scene), add_points(scene, (500, 0, 0))
    before = data.contents()
    for message, call in {
        "No voxels: the volume is empty": lambda: logic.segment(model, blank),
        "case100_seg: it is not a volume": lambda: logic.segment(model, truth),
        "None: it is not a volume": lambda: logic.segment(model, None),
        "case100: it is not a segmentation": lambda: logic.segment(model, scan, output=scan),
        "Points: the hint has no placed point": lambda: logic.segment(model, scan, hint=nowhere),
        "case100: the hint lies outside": lambda: logic.segment(model, scan, hint=far),
        "Nothing drawn: it has no segments": lambda: logic.repair(model, empty),
        "Unpainted: its segments are empty": lambda: logic.repair(model, unpainted),
        r"differ in length \(2, 1\)": lambda: logic.train([scan, scan], [truth]),
        "no labels and no landmarks": lambda: logic.train([], []),
        "case100.*it has no label 'Liver'": lambda: logic.train([scan], [truth], label=["Liver"]),
        "Open it in the Diffusion Wavelet Prior": lambda: logic.load(wavelet_model_file),
    }.items():
        with pytest.raises(InputError, match=message) as error:
            call()
        assert "DiffusionPriors-" not in str(error.value)  # No temporary path.
    assert data.contents() == before


@shape_only
@pytest.mark.parametrize("form", ["model", "surface segments", "beyond its reference"])
def test_a_shape_is_read_whole_in_any_form(logic, case, scene, form):
    scan, node = case
    truth, segmentation = data.labels_of(node, scan) == 1, node.GetSegmentation()
    data.paint(node, scan, "Note", np.roll(truth, 2, axis=0))  # It overlaps the body.
    node.CreateClosedSurfaceRepresentation()
    if form == "model":
        node = scene.AddNewNodeByClass("vtkMRMLModelNode")
        node.SetAndObservePolyData(
            segmentation.GetNthSegment(0).GetRepresentation("Closed surface")
        )
    elif form == "surface segments":
        segmentation.SetSourceRepresentationName("Closed surface")
        segmentation.InvalidateNonSourceRepresentations()
    else:
        slicer.util.updateVolumeFromArray(scan, slicer.util.arrayFromVolume(scan)[:, :, :12].copy())
        node.SetReferenceImageGeometryParameterFromVolumeNode(scan)
    model = logic.train(None, [node] * 3, label=[] if form == "model" else ["Body"])
    logic.repair(model, node)
    assert logic.result.volumes == pytest.approx([8 * truth.sum()], rel=0.15)
    centre = logic.result.surfaces[0].points.mean(axis=0) * [-1, -1, 1]
    assert np.allclose(centre, data.ras_of(scan, np.argwhere(truth).mean(axis=0)), atol=1.5)


@shape_only
def test_grey_stored_as_colour_works_and_true_vectors_are_refused(logic, model, case, scene):
    scan, matrix = case[0], vtk.vtkMatrix4x4()
    scan.GetIJKToRASMatrix(matrix)
    vectors = scene.AddNewNodeByClass("vtkMRMLVectorVolumeNode", "Colour")
    vectors.SetIJKToRASMatrix(matrix)
    voxels = np.stack([slicer.util.arrayFromVolume(scan)] * 3, axis=-1)
    slicer.util.updateVolumeFromArray(vectors, voxels)
    results = (data.labels_of(logic.segment(model, node), scan) for node in (scan, vectors))
    assert np.array_equal(*results)
    slicer.util.updateVolumeFromArray(vectors, voxels * [1, 2, 3])
    with pytest.raises(InputError, match="Colour: it is a vector volume"):
        logic.segment(model, vectors)


@shape_only
def test_a_blank_scan_is_flagged(logic, model, case):
    slicer.util.updateVolumeFromArray(case[0], np.zeros((32,) * 3, np.int16))
    logic.segment(model, case[0])
    assert logic.result.status == "flagged"


def test_segmenting_needs_only_what_slicer_bundles(scene, kind, model_file, cohort_3d, tmp_path):
    code = """import sys
for name in "sklearn matplotlib jinja2 threadpoolctl tqdm joblib pandas PyQt5 distributed".split():
    sys.modules[name] = None
import numpy, pytest, slicer
from Harness import core, data, scripted
slicer.mrmlScene, slicer.modules = core.start().scene, core.modules()
name, model, scan, saved = sys.argv[1:]
logic = getattr(scripted.load(name, pytest.MonkeyPatch()), name + "Logic")()
scan = data.load_volume(scan)
logic.segment(logic.load(model), scan)
numpy.save(saved, data.labels_of(slicer.util.getNode("case101 segmentation"), scan))
with pytest.raises(ValueError, match="pip_install..threadpoolctl"):
    logic.train([scan], [slicer.util.getNode("case101 segmentation")])
"""
    scan, saved = cohort_3d / "test/images/case101.nrrd", tmp_path / "labels.npy"
    arguments = [f"Diffusion{kind.title()}Prior", model_file, scan, saved]
    subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=scripted.ROOT / "Testing", check=True
    )
    expected = load_model(model_file).segment(scan).labels
    assert np.array_equal(np.load(saved), sitk.GetArrayFromImage(expected))
