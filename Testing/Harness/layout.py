"""A stand-in for the layout manager, round real view nodes and real slice logics."""

import slicer
import vtk

from . import core, widgets
from .pythonqt import wrap


class PlotWidget:
    def __init__(self):
        self._view = widgets.qMRMLPlotView()

    def mrmlPlotViewNode(self):
        node = slicer.vtkMRMLPlotViewNode()
        node.SetSingletonTag("PlotView1")
        scene = slicer.mrmlScene
        return scene.GetSingletonNode(node) or scene.AddNode(node)

    def plotView(self):
        return wrap(self._view)


class LayoutManager:
    def __init__(self):
        self.layout, self._plot = None, PlotWidget()
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(core.start().application_logic)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.AddSliceNode("Red")

    def setLayout(self, layout):
        self.layout = layout

    def plotWidget(self, index):
        assert self.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalPlotView
        return [self._plot][index]

    def mrmlSliceLogics(self):
        logics = vtk.vtkCollection()
        logics.AddItem(self._logic)
        return logics

    def _close(self):
        nodes = self._logic.GetSliceNode(), self._logic.GetSliceCompositeNode()
        self._logic.SetMRMLScene(None)
        for node in nodes:
            slicer.mrmlScene.RemoveNode(node)
