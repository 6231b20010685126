"""The application round the core: `qt`, `ctk`, `slicer.app`, dialogs, and loading modules."""

import locale
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
import slicer
from PyQt5 import QtCore, QtGui, QtWidgets, uic

from . import core, data, scripted, widgets
from .layout import LayoutManager
from .pythonqt import WrappedClass, unwrap, wrap


@cache
def qt_application():
    before = locale.setlocale(locale.LC_ALL)
    application = QtWidgets.QApplication(["Slicer", "-platform", "offscreen", "-style", "fusion"])
    locale.setlocale(locale.LC_ALL, before)  # Qt changes it for the whole process.
    return application


def module_of(name, **members):
    module = ModuleType(name)
    vars(module).update(members)
    return module


def qt_class(name):
    for package in (QtCore, QtGui, QtWidgets):
        if name.startswith("Q") and hasattr(package, name):
            return WrappedClass(getattr(package, name))
    raise AttributeError(name)


class Application:
    """Patches the process to look like Slicer's, and plays the user's part in dialogs."""

    def __init__(self, monkeypatch, scratch):
        self.monkeypatch, self.scratch = monkeypatch, scratch
        self.answers = []
        """What the user will reply to the next dialogs: True or False, or a file's path."""
        self.dialogs, self.installed, self.opened, self.faults = [], [], [], []
        self.samples, self.widgets = {}, []
        self.selected_module = self.exit_status = None
        self.longest_hold = 0.0
        self._qt = qt_application()
        self._add_modules()
        self._add_application()
        self._add_launcher()
        # Qt and VTK print an exception in a slot or an observer, and carry on.
        monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: self.faults.append(error))

    def _add_modules(self):
        dialog = SimpleNamespace(getOpenFileName=self._ask_path, getSaveFileName=self._ask_path)
        desktop = SimpleNamespace(openUrl=lambda url: self.opened.append(url.toLocalFile()))
        samples = SimpleNamespace(registerCustomSampleDataSource=self._add_sample)
        modules = [
            module_of("qt", __getattr__=qt_class, QFileDialog=dialog, QDesktopServices=desktop),
            module_of("ctk", ctkPathLineEdit=WrappedClass(widgets.ctkPathLineEdit)),
            module_of("SampleData", SampleDataLogic=samples),
            module_of("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text),
            # Designer files name each custom widget's header, which PyQt imports as a module.
            *(module_of(each.__name__, **{each.__name__: each}) for each in widgets.STAND_INS),
        ]
        for module in modules:
            self.monkeypatch.setitem(sys.modules, module.__name__, module)

    def _add_application(self):
        self.layout = LayoutManager()
        app = SimpleNamespace(
            applicationName="Slicer",
            temporaryPath=str(self.scratch),
            cachePath=str(self.scratch / "cache"),
            applicationLogic=lambda: core.start().application_logic,
            layoutManager=lambda: self.layout,
            testingEnabled=lambda: False,
            connect=self._on_startup,
        )
        self.monkeypatch.setattr(slicer, "app", app, raising=False)
        for name, function in {
            "loadUI": lambda path: wrap(uic.loadUi(path)),
            "loadVolume": data.load_volume,
            "loadSegmentation": data.load_segmentation,
            "mainWindow": lambda: wrap(QtWidgets.QWidget()),
            "messageBox": self._message_box,
            "pip_install": self.installed.append,
            "selectModule": self._select_module,
            "getModuleWidget": lambda name: next(w for w in self.widgets if w.moduleName == name),
            "exit": lambda status: setattr(self, "exit_status", status),
        }.items():
            self.monkeypatch.setattr(slicer.util, name, function)

    def _add_launcher(self):
        """Like the real PythonSlicer, it starts Python as a child that outlives a kill."""
        if os.name == "nt":
            (self.scratch / "PythonSlicer.bat").write_text(f'@"{sys.executable}" %*\n')
        else:
            launcher = self.scratch / "PythonSlicer"
            launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
            launcher.chmod(0o755)
        self.monkeypatch.setenv("PATH", str(self.scratch), prepend=os.pathsep)

    def _on_startup(self, signature, function):
        assert signature == "startupCompleted()"
        function()

    def _select_module(self, name):
        self.selected_module = name
        if name == "SegmentEditor":
            editor = slicer.vtkMRMLSegmentEditorNode()
            editor.SetSingletonTag(name)
            slicer.mrmlScene.AddNode(editor)

    def _add_sample(self, **source):
        self.samples[source["sampleName"]] = SimpleNamespace(**source)

    def _ask_path(self, parent, caption, folder, filters):
        return str(self.answers.pop(0))

    def _message_box(self, text, standardButtons, **options):
        box = QtWidgets.QMessageBox
        self.dialogs.append(text)
        if not standardButtons & box.Cancel:
            return box.Ok
        return box.Ok if self.answers.pop(0) else box.Cancel

    def load(self, name, folder=None):
        """A module's file, run as Slicer runs it, with its module class made."""
        module = scripted.load(name, self.monkeypatch, folder)
        description = SimpleNamespace(path=module.__file__)
        getattr(module, name)(description)
        setattr(slicer.modules, name.lower(), description)
        return module

    def open(self, name, folder=None):
        """A module's widget, set up and entered."""
        parent = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(parent)
        widget = getattr(self.load(name, folder), name + "Widget")(wrap(parent))
        self.widgets.append(widget)
        widget.setup()
        widget.enter()
        parent.show()
        return widget

    def unload(self, widget):
        widget.exit()
        widget.cleanup()
        self.widgets.remove(widget)
        parent = unwrap(widget.parent)
        for selector in parent.findChildren(widgets.qMRMLNodeComboBox):
            selector.blockSignals(True)
            selector.setMRMLScene(None)
        parent.close()

    def wait(self, until, seconds=300):
        """Run the event loop until a condition holds."""
        deadline = time.monotonic() + seconds
        while True:
            self.turn(self._qt.processEvents)
            if until():
                return
            assert time.monotonic() < deadline, "waited too long"
            time.sleep(0.005)

    def turn(self, action):
        """Something that holds the event loop."""
        start = time.perf_counter()
        action()
        self.longest_hold = max(self.longest_hold, time.perf_counter() - start)
        self.raise_faults()

    def raise_faults(self):
        if self.faults:
            raise self.faults.pop(0)

    def close(self):
        for widget in list(self.widgets):
            self.unload(widget)
        self.layout._close()
        self.raise_faults()


@contextmanager
def standalone():
    """The application for a script, outside pytest."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        core.attach(patch, Path(scratch))
        application = Application(patch, Path(scratch))
        yield application
        application.close()
        core.forget()
