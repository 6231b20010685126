"""Choosing bandwidth, dimension and neighbours by leaving one training shape out."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..geometry.volume import Array
from ..progress import Progress
from .embedding import embed
from .manifold import Manifold
from .options import Options

_HELD_OUT = 16
_HIDDEN = 0.25  # The share of each held-out shape that must be restored.
_CANDIDATES: dict[str, tuple[float, ...]] = {
    "dimension": (2, 3, 5, 8, 12, 18),
    "neighbours": (3, 4, 6, 9, 13, 19, 28),
    "bandwidth": (0.5, 1.0, 2.0),
}


def choose_options(
    features: Array, places: Array, given: dict[str, Any], progress: Progress
) -> tuple[Options, float]:
    """The options under which partly hidden shapes are best restored, and the RMS error in mm.

    `places` (n, d) locates the first n features, the signed distances. `given` options are kept.
    """
    options = Options(**given)
    count = len(features)
    if count < 2:
        return options, 0.0
    # The symmetric difference takes a descent for every Karcher mean: too slow to search with.
    metric = "l2" if options.metric == "symmetric-difference" else options.metric
    whole = Manifold.learn(features, 1.0, replace(options, metric=metric))
    held_out = np.unique(np.linspace(0, count - 1, _HELD_OUT).round().astype(int))
    views = [whole.seen_through(np.resize(_seen(places, i), features.shape[1])) for i in held_out]

    @cache
    def error(trial: Options) -> float:
        trial, errors = replace(trial, metric=metric, preimage="karcher"), []
        for case, view in zip(held_out, views, strict=True):
            rest = np.delete(np.arange(count), case)
            among = np.ix_(rest, rest)
            embedding = embed(whole.squared[among], trial)
            others = Manifold(features[rest], view.measure, view.squared[among], embedding, trial)
            blend = others.preimage(embedding.extend(view.squared[case, rest]))
            misses = (blend.of(others.features) - features[case])[: len(places)]
            errors.append(np.sqrt(np.mean(misses**2)))
        return float(np.mean(errors))

    for step, (name, values) in enumerate(_CANDIDATES.items()):
        progress(step / len(_CANDIDATES), f"Choosing the manifold's {name}")
        if name not in given:
            most = {"dimension": max(count - 2, 2), "neighbours": count}.get(name, np.inf)
            changes: list[dict[str, Any]] = [{name: value} for value in values if value <= most]
            options = min([options, *(replace(options, **each) for each in changes)], key=error)
    return options, error(options)


def _seen(places: Array, case: int) -> Array:
    """Which places are left when a ball hides some, a different one for each case."""
    centre = places[np.random.default_rng(case).integers(len(places))]
    distances = np.linalg.norm(places - centre, axis=1)
    return np.asarray(distances >= np.quantile(distances, _HIDDEN), float)
