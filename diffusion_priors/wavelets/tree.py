"""The diffusion-wavelet tree of Coifman and Maggioni (section 2.3)."""

from typing import Self

import numpy as np
from scipy import linalg

from ..errors import InputError
from ..geometry.volume import Array


class WaveletTree:
    """An orthonormal basis on a graph, from wide functions to local ones.

    Step j keeps the functions that T^(2^j) can still tell apart to within `precision`; those
    that it drops are that step's wavelets. It stops at `coarsest` functions or `max_steps`.

    After `fit`, `basis` (n, n) has a function in each column and `levels` (n,) has each column's
    level: 0 for the last scaling functions, then the wavelets from coarse to fine.
    """

    basis: Array
    levels: Array

    def __init__(self, *, precision: float = 0.1, coarsest: int = 8, max_steps: int = 16) -> None:
        self.precision, self.coarsest, self.max_steps = precision, coarsest, max_steps

    def fit(self, operator: Array) -> Self:
        """Build the tree of a symmetric diffusion operator (n, n)."""
        power = np.asarray(operator, float)
        if power.ndim != 2 or power.shape != power.T.shape or not np.allclose(power, power.T):
            raise InputError("The diffusion operator must be a symmetric square matrix.")
        scaling: Array | None = None  # None stands for the identity, which needs no product.
        wavelets = []
        for _ in range(self.max_steps):
            if len(power) <= self.coarsest:
                break
            square = power.T @ power
            square /= square.diagonal().max()
            kept = _column_space(power, square, self.precision)
            if kept.shape[1] == len(power):
                power = square
                continue
            dropped = _complement(kept)
            wavelets.append(dropped if scaling is None else scaling @ dropped)
            scaling = kept if scaling is None else scaling @ kept
            power = kept.T @ square @ kept
        blocks = [np.eye(len(power)) if scaling is None else scaling, *wavelets[::-1]]
        self.basis = np.hstack(blocks)
        self.levels = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return self

    def transform(self, values: Array) -> Array:
        """The coefficients of values (..., n, d) on the graph's nodes."""
        return np.asarray(self.basis.T @ values)

    def inverse_transform(self, coefficients: Array) -> Array:
        """The values that have these coefficients (eq. 1)."""
        return np.asarray(self.basis @ coefficients)


def _column_space(matrix: Array, gram: Array, precision: float) -> Array:
    """Q of the matrix's rank-revealing QR.

    Pivoted Cholesky of the Gram matrix picks the same columns as pivoted QR, several times faster.
    """
    _, pivots, rank, _ = linalg.lapack.dpstrf(gram, tol=precision**2)
    return np.asarray(linalg.qr(matrix[:, pivots[:rank] - 1], mode="economic")[0])


def _complement(basis: Array) -> Array:
    """Local orthonormal functions that complete the basis."""
    size, rank = len(basis), len(basis) - basis.shape[1]
    # A projector is its own Gram matrix, so its Cholesky factor is Q of its pivoted QR.
    projector = np.eye(size) - basis @ basis.T
    factor, pivots, _, _ = linalg.lapack.dpstrf(projector, tol=0.5 / size, lower=True)
    return np.asarray(np.tril(factor[:, :rank])[np.argsort(pivots)])
