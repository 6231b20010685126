# ruff: noqa: F811
import csv

import pytest
from study.batches import copy_scans, draw_square, model, rows_in, scans, statuses  # noqa: F401

from diffusion_priors import InputError
from diffusion_priors.files.segmentations import read_labels, write_labels
from diffusion_priors.study.analysis_inputs import gather
from diffusion_priors.study.batch import segment_batch
from diffusion_priors.study.results import (
    Row,
    read_results,
    review_order,
    set_status,
)


@pytest.fixture
def out(model, scans, tmp_path):
    segment_batch(model, scans, tmp_path / "out")
    return tmp_path / "out"


def test_review_starts_with_flagged_cases_then_goes_by_the_worst_structure():
    rows = [
        Row(case, "", 1, 1, quality, status, "")
        for case, quality, status in [
            ("even", 0.8, "ok"),
            ("even", 0.8, "ok"),
            ("lopsided", 0.99, "ok"),
            ("lopsided", 0.7, "ok"),
            ("unread", None, "failed"),
            ("odd", 0.9, "flagged"),
        ]
    ]
    assert review_order(rows) == ["odd", "lopsided", "even"]


def test_reviews_reach_the_table_and_outlive_a_rerun(model, scans, out):
    area = draw_square(out / "b.seg.nrrd", 6)
    reviews = {"a": "accepted", "b": "corrected", "c": "excluded"}
    for case, status in reviews.items():
        set_status(out, case, status)
    corrected, *emptied = (row.volume_mm3 for row in read_results(out) if row.case == "b")
    assert corrected == pytest.approx(area) and not any(emptied)
    assert [case.labels for case in gather(out)[0]] == [out / f"{case}.seg.nrrd" for case in "ab"]
    segment_batch(model, scans, out)
    assert statuses(out) == reviews


def test_a_new_result_needs_a_new_acceptance_but_stays_excluded(model, scans, out):
    set_status(out, "a", "accepted")
    set_status(out, "c", "excluded")
    segment_batch(model, scans, out, prior_weight=0)
    assert statuses(out)["a"] in ("ok", "flagged") and statuses(out)["c"] == "excluded"


def test_a_review_during_a_run_is_kept(model, scans, out):
    def review(done, step):
        if step.startswith("0 of"):
            set_status(out, "a", "accepted")

    segment_batch(model, scans / "b.nii.gz", out, prior_weight=0, progress=review)
    assert statuses(out)["a"] == "accepted"


@pytest.mark.parametrize("own", ["-1,5", "-0071234567891"])
def test_a_table_from_a_spreadsheet_keeps_its_reviews_and_columns(model, cohort_2d, tmp_path, own):
    scans, out = copy_scans(cohort_2d, tmp_path / "scans", ["007", "010"]), tmp_path / "out"
    segment_batch(model, scans, out)
    before, rows = read_results(out), rows_in(out / "results.csv")
    with (out / "results.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, ["z score", *rows[0]], delimiter=";")
        writer.writeheader()
        for row in rows[::-1]:
            row |= {name: row[name].replace(".", ",") for name in Row._fields[2:5]}
            status = "Excluded" if row["case"] == "007" else row["status"]
            writer.writerow(row | {"case": int(row["case"]), "status": status, "z score": own})
    assert sorted(row[:5] for row in read_results(out)) == sorted(row[:5] for row in before)
    segment_batch(model, scans, out, prior_weight=0)
    assert list(statuses(out)) == ["007", "010"] and statuses(out)["007"] == "excluded"
    assert {row["z score"] for row in rows_in(out / "results.csv")} == {own}


def test_wrong_reviews_are_refused_by_name(model, scans, out):
    with pytest.raises(InputError, match="no case 'x'"):
        set_status(out, "x", "accepted")
    with pytest.raises(InputError, match="'fine' is no review"):
        set_status(out, "a", "fine")
    (scans / "a.nii.gz").write_bytes(b"")
    segment_batch(model, scans, out)
    with pytest.raises(InputError, match="a has no result"):
        set_status(out, "a", "accepted")
    table = out / "results.csv"
    table.write_text(table.read_text("utf-8").replace("failed", "exclude"), "utf-8")
    with pytest.raises(InputError, match="line 2: 'exclude' is no status"):
        read_results(out)


def test_an_acceptance_outlives_a_mistaken_run_that_is_cancelled(model, scans, out):
    def cancel(done, step):
        if step.startswith("0 of"):
            raise KeyboardInterrupt

    set_status(out, "a", "accepted")
    before = read_results(out)
    with pytest.raises(KeyboardInterrupt):
        segment_batch(model, scans, out, mirror=True, progress=cancel)
    assert segment_batch(model, scans, out).processed == []
    assert read_results(out) == before


def test_a_name_that_a_spreadsheet_changed_does_not_undo_an_exclusion(model, cohort_2d, tmp_path):
    scans, out = copy_scans(cohort_2d, tmp_path / "scans", ["1-2", "b"]), tmp_path / "out"
    segment_batch(model, scans, out)
    set_status(out, "1-2", "excluded")
    table = out / "results.csv"
    table.write_bytes(table.read_bytes().replace(b"\n1-2,", b"\n02-Jan,"))
    for use in (gather, lambda out: segment_batch(model, scans, out)):
        with pytest.raises(InputError, match="'02-Jan' but none for '1-2'"):
            use(out)


def test_a_correction_saved_beside_its_result_does_not_hide_the_other_cases(model, scans, tmp_path):
    out = tmp_path / "out"
    segment_batch(model, scans, out, format="nii.gz")
    write_labels(out / "a.seg.nrrd", read_labels(out / "a.nii.gz"))
    with pytest.raises(InputError, match="b, c would be left out"):
        gather(out)


def test_a_renamed_segment_is_not_measured_as_erased(model, scans, out):
    path = out / "a.seg.nrrd"
    path.write_bytes(path.read_bytes().replace(b"Name:=Body", b"Name:=Body, fixed"))
    with pytest.raises(InputError, match="no 'Body', but it has 'Body, fixed'"):
        set_status(out, "a", "corrected")
    row = segment_batch(model, scans, out).rows[0]
    assert (row.status, row.volume_mm3) == ("flagged", None) and row.quality
