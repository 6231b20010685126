"""A held-out case's scores, and their means by structure and group."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from ..geometry.anatomy import LabelMap, Landmarks
from ..geometry.resampling import resample
from ..geometry.volume import Grid
from .metrics import agreement, occupied

LANDMARKS = "(landmarks)"
EVERYONE = "(all)"


class Score(NamedTuple):
    """One structure of one case, or its named landmarks with their mean distance."""

    case: str
    subject: str
    group: str
    fold: int
    status: str
    message: str
    structure: str = ""
    dice: float | None = None
    hd95_mm: float | None = None
    mean_distance_mm: float | None = None
    volume_mm3: float | None = None
    reference_mm3: float | None = None
    volume_error_mm3: float | None = None
    volume_error_percent: float | None = None
    quality: float | None = None


class Summary(NamedTuple):
    structure: str
    group: str
    cases: int
    dice: float | None
    dice_sd: float | None
    hd95_mm: float | None
    mean_distance_mm: float | None
    reference_mm3: float | None
    volume_error_mm3: float | None
    volume_error_percent: float | None
    difference_kept_percent: float | None
    """How much of this group's true difference in mean volume from the others the results show."""


def score_labels(
    case: Score, found: LabelMap | None, reference: LabelMap, view: Grid, quality: Sequence[float]
) -> list[Score]:
    """On `view`, the reference's whole grid. No result scores as an empty one."""
    parts = [occupied(each.volume) for each in (reference, found) if each]
    corners = np.vstack([part.grid.corners() for part in parts])
    grid = view.cropped(view.box_around(corners, max(part.spacing.max() for part in parts)))
    truths = resample(parts[0], grid, nearest=True)
    labels = resample(parts[1], grid, nearest=True) if found else np.zeros_like(truths)
    scores = []
    for index, structure in enumerate(reference.structures):
        truth = truths == index + 1
        if not truth.any():
            continue
        guess = labels == index + 1
        dice, hd95, mean_distance = agreement(guess, truth, grid.spacing)
        volume, true_volume = (int(mask.sum()) * grid.voxel_size for mask in (guess, truth))
        scores.append(
            case._replace(
                structure=structure.name,
                dice=dice,
                hd95_mm=hd95,
                mean_distance_mm=mean_distance,
                volume_mm3=volume,
                reference_mm3=true_volume,
                volume_error_mm3=volume - true_volume,
                volume_error_percent=100 * (volume / true_volume - 1),
                quality=round(float(quality[index]), 4) if found else None,
            )
        )
    return scores


def score_landmarks(case: Score, found: Landmarks | None, reference: Landmarks) -> Score:
    if found is None:
        return case._replace(structure=LANDMARKS)
    placed = found.points[[found.names.index(name) for name in reference.names]]
    distance = float(np.linalg.norm(placed - reference.points, axis=1).mean())
    return case._replace(structure=LANDMARKS, mean_distance_mm=distance)


def by_structure(scores: Sequence[Score]) -> dict[str, list[Score]]:
    structures: dict[str, list[Score]] = {}
    for score in scores:
        structures.setdefault(score.structure, []).append(score)
    return structures


def summarise(scores: Sequence[Score]) -> list[Summary]:
    summaries = []
    for structure, everyone in by_structure(scores).items():
        summaries.append(_summary(structure, EVERYONE, everyone, []))
        for group in sorted({score.group for score in everyone} - {""}):
            members = [score for score in everyone if score.group == group]
            others = [score for score in everyone if score.group != group]
            summaries.append(_summary(structure, group, members, others))
    return summaries


def _summary(structure: str, group: str, scores: list[Score], others: list[Score]) -> Summary:
    dice = [score.dice for score in scores if score.dice is not None]
    means = {name: _mean(scores, name) for name in Summary._fields if name in Score._fields[7:]}
    true, found = (
        (_mean(scores, name) or 0) - (_mean(others, name) or 0)
        for name in ("reference_mm3", "volume_mm3")
    )
    return Summary(
        structure,
        group,
        len(scores),
        dice_sd=stdev(dice) if len(dice) > 1 else None,
        difference_kept_percent=100 * found / true if others and true else None,
        **means,
    )


def _mean(scores: list[Score], name: str) -> float | None:
    values = [value for score in scores if (value := getattr(score, name)) is not None]
    return fmean(values) if values else None
