"""The report of a batch, made from its files, so that it shows the user's corrections too."""

from collections import Counter
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.markups import read_landmarks
from ..files.segmentations import read_labels
from ..files.volumes import read_scan
from ..progress import Progress
from .case_page import PLANES, Card, method_of, panels, settings_of, size_headings
from .ledger import Entry, refuse_to_replace
from .overlays import overlay
from .report import REPORT, figure_uri, picture_uri, render_page, require_report_packages
from .results import files_of, read_input, review_order
from .sheet import Row
from .tasks import Recipe


def require_batch_report(folder: Path, *, overwrite: bool) -> None:
    require_report_packages()
    if not overwrite:
        refuse_to_replace(Entry.read(folder, "report").in_the_way([REPORT]))


def write_batch_report(
    folder: Path, recipe: Recipe, rows: list[Row], *, overwrite: bool, progress: Progress
) -> None:
    model = recipe.load()
    cases: dict[str, list[Row]] = {}
    for row in rows:
        cases.setdefault(row.case, []).append(row)
    cards: list[Card] = []
    for case in [name for name in cases if cases[name][0].status == "failed"] + review_order(rows):
        progress(len(cards) / len(cases), "Drawing the report")
        cards.append(_card(folder, recipe, cases[case]))
    counts = Counter(card.status for card in cards).most_common()
    usable = {
        structure.name: [
            row
            for row in rows
            if row.structure == structure.name
            and row.status != "excluded"
            and None not in (row.volume_mm3, row.area_mm2, row.quality)
        ]
        for structure in model.structures
    }
    usable = {name: some for name, some in usable.items() if some}
    volume, area = size_headings(model.grid.ndim)
    page = render_page(
        "cases.html",
        title="Segmentation report",
        lead=f"Cases: {', '.join(f'{count} {status}' for status, count in counts)}.",
        warnings=[],
        summary_header=("Structure", "Cases", volume, "SD", area, "Expected Dice"),
        summary=[_summary(name, some) for name, some in usable.items()],
        figures=[_plot(usable, volume)] if usable else [],
        legend=f"The outline is the result. {PLANES}",
        card_header=("Structure", volume, area, "Expected Dice"),
        cards=cards,
        methods=[
            f"Scans were segmented with {method_of(model)}. The expected Dice was estimated "
            "without reference labels, by a calibration on the model's training set. "
            "The summary gives means over the cases that neither failed nor were excluded."
        ],
        settings={
            "model": recipe.model.name,
            "model SHA-256": recipe.model_digest,
            **settings_of(model),
            **model.summary(),
            "prior weight, times the trained one": recipe.prior_weight,
            "hint": "given" if recipe.hint else "none",
            "mirrored": recipe.mirror,
            "voxel size": recipe.spacing or "from the files",
        },
    )
    Entry.read(folder, "report").deliver({REPORT: page}, {}, overwrite=overwrite)


def _card(folder: Path, recipe: Recipe, rows: list[Row]) -> Card:
    case, status, message = rows[0].case, rows[0].status, rows[0].message
    picture, files = "", files_of(folder, case)
    if files and status != "failed":
        structures = recipe.load().structures
        try:
            scan = read_scan(read_input(folder, case))
            if structures:
                pixels = overlay(scan, read_labels(files[0], structures=structures))
            else:
                pixels = overlay(scan, None, points=read_landmarks(files[0]).points)
            picture = picture_uri(pixels)
        except InputError as error:
            message = message or str(error)
    sizes = [(row.structure, row.volume_mm3, row.area_mm2, row.quality) for row in rows]
    return Card(case, status, message, picture, sizes)


def _summary(name: str, rows: list[Row]) -> tuple[object, ...]:
    values = np.array([(row.volume_mm3, row.area_mm2, row.quality) for row in rows])
    volume, area, quality = values.mean(axis=0)
    deviation = values[:, 0].std(ddof=1) if len(rows) > 1 else None
    return name, len(rows), volume, deviation, area, quality


def _plot(structures: dict[str, list[Row]], volume_heading: str) -> tuple[str, str]:
    figure, axes = panels(list(structures))
    for panel, rows in zip(axes, structures.values(), strict=True):
        colors = ["C1" if row.status == "flagged" else "C0" for row in rows]
        panel.scatter([row.volume_mm3 for row in rows], [row.quality for row in rows], 12, colors)
        panel.set(xlabel=volume_heading, ylabel="Expected Dice")
    return figure_uri(figure), "Each case's size and expected Dice. Flagged cases are orange."
