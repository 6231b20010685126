"""The pytest fixtures. They skip, with the reason, only where a package cannot be imported."""

import pytest


def require(package):
    """Qt's wheel also needs system libraries, so any ImportError counts."""
    pytest.importorskip(package, exc_type=ImportError)


@pytest.fixture
def scene(monkeypatch, tmp_path_factory):
    """An empty real scene, also at `slicer.mrmlScene`, with `slicer.modules.<name>.logic()`."""
    require("slicer_core")
    from . import core

    yield core.attach(monkeypatch, tmp_path_factory.mktemp("slicer"))
    core.forget()


@pytest.fixture
def app(scene, monkeypatch, tmp_path_factory):
    """The `Application`. An exception in a slot or an observer fails the test."""
    require("PyQt5.QtWidgets")
    from .application import Application

    application = Application(monkeypatch, tmp_path_factory.mktemp("Slicer tëmp 脑"))
    yield application
    application.close()
