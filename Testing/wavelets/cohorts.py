"""Small cohorts in model space, from closed forms."""

import numpy as np
from scipy import ndimage

from diffusion_priors.geometry.anatomy import Structure
from diffusion_priors.geometry.distances import redistance
from diffusion_priors.geometry.surfaces import fill
from diffusion_priors.geometry.volume import Grid, affine_of
from diffusion_priors.models.fitting import AlignedCase, AlignedCohort, Observation


def centred_grid(shape, spacing=1.0):
    steps = np.broadcast_to(spacing, len(shape))
    return Grid(shape, affine_of(np.diag(steps), -(np.array(shape) - 1) / 2 * steps))


def warp(points, seed, size=1.5):
    """A smooth random deformation with several independent waves."""
    random, ndim = np.random.default_rng(seed), points.shape[-1]
    waves = np.sin(points @ random.normal(0, 0.12, (ndim, 6)) + random.uniform(0, 7, 6))
    return points + waves @ random.normal(0, size / 2, (6, ndim))


def egg(points):
    radii = np.array([17.0, 10.0, 8.0])[: points.shape[-1]]
    return [(np.linalg.norm(points / radii, axis=-1) - 1) * 10]


def ring(points):
    """A torus, or an annulus in 2D."""
    across = np.linalg.norm(points[..., :2], axis=-1) - 13
    return [np.sqrt(across**2 + np.square(points[..., 2:]).sum(axis=-1)) - 3.5]


def cup(points):
    """A core and a thin wall round it, open at one end."""
    radius, lid = np.linalg.norm(points, axis=-1), points[..., -1] - 5
    return [np.maximum(radius - 10, lid), np.maximum(np.abs(radius - 12) - 2, lid)]


def halves(points):
    whole = egg(points)[0]
    return [np.maximum(whole, points[..., 0]), np.maximum(whole, -points[..., 0])]


def distances_of(form, grid, seed, size=1.5):
    fields = form(warp(grid.points(), seed, size))
    return np.stack([redistance(field.astype(np.float32), grid.spacing) for field in fields])


def image_of(distances, seed):
    noise = np.random.default_rng(seed).normal(0, 0.1, distances.shape[1:])
    return (ndimage.gaussian_filter(1.0 * (distances[0] < 0), 0.7) + noise).astype(np.float32)


def cohort_of(form, grid, seeds, *, images=False):
    cases = []
    for seed in seeds:
        distances = distances_of(form, grid, seed)
        image = image_of(distances, seed) if images else None
        known = np.ones(grid.shape, bool)
        cases.append(AlignedCase(np.eye(grid.ndim + 1), distances, known, None, image))
    structures = tuple(Structure(f"part{i}", i + 1, (1, 0, 0)) for i in range(len(distances)))
    return AlignedCohort(grid, structures, (), cases)


def observation_of(distances, grid, *, trust=None, image=None):
    logits = 3 * np.concatenate([distances.min(axis=0, keepdims=True), -distances])
    evidence = logits - np.logaddexp.reduce(logits, axis=0)
    trust = np.ones(grid.shape, np.float32) if trust is None else trust.astype(np.float32)
    return Observation(grid, np.eye(grid.ndim + 1), grid, evidence, trust, image)


def dice(surface, distances, grid):
    filled, truth = fill(surface, grid), distances < 0
    return 2 * np.sum(filled & truth) / (filled.sum() + truth.sum())


def circle(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return 20 * np.stack([np.cos(angles), 0.6 * np.sin(angles)], axis=1)
