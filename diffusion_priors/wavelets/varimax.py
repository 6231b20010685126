"""The rotation that makes modes local (eq. 5)."""

import numpy as np

from ..geometry.volume import Array


def varimax(
    loadings: Array, *, tolerance: float = 1e-10, max_iterations: int = 1000
) -> tuple[Array, Array]:
    """The rotated loadings (p, k), `loadings @ rotation`, and that rotation (k, k).

    Rows are not normalised. It stops when the criterion gains less than the share `tolerance`.
    """
    rotation = np.eye(loadings.shape[1], dtype=np.result_type(loadings, np.float32))
    reached = 0.0
    for _ in range(max_iterations):
        rotated = loadings @ rotation
        squares = rotated * rotated
        gradient = loadings.T @ (rotated * (squares - squares.mean(axis=0)))
        left, values, right = np.linalg.svd(gradient)
        if values.sum() <= reached * (1 + tolerance):
            break
        rotation, reached = left @ right, values.sum()
    return loadings @ rotation, rotation
