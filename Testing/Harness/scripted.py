"""A stand-in for `slicer.ScriptedLoadableModule`, which slicer-core lacks."""

import importlib.util
import sys
import unittest
from pathlib import Path

import slicer

ROOT = Path(__file__).parents[2]


def load(name, monkeypatch, folder=None):
    """Run a module's file as Slicer does, with no stand-in but this one."""
    monkeypatch.setitem(sys.modules, "slicer.ScriptedLoadableModule", sys.modules[__name__])
    spec = importlib.util.spec_from_file_location(name, Path(folder or ROOT / name, f"{name}.py"))
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, module)
    spec.loader.exec_module(module)
    return module


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__

    def resourcePath(self, filename):
        return str(Path(self.parent.path).parent / "Resources" / filename)


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent, self.layout = parent, parent.layout()

    def resourcePath(self, filename):
        return str(Path(sys.modules[self.moduleName].__file__).parent / "Resources" / filename)

    def setup(self):
        """The application adds its developer buttons here."""

    def cleanup(self):
        """Called before the module is unloaded or reloaded."""


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node.SetName(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)
