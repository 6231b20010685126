"""Files appear whole or not at all."""

import errno
import subprocess
import sys

import pytest
import SimpleITK as sitk
from inputs.user_files import ball, image_of

from diffusion_priors.errors import InputError
from diffusion_priors.files.output import whole_file
from diffusion_priors.files.segmentations import read_labels, write_labels

KILLED_WHILE_WRITING = """
import os, sys
from diffusion_priors.files.output import whole_file
with whole_file(sys.argv[1]) as temporary:
    temporary.write_text("half")
    os._exit(9)
"""


def test_row34_a_kill_leaves_no_half_file_and_the_next_write_tidies_up(tmp_path):
    path = tmp_path / "[a].csv"
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path]).returncode == 9
    assert [file.name[0] for file in tmp_path.iterdir()] == ["."]
    with whole_file(path) as temporary:
        temporary.write_text("whole")
    assert list(tmp_path.iterdir()) == [path]


def test_row34_a_full_disk_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(InputError, match=r"a\.csv.*No space"), whole_file(path, True) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_row34_a_nifti_that_itk_cut_short_in_silence_is_not_delivered(tmp_path, monkeypatch):
    write = sitk.WriteImage

    def write_short(image, name):
        write(image, name)
        (file,) = tmp_path.iterdir()
        file.write_bytes(file.read_bytes()[:-20])

    monkeypatch.setattr(sitk, "WriteImage", write_short)
    with pytest.raises(InputError, match="could not be written"):
        write_labels(tmp_path / "a.nii.gz", read_labels(image_of(ball())))
    assert not list(tmp_path.iterdir())


def test_row34_a_file_is_replaced_only_on_request_even_if_it_appears_meanwhile(tmp_path):
    path = tmp_path / "a.csv"
    with pytest.raises(InputError, match="--overwrite"), whole_file(path) as temporary:
        temporary.write_text("ours")
        path.write_text("the user's")
    assert path.read_text() == "the user's"
    with whole_file(path, overwrite=True) as temporary:
        temporary.write_text("ours")
    assert path.read_text() == "ours"
