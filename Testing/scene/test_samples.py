"""Sample data: made offline, or downloaded from a server on this machine."""

import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from diffusion_priors import InputError
from diffusion_priors.progress import silent
from diffusion_priors.scene.samples import SAMPLES


@pytest.fixture
def served(cohort_2d, tmp_path, monkeypatch):
    """The public sample, but with a small archive of the same layout on a loopback server."""
    public, archive = SAMPLES[1], tmp_path / "sample.tar"
    parts = {
        "train/images": public.images,
        "train/labels": public.labels,
        "test/images": public.unseen,
    }
    with tarfile.open(archive, "w") as file:
        for source, name in parts.items():
            file.add(cohort_2d / source, f"{public.folder}/{name}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/sample.tar"
        yield public._replace(url=url, md5=hashlib.md5(archive.read_bytes()).hexdigest())
        server.shutdown()


def test_a_download_is_unpacked_once(served, cohort_2d, tmp_path):
    served.fetch(tmp_path / "cache", silent)
    copy = tmp_path / "cache" / served.folder / served.images / "case003.nrrd"
    assert copy.read_bytes() == (cohort_2d / "train/images/case003.nrrd").read_bytes()
    (tmp_path / "sample.tar").unlink()
    served.fetch(tmp_path / "cache", silent)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [served.folder]


def test_a_failed_download_says_why_and_leaves_nothing(served, tmp_path):
    with pytest.raises(InputError, match="checksum is wrong"):
        served._replace(md5="0" * 32).fetch(tmp_path / "cache", silent)
    with pytest.raises(InputError, match=r"could not be downloaded .*404"):
        served._replace(url=served.url + ".gone").fetch(tmp_path / "cache", silent)
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize("kind", ["wavelet"])
def test_the_sample_data_module_fills_in_the_panel(user, app):
    assert list(app.samples) == [sample.name for sample in SAMPLES]
    source = app.samples["Synthetic cases"]
    source.customDownloader(source)
    user.settle()
    assert app.selected_module == user.name and user.status.startswith("The sample is ready")
    assert [row[1] for row in user.rows("caseTable")] == ["None"] * 16
    assert user["volumeSelector"].currentNode().GetName() == "case100"
    assert user["trainButton"].enabled and user["structureList"].count == 2
