"""Widgets whose values live in the module's parameter node, and so in saved scenes."""

import json
from collections.abc import Callable
from typing import Any

import slicer
import vtk

from ..nodes import Node
from ..timers import one_shot

Widget = Any
_SELECTOR = "qMRMLNodeComboBox"
_VALUES = {
    # An emptied field is not valid input, and sends only the second signal.
    "ctkPathLineEdit": ("currentPath", "currentPathChanged(QString)", "validInputChanged(bool)"),
    "QCheckBox": ("checked", "toggled(bool)"),
    "QComboBox": ("currentText", "currentIndexChanged(int)"),
    "QDoubleSpinBox": ("value", "valueChanged(double)"),
    "QLineEdit": ("text", "textChanged(QString)"),
    "QSpinBox": ("value", "valueChanged(int)"),
}


class Parameters(slicer.util.VTKObservationMixin):
    """Each bound widget is kept under its object name. `on_change` follows every change."""

    def __init__(self, logic: Any, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._logic, self._on_change = logic, on_change
        self._node: Node | None = None
        self._defaults: list[tuple[Widget, Any]] = []
        self._selectors: list[Widget] = []
        self._quiet = self._closed = self._importing = False
        self._soon = one_shot(self.restore)
        scene = slicer.mrmlScene
        for event in (scene.EndCloseEvent, scene.EndImportEvent, scene.EndBatchProcessEvent):
            self.follow(scene, event)
        self.follow(scene, scene.NodeRemovedEvent)
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._let_go, priority=100.0)
        for event in (scene.StartImportEvent, scene.EndImportEvent):
            self.addObserver(scene, event, self._on_import, priority=-100.0)

    @property
    def node(self) -> Node:
        if self._node is None or self._node.GetScene() is None:
            self._node = self._logic.getParameterNode()
            self.follow(self._node, vtk.vtkCommand.ModifiedEvent)
        return self._node

    def get(self, name: str, default: Any = None) -> Any:
        text = self.node.GetParameter(name)
        return json.loads(text) if text else default

    def store(self, **values: Any) -> None:
        """Like `set`, but the widgets follow later."""
        for name, value in values.items():
            self.node.SetParameter(name, json.dumps(value))

    def set(self, name: str, value: Any) -> None:
        self.store(**{name: value})
        self.restore()

    def reference(self, name: str) -> Node | None:
        return self.node.GetNodeReference(name)

    def refer(self, **nodes: Node | None) -> None:
        for name, node in nodes.items():
            self.node.SetNodeReferenceID(name, node and node.GetID())
        self.restore()

    def bind(self, *widgets: Widget, then: Callable[[], None] = lambda: None) -> None:
        """`then` runs after the user, and not a loaded scene, has changed one of the widgets."""
        for widget in widgets:
            if widget.className() == _SELECTOR:
                widget.setMRMLScene(slicer.mrmlScene)
                self._selectors.append(widget)
                signals = ["currentNodeChanged(vtkMRMLNode*)"]
            else:
                name, *signals = _VALUES[widget.className()]
                self._defaults.append((widget, getattr(widget, name)))
            for signal in signals:
                widget.connect(signal, self._keeper(widget, then))

    def follow(self, source: Any, event: int) -> None:
        self.addObserver(source, event, self._restore_soon)

    def restore(self) -> None:
        """Set the widgets from the node."""
        if self._busy():
            return
        self._quiet = True
        try:
            for selector in self._selectors:
                if selector.currentNode() is not self.reference(selector.objectName):
                    selector.setCurrentNode(self.reference(selector.objectName))
            for widget, default in self._defaults:
                name, value = _VALUES[widget.className()][0], self.get(widget.objectName, default)
                if getattr(widget, name) != value:
                    setattr(widget, name, value)
            self._on_change()
        finally:
            self._quiet = False

    def close(self) -> None:
        self._closed = True
        self._soon.stop()
        self.removeObservers()

    def _busy(self) -> bool:
        # Selectors choose for themselves while a scene closes or loads.
        loading = self._importing or bool(slicer.mrmlScene.IsBatchProcessing())
        return self._quiet or self._closed or loading

    def _keeper(self, widget: Widget, then: Callable[[], None]) -> Callable[[], None]:
        def keep() -> None:
            if self._busy():
                return
            if widget.className() != _SELECTOR:
                self.set(widget.objectName, getattr(widget, _VALUES[widget.className()][0]))
            elif widget.currentNode() is self.reference(widget.objectName):
                return  # A selector also signals when its node is renamed or changes its row.
            else:
                self.refer(**{widget.objectName: widget.currentNode()})
            then()

        return keep

    def _restore_soon(self, caller: object, event: str) -> None:
        self._soon.start(0)

    def _on_import(self, scene: Any, event: str) -> None:
        """Selectors drop their choice at the end of an import, so this runs after them."""
        self._importing = bool(scene.IsImporting())

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _let_go(self, caller: object, event: str, node: Node) -> None:
        """Left alone, a selector would move on to a neighbour that the user never chose."""
        for selector in self._selectors:
            if selector.currentNode() is node:
                selector.setCurrentNode(None)
