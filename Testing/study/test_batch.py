# ruff: noqa: F811
import errno
import itertools
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from study.batches import (  # noqa: F401
    copy_scans,
    draw_square,
    files_in,
    model,
    rows_in,
    scans,
    statuses,
)

from diffusion_priors import InputError, ShapePrior, load_model
from diffusion_priors.files.records import load_record
from diffusion_priors.models.quality import Calibration
from diffusion_priors.study import batch
from diffusion_priors.study.batch import repair_batch, segment_batch
from diffusion_priors.study.results import read_results, scan_of


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def forbid_work(monkeypatch):
    monkeypatch.setattr(batch, "process", lambda *_: pytest.fail("The work began."))


def test_the_table_measures_the_files(model, scans, out):
    segment_batch(model, scans, out, format="nii.gz")
    rows, structures = rows_in(out / "results.csv"), load_model(model).structures
    assert ",".join(rows[0]) == "case,structure,volume_mm3,area_mm2,quality,status,message"
    for row, (case, structure) in zip(rows, itertools.product("abc", structures), strict=True):
        shapes = sitk.LabelShapeStatisticsImageFilter()
        shapes.Execute(sitk.ReadImage(out / f"{case}.nii.gz"))
        assert (row["case"], row["structure"]) == (case, structure.name)
        assert float(row["volume_mm3"]) == pytest.approx(shapes.GetPhysicalSize(structure.value))
        assert 0 <= float(row["quality"]) <= 1


def test_a_scan_gives_the_same_result_alone_in_a_batch_and_from_python(model, scans, tmp_path):
    segment_batch(model, scans, tmp_path / "all", format="nii.gz")
    segment_batch(load_model(model), scans / "c.nii.gz", tmp_path / "one", format="nii.gz")
    assert (tmp_path / "all/c.nii.gz").read_bytes() == (tmp_path / "one/c.nii.gz").read_bytes()
    direct = sitk.GetArrayFromImage(load_model(model).segment(scans / "c.nii.gz").labels)
    saved = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "one/c.nii.gz"))
    assert direct.any() and np.array_equal(saved.squeeze(), direct.squeeze())


@pytest.mark.parametrize("count", [1, 4])
def test_hidden_files_are_no_cases(model, cohort_2d, tmp_path, out, count):
    folder = copy_scans(cohort_2d, tmp_path / "scans", "abcd"[:count])
    for name in ("._a.nii.gz", ".DS_Store", "Thumbs.db"):
        (folder / name).write_bytes(b"\0\5\26\7")
    done = segment_batch(model, folder, out)
    assert (done.processed, done.failed) == (list("abcd"[:count]), {})


def test_a_bad_case_fails_alone_and_is_tried_again(model, scans, out):
    whole = (scans / "b.nii.gz").read_bytes()
    (scans / "b.nii.gz").write_bytes(whole[:200])
    done = segment_batch(model, scans, out)
    assert list(done.failed) == ["b"] and "b.nii.gz" in done.failed["b"]
    assert sorted(path.name for path in out.glob("*.nrrd")) == ["a.seg.nrrd", "c.seg.nrrd"]
    (scans / "b.nii.gz").write_bytes(whole)
    done = segment_batch(model, scans, out)
    assert (done.processed, done.failed) == (["b"], {})


def test_a_rerun_repeats_only_what_changed(model, scans, out, tmp_path):
    segment_batch(model, scans, out)
    before = files_in(out)
    os.utime(scans / "a.nii.gz", (0, 0))
    assert segment_batch(shutil.copy(model, tmp_path / "copy.dprior"), scans, out).processed == []
    assert files_in(out) == before
    shutil.copy(scans / "a.nii.gz", scans / "b.nii.gz")
    (out / "c.seg.nrrd").unlink()
    assert segment_batch(model, scans, out).processed == ["b", "c"]
    assert (out / "b.seg.nrrd").read_bytes() == before["a.seg.nrrd"]


@pytest.mark.parametrize("change", [{"prior_weight": 0}, {"mirror": True}, {"spacing": 1.1}])
def test_a_changed_setting_repeats_the_case(model, scans, out, change):
    segment_batch(model, scans / "a.nii.gz", out)
    assert segment_batch(model, scans / "a.nii.gz", out, **change).processed == ["a"]


def test_a_changed_model_repeats_the_case(model, scans, out):
    segment_batch(model, scans / "a.nii.gz", out)
    record = load_record(model, {"shape": ShapePrior.record_type()})
    record.trained = replace(record.trained, calibration=Calibration(prior_weight=1.234))
    assert segment_batch(ShapePrior.from_record(record), scans / "a.nii.gz", out).processed == ["a"]


def test_changed_voxels_behind_an_unchanged_header_repeat_the_case(model, scans, out, tmp_path):
    sitk.WriteImage(sitk.ReadImage(scans / "a.nii.gz"), tmp_path / "a.mhd")
    segment_batch(model, tmp_path / "a.mhd", out)
    sitk.WriteImage(sitk.ReadImage(scans / "b.nii.gz"), tmp_path / "b.mhd")
    shutil.copy(tmp_path / "b.raw", tmp_path / "a.raw")
    assert segment_batch(model, tmp_path / "a.mhd", out).processed == ["a"]


def test_another_format_leaves_one_file_for_the_case(model, scans, out):
    segment_batch(model, scans / "a.nii.gz", out)
    segment_batch(model, scans / "a.nii.gz", out, format="nii.gz")
    assert [path.name for path in out.glob("a.*")] == ["a.nii.gz"]


def test_moved_scans_are_not_repeated_and_are_found_again(model, scans, out, tmp_path):
    segment_batch(model, scans, out)
    moved = scans.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="no longer at"):
        scan_of(out, "a")
    assert segment_batch(model, moved, out).processed == []
    assert scan_of(out, "a") == moved / "a.nii.gz"


def test_a_second_batch_adds_to_the_table(model, scans, out):
    segment_batch(model, scans / "b.nii.gz", out)
    segment_batch(model, scans / "a.nii.gz", out)
    assert list(statuses(out)) == ["a", "b"]


def test_an_edited_result_outlives_new_settings_until_overwrite_is_asked_for(model, scans, out):
    segment_batch(model, scans, out)
    original = (out / "b.seg.nrrd").read_bytes()
    area = draw_square(out / "b.seg.nrrd", 5)
    edited = (out / "b.seg.nrrd").read_bytes()
    assert segment_batch(model, scans, out, prior_weight=0).processed == ["a", "c"]
    assert (out / "b.seg.nrrd").read_bytes() == edited
    row = next(row for row in read_results(out) if row.case == "b")
    assert (row.status, row.volume_mm3) == ("corrected", pytest.approx(area))
    segment_batch(model, scans / "b.nii.gz", out, overwrite=True)
    assert (out / "b.seg.nrrd").read_bytes() == original
    assert statuses(out)["b"] != "corrected"


def test_a_result_that_is_edited_during_the_run_is_kept(model, scans, out):
    segment_batch(model, scans, out)
    edits = []

    def edit_once_at_work(done, step):
        if step.startswith("1 of") and not edits:
            draw_square(out / "c.seg.nrrd", 5)
            edits.append((out / "c.seg.nrrd").read_bytes())

    segment_batch(model, scans, out, prior_weight=0, progress=edit_once_at_work)
    assert [(out / "c.seg.nrrd").read_bytes()] == edits
    assert statuses(out)["c"] == "corrected"


def test_an_unreadable_edit_is_kept_and_flagged(model, scans, out):
    segment_batch(model, scans / "a.nii.gz", out)
    (out / "a.seg.nrrd").write_text("mine")
    (row, *_) = segment_batch(model, scans / "a.nii.gz", out).rows
    assert (row.status, row.volume_mm3) == ("flagged", None)
    assert (out / "a.seg.nrrd").read_text() == "mine"


@pytest.mark.parametrize("name", ["c.seg.nrrd", "results.csv", "report.html"])
def test_a_file_of_the_users_is_refused_before_any_work(model, scans, out, monkeypatch, name):
    out.mkdir()
    (out / name).write_text("mine")
    with monkeypatch.context() as patch, pytest.raises(InputError, match=f"{name}.*--overwrite"):
        forbid_work(patch)
        segment_batch(model, scans, out, report=True)
    assert files_in(out) == {name: b"mine"}
    segment_batch(model, scans / "c.nii.gz", out, report=name == "report.html", overwrite=True)
    assert (out / name).read_bytes() != b"mine"


def test_inputs_are_never_replaced_even_with_overwrite(model, scans):
    before = files_in(scans)
    with pytest.raises(InputError, match="among the inputs"):
        segment_batch(model, scans, scans, overwrite=True)
    with pytest.raises(InputError, match="would replace the input"):
        segment_batch(model, scans / "a.nii.gz", scans, format="nii.gz", overwrite=True)
    assert files_in(scans) == before


def test_results_may_lie_beside_scans_but_not_among_the_folders_of_cases(model, scans, tmp_path):
    for expected in (["a", "b", "c"], []):
        assert segment_batch(model, scans, scans / "out").processed == expected
    (tmp_path / "study/p1").mkdir(parents=True)
    shutil.copy(scans / "a.nii.gz", tmp_path / "study/p1")
    with pytest.raises(InputError, match="among the inputs"):
        segment_batch(model, tmp_path / "study", tmp_path / "study/out")


def test_two_inputs_with_one_case_name_are_refused(model, scans, cohort_2d, tmp_path, out):
    other = copy_scans(cohort_2d, tmp_path / "other", "a")
    with pytest.raises(InputError, match="one case name"):
        segment_batch(model, [scans, other], out)
    assert not out.exists()


def test_a_bad_hint_or_output_is_refused_before_any_work(model, scans, out, monkeypatch):
    forbid_work(monkeypatch)
    with pytest.raises(InputError, match=r"box\.mrk\.json"):
        segment_batch(model, scans, out, hint=out / "box.mrk.json")
    out.write_text("mine")
    with pytest.raises(InputError, match="no folder can be written"):
        segment_batch(model, scans, out)


def test_a_full_disk_fails_the_case_and_keeps_its_earlier_result(model, scans, out, monkeypatch):
    segment_batch(model, scans / "a.nii.gz", out)
    before = files_in(out)
    write_bytes = Path.write_bytes

    def fill_up(path, data):
        write_bytes(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    done = segment_batch(model, scans / "a.nii.gz", out, prior_weight=0)
    assert "No space left" in done.failed["a"]
    assert files_in(out) | {"results.csv": b""} == before | {"results.csv": b""}


def test_a_kill_between_any_two_changes_is_mended_by_a_rerun(model, scans, tmp_path, monkeypatch):
    """Copies of the folder after each rename and removal stand for kills at those moments."""
    scan, out, moments = scans / "a.nii.gz", tmp_path / "out", []
    segment_batch(model, scan, out, prior_weight=0)

    def with_a_copy(change):
        def changed(path, *args, **options):
            existed = path.exists()
            change(path, *args, **options)
            if existed and out in path.parents:
                moments.append(shutil.copytree(out, tmp_path / f"moment {len(moments)}"))

        return changed

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, with_a_copy(getattr(Path, name)))
        segment_batch(model, scan, out)
    assert len(moments) > 5
    for moment in moments:
        segment_batch(model, scan, moment)
        assert files_in(moment) == files_in(out)


def test_a_cancelled_batch_lists_what_is_finished_and_what_is_not(model, scans, out):
    def cancel(done, step):
        if step.startswith("1 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segment_batch(model, scans, out, progress=cancel)
    assert [case for case, status in statuses(out).items() if status == "failed"] == ["b", "c"]
    assert segment_batch(model, scans, out).processed == ["b", "c"]


def test_a_small_batch_starts_no_worker(model, scans, out, monkeypatch):
    monkeypatch.setattr(batch, "run_in_workers", lambda *_: pytest.fail("Workers started."))
    assert segment_batch(model, scans, out, jobs=8).processed == ["a", "b", "c"]


def test_workers_give_the_same_files_under_any_path(model, cohort_2d, tmp_path, monkeypatch):
    folder = copy_scans(cohort_2d, tmp_path / "my scans é", [f"Zoë 患者 {n}" for n in range(10)])
    segment_batch(model, folder, tmp_path / "here")
    monkeypatch.setattr(batch, "run_here", lambda *_: pytest.fail("No workers started."))
    done = segment_batch(model, folder, tmp_path / "résultats 结果", jobs=2)
    assert len(done.processed) == 10 and not done.failed
    assert files_in(tmp_path / "résultats 结果") == files_in(tmp_path / "here")


def test_the_wavelet_model_writes_landmarks_too(wavelet_model_file, cohort_3d, out):
    labels = next((cohort_3d / "test/labels").iterdir())
    (case,) = repair_batch(wavelet_model_file, labels, out).processed
    assert {path.name for path in out.glob(f"{case}.*")} == {f"{case}.seg.nrrd", f"{case}.mrk.json"}
