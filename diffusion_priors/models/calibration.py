"""Setting the prior's weight and the quality estimate on cases that training held out.

On its own training scans the evidence is overconfident, and every shape is its own nearest
neighbour.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..appearance.training import side_by_side
from ..geometry.volume import Array
from ..progress import Progress
from .fitting import Fitter, Guide, Observation
from .painting import working_labels
from .quality import USUAL_COSTS, Calibration, doubts

_WEIGHTS = (1.0, 0.5, 2.0)
_WORTH_A_CHANGE = 0.001
_DAMAGE_SHARE = 0.1  # Most scans are clean, so the damaged ones count for less.


@dataclass(frozen=True, eq=False)
class Trial:
    observation: Observation
    truth: Array | None
    """The labels on the observation's grid."""
    clean: bool


def calibrate(fitter: Fitter, trials: Sequence[Trial], progress: Progress) -> Calibration:
    """`fitter` and the trials' observations have not seen the trials' cases."""
    from scipy.optimize import nnls

    clean = np.array([trial.clean for trial in trials])
    seen = [trial.observation.signs for trial in trials if trial.clean]
    signs = {name: float(np.median([each[name] for each in seen])) for name in seen[0]}
    if trials[0].truth is None:
        return Calibration(signs=signs)
    best, importance = -np.inf, np.where(clean, 1 / clean.sum(), _DAMAGE_SHARE / (~clean).sum())
    with side_by_side() as pool:
        for number, weight in enumerate(_WEIGHTS):
            outcomes: list[tuple[Array, Array]] = []
            for outcome in pool.map(_try, [fitter] * len(trials), trials, [weight] * len(trials)):
                progress((number + len(outcomes) / len(trials)) / len(_WEIGHTS), "Calibrating")
                outcomes.append(outcome)
            scores = np.array([score for score, _ in outcomes])
            if (merit := importance @ scores.mean(axis=1)) > best + _WORTH_A_CHANGE:
                best, chosen, dice = merit, weight, scores
                measures = np.array([measure for _, measure in outcomes])
    # Few trials say little, so the costs are drawn to their usual values.
    centred = (measures - measures.mean(axis=0)).reshape(-1, len(USUAL_COSTS))
    pull = np.diag([0.1, 0.15, 2.0])
    losses = np.concatenate([(dice.mean(axis=0) - dice).ravel(), pull @ USUAL_COSTS])
    costs = nnls(np.vstack([centred, pull]), losses)[0]
    offsets = np.median(1 - dice - measures @ costs, axis=0)
    expected = 1 - offsets - np.median(measures[clean], axis=0) @ costs
    return Calibration(
        chosen,
        tuple(dice[clean].mean(axis=0).tolist()),
        tuple(expected.tolist()),
        tuple(offsets.tolist()),
        tuple(costs.tolist()),
        signs,
    )


def overlaps(first: Array, second: Array, structures: int) -> Array:
    """The Dice of each structure in two label arrays."""
    both, one, other = (
        np.bincount(labels.ravel(), minlength=structures + 1)[1:]
        for labels in (first[first == second], first, second)
    )
    return np.asarray(2 * both / np.maximum(one + other, 1))


def _try(fitter: Fitter, trial: Trial, weight: float) -> tuple[Array, Array]:
    fit = fitter.fit(trial.observation, Guide(), weight)
    labels = working_labels(fit, trial.observation.grid)
    measures = doubts(trial.observation, labels, fit.strain)
    return overlaps(
        labels * trial.observation.view, np.asarray(trial.truth), len(measures)
    ), measures
