"""The container of the model file."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diffusion_priors.errors import InputError
from diffusion_priors.files import records
from diffusion_priors.files.records import load_record, save_record
from diffusion_priors.geometry.volume import Array, Grid


@dataclass(frozen=True)
class Sample:
    grid: Grid
    layers: list[tuple[Array, Array | None]]
    kind: Literal["a", "b"] = "a"
    summary: dict[str, float | int | str] = field(default_factory=dict)


SAMPLE = Sample(
    Grid((2, 3), np.eye(3)),
    [(np.arange(6, dtype=np.float16).reshape(2, 3).T, None), (np.ones(0, bool), np.array(7))],
    "b",
    {"k": 3, "weight": 2.0, "worst": float("inf"), "name": "é"},
)
CLASSES = {"sample": Sample}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "sample.dprior"
    save_record(path, SAMPLE, kind="sample")
    return path


def repacked(source, target, *, manifest=None, first_array=None, sign=False):
    with zipfile.ZipFile(source) as archive:
        content = json.loads(archive.read("manifest.json")) | (manifest or {})
        members = [archive.read(f"{index}.npy") for index in range(content["arrays"])]
    members[0] = first_array or members[0]
    if sign:
        content["sha256"] = records._checksum(content["content"], members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(content))
        for index, member in enumerate(members):
            archive.writestr(f"{index}.npy", member)
    return target


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_record_comes_back_with_its_types_and_gives_the_same_bytes(saved, tmp_path):
    loaded = load_record(saved, CLASSES)
    assert repr(loaded) == repr(SAMPLE)
    save_record(tmp_path / "again", loaded, kind="sample")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"manifest": {"version": records.VERSION + 1}}, "newer version.*Update"),
        ({"manifest": {"kind": "other"}}, "of the kind 'other'"),
        ({"first_array": npy(np.zeros((3, 3)))}, "checksum is wrong"),
        ({"manifest": {"content": {"fields": {"grid": 1}}}, "sign": True}, "damaged"),
        ({"first_array": npy(np.eye(3)).replace(b"3), }   ", b"9999), }"), "sign": True}, "claims"),
    ],
)
def test_row32_a_newer_or_altered_model_is_refused_with_the_cause(saved, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        load_record(repacked(saved, tmp_path / "changed", **change), CLASSES)


def test_row32_a_model_past_the_limits_is_refused(saved, tmp_path, monkeypatch):
    save_record(tmp_path / "vast", Sample(Grid((10**6, 10**6), np.eye(3)), []), kind="sample")
    with pytest.raises(InputError, match="voxels are past the limit"):
        load_record(tmp_path / "vast", CLASSES)
    monkeypatch.setattr(records, "MAX_MODEL_BYTES", 500)
    with pytest.raises(InputError, match="bytes are past the limit of 500"):
        load_record(saved, CLASSES)


def test_an_array_of_pickled_objects_is_refused_and_not_run(saved, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = repacked(saved, tmp_path / "m", first_array=npy(np.array([Marker()])), sign=True)
    with pytest.raises(InputError, match="not the plain numbers"):
        load_record(path, CLASSES)
    assert not (tmp_path / "ran").exists()


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_row32_a_truncated_or_mutated_model_gives_an_error_or_the_right_record(saved, data):
    content = saved.read_bytes()
    start = data.draw(st.integers(0, len(content) - 1))
    removed = data.draw(st.sampled_from([0, 1, 1, 1, 4, len(content)]))
    inserted = data.draw(st.binary(min_size=min(removed, 4) % 4, max_size=min(removed, 4) or 1))
    path = saved.with_name("mutated")
    path.write_bytes(content[:start] + inserted + content[start + removed :])
    try:
        assert repr(load_record(path, CLASSES)) == repr(SAMPLE)
    except InputError as error:
        assert str(error).startswith(str(path))
