"""Where 2D work lies in 3D. A plane is a rigid 4 x 4 affine that takes (u, v, 0) to LPS mm."""

import numpy as np

from ..geometry.volume import Array, Volume, affine_of, apply

FLAT = np.eye(4)
"""The plane z = 0, where pictures lie."""


def plane_of(volume: Volume) -> Array | None:
    """The plane of a single slice. It depends on the slice's place, not on its axes' order."""
    if volume.ndim == 2:
        return FLAT
    if 1 not in volume.array.shape:
        return None
    normal = np.cross(*np.delete(volume.affine[:3, :3], volume.array.shape.index(1), axis=1).T)
    across = int(np.abs(normal).round(9).argmax())
    normal *= np.sign(normal[across]) / np.linalg.norm(normal)
    first = np.eye(3)[1 if across == 0 else 0]
    first -= (first @ normal) * normal
    first /= np.linalg.norm(first)
    axes = np.column_stack([first, np.cross(normal, first), normal])
    return affine_of(axes, normal * (normal @ volume.affine[:3, 3]))


def flattened(volume: Volume) -> Volume:
    """A single slice as a 2D volume in its own plane; any other volume as it is."""
    plane = plane_of(volume)
    if plane is None or volume.ndim == 2:
        return volume
    axis = volume.array.shape.index(1)
    affine = np.delete(np.delete(np.linalg.inv(plane) @ volume.affine, 2, axis=0), axis, axis=1)
    return Volume(volume.array.squeeze(axis), affine)


def lifted(volume: Volume, plane: Array | None) -> Volume:
    """A 2D volume as a single slice, 1 mm thick, in its plane; a 3D one as it is."""
    if volume.ndim == 3:
        return volume
    affine = np.insert(np.insert(volume.affine, 2, 0, axis=0), 0, [0, 0, 1, 0], axis=1)
    return Volume(volume.array[None], affine if plane is None else plane @ affine)


def points_in_plane(points: Array, plane: Array | None) -> Array:
    if plane is None or points.shape[1] == 2:
        return points
    return apply(np.linalg.inv(plane), points)[:, :2]


def points_in_space(points: Array, plane: Array | None) -> Array:
    if points.shape[1] == 3:
        return points
    return apply(FLAT if plane is None else plane, np.pad(points, ((0, 0), (0, 1))))
