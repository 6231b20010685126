"""Stand-ins for Slicer's and CTK's widgets. Each public name is one in their C++ headers."""

import vtk
from PyQt5 import QtCore, QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal


def stored(kind, name, default):
    """A Qt property that only keeps its value."""
    return pyqtProperty(
        kind,
        lambda self: self.__dict__.get("_" + name, default),
        lambda self, value: setattr(self, "_" + name, value),
    )


class StandIn:
    """Lets Designer files set properties: their loader calls `setName(value)`."""

    def __getattr__(self, name):
        wanted = name[3:4].lower() + name[4:]
        if name.startswith("set") and self.metaObject().indexOfProperty(wanted) >= 0:
            return lambda value: self.setProperty(wanted, value)
        raise AttributeError(name)

    def _fill_with(self, *children):
        row = QtWidgets.QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for child in children:
            row.addWidget(child)


class qMRMLNodeComboBox(StandIn, QtWidgets.QWidget):
    SIGNALS = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = pyqtSignal(object)
    nodeTypes = stored("QStringList", "nodeTypes", [])
    noneEnabled = stored(bool, "noneEnabled", False)
    noneDisplay = stored(str, "noneDisplay", "None")
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)
    renameEnabled = stored(bool, "renameEnabled", False)
    showChildNodeTypes = stored(bool, "showChildNodeTypes", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._current, self._nodes = None, None, []
        self._attributes, self._observers = [], []
        self._box = QtWidgets.QComboBox()
        self._box.setSizeAdjustPolicy(self._box.AdjustToMinimumContentsLengthWithIcon)
        self._box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))
        self._fill_with(self._box)
        self.setEnabled(False)

    def addAttribute(self, node_type, name, value):
        self._attributes.append((node_type, name, value))

    def setMRMLScene(self, scene):
        for observer in self._observers:
            self._scene.RemoveObserver(observer)
        self._scene, self._observers = scene, []
        if scene is not None:
            self._observers = [
                scene.AddObserver(scene.NodeAddedEvent, lambda *_: self._choose_again()),
                scene.AddObserver(scene.NodeRemovedEvent, lambda *_: self._choose_again()),
                # The real one rebuilds its rows then, and loses its choice.
                scene.AddObserver(scene.EndImportEvent, lambda *_: self.setCurrentNode(None)),
            ]
        self.setEnabled(scene is not None)
        self._choose_again()

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        nodes = [] if self._scene is None else self._scene.GetNodes()
        self._nodes = [None] * self.noneEnabled + [each for each in nodes if self._lists(each)]
        if node not in self._nodes:
            node = self._nodes[0] if self._nodes else None
        row = self._box.currentIndex()
        self._box.clear()
        self._box.addItems(each.GetName() if each else self.noneDisplay for each in self._nodes)
        self._box.setCurrentIndex(self._nodes.index(node) if self._nodes else -1)
        if node is not self._current or row != self._box.currentIndex():
            self._current = node
            self.currentNodeChanged.emit(node)

    def _choose_again(self):
        self.setCurrentNode(self._current)

    def _lists(self, node):
        is_a = node.IsA if self.showChildNodeTypes else node.GetClassName().__eq__
        return (
            any(map(is_a, self.nodeTypes))
            and not node.GetHideFromEditors()
            and all(
                node.GetAttribute(name) == value
                for node_type, name, value in self._attributes
                if node.IsA(node_type)
            )
        )


class qMRMLPlotView(QtWidgets.QWidget):
    SIGNALS = ("dataSelected(vtkStringArray*,vtkCollection*)",)
    dataSelected = pyqtSignal(object, object)

    def _click(self, series, row):
        """What the real view sends when the user selects one point."""
        ids, rows, selections = vtk.vtkStringArray(), vtk.vtkIdTypeArray(), vtk.vtkCollection()
        ids.InsertNextValue(series.GetID())
        rows.InsertNextValue(row)
        selections.AddItem(rows)
        self.dataSelected.emit(ids, selections)


class ctkPathLineEdit(StandIn, QtWidgets.QWidget):
    SIGNALS = ("currentPathChanged(QString)", "validInputChanged(bool)")
    Dirs = 0x001
    currentPathChanged = pyqtSignal(str)
    validInputChanged = pyqtSignal(bool)
    filters = stored(int, "filters", 0)
    showHistoryButton = stored(bool, "showHistoryButton", True)
    currentPath = pyqtProperty(
        str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path), user=True
    )

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit, self._valid = QtWidgets.QLineEdit(), False
        self._edit.textChanged.connect(self._announce)
        browse = QtWidgets.QToolButton()
        browse.setText("...")
        self._fill_with(self._edit, browse)

    def _announce(self, path):
        """The real one's validator takes no empty text, which is then not sent as a path."""
        was_valid, self._valid = self._valid, bool(path)
        if self._valid:
            self.currentPathChanged.emit(path)
        if self._valid != was_valid:
            self.validInputChanged.emit(self._valid)


class ctkCollapsibleButton(StandIn, QtWidgets.QAbstractButton):
    def __init__(self, parent=None):
        super().__init__(parent)
        self._collapsed = False
        self.setContentsMargins(0, 24, 0, 0)
        self.clicked.connect(lambda: self._collapse(not self._collapsed))

    def _collapse(self, collapsed):
        self._collapsed = collapsed
        self.setMaximumHeight(24 if collapsed else QtWidgets.QWIDGETSIZE_MAX)

    collapsed = pyqtProperty(bool, lambda self: self._collapsed, _collapse)

    def minimumSizeHint(self):
        return QtCore.QSize(0, 24)

    def paintEvent(self, event):
        option = QtWidgets.QStyleOptionButton()
        option.initFrom(self)
        option.rect = QtCore.QRect(0, 0, self.width(), 24)
        option.text = ("\u25b8 " if self._collapsed else "\u25be ") + self.text()
        QtWidgets.QStylePainter(self).drawControl(QtWidgets.QStyle.CE_PushButton, option)


STAND_INS = (qMRMLNodeComboBox, ctkPathLineEdit, ctkCollapsibleButton)
