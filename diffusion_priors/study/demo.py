"""The whole path on a synthetic cohort: train both methods, segment unseen scans, score them."""

import io
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from ..files.cohorts import Case, find_cases
from ..files.segmentations import read_labels
from ..files.volumes import read_scan
from ..geometry.anatomy import LabelMap
from ..models.calibration import overlaps
from ..models.examples import prepare
from ..models.groundwork import lay_groundwork
from ..models.loading import MODELS
from ..models.synthetic import STRUCTURES, write_cohort
from ..progress import Progress, part, silent
from .batch import segment_batch
from .ledger import Entry, contents, refuse_to_replace
from .overlays import overlay
from .report import require_report_packages
from .results import files_of

PICTURE = "demo.png"
_TRAINING, _UNSEEN = range(20), range(100, 106)
_SCANS: dict[str, Any] = {"ndim": 2, "size": 64}


def run_demo(
    folder: Path, *, effort: float = 1.0, overwrite: bool = False, progress: Progress = silent
) -> dict[str, dict[str, float]]:
    """Each method's Dice on each unseen case, as a mean over the structures."""
    require_report_packages()
    if not overwrite:
        names = [PICTURE, *(f"{kind}.dprior" for kind in MODELS)]
        refuse_to_replace(Entry.read(folder, "demo").in_the_way(names))
    with TemporaryDirectory() as draft:
        write_cohort(Path(draft, "train"), _TRAINING, **_SCANS)
        write_cohort(Path(draft, "test"), _UNSEEN, occluded=True, **_SCANS)
        Entry.read(folder, "demo-cohort").deliver(contents(Path(draft)), {}, overwrite=overwrite)
    examples = prepare(find_cases(folder / "train/images", folder / "train/labels"))
    groundwork = lay_groundwork(examples, effort=effort, progress=part(progress, 0, 0.8))
    with TemporaryDirectory() as draft:
        for index, (kind, method) in enumerate(MODELS.items()):
            report = part(part(progress, 0.8, 1), index / len(MODELS), (index + 1) / len(MODELS))
            model = Path(draft, f"{kind}.dprior")
            method(effort=effort).fit_groundwork(groundwork, part(report, 0, 0.9)).save(model)
            scans, output = folder / "test/images", folder / kind
            segment_batch(model, scans, output, overwrite=overwrite, progress=part(report, 0.9, 1))
        models = contents(Path(draft))
    cases = find_cases(folder / "test/images", folder / "test/labels")
    dice = {kind: {case.name: _dice(folder / kind, case) for case in cases} for kind in MODELS}
    files = models | {PICTURE: _draw(folder, cases, dice)}
    Entry.read(folder, "demo").deliver(files, {}, overwrite=overwrite)
    return dice


def _result_and_truth(results: Path, case: Case) -> list[LabelMap]:
    assert case.labels
    sources = files_of(results, case.name)[0], case.labels
    return [read_labels(source, structures=STRUCTURES) for source in sources]


def _dice(results: Path, case: Case) -> float:
    found, truth = _result_and_truth(results, case)
    return fmean(overlaps(found.volume.array, truth.volume.array, len(STRUCTURES)))


def _draw(folder: Path, cases: list[Case], dice: dict[str, dict[str, float]]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2 * len(cases), 2.25 * (1 + len(dice))), layout="constrained")
    figure.suptitle(
        "Unseen scans, partly hidden. The outline is the result; the tint is the truth."
    )
    panels = figure.subplots(1 + len(dice), len(cases), subplot_kw={"xticks": [], "yticks": []})
    for (top, *below), case in zip(panels.T, cases, strict=True):
        assert case.scan
        scan = read_scan(case.scan)
        top.imshow(scan.array, "gray")
        top.set_xlabel(case.name)
        for panel, kind in zip(below, dice, strict=True):
            found, truth = _result_and_truth(folder / kind, case)
            panel.imshow(overlay(scan, found, truth))
            panel.set_xlabel(f"Dice {dice[kind][case.name]:.2f}")
    for panel, name in zip(panels[:, 0], ["scan", *(f"{k} prior" for k in dice)], strict=True):
        panel.set_ylabel(name)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
