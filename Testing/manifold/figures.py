"""Shapes whose signed distances are known in closed form."""

import numpy as np

from diffusion_priors.geometry.volume import Grid, affine_of


def centred_grid(ndim, size, step=1.0):
    return Grid(
        (size,) * ndim, affine_of(step * np.eye(ndim), np.full(ndim, step * (1 - size) / 2))
    )


def ball(grid, radius, centre=(0, 0, 0)):
    return np.linalg.norm(grid.points() - centre[: grid.ndim], axis=-1) - radius


def rod(grid, angle, length, radius):
    """From the origin, in the plane of the first two axes."""
    points, heading = grid.points(), np.array([np.cos(angle), np.sin(angle), 0])[: grid.ndim]
    along = np.clip(points @ heading, 0, length)
    return np.linalg.norm(points - along[..., None] * heading, axis=-1) - radius


def articulated(grid, angle, length=14):
    """A body with one limb that swings, as in section 4.1 of the paper."""
    return np.minimum(ball(grid, 5), rod(grid, angle, length, 2))


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())
