"""Questions for the user, and hand-overs to other modules."""

import qt
import slicer

from ..nodes import Node


def confirm(question: str) -> bool:
    return bool(slicer.util.confirmOkCancelDisplay(question, textFormat=qt.Qt.PlainText))


def open_segment_editor(segmentation: Node, scan: Node | None) -> None:
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    editor.SetAndObserveSegmentationNode(segmentation)
    if scan is not None and scan.IsA("vtkMRMLScalarVolumeNode"):
        editor.SetAndObserveSourceVolumeNode(scan)
