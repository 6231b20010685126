"""The pytest fixtures. They skip, with the reason, only where a package cannot be imported."""

import sys

import pytest


def require(package):
    """Qt's wheel also needs system libraries, so any ImportError counts."""
    pytest.importorskip(package, exc_type=ImportError)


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
    # These hold this test's stand-ins, and must not reach a test that has others or none.
    for name in [name for name in sys.modules if name.startswith("diffusion_priors.scene")]:
        del sys.modules[name]
    if "diffusion_priors" in sys.modules:
        vars(sys.modules["diffusion_priors"]).pop("scene", None)


@pytest.fixture
def app(scene, monkeypatch, tmp_path_factory):
    """The `Application`. An exception in a slot or an observer fails the test."""
    require("PyQt5.QtWidgets")
    from .application import Application

    application = Application(monkeypatch, tmp_path_factory.mktemp("Slicer tëmp 脑"))
    yield application
    application.close()
