from importlib.util import find_spec

import pytest
from Harness.fixtures import app, scene  # noqa: F401

# slicer-core has no wheel for Linux on Arm.
collect_ignore_glob = [] if find_spec("slicer_core") else ["test_*.py"]


@pytest.fixture(params=["shape", "wavelet"])
def kind(request):
    return request.param


@pytest.fixture
def model_file(kind, request):
    return request.getfixturevalue(f"{kind}_model_file")


@pytest.fixture
def logic(scene, kind, monkeypatch):  # noqa: F811
    """A module's Logic, with no `qt`, `ctk`, `slicer.app` or `slicer.i18n` to lean on."""
    from Harness import scripted

    name = f"Diffusion{kind.title()}Prior"
    return getattr(scripted.load(name, monkeypatch), name + "Logic")()


@pytest.fixture
def user(app, kind):  # noqa: F811
    from Harness.user import User

    return User(app, kind)


@pytest.fixture
def case(scene, cohort_3d):  # noqa: F811
    """An unseen scan and its true segmentation, as nodes."""
    from Harness import data

    return data.load_case(cohort_3d / "test", "case100")
