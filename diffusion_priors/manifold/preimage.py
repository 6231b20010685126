"""From diffusion coordinates back to a shape (Algorithms 1 and 2).

Under an inner product a Karcher mean is a weighted sum, so both algorithms run on squared
distances alone and touch no voxel.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from ..geometry.volume import Array
from .embedding import Embedding


def distances_from_sum(weights: Array, cases: Array, squared: Array) -> Array:
    """Squared distances from a weighted sum of cases to every shape of `squared`."""
    mixed = weights @ squared[cases]
    return np.asarray(mixed - mixed[cases] @ weights / 2)


def karcher_weights(embedding: Embedding, squared: Array, cases: Array, target: Array) -> Array:
    """Algorithm 1: the weights of the Karcher mean of `cases` that embeds nearest the target.

    Gauss-Newton steps within the simplex of weights, from the first case.
    """

    def miss(weights: Array) -> Array:
        return np.asarray(embedding.extend(distances_from_sum(weights, cases, squared)) - target)

    weights = np.eye(len(cases))[0]
    error = miss(weights)
    for _ in range(20):
        slopes = squared[cases] @ embedding.slopes(distances_from_sum(weights, cases, squared))
        step = _shortest_mix(slopes - weights @ slopes + error) - weights
        for _ in range(6):
            if (trial := miss(weights + step)) @ trial <= error @ error:
                break
            step /= 2
        else:
            break
        weights, error = weights + step, trial
        if np.abs(step).max() < 1e-3:
            break
    return np.asarray(weights)


def _shortest_mix(vectors: Array) -> Array:
    """The convex weights whose sum of the rows is shortest; among equals, the most even."""
    count = len(vectors)
    scaled = vectors.T / (np.abs(vectors).max() or 1)
    system = np.vstack([scaled, 1e-3 * np.eye(count), np.ones(count)])
    weights, _ = nnls(system, np.eye(len(system))[-1], maxiter=100 * count)
    return np.asarray(weights / weights.sum())


def searched_weights(miss: Callable[[Array], float], weights: Array) -> Array:
    """Algorithm 1 with no inner product: move the weights towards each corner while it helps."""
    least = miss(weights)
    for stride in (0.4, 0.2, 0.1, 0.05):
        for corner in np.eye(len(weights)):
            trial = weights + stride * (corner - weights)
            if (error := miss(trial)) < least:
                least, weights = error, trial
    return weights


def constant_embedding_weights(
    embedding: Embedding, squared: Array, to_shape: Array, goal: Array
) -> Array:
    """Algorithm 2: draw a shape to a Karcher mean without changing its coordinates.

    `to_shape` holds its squared distances to the training shapes, `goal` the mean's weights on
    all of them. Returns weights on the training shapes and, last, on the shape itself.
    """
    joint = np.block([[squared, to_shape[:, None]], [to_shape, 0]])
    everyone, target = np.arange(len(joint)), embedding.extend(to_shape)
    inner = -joint / 2  # The inner product of sums whose weights add up to 0.

    def gradients_and_drift(weights: Array) -> tuple[Array, Array, Array]:
        distances = distances_from_sum(weights, everyone, joint)[:-1]
        gradients = np.pad(-2 * embedding.slopes(distances), ((0, 1), (0, 0)))
        inverse = np.linalg.pinv(gradients.T @ inner @ gradients, 1e-10, hermitian=True)
        return gradients, inverse, embedding.extend(distances) - target

    weights, goal, stride = np.eye(len(joint))[-1], np.append(goal, 0), 0.65
    tolerance = 1e-6 * (np.abs(embedding.coordinates).max() or 1)
    for _ in range(100):
        gradients, inverse, _ = gradients_and_drift(weights)
        pull = goal - weights
        step = stride * (pull - gradients @ inverse @ (gradients.T @ inner @ pull))  # eq. 28
        # A finite step leaves the curved level set of the embedding; Newton's method returns.
        trial = weights + step
        for _ in range(8):
            gradients, inverse, drift = gradients_and_drift(trial)
            if np.abs(drift).max() < tolerance:
                weights = trial
                break
            trial = trial - gradients @ inverse @ drift
        else:
            stride /= 2
        if step @ inner @ step < 1e-10 * embedding.kernel.sigma**2:
            break
    return np.asarray(weights)
