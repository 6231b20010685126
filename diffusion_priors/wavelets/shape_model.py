"""Linear models of corresponding landmarks: the paper's (eq. 2-7) and the global Gaussian."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.procrustes import fit_similarity
from ..geometry.volume import Array, apply
from .tree import WaveletTree
from .varimax import varimax

_BAND = 36
_MOST_BANDS = 6
_MOST_MODES = 40
"""For one band and axis."""
_MOST_VALUES = 3_000_000
"""In all the modes together. Beyond it the weakest go, so that a model stays small."""


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape and orthonormal modes, ordered from coarse to fine. Coefficients are in mm.

    A wavelet mode moves landmarks along one axis (w = 1), a global mode along all (w = d).
    """

    mean: Array
    """(n, d)"""
    fields: Array
    """(modes, w, n) how far each landmark moves."""
    axes: Array
    """(modes, w) the axis along which it does."""
    levels: Array
    groups: Array
    """Modes of one group come from one PCA."""
    deviations: Array
    """Each mode's own standard deviation, which after varimax is not an eigenvalue's root."""
    scores: Array
    """(cases, modes) the training shapes' coefficients."""
    limit: float = 3.0
    """In standard deviations."""

    def shape(self, coefficients: Array) -> Array:
        """The landmarks at these coefficients (eq. 7); finer modes may be left off the end."""
        count = len(coefficients)
        along = np.eye(self.mean.shape[1])[self.axes[:count]] * coefficients[:, None, None]
        moves = np.tensordot(self.fields[:count], along.astype(np.float32), ((0, 1), (0, 1)))
        return np.asarray(self.mean + moves)

    def coefficients(self, points: Array) -> Array:
        """Those of landmarks (n, d) in any pose."""
        deviation = apply(fit_similarity(points, self.mean), points) - self.mean
        products = np.tensordot(self.fields, deviation.astype(np.float32), 1)
        return np.take_along_axis(products, self.axes[..., None], 2).sum(axis=(1, 2), dtype=float)

    def limited(self, coefficients: Array) -> Array:
        bounds = self.limit * self.deviations[: len(coefficients)]
        return np.asarray(np.clip(coefficients, -bounds, bounds))

    def reconstruct(self, points: Array) -> Array:
        """The nearest shape within the limits, in the landmarks' own pose."""
        shape = self.shape(self.limited(self.coefficients(points)))
        return apply(np.linalg.inv(fit_similarity(points, self.mean)), shape)

    def without(self, cases: Sequence[int]) -> "ShapeModel":
        """The model of the other cases. It stays within this model's modes, which saw them all."""
        scores = np.delete(self.scores, list(cases), axis=0)
        centre = scores.mean(axis=0)
        blocks = []
        for group in np.unique(self.groups):
            held = np.flatnonzero(self.groups == group)
            data = (scores - centre)[:, held]
            blocks.append((self.levels[held[0]], self.axes[held[0]], self.fields[held], data))
        model = _assemble(self.shape(centre), len(scores), blocks, 1.0, self.axes.shape[1])
        return replace(model, limit=self.limit)


def wavelet_model(shapes: Array, tree: WaveletTree, *, variance: float = 0.99) -> ShapeModel:
    """PCA and varimax for each level of the tree and each axis, on aligned shapes (N, n, d).

    The paper has one PCA for a level. Here a level with more wavelets than a cohort could span is
    cut into a few regions first, which lowers the error on unseen shapes. Varimax acts on the
    modes' values at the landmarks, where they are meant to be local.
    """
    mean = shapes.mean(axis=0)
    coefficients = tree.transform(shapes - mean)
    centres = np.square(tree.basis).T @ mean
    blocks = (
        (level, np.array([axis]), tree.basis.T[held][:, None], coefficients[:, held, axis])
        for level in np.unique(tree.levels)
        for members in [np.flatnonzero(tree.levels == level)]
        for held in _regions(members, centres, min(-(-len(members) // _BAND), _MOST_BANDS))
        for axis in range(mean.shape[1])
    )
    return _assemble(mean, len(shapes), blocks, variance, 1)


def _regions(members: Array, centres: Array, count: int) -> list[Array]:
    """The members in `count` equal parts, cut across their longest side."""
    if count == 1:
        return [members]
    members = members[np.argsort(centres[members, centres[members].std(axis=0).argmax()])]
    half = count // 2
    first, second = np.split(members, [len(members) * half // count])
    return _regions(first, centres, half) + _regions(second, centres, count - half)


def global_model(shapes: Array, *, variance: float = 0.99) -> ShapeModel:
    """Plain PCA of aligned shapes (N, n, d): the model of both of the paper's baselines."""
    mean = shapes.mean(axis=0)
    count, ndim = mean.shape
    data = (shapes - mean).swapaxes(1, 2).reshape(len(shapes), -1)
    directions = np.linalg.svd(data, full_matrices=False)[2]
    block = 0, np.arange(ndim), directions.reshape(-1, ndim, count), data @ directions.T
    return _assemble(mean, len(shapes), [block], variance, ndim)


def _assemble(
    mean: Array,
    cases: int,
    blocks: Iterable[tuple[int, Array, Array, Array]],
    variance: float,
    width: int,
) -> ShapeModel:
    """A block is a level, its axes, its functions (k, w, n) and the cases' coefficients (N, k)."""
    fields, scores = [np.zeros((0, width, len(mean)))], [np.zeros((cases, 0))]
    levels, groups, axes = [], [], []
    noise = 1e-5 * np.linalg.norm(mean - mean.mean(axis=0))
    for group, (level, along, functions, data) in enumerate(blocks):
        _, values, components = np.linalg.svd(data, full_matrices=False)
        energy = np.cumsum(values**2)
        enough = int(np.searchsorted(energy, variance * energy[-1])) + 1
        components = components[: min(enough, int(np.sum(values > noise)), _MOST_MODES)]
        if not len(components):
            continue
        modes = components @ functions.reshape(len(functions), -1)
        if width == 1:
            rotation = varimax(modes.T.astype(np.float32), tolerance=1e-4, max_iterations=40)[1]
            modes, components = rotation.T @ modes, rotation.T @ components
        signs = np.sign(modes[np.arange(len(modes)), np.abs(modes).argmax(axis=1)])
        table = data @ components.T * signs
        fields.append((modes * signs[:, None]).reshape(len(modes), width, -1))
        scores.append(table)
        levels += [level] * len(modes)
        groups += [group] * len(modes)
        axes += [along] * len(modes)
    table = np.hstack(scores)
    deviations = np.sqrt(np.square(table).sum(axis=0) / max(cases - 1, 1))
    order = np.argsort(-deviations, kind="stable")[: _MOST_VALUES // (width * len(mean))]
    order = order[np.argsort(np.take(levels, order), kind="stable")]
    return ShapeModel(
        mean,
        np.concatenate(fields, dtype=np.float32)[order],
        np.array(axes, np.int64).reshape(-1, width)[order],
        np.array(levels, np.int64)[order],
        np.array(groups, np.int64)[order],
        deviations[order],
        table[:, order].astype(np.float32),
    )
