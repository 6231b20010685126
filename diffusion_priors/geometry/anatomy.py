"""What users name in a scan: structures, their segments and landmarks."""

from dataclasses import dataclass

from .volume import Array, Volume


@dataclass(frozen=True)
class Structure:
    name: str
    value: int
    color: tuple[float, float, float]
    terminology: str = ""
    """Slicer's `TerminologyEntry` tag, if the labels had one."""
    parts: tuple[int, ...] = ()
    """The values that were merged into it, if it is made of several segments."""


@dataclass(frozen=True, eq=False)
class LabelMap:
    """Structures that do not overlap: a voxel is 0, or 1 + the index of its structure."""

    volume: Volume
    structures: tuple[Structure, ...]


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: Array
    """(n, d) in LPS mm."""
    names: tuple[str, ...]
