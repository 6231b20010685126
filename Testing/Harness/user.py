"""Someone at a module's panel, who can only use what is on show and enabled."""

import slicer
from PyQt5 import QtCore, QtWidgets
from PyQt5.QtTest import QTest

from .pythonqt import unwrap, wrap


class User:
    def __init__(self, app, kind, folder=None):
        self.app, self.name = app, f"Diffusion{kind.title()}Prior"
        self.widget = app.open(self.name, folder)
        self.root = unwrap(self.widget.parent)
        self.root.resize(440, 760)

    @property
    def bench(self):
        return self.widget.window.bench

    @property
    def status(self):
        return self["statusLabel"].text

    def __getitem__(self, name):
        (widget,) = self.root.findChildren(QtWidgets.QWidget, name)
        return wrap(widget)

    def reach(self, name):
        """Open the tab and the folds that hold a widget."""
        widget, tabs = unwrap(self[name]), unwrap(self["tabs"])
        holder = widget
        while holder := holder.parentWidget():
            if tabs.indexOf(holder) >= 0:
                tabs.setCurrentWidget(holder)
            elif holder.property("collapsed"):
                holder.setProperty("collapsed", False)
        self.app.wait(lambda: True)
        assert widget.isVisible() and widget.isEnabled(), f"{name}: {widget.toolTip()}"
        return widget

    def press(self, name):
        """Click, without waiting for the work that this starts."""
        self.app.turn(self.reach(name).click)

    def click(self, name):
        self.press(name)
        self.settle()

    def settle(self):
        self.app.wait(lambda: self.bench.job is None and not self.bench.fit.pause.active)
        self.app.wait(lambda: True)

    def wait_for(self, percent):
        """Until the running job has come so far."""
        self.app.wait(lambda: self.bench.job is None or self.bench.done * 100 >= percent)
        assert self.bench.job is not None, self.status

    def enter(self, **values):
        """Type into fields, tick boxes, move sliders and choose nodes, by the widgets' names."""
        for name, value in values.items():
            widget = self.reach(name)
            if hasattr(widget, "setCurrentNode"):
                widget.setCurrentNode(value)
                assert widget.currentNode() is value, f"{name} does not offer it"
            else:
                field = widget.metaObject().userProperty().name()
                widget.setProperty(field, value if isinstance(value, int | float) else str(value))
            self.app.wait(lambda: True)

    def tick(self, name, text):
        (item,) = self.reach(name).findItems(text, QtCore.Qt.MatchExactly)
        item.setCheckState(QtCore.Qt.Checked)

    def click_row(self, name, row):
        table = self.reach(name)
        centre = table.visualItemRect(table.item(row, 0)).center()
        QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, pos=centre)
        self.settle()

    def rows(self, name):
        table = unwrap(self[name])
        columns = range(table.columnCount())
        return [[table.item(row, at).text() for at in columns] for row in range(table.rowCount())]

    def load_model(self, path):
        self.app.answers.append(path)
        self.click("loadButton")

    def segment(self, scan):
        self.enter(volumeSelector=scan)
        self.click("applyButton")
        return self["outputSelector"].currentNode()

    def place(self, point):
        """Click in a slice view."""
        logic = slicer.app.applicationLogic()
        interaction = logic.GetInteractionNode()
        assert interaction.GetCurrentInteractionMode() == interaction.Place
        node = slicer.mrmlScene.GetNodeByID(logic.GetSelectionNode().GetActivePlaceNodeID())
        node.AddControlPointWorld(point)
        self.settle()
        return node

    def drag(self, markups, index, point):
        markups.InvokeEvent(markups.PointStartInteractionEvent)
        markups.SetNthControlPointPositionWorld(index, point)
        markups.InvokeEvent(markups.PointEndInteractionEvent)
        self.settle()
