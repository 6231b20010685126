"""Sample cohorts: a synthetic one that needs no network, and a public one by download."""

import hashlib
import tarfile
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..progress import Progress

_TRAINING_SEEDS, _UNSEEN_SEEDS = range(16), range(100, 104)


class Sample(NamedTuple):
    name: str
    folder: str
    images: str
    labels: str
    unseen: str
    """Scans to segment, which are not among the training cases."""
    url: str = ""
    md5: str = ""

    def fetch(self, cache: Path, progress: Progress) -> None:
        """Make the sample's folder in the cache, whole or not at all, unless it is there."""
        if (cache / self.folder).exists():
            return
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as unfinished:
            if self.url:
                self._download(Path(unfinished), progress)
            else:
                _synthesise(Path(unfinished, self.folder), progress)
            Path(unfinished, self.folder).rename(cache / self.folder)

    def _download(self, folder: Path, progress: Progress) -> None:
        archive, digest = folder / "sample.tar", hashlib.md5(usedforsecurity=False)
        try:
            with urllib.request.urlopen(self.url, timeout=30) as reply, archive.open("wb") as file:
                size = int(reply.headers.get("Content-Length", 0))
                while block := reply.read(2**18):
                    file.write(block)
                    digest.update(block)
                    progress(0.9 * file.tell() / size if size else 0.0, "Downloading")
        except OSError as error:
            raise InputError(
                f"{self.url} could not be downloaded ({error}). Check the network connection, "
                "or use the synthetic sample, which needs none."
            ) from error
        if digest.hexdigest() != self.md5:
            raise InputError(f"{self.url} arrived damaged: its checksum is wrong. Try again.")
        progress(0.9, "Unpacking")
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")


def _synthesise(folder: Path, progress: Progress) -> None:
    from ..models.synthetic import write_cohort

    progress(0.0, "Making synthetic cases")
    write_cohort(folder / "train", _TRAINING_SEEDS)
    write_cohort(folder / "unseen", _UNSEEN_SEEDS, occluded=True)


SAMPLES = [
    Sample("Synthetic cases", "Synthetic", "train/images", "train/labels", "unseen/images"),
    Sample(
        "Hippocampus MRI (download)",
        "Task04_Hippocampus",
        "imagesTr",
        "labelsTr",
        "imagesTs",
        "https://msd-for-monai.s3-us-west-2.amazonaws.com/Task04_Hippocampus.tar",
        "9d24dba78a72977dbd1d2e110310f31b",
    ),
]
