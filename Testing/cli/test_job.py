# ruff: noqa: F811
import json
import subprocess
import sys
from pathlib import Path

import pytest
from study.batches import copy_scans, model  # noqa: F401

from diffusion_priors.cli import check
from diffusion_priors.cli.main import main

ROOT = Path(__file__).parents[2]


def test_progress_rises_to_one_under_any_path(model, cohort_2d, tmp_path):
    folder = tmp_path / "Zoë's 研究 folder"
    scans, job = copy_scans(cohort_2d, folder / "scans", ["é 1", "é 2"]), folder / "job"
    call = ["-m", "diffusion_priors", "segment", model, scans, "-o", folder / "out"]
    subprocess.run([sys.executable, *call, "--job-dir", job], check=True, cwd=ROOT)
    lines = (job / "progress.jsonl").read_text("utf-8").splitlines()
    shares = [json.loads(line)["done"] for line in lines]
    assert shares == sorted(shares) and {0, 0.5, 1} <= set(shares)
    assert (folder / "out/é 2.seg.nrrd").exists() and not (job / "error.txt").exists()


@pytest.mark.parametrize(
    ("words", "cause"), [(["check", "--labels", "né pas"], "né pas"), (["chekc"], "chekc")]
)
def test_a_refusal_is_written_for_the_caller(tmp_path, words, cause):
    assert main(["--job-dir", str(tmp_path), *words]) == 2
    message = (tmp_path / "error.txt").read_text("utf-8")
    assert cause in message and "Traceback" not in message


def test_a_fault_is_written_with_a_readable_first_line(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "run", lambda *_: 1 / 0)
    assert main(["--job-dir", str(tmp_path), "check"]) == 3
    first, *rest = (tmp_path / "error.txt").read_text("utf-8").splitlines()
    assert "division by zero" in first and any("Traceback" in line for line in rest)


@pytest.mark.parametrize(
    ("work", "cleans_up"),
    [
        ("while True: time.sleep(0.01)", True),
        ("hashlib.pbkdf2_hmac('md5', b'', b'', 2**30)", False),
    ],
    ids=["python", "one long call"],
)
def test_cancel_stops_work_that_reports_no_progress(tmp_path, work, cleans_up):
    program = f"""
import hashlib, signal, sys, time
signal.signal(signal.SIGINT, signal.SIG_IGN)  # As in a background job.
from diffusion_priors.cli import check, main
def run(args, progress):
    try:
        print("at work", flush=True)
        {work}
    finally:
        print("cleaned up")
check.run = run
sys.exit(main.main())
"""
    call = [sys.executable, "-c", program, "--job-dir", tmp_path, "check"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            process.stdout.readline()
            (tmp_path / "cancel").touch()
            assert process.wait(20) == 130
            assert not cleans_up or "cleaned up" in process.stdout.read()
        finally:
            process.kill()
