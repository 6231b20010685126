"""The pytest fixtures. They skip only where a package is not installed."""

from importlib.util import find_spec

import pytest


def require(package):
    if find_spec(package) is None:
        pytest.skip(f"{package} is not installed: pip install '.[slicer-test]'")


@pytest.fixture
def scene(monkeypatch, tmp_path_factory):
    """An empty real scene, also at `slicer.mrmlScene`, with `slicer.modules.<name>.logic()`."""
    require("slicer_core")
    import slicer

    from . import core

    started = core.start()
    scratch = tmp_path_factory.mktemp("slicer")
    started.application_logic.SetTemporaryPath(str(scratch))
    started.scene.GetCacheManager().SetRemoteCacheDirectory(str(scratch / "cache"))
    monkeypatch.setattr(slicer, "mrmlScene", started.scene, raising=False)
    monkeypatch.setattr(slicer, "modules", core.modules(), raising=False)
    yield started.scene
    started.scene.Clear()


@pytest.fixture
def app(scene, monkeypatch, tmp_path_factory):
    """The `Application`. An exception in a slot or an observer fails the test."""
    require("PyQt5")
    from .application import Application

    application = Application(monkeypatch, tmp_path_factory.mktemp("Slicer tëmp 脑"))
    yield application
    application.close()
