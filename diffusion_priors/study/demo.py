"""The whole path on a synthetic cohort: train both methods, segment unseen scans, score them."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..files.cohorts import find_cases
from ..files.segmentations import read_labels
from ..files.volumes import read_scan
from ..geometry.volume import Array
from ..models.examples import prepare
from ..models.groundwork import lay_groundwork
from ..models.loading import MODELS
from ..models.synthetic import write_cohort
from ..progress import Progress, part, silent
from .batch import segment_batch
from .ledger import Entry, contents, refuse_to_replace
from .metrics import agreement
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
    cases = find_cases(folder / "test/images", folder / "test/labels")
    dice: dict[str, dict[str, float]] = {}
    pictures: dict[str, dict[str, Array]] = {}
    with TemporaryDirectory() as draft:
        for index, (kind, method) in enumerate(MODELS.items()):
            report = part(part(progress, 0.8, 1), index / len(MODELS), (index + 1) / len(MODELS))
            model = method(effort=effort).fit_groundwork(groundwork, part(report, 0, 0.9))
            model.save(Path(draft, f"{kind}.dprior"))
            segment_batch(
                Path(draft, f"{kind}.dprior"),
                folder / "test/images",
                folder / kind,
                overwrite=overwrite,
                progress=part(report, 0.9, 1),
            )
            dice[kind], pictures[kind] = {}, {}
            for case in cases:
                assert case.scan and case.labels
                found, truth = (
                    read_labels(source, structures=model.structures)
                    for source in (files_of(folder / kind, case.name)[0], case.labels)
                )
                scores = [
                    agreement(
                        found.volume.array == i, truth.volume.array == i, truth.volume.spacing
                    )
                    for i in range(1, len(model.structures) + 1)
                ]
                dice[kind][case.name] = sum(score.dice for score in scores) / len(scores)
                pictures[kind][case.name] = overlay(read_scan(case.scan), found, truth)
        files = contents(Path(draft)) | {PICTURE: _draw(pictures, dice)}
    Entry.read(folder, "demo").deliver(files, {}, overwrite=overwrite)
    return dice


def _draw(pictures: dict[str, dict[str, Array]], dice: dict[str, dict[str, float]]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2 * len(_UNSEEN), 2.3 * len(pictures)), layout="constrained")
    figure.suptitle(
        "Unseen scans, partly hidden. The outline is the result; the tint is the truth."
    )
    rows = figure.subplots(len(pictures), len(_UNSEEN))
    for axes, (kind, cases) in zip(rows, pictures.items(), strict=True):
        axes[0].set_ylabel(f"{kind} prior")
        for panel, (case, pixels) in zip(axes, cases.items(), strict=True):
            panel.imshow(pixels)
            panel.set(xticks=[], yticks=[], xlabel=f"Dice {dice[kind][case]:.2f}")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
