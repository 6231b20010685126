"""The expected Dice of a result, with no reference labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from ..geometry.anatomy import Structure
from ..geometry.volume import Array
from .fitting import Fit, Observation
from .painting import working_labels

USUAL_COSTS = (0.7, 0.25, 0.01)
"""The Dice lost for each unit of `doubts`, before calibration."""
_FLAGGED_BELOW = 0.07  # Of the Dice that held-out training cases reach.
_MAY_BE_CUT_OFF = 0.25
_UNFAMILIAR = (0.35, 0.65)  # Quality fades between these shares of a sign's usual value.


@dataclass(frozen=True)
class Verdict:
    quality: tuple[float, ...]
    flagged: bool = False
    message: str = ""


@dataclass(frozen=True)
class Calibration:
    """What the held-out training cases showed, clean and damaged."""

    prior_weight: float = 1.0
    dice: tuple[float, ...] = ()
    """Of each structure in the clean cases."""
    expected: tuple[float, ...] = ()
    """Their usual estimate."""
    offsets: tuple[float, ...] = ()
    costs: tuple[float, ...] = USUAL_COSTS
    signs: dict[str, float] = field(default_factory=dict)

    def judge(self, observation: Observation, fit: Fit, structures: Sequence[Structure]) -> Verdict:
        causes = list(observation.notes)
        shares = [
            value / self.signs[name]
            for name, value in observation.signs.items()
            if self.signs.get(name, 0) > 0.2  # A sign that training barely showed says nothing.
        ] or [1.0]
        # Disease alone can lower one sign, so the other makes up for some of it.
        share = min(sum(shares) / len(shares), min(shares) + 0.15)
        familiar = float(np.interp(share, _UNFAMILIAR, (0, 1)))
        if familiar < 0.9:
            causes.insert(0, "The scan does not look like the training scans.")
        elif causes:
            familiar = 0.5  # Such a result is as likely to lie in the wrong place as not.
        if observation.evidence is None or not structures:
            return Verdict((familiar,) * len(structures), bool(causes), " ".join(causes))
        measures = doubts(observation, working_labels(fit, observation.grid), fit.strain)
        drawn = observation.image is None or not self.dice
        offsets, usual = (0.0, 0.9) if drawn else (np.array(self.offsets), np.array(self.expected))
        quality = np.clip(1 - offsets - measures @ self.costs, 0, 1) * familiar
        if familiar >= 0.9:
            for index in np.flatnonzero(quality < usual - _FLAGGED_BELOW).tolist():
                cause = _CAUSES[int(np.argmax(measures[index] * self.costs))]
                causes.append(f"{structures[index].name} {cause}.")
        return Verdict(tuple(quality.tolist()), bool(causes), " ".join(causes))


_CAUSES = ("has little support", "is partly hidden or out of view", "has an unusual shape")


def doubts(observation: Observation, labels: Array, strain: float) -> Array:
    """(structures, 3): disagreement with the evidence, the untrusted share, and excess strain."""
    probabilities = np.exp(np.asarray(observation.evidence)[1:])
    trust, view, rows = observation.trust, observation.view, []
    boxes = ndimage.find_objects(labels, len(probabilities))
    for index, (likely, box) in enumerate(zip(probabilities, boxes, strict=True)):
        if box is None:
            rows.append([1.5, 1.0, 0.0])
            continue
        inside = labels[box] == index + 1
        believed, seen = trust[box][inside], view[box][inside]
        # What lies beyond the scan is no part of the result, unless it is much of the structure.
        hidden = np.mean(seen - believed * seen) + max(1 - seen.mean() - _MAY_BE_CUT_OFF, 0)
        overlap = (
            2 * believed @ likely[box][inside] / (believed.sum() + np.vdot(trust, likely) + 1e-6)
        )
        rows.append([1 - overlap, hidden, np.clip(strain - 1, 0, 4)])
    return np.array(rows, float)
