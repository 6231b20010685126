"""Gradient descent for the networks."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ..geometry.volume import Array
from ..progress import Progress
from .network import Loss, Network

Lesson = Callable[[int, np.random.Generator], tuple[Array, Array, Loss]]
"""Draws an image, its context and its loss from the case with this index."""

_BATCH = 2
_RATE = 0.015
_BIAS_RATE = 0.005
_MOMENTUM = 0.9
_DECAY = 0.1
_HELD_OUT_UNTIL = 0.55


@contextmanager
def side_by_side() -> Iterator[ThreadPoolExecutor]:
    """Two threads with one BLAS thread each: the products are too small to split well."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_BATCH) as pool:
        yield pool


def train(
    network: Network,
    lesson: Lesson,
    *,
    cases: int,
    held_out: Sequence[int],
    steps: int,
    seed: int,
    progress: Progress,
) -> tuple[Network, Network]:
    """The trained network, and an earlier state of it that has not seen the held-out cases.

    Those join about halfway, so one run gives both honest figures and a model of every case.
    """
    order = np.random.default_rng(seed)
    joining = int(_HELD_OUT_UNTIL * steps)
    early = np.setdiff1d(np.arange(cases), held_out)
    schedule = np.concatenate(
        [
            np.resize(order.permutation(early), joining * _BATCH),
            np.resize(order.permutation(cases), (steps - joining) * _BATCH),
        ]
    )
    momenta = [np.zeros_like(weight) for weight in network.weights]
    average = [weight.copy() for weight in network.weights]

    def gradients(draw: int) -> list[Array]:
        rng = np.random.default_rng([seed, draw])
        return network.gradients(*lesson(int(schedule[draw]), rng))

    with side_by_side() as pool:
        for step in range(steps):
            progress(step / steps, "")
            batch = list(pool.map(gradients, range(step * _BATCH, (step + 1) * _BATCH)))
            rates = [rate_at(step, steps)] * len(momenta)
            list(pool.map(descend, network.weights, momenta, summed(batch), rates))
            if joining * 0.85 - 1 <= step < joining:
                # The mean of recent weights is about as good as a finished, shorter run.
                share = 1 / (step - int(np.ceil(joining * 0.85 - 1)) + 1)
                for mean, weight in zip(average, network.weights, strict=True):
                    mean += share * (weight - mean)
    return network, replace(network, weights=average)


def rate_at(step: int, steps: int) -> float:
    """The share of the full learning rate."""
    return min((step + 1) / 10, 1.0, 1.4 * (1 - step / steps))


def summed(batch: list[list[Array]]) -> list[Array]:
    """The batch's gradient, with long draws shortened so that none can dominate."""
    lengths = [float(np.sqrt(sum(np.vdot(part, part) for part in draw))) + 1e-12 for draw in batch]
    return [
        np.asarray(sum(part / length**0.5 for part, length in zip(parts, lengths, strict=True)))
        for parts in zip(*batch, strict=True)
    ]


def descend(weight: Array, momentum: Array, gradient: Array, rate: float) -> None:
    """One step along the orthogonalised momentum (Muon), which needs far fewer steps than Adam."""
    momentum *= _MOMENTUM
    momentum += gradient
    direction = gradient + _MOMENTUM * momentum
    if weight.ndim == 1:
        weight -= rate * _BIAS_RATE * direction / (np.sqrt(np.mean(direction**2)) + 1e-20)
        return
    matrix = direction.reshape(-1, weight.shape[-1])
    wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T if wide else matrix
    squares, vectors = np.linalg.eigh(tall.T @ tall)
    floor = 1e-5 * squares[-1] + 1e-30
    step = tall @ ((vectors / np.sqrt(np.maximum(squares, 0) + floor)) @ vectors.T)
    weight *= 1 - rate * _RATE * _DECAY
    weight -= (rate * _RATE) * (step.T if wide else step).reshape(weight.shape)
