"""What we write, Slicer's own readers load; what its writers save, we read."""

import numpy as np
import pytest
from Harness.fixtures import scene  # noqa: F401
from inputs.user_files import (
    OBLIQUE,
    ball,
    image_of,
    itk_points,
    noise,
    ordered,
    our_points,
    save,
    save_nifti,
)

from diffusion_priors.errors import InputError
from diffusion_priors.files.hints import read_hint
from diffusion_priors.files.markups import read_landmarks, write_landmarks
from diffusion_priors.files.meshes import read_surface, write_surface
from diffusion_priors.files.segmentations import read_labels, write_labels
from diffusion_priors.files.volumes import read_scan
from diffusion_priors.geometry.anatomy import LabelMap, Landmarks, Structure
from diffusion_priors.geometry.surfaces import contour

FLIP = np.array([-1, -1, 1])
TERM = (
    "Segmentation category and type~SCT^123037004^Anatomical Structure~SCT^10200004^Liver~^^~~^^~^^"
)
STRUCTURES = (
    Structure("Leber \\ é:=肝", 7, (0.25, 0.5, 1.0), TERM),
    Structure("b", 300, (1, 0, 0), TERM.replace("Liver", "Other")),
)
IMAGE = image_of(ball(7) + ball(3), (0.8, 0.9, 4), (10, -20, 5), OBLIQUE * [1, -1, 1])
POINTS = np.array([[1.5, -2.25, 3], [-4, 5, 6.125]])


@pytest.fixture
def slicer(scene):  # noqa: F811
    import slicer

    return slicer


def load_volume(slicer, path):
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "volume", 0)


def store(node, path, ras=False, **options):
    storage = node.GetScene().AddNode(node.CreateDefaultStorageNode())
    if path.suffix == ".fcsv":
        storage = node.GetScene().AddNewNodeByClass("vtkMRMLMarkupsFiducialStorageNode")
    if ras:
        storage.SetCoordinateSystem(storage.CoordinateSystemRAS)
    for name, value in options.items():
        getattr(storage, f"Set{name}")(value)
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return path


def matrix_of(fill):
    from vtkmodules.vtkCommonMath import vtkMatrix4x4

    fill(matrix := vtkMatrix4x4())
    return np.reshape(matrix.GetData(), (4, 4))


def voxel_points(image, fill_matrix, value):
    from vtkmodules.util.numpy_support import vtk_to_numpy

    array = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    indices = np.argwhere(array == value)[:, ::-1] + image.GetExtent()[::2]
    matrix = matrix_of(fill_matrix)
    return ordered((indices @ matrix[:3, :3].T + matrix[:3, 3]) * FLIP)


def load_ours(slicer, tmp_path, image=IMAGE):
    path = tmp_path / "ours é.seg.nrrd"
    write_labels(path, LabelMap(read_scan(image), STRUCTURES))
    return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))


@pytest.mark.parametrize("image", [IMAGE, image_of((ball(7) + ball(3))[12], (2, 3), (4, 5))])
def test_slicer_loads_our_segments_in_place_with_names_colours_and_terms(slicer, tmp_path, image):
    segmentation = load_ours(slicer, tmp_path, image).GetSegmentation()
    assert segmentation.GetNumberOfSegments() == 2
    for index, structure in enumerate(STRUCTURES):
        segment = segmentation.GetNthSegment(index)
        found = segment.GetName(), segment.GetLabelValue(), segment.GetColor()
        assert Structure(*found, segment.GetTerminology()) == structure
        voxels = segment.GetRepresentation("Binary labelmap")
        points = voxel_points(voxels, voxels.GetImageToWorldMatrix, structure.value)
        expected = itk_points(image, index + 1)
        np.testing.assert_allclose(points[:, : expected.shape[1]], expected, atol=1e-6)


@pytest.mark.parametrize("crop", [False, True])
def test_row11_we_read_slicers_layered_segmentation_on_its_reference(slicer, tmp_path, crop):
    node = load_ours(slicer, tmp_path)
    over = node.GetSegmentation().AddEmptySegment("over", "over", (0, 1, 0))
    reference = load_volume(slicer, save(tmp_path / "scan.nrrd", IMAGE))
    slicer.util.updateSegmentBinaryLabelmapFromArray(ball(5), node, over, reference)
    path = store(node, tmp_path / "theirs.seg.nrrd", CropToMinimumExtent=crop)
    ours = read_labels(path, label=[structure.name for structure in STRUCTURES])
    assert ours.structures == STRUCTURES
    assert ours.volume.array.shape == (24, 24, 24)
    np.testing.assert_allclose(our_points(ours.volume, 2), itk_points(IMAGE, 2), atol=1e-6)
    np.testing.assert_array_equal(read_labels(path, label=["over"]).volume.array, ball(5))


@pytest.mark.parametrize("qform_code", [0, 1])
def test_row35_we_place_a_contradictory_nifti_and_its_result_as_slicer_does(
    slicer, tmp_path, qform_code
):
    array = noise() % 2
    sform = np.c_[np.diag([1, -1, 1]), [3, 4, 5]]
    path = save_nifti(tmp_path / "a.nii", array, sform, qform_code=qform_code, spacing=(2, 2, 10))
    write_labels(tmp_path / "result.nii.gz", read_labels(path))
    for file in (path, tmp_path / "result.nii.gz"):
        node = load_volume(slicer, file)
        theirs = voxel_points(node.GetImageData(), node.GetIJKToRASMatrix, 1)
        np.testing.assert_allclose(our_points(read_scan(path)), theirs, atol=1e-5)


@pytest.mark.parametrize("ras", [False, True])
@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv"])
def test_row01_landmarks_go_to_slicer_and_come_back(slicer, tmp_path, suffix, ras):
    names = ('a, "b"', "é")
    write_landmarks(tmp_path / "ours.mrk.json", Landmarks(POINTS, names))
    identifier = slicer.modules.markups.logic().LoadMarkups(str(tmp_path / "ours.mrk.json"))
    node = slicer.mrmlScene.GetNodeByID(identifier)
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(node) * FLIP, POINTS)
    back = read_landmarks(store(node, tmp_path / f"theirs{suffix}", ras))
    np.testing.assert_allclose(back.points, POINTS)
    assert back.names == names
    node.UnsetNthControlPointPosition(1)
    with pytest.raises(InputError, match="not placed: 'é'"):
        read_landmarks(store(node, tmp_path / f"unplaced{suffix}", ras))


@pytest.mark.parametrize("ras", [False, True])
def test_a_turned_box_from_slicer_gives_its_corners(slicer, tmp_path, ras):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    node.SetSize(2, 6, 10)
    pose = np.vstack([np.c_[OBLIQUE, [10, 20, 30]], [0, 0, 0, 1]])
    node.SetAndObserveObjectToNodeMatrix(slicer.util.vtkMatrixFromArray(pose))
    corners = np.array([[x, y, z] for x in (-1, 1) for y in (-3, 3) for z in (-5, 5)])
    expected = ordered((corners @ OBLIQUE.T + pose[:3, 3]) * FLIP)
    hint = read_hint(store(node, tmp_path / "box.mrk.json", ras))
    np.testing.assert_allclose(ordered(hint), expected, atol=1e-6)


def test_row42_surfaces_go_to_slicer_and_come_back_in_each_format(slicer, tmp_path):
    scan = read_scan(IMAGE)
    surface = contour(scan.with_array(1.5 - scan.array.astype(np.float32)))
    values = np.arange(len(surface.points)) / 8
    write_surface(tmp_path / "ours.vtk", surface, scalars={"p value": values})
    node = slicer.modules.models.logic().AddModel(str(tmp_path / "ours.vtk"))
    points = slicer.util.arrayFromModelPoints(node) * FLIP
    np.testing.assert_allclose(points, surface.points, atol=1e-4)
    np.testing.assert_allclose(slicer.util.arrayFromModelPointData(node, "p value"), values)
    for suffix in (".stl", ".ply", ".obj", ".vtk", ".vtp"):
        for ras in (False, True):
            back = read_surface(store(node, tmp_path / f"theirs{suffix}", ras))
            np.testing.assert_allclose(ordered(back.points), ordered(surface.points), atol=1e-3)
