"""Training cases made of nodes."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import slicer

from ..errors import InputError
from ..files.folders import loose_key
from .nodes import Node, scan_behind


class NodeCase(NamedTuple):
    scan: Node | None = None
    labels: Node | None = None
    landmarks: Node | None = None

    @property
    def name(self) -> str:
        return str(next(node for node in self if node is not None).GetName())


def side_by_side(*lists: Sequence[Node] | None) -> list[NodeCase]:
    """Cases from lists of scans, labels and landmarks, of which some may be None."""
    lengths = [len(nodes) for nodes in lists if nodes is not None]
    if all(nodes is None for nodes in lists[1:]) or not any(lengths):
        raise InputError("There are no labels and no landmarks. Give segmentations or markups.")
    if len(set(lengths)) > 1:
        raise InputError(
            f"The lists differ in length ({', '.join(map(str, lengths))}). "
            "Give one node of each kind for every case."
        )
    filled = ([None] * lengths[0] if nodes is None else nodes for nodes in lists)
    return [NodeCase(*nodes) for nodes in zip(*filled, strict=True)]


def named(cases: Sequence[NodeCase]) -> dict[str, NodeCase]:
    """Slicer lets nodes share a name; cases must not."""
    found: dict[str, NodeCase] = {}
    for case in cases:
        numbered = (f"{case.name} ({number})" if number > 1 else case.name for number in count(1))
        found[next(name for name in numbered if name not in found)] = case
    return found


def cases_in_scene(*, landmarks: bool) -> list[NodeCase]:
    """Each segmentation or label map, with the scan that it was drawn on or is named like."""
    scans = [node for node in _visible("vtkMRMLScalarVolumeNode") if not _is_labels(node)]
    points = _visible("vtkMRMLMarkupsFiducialNode") if landmarks else []
    cases = []
    for labels in filter(_is_labels, _visible("vtkMRMLDisplayableNode")):
        scan = _named_like(labels, scans) or scan_behind(labels)
        cases.append(NodeCase(scan, labels, _named_like(scan or labels, points)))
    return cases or [NodeCase(_named_like(node, scans), None, node) for node in points]


def _visible(class_name: str) -> list[Node]:
    nodes = slicer.util.getNodesByClass(class_name)
    return [node for node in nodes if not node.GetHideFromEditors()]


def _is_labels(node: Node) -> bool:
    return bool(node.IsA("vtkMRMLSegmentationNode") or node.IsA("vtkMRMLLabelMapVolumeNode"))


def _named_like(node: Node, others: Sequence[Node]) -> Node | None:
    found = [other for other in others if loose_key(other.GetName()) == loose_key(node.GetName())]
    return found[0] if len(found) == 1 else None
