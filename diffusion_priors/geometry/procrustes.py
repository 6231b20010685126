"""Alignment of corresponding points by rotation, shift and size. Nothing is ever mirrored."""

import numpy as np

from .volume import Array, affine_of, apply


def fit_similarity(
    source: Array, target: Array, *, weights: Array | None = None, scale: bool = True
) -> Array:
    """The affine that takes points (n, d) closest to `target`, by weighted least squares."""
    shares = np.ones(len(source)) if weights is None else np.asarray(weights, float)
    shares = shares / shares.sum()
    source_centre, target_centre = shares @ source, shares @ target
    weighted = (source - source_centre) * shares[:, None]
    left, values, right = np.linalg.svd((target - target_centre).T @ weighted)
    signs = np.ones(len(values))
    signs[-1] = np.sign(np.linalg.det(left @ right))
    spread = np.vdot(weighted, source - source_centre)
    factor = values @ signs / spread if scale and values[0] > 1e-12 else 1.0
    linear = factor * (left * signs) @ right
    return affine_of(linear, target_centre - linear @ source_centre)


def centroid_size(points: Array) -> Array:
    """The root of the summed squared distances from the centroid, for points (..., n, d)."""
    return np.asarray(np.linalg.norm(points - points.mean(axis=-2, keepdims=True), axis=(-2, -1)))


def generalised_procrustes(shapes: Array, *, scale: bool = True) -> tuple[Array, Array, Array]:
    """Shapes (N, n, d) aligned to their mean, that mean, and the poses from it to each shape.

    The mean is centred and turned like the first shape. With `scale`, every aligned shape has
    the average centroid size, so distances stay in mm.
    """
    centres = shapes.mean(axis=1)
    sizes = centroid_size(shapes)
    factors = sizes / sizes.mean() if scale else np.ones(len(shapes))
    centred = (shapes - centres[:, None]) / factors[:, None, None]
    mean = centred[0]
    for _ in range(100):
        turns = [fit_similarity(shape, mean, scale=False) for shape in centred]
        aligned = np.stack([apply(turn, shape) for turn, shape in zip(turns, centred, strict=True)])
        previous, mean = mean, aligned.mean(axis=0)
        if np.linalg.norm(mean - previous) < 1e-10 * sizes.mean():
            break
    poses = [
        affine_of(factor * turn[:-1, :-1].T, centre)
        for factor, turn, centre in zip(factors, turns, centres, strict=True)
    ]
    return aligned, mean, np.stack(poses)
