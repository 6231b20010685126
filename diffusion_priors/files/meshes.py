"""Surface files, placed as Slicer places them: in LPS, unless the header says SPACE=RAS."""

from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.surfaces import Surface, fill
from ..geometry.volume import Array, Grid, Volume, affine_of
from ..limits import MAX_SURFACE_BYTES, require_at_most
from .formats import existing, first_bytes, suffix_of
from .output import whole_file
from .planes import points_in_space

_READERS = {
    ".stl": ("vtkIOGeometry", "vtkSTLReader"),
    ".obj": ("vtkIOGeometry", "vtkOBJReader"),
    ".ply": ("vtkIOPLY", "vtkPLYReader"),
    ".vtk": ("vtkIOLegacy", "vtkPolyDataReader"),
    ".vtp": ("vtkIOXML", "vtkXMLPolyDataReader"),
}
_MASK_VOXELS = 96**3
"""About how many voxels the box of a filled surface gets."""


def read_surface(path: str | PathLike[str]) -> Surface:
    """A closed surface of triangles that face outward."""
    from vtkmodules.util.numpy_support import vtk_to_numpy

    path = existing(path)
    mesh = _read_mesh(path)
    points = vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)
    faces = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    if not np.isfinite(points).all() or faces.min() < 0 or faces.max() >= len(points):
        raise InputError(f"{path}: its vertices are damaged. Save the surface again.")
    space = suffix_of(path) == ".vtp" and mesh.GetFieldData().GetAbstractArray("SPACE")
    if space.GetValue(0) == "RAS" if space else b"SPACE=RAS" in first_bytes(path, 1024):
        points[:, :2] *= -1
    # Files repeat a vertex for each face or normal that it has.
    used, faces = np.unique(faces, return_inverse=True)
    points, merged = np.unique(points[used] + 0.0, axis=0, return_inverse=True)
    faces = merged.ravel()[faces].reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    if not _faces_agree(faces, path):
        faces = _turned_alike(Surface(points, faces))
    inward = np.linalg.det((points - points.mean(axis=0))[faces]).sum() < 0
    return Surface(points, faces[:, ::-1] if inward else faces)


def surface_mask(surface: Surface, name: str) -> Volume:
    """The filled surface, on a grid that scales with it."""
    low, high = surface.points.min(axis=0), surface.points.max(axis=0)
    if (high - low).min() <= 1e-6 * (high - low).max():
        raise InputError(f"{name}: the surface is flat. Give one that encloses a volume.")
    step = max((np.prod(high - low) / _MASK_VOXELS) ** (1 / 3), (high - low).max() / 512)
    shape = np.ceil((high - low) / step).astype(int) + 8
    origin = (low + high - (shape - 1) * step) / 2
    grid = Grid(tuple(shape[::-1].tolist()), affine_of(step * np.eye(3)[::-1], origin))
    return Volume(fill(surface, grid), grid.affine)


def write_surface(
    path: str | PathLike[str], surface: Surface, *, scalars: Mapping[str, Array] | None = None
) -> None:
    """Write a `.vtk` file. `scalars` have a value or a vector for each point."""
    from vtkmodules.vtkIOLegacy import vtkPolyDataWriter

    writer = vtkPolyDataWriter()
    writer.SetHeader("Diffusion Priors output. SPACE=LPS")
    writer.SetFileVersion(42)  # The version that other tools read.
    writer.SetInputData(_mesh_of(surface, scalars or {}))
    writer.WriteToOutputStringOn()
    writer.Write()
    with whole_file(path) as temporary:
        temporary.write_bytes(writer.GetOutputString().encode())


def _read_mesh(path: Path) -> Any:
    from vtkmodules.vtkFiltersCore import vtkTriangleFilter

    if suffix_of(path) not in _READERS:
        raise InputError(f"{path}: this is not STL, PLY, OBJ, VTK or VTP. Convert it in Slicer.")
    require_at_most(path.stat().st_size, MAX_SURFACE_BYTES, "bytes", path, "Decimate the surface.")
    module, name = _READERS[suffix_of(path)]
    reader, errors = getattr(import_module(f"vtkmodules.{module}"), name)(), []
    for source in (reader, reader.GetExecutive()):
        source.AddObserver("ErrorEvent", lambda *event: errors.append(event))
    reader.SetFileName(str(path))
    reader.Update()
    mesh = reader.GetOutput()
    if (
        errors
        or not mesh.GetNumberOfPoints()
        or not mesh.GetNumberOfPolys() + mesh.GetNumberOfStrips()
    ):
        raise InputError(
            f"{path}: no surface could be read; the file is damaged, or holds points, lines or "
            "voxels. Load it in Slicer and save it as a model or a label map."
        )
    triangles = vtkTriangleFilter()
    triangles.SetInputData(mesh)
    triangles.Update()
    triangles.GetOutput().SetFieldData(mesh.GetFieldData())
    return triangles.GetOutput()


def _faces_agree(faces: Array, path: Path) -> bool:
    """Whether neighbouring faces are turned the same way. An open surface is refused."""
    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    keys = np.minimum(starts, ends) * (faces.max(initial=0) + 1) + np.maximum(starts, ends)
    _, edges, uses = np.unique(keys, return_inverse=True, return_counts=True)
    # An edge has two faces, or four where the surface is pinched; one only at a hole's rim.
    if (rim := np.count_nonzero(uses == 1)) or not len(faces):
        raise InputError(
            f"{path}: the surface is open ({rim} edges border a hole), so it has no inside. "
            "Close it, for example with Fill holes in Slicer's Surface Toolbox."
        )
    return not np.bincount(edges, np.sign(starts - ends)).any()


def _turned_alike(surface: Surface) -> Array:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkOrientPolyData

    turner = vtkOrientPolyData()
    turner.SetInputData(_mesh_of(surface, {}))
    turner.ConsistencyOn()
    turner.AutoOrientNormalsOn()
    turner.Update()
    return np.array(vtk_to_numpy(turner.GetOutput().GetPolys().GetConnectivityArray())).reshape(
        -1, 3
    )


def _mesh_of(surface: Surface, scalars: Mapping[str, Array]) -> Any:
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

    points, cells, mesh = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(points_in_space(surface.points, None).astype(float), deep=True))
    corners = surface.faces.shape[1]
    cells.SetData(corners, numpy_to_vtkIdTypeArray(surface.faces.astype(np.int64).ravel(), True))
    mesh.SetPoints(points)
    (mesh.SetPolys if corners == 3 else mesh.SetLines)(cells)
    for name, values in scalars.items():
        array = numpy_to_vtk(np.asarray(values, float), deep=True)
        array.SetName(name)
        mesh.GetPointData().AddArray(array)
    mesh.GetPointData().SetActiveScalars(next(iter(scalars), None))
    return mesh
