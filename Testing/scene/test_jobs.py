"""Long work: the window lives, and Cancel, a crash or a closed scene leave nothing behind."""

import tempfile

import psutil
import pytest
from Harness import data

shape_only = pytest.mark.parametrize("kind", ["shape"])


@pytest.fixture
def training(user, app, cohort_3d, tmp_path, monkeypatch):
    """The worker process of a long training, under way in a folder with an awkward name."""
    folder = tmp_path / "tëmp 脑"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = data.contents()
    train = cohort_3d / "train"
    user.enter(imagesFolder=train / "images", labelsFolder=train / "labels", effortBox=10)
    user.press("trainButton")
    user.wait_for(percent=1)
    worker = psutil.Process(user.bench.job.task.process.pid).children()[0]
    yield worker
    assert not worker.is_running() and user.bench.job is None
    assert data.contents() == before and list(folder.iterdir()) == []


def test_cancel_stops_the_worker(user, app, training):
    user.click("cancelButton")
    assert user.status == "Cancelled." and app.dialogs == []
    assert user["trainButton"].enabled and not user["cancelButton"].visible


@shape_only
def test_a_crash_gives_a_readable_message(user, app, training):
    training.kill()
    user.settle()
    (message,) = app.dialogs
    assert message.startswith("The work stopped unexpectedly") and "memory" in message
    assert user["trainButton"].enabled


@shape_only
def test_closing_the_scene_ends_the_job(user, app, training, scene):
    scene.Clear()
    user.settle()
    assert user["labelsFolder"].currentPath == "" and app.dialogs == []


@shape_only
def test_reloading_the_module_ends_the_job_and_keeps_the_settings(user, app, training, kind):
    from Harness.user import User

    app.unload(user.widget)
    again = User(app, kind)
    assert again["effortBox"].value == 10
    again.enter(effortBox=2)
    assert user["effortBox"].value == 10  # The old panel no longer listens.


@shape_only
def test_a_file_that_is_no_model_is_refused(user, app, model_file, tmp_path):
    (tmp_path / "cut.dprior").write_bytes(model_file.read_bytes()[:5000])
    before = data.contents()
    user.load_model(tmp_path / "cut.dprior")
    assert "cut.dprior" in app.dialogs.pop() and data.contents() == before

    user.load_model(model_file)
    node = user["modelSelector"].currentNode()
    user.enter(modelSelector=None)
    node.SetText("é")
    user.enter(modelSelector=node)
    assert "its node was edited" in user.status and not user["saveButton"].enabled
