"""The report of a cross-validation."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..models.prior import Prior
from .case_page import PLANES, Card, method_of, panels, settings_of, size_headings
from .folds import Member
from .report import figure_uri, write_page
from .scores import Score, by_structure, summarise

_DEFINITIONS = (
    "Results were compared with the reference labels on the reference's grid, after the same "
    "cleaning as for training: stray voxels removed and undrawn slices filled. Surface distances "
    "run between the centres of surface voxels. HD95 is the larger of the two directed 95th "
    "percentiles, and the mean distance is over both surfaces. The volume error is the result "
    "less the reference. An empty or failed result has Dice 0 and no distances. 'Difference kept' "
    "is a group's difference in mean volume from all other cases in the results, as a share of "
    "that in the reference; it means little where the groups hardly differ."
)


def write_evaluation_report(
    path: Path,
    model: Prior,
    scores: list[Score],
    members: dict[str, Member],
    pictures: dict[str, str],
    notes: Sequence[str],
    by_person: bool,
) -> None:
    folds = max(score.fold for score in scores)
    people = len({member.subject for member in members.values()})
    warnings = list(map(str, notes))
    if not by_person:
        warnings.append(
            "Each case was taken to be another person. If anyone has several scans, these figures "
            "are too good: name the people with --table and --subject."
        )
    work = "segmented" if model.segments else "fitted, with no scan, to its own reference shape"
    volume = size_headings(model.grid.ndim)[0]
    errors = ("Dice", "HD95 (mm)", "Mean distance (mm)")
    write_page(
        path,
        "cases.html",
        title="Cross-validation report",
        lead=f"{len(members)} cases of {people} people in {folds} folds.",
        warnings=warnings,
        summary_header=(
            *("Structure", "Group", "Cases", "Dice", "SD", *errors[1:]),
            *(f"Reference {volume.lower()}", "Error", "Error (%)", "Difference kept (%)"),
        ),
        summary=summarise(scores),
        figures=_figures([s for s in scores if s.dice is not None], members, volume.lower()),
        legend=f"The outline is the result and the tint is the reference. {PLANES}",
        card_header=("Structure", *errors, "Size error (%)"),
        cards=_cards(scores, pictures),
        methods=[
            f"We evaluated {method_of(model)}, by {folds}-fold cross-validation on "
            f"{len(members)} cases. Each case was {work} by a model trained, and tuned, on the "
            "other folds only."
            + (f" All cases of each of the {people} people were in one fold." if by_person else ""),
            _DEFINITIONS,
        ],
        settings={**settings_of(model), "folds": folds},
    )


def _cards(scores: list[Score], pictures: dict[str, str]) -> list[Card]:
    cases: dict[str, list[Score]] = {}
    for score in scores:
        cases.setdefault(score.case, []).append(score)

    def rank(rows: list[Score]) -> tuple[bool, float, float]:
        dice = min((row.dice for row in rows if row.dice is not None), default=1)
        return rows[0].status != "failed", dice, -(rows[-1].mean_distance_mm or 0)

    return [
        Card(
            rows[0].case,
            rows[0].status,
            rows[0].message,
            pictures[rows[0].case],
            [
                (r.structure, r.dice, r.hd95_mm, r.mean_distance_mm, r.volume_error_percent)
                for r in rows
            ],
        )
        for rows in sorted(cases.values(), key=rank)
    ]


def _figures(scores: list[Score], members: dict[str, Member], volume: str) -> list[tuple[str, str]]:
    if not scores:
        return []
    groups = sorted({score.group for score in scores})
    figures = [
        (_dice_by_group(scores, groups), "Dice of each case, with the median and the quartiles."),
        (
            _scatter(scores, groups, f"Reference {volume}", lambda score: score.reference_mm3),
            "Error against true size, with its mean and 95% limits of agreement. A falling trend "
            "means that results are pulled toward the typical size, which shrinks group effects.",
        ),
    ]
    for name, value in members[scores[0].case].covariates.items():
        if isinstance(value, float):
            values = {case: member.covariates[name] for case, member in members.items()}
            uri = _scatter(scores, groups, name, lambda score, of=values: of[score.case])  # type: ignore[misc]
            figures.append((uri, f"Size error against {name}."))
    return figures


def _dice_by_group(scores: list[Score], groups: list[str]) -> str:
    structures = by_structure(scores)
    figure, axes = panels(list(structures))
    for panel, rows in zip(axes, structures.values(), strict=True):
        dice = [[row.dice for row in rows if row.group == group] for group in groups]
        panel.boxplot(dice, showfliers=False, widths=0.6, medianprops={"color": "black"})
        for index, values in enumerate(dice):
            panel.scatter(index + 1 + np.linspace(-0.2, 0.2, len(values)), values, 10, f"C{index}")
        slant = {"rotation": 30, "ha": "right"} if len("".join(groups)) > 24 else {}
        panel.set_xticks(range(1, len(groups) + 1), groups, parse_math=False, **slant)
        panel.set_ylabel("Dice")
    return figure_uri(figure)


def _scatter(
    scores: list[Score], groups: list[str], name: str, value_of: Callable[[Score], object]
) -> str:
    structures = by_structure(scores)
    figure, axes = panels(list(structures))
    for panel, rows in zip(axes, structures.values(), strict=True):
        errors = np.array([row.volume_error_percent for row in rows])
        marks = []
        for index, group in enumerate(groups):
            chosen = np.array([row.group == group for row in rows])
            values = np.array(list(map(value_of, rows)))
            marks.append(panel.scatter(values[chosen], errors[chosen], 10, f"C{index}"))
        reach = 1.96 * errors.std(ddof=1) if len(errors) > 1 else 0
        for offset, style in ((0, "-"), (-reach, "--"), (reach, "--")):
            panel.axhline(errors.mean() + offset, color="grey", linestyle=style, linewidth=0.8)
        panel.set_xlabel(name, parse_math=False)
        panel.set_ylabel("Size error (%)")
    if len(groups) > 1:
        legend = figure.legend(marks, groups, loc="outside upper center", ncols=5, fontsize=8)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure_uri(figure)
