"""Small files as users have them, made without the library's own writers."""

import json
import struct

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

OBLIQUE = Rotation.from_euler("xyz", [20, -15, 35], degrees=True).as_matrix()


def image_of(array, spacing=None, origin=None, direction=None, vector=False):
    image = sitk.GetImageFromArray(np.asarray(array), vector)
    count = image.GetDimension()
    image.SetSpacing([1.0] * count if spacing is None else [float(size) for size in spacing])
    image.SetOrigin([0.0] * count if origin is None else [float(at) for at in origin])
    image.SetDirection(np.ravel(np.eye(count) if direction is None else direction).tolist())
    return image


def save(path, image, **geometry):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = image if isinstance(image, sitk.Image) else image_of(image, **geometry)
    sitk.WriteImage(image, str(path))
    return path


def noise(shape=(6, 7, 8), seed=0, dtype=np.int16):
    return np.random.default_rng(seed).integers(1, 250, shape).astype(dtype)


def ball(radius=6.0, shape=(24, 24, 24), centre=None):
    centre = (np.array(shape) - 1) / 2 if centre is None else centre
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) / radius
    return (np.linalg.norm(offsets, axis=-1) <= 1).astype(np.uint8)


def hook(seed=0):
    """Three unequal arms at right angles, which no rotation takes to their mirror image."""
    first, second, third = np.random.default_rng(seed).integers(0, 2, 3)
    array = np.zeros((28, 28, 28), np.uint8)
    array[4:8, 4:8, 4 : 22 + first] = 1
    array[4:8, 4 : 18 + second, 4:8] = 1
    array[4 : 15 + third, 14:18, 4:8] = 1
    array[4 + seed % 4, 8, 10 + seed // 4] = 1  # No two are equal.
    return array


def stored_as(image, order, flips):
    """The same image in space, with its axes in another order and direction."""
    return sitk.Flip(sitk.PermuteAxes(image, [int(axis) for axis in order]), list(map(bool, flips)))


def itk_points(image, value=None):
    """Where ITK puts the voxels of a value, or all that are not 0, in a fixed order."""
    array = sitk.GetArrayFromImage(image)
    indices = np.argwhere(array != 0 if value is None else array == value)[:, ::-1].tolist()
    return ordered([image.TransformIndexToPhysicalPoint(index) for index in indices])


def our_points(volume, value=None):
    chosen = volume.array != 0 if value is None else volume.array == value
    return ordered(volume.grid.to_world(np.argwhere(chosen)))


def ordered(points):
    points = np.asarray(points)
    return points[np.argsort(points @ np.array([1, 37.137, 1409.731])[: points.shape[1]])]


def save_nifti(path, array, sform, *, qform_code=0, spacing=None, claimed=None):
    """A .nii whose header is set by hand. `sform` is three rows in RAS."""
    save(path, array, spacing=spacing)
    content = bytearray(path.read_bytes())
    struct.pack_into("<2h", content, 252, qform_code, 2)
    struct.pack_into("<12f", content, 280, *np.ravel(sform))
    if claimed:
        struct.pack_into("<3h", content, 42, *claimed)
    path.write_bytes(content)
    return path


def save_segments(path, layers, segments, **geometry):
    """A .seg.nrrd. Each segment is (name, layer, value)."""
    several = len(layers) > 1
    image = image_of(np.stack(layers, -1) if several else layers[0], vector=several, **geometry)
    for index, (name, layer, value) in enumerate(segments):
        fields = {"ID": f"id{index}", "Name": name, "Layer": layer, "LabelValue": value}
        for key, text in (fields | {"Color": "0.25 0.5 0.75"}).items():
            image.SetMetaData(f"Segment{index}_{key}", str(text))
    return save(path, image)


def save_markups(path, points, names=None, statuses=None, **fields):
    entries = [
        {
            "label": names[index] if names else f"F-{index + 1}",
            "position": list(map(float, point)),
            "positionStatus": statuses[index] if statuses else "defined",
        }
        for index, point in enumerate(points)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": entries} | fields
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"markups": [markup]}), encoding="utf-8")
    return path


def save_dicom(folder, array, origins, *, series=1, axes=None, spacing=(0.5, 0.75), prefix="IM"):
    """One CT file a slice, with names that are not in the slices' order."""
    folder.mkdir(parents=True, exist_ok=True)
    axes = np.eye(3) if axes is None else axes
    paths = []
    numbers = np.random.default_rng(0).permutation(len(array))
    for pixels, origin, number in zip(array, origins, numbers, strict=True):
        image = image_of(pixels, spacing)
        tags = {
            "0008|0060": "CT",
            "0008|103e": f"contrast {series}",
            "0020|000d": "1.2.3",
            "0020|000e": f"1.2.3.{series}",
            "0020|0032": "\\".join(f"{at:.6f}" for at in origin),
            "0020|0037": "\\".join(f"{at:.8f}" for at in axes.T[:2].ravel()),
        }
        for key, text in tags.items():
            image.SetMetaData(key, text)
        writer = sitk.ImageFileWriter()
        writer.KeepOriginalImageUIDOn()
        writer.SetImageIO("GDCMImageIO")
        paths.append(folder / f"{prefix}{series}{number:03}")
        writer.SetFileName(str(paths[-1]))
        writer.Execute(image)
    return paths


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")
    return folder
