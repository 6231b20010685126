"""The scene as pictures, drawn off screen by Slicer's own displayable managers."""

import numpy as np
import slicer
import vtk
from vtkmodules.util.numpy_support import vtk_to_numpy

from . import core

_IN_BOTH = ("Markups", "ColorLegend")


class View:
    def __init__(self, node, factory, managers, size, *actors):
        self.renderer, self.window = vtk.vtkRenderer(), _window(size)
        self.window.AddRenderer(self.renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self.window)
        for actor in actors:
            self.renderer.AddViewProp(actor)
        factory.SetMRMLApplicationLogic(core.start().application_logic)
        for name in (*managers, *(f"vtkMRML{name}DisplayableManager" for name in _IN_BOTH)):
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, self.renderer)
        self._managers.SetMRMLDisplayableNode(node)


class SliceView(View):
    def __init__(self, logic, size):
        self._logic, self._mapper, actor = logic, vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        actor.SetMapper(self._mapper)
        logic.ResizeSliceNode(*size)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        managers = ["vtkMRMLSegmentationsDisplayableManager2D"]
        super().__init__(logic.GetSliceNode(), factory, managers, size, actor)

    def picture(self):
        self._mapper.SetInputConnection(self._logic.GetImageDataConnection())
        return _pixels(self.window)


class SpaceView(View):
    def __init__(self, size):
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLViewNode")
        node.SetLayoutName("1")
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        managers = [f"vtkMRML{name}DisplayableManager" for name in ("Camera", "View", "Model")]
        super().__init__(
            node, factory, [*managers, "vtkMRMLSegmentationsDisplayableManager3D"], size
        )
        camera = self.renderer.GetActiveCamera()
        camera.SetPosition(0, -250, 400)
        camera.SetViewUp(0, 1, 0)

    def picture(self):
        self.renderer.ResetCameraClippingRange()
        return _pixels(self.window)


def chart_picture(node, size):
    """A chart node drawn by vtkChartXY, the class inside Slicer's plot view."""
    view, chart = vtk.vtkContextView(), vtk.vtkChartXY()
    view.SetRenderWindow(_window(size))
    view.GetScene().AddItem(chart)
    chart.SetShowLegend(True)
    chart.GetAxis(vtk.vtkAxis.BOTTOM).SetTitle(node.GetXAxisTitle())
    chart.GetAxis(vtk.vtkAxis.LEFT).SetTitle(node.GetYAxisTitle())
    for series in map(node.GetNthPlotSeriesNode, range(node.GetNumberOfPlotSeriesNodes())):
        plot = chart.AddPlot(chart.POINTS)
        table = series.GetTableNode().GetTable()
        plot.SetInputData(table, series.GetXColumnName(), series.GetYColumnName())
        plot.SetLabel(series.GetName())
        plot.SetColorF(*series.GetColor())
        plot.SetMarkerStyle(series.GetMarkerStyle())
        plot.SetMarkerSize(series.GetMarkerSize())
    return _pixels(view.GetRenderWindow())


def _window(size):
    window = vtk.vtkRenderWindow()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(*size)
    return window


def _pixels(window):
    window.Render()
    grabber = vtk.vtkWindowToImageFilter()
    grabber.SetInput(window)
    grabber.ReadFrontBufferOff()
    grabber.Update()
    pixels = vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars())
    return np.reshape(pixels, (*window.GetSize()[::-1], 3))[::-1].copy()
