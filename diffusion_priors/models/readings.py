"""One case's files, read and set against each other."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..files.cohorts import Case
from ..files.formats import is_picture, name_of
from ..files.grids import offset_in, reframed
from ..files.markups import read_landmarks
from ..files.planes import plane_of
from ..files.segments import Segment, Segmentation, read_segments
from ..files.selection import Labels, as_list, may_be_chosen
from ..files.volumes import Spacing, placed, read_plane, read_voxels
from ..geometry.anatomy import Landmarks
from ..geometry.volume import Array, Grid
from .problems import Problem, noted

_MISPLACED = "Load both in Slicer: they may be in RAS for LPS, in voxels, or another case's."


@dataclass(eq=False)
class Reading:
    """A part is None if the case lacks it or it could not be read. Scans are not kept."""

    case: Case
    scan_grid: Grid | None = None
    scan_checksum: int = 0
    segmentation: Segmentation | None = None
    landmarks: Landmarks | None = None

    @property
    def ndim(self) -> int | None:
        grid = self.segmentation.grid if self.segmentation else self.scan_grid
        return grid.ndim if grid else None


def read_case(case: Case, label: Labels, spacing: Spacing, problems: list[Problem]) -> Reading:
    reading, plane = Reading(case), None
    if case.scan is not None:
        with noted(case.name, problems):
            plane = _look_at_scan(reading, spacing)
    if case.labels is not None:
        with noted(case.name, problems):
            segmentation = read_segments(case.labels, spacing=spacing)
            reading.segmentation = _on_scan(may_be_chosen(segmentation, as_list(label)), reading)
    if case.landmarks is not None:
        with noted(case.name, problems):
            if case.scan is None and reading.ndim == 2:
                plane = read_plane(getattr(case.labels, "volume", case.labels), spacing=spacing)
            reading.landmarks = read_landmarks(case.landmarks, plane=plane)
            _check_landmarks(reading.landmarks.points, reading, problems)
    return reading


def share_inside(points: Array, grid: Grid, slack: float = 0.5) -> float:
    indices = grid.to_index(points)
    inside = (indices >= -slack) & (indices <= np.array(grid.shape) - 1 + slack)
    return float(inside.all(axis=1).mean())


def _look_at_scan(reading: Reading, spacing: Spacing) -> Array | None:
    source = reading.case.scan
    stored = read_voxels(source)
    scan = placed(stored, name_of(source), spacing)
    flat = scan.array.ravel()
    if not np.fmax.reduce(flat) > np.fmin.reduce(flat):
        raise InputError(f"{name_of(source)}: the scan is blank. Replace it, or leave it out.")
    reading.scan_grid, reading.scan_checksum = scan.grid, zlib.crc32(flat.data)
    return read_plane(stored, spacing=spacing) if plane_of(stored) is not None else None


def _on_scan(segmentation: Segmentation, reading: Reading) -> Segmentation:
    """The labels on exactly the scan's lattice, if they are meant to be on it."""
    scan, own = reading.scan_grid, segmentation.grid
    if scan is None:
        return segmentation
    if scan.ndim != own.ndim:
        raise InputError(
            f"its scan is {scan.ndim}D and its labels are not. Give labels of the whole scan."
        )
    pictures = [is_picture(source) for source in (reading.case.scan, reading.case.labels)]
    if any(pictures) and scan.shape == own.shape:
        meant = scan  # A picture has no place of its own, and its resolution is only for print.
    elif all(pictures):
        sizes = (" x ".join(map(str, grid.shape[::-1])) for grid in (scan, own))
        raise InputError(
            "its picture is {} and its mask is {} pixels. Save both at one size.".format(*sizes)
        )
    elif (offset := offset_in(own, scan)) is not None:
        meant = reframed(scan, offset, offset + own.shape)
    else:
        return segmentation
    change = meant.affine @ np.linalg.inv(own.affine)
    segments = [Segment(one.structure, one.mask.moved(change)) for one in segmentation.segments]
    return replace(segmentation, grid=meant, segments=segments)


def _check_landmarks(points: Array, reading: Reading, problems: list[Problem]) -> None:
    name = reading.case.name
    if len(points) > 1 and not np.ptp(points, axis=0).any():
        raise InputError("all its landmarks lie at one place. Place them, or leave it out.")
    grid = reading.scan_grid
    if grid is None:
        if reading.segmentation is not None:
            _require_near_labels(points, reading.segmentation)
        return
    if points.shape[1] != grid.ndim:
        raise InputError(f"its scan is {grid.ndim}D and its landmarks are not. Give them in 3D.")
    if (inside := share_inside(points, grid, slack=2)) < 1:
        cause = f"{round((1 - inside) * len(points))} of its landmarks lie outside its scan"
        problems.append(Problem(name, cause, _MISPLACED, fatal=inside < 0.5))


def _require_near_labels(points: Array, segmentation: Segmentation) -> None:
    """Landmarks may lie on unlabelled neighbours, but not most of them far from every label."""
    boxes = [one.mask.grid.corners() for one in segmentation.segments if one.size]
    if not boxes or points.shape[1] != segmentation.grid.ndim:
        return
    low, high = np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))

    def gaps(places: Array) -> Array:
        return np.linalg.norm(places - np.clip(places, low, high), axis=1) / np.max(high - low)

    flipped = points * [-1, -1, 1][: points.shape[1]]
    if gaps(points).min() > 2 or np.median(gaps(points)) > 0.1 + 4 * np.median(gaps(flipped)):
        raise InputError(f"its landmarks lie far from its labels. {_MISPLACED}")
