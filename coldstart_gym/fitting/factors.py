"""A correlation matrix as a few factors, plus the links that they leave unexplained."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.fitting.correlations import Correlations

MOST_EXPLAINED = 0.9  # of any variable's variance
PSEUDO_PRECISION = 30.0  # of a link's prior, which is centred on none
_SPARE = 24  # directions carried along, so that the wanted ones converge
_ROUNDS = 6


class Spectrum(NamedTuple):
    """The leading eigenvalues [E], largest first, and vectors [V, E] of correlations weighted by `weights` [V]."""

    values: Floats32
    vectors: Floats32
    weights: Floats32

    def loadings(self, rank: int) -> Floats32:
        """[V, rank]. Each factor is shrunk by half of the first one left out, which stands for the sampling noise."""
        noise = max(self.values[rank], 0) / 2 if rank < len(self.values) else 0
        loadings = self.vectors[:, :rank] * np.sqrt(np.maximum(self.values[:rank] - noise, 0))
        return capped(loadings / self.weights[:, None], MOST_EXPLAINED)


def spectrum(values: Floats32, weights: Floats32, rank: int, rng: np.random.Generator) -> Spectrum:
    """Principal-axis factoring by subspace iteration: the diagonal follows what the factors explain."""
    matrix = values * weights * weights[:, None]
    np.fill_diagonal(matrix, np.abs(values).max(1).clip(0, 0.6) * weights**2)
    basis = rng.standard_normal((len(matrix), min(rank + _SPARE, len(matrix))), np.float32)
    for turn in range(_ROUNDS):
        basis = np.linalg.qr(matrix @ basis)[0]
        if turn % 2:
            sizes, rotation = np.linalg.eigh(basis.T @ matrix @ basis)
            found = Spectrum(sizes[::-1], basis @ rotation[:, ::-1], weights)
            np.fill_diagonal(matrix, np.square(found.loadings(rank)).sum(1) * weights**2)
    return found


def links(measured: Correlations, loadings: Floats32, threshold: float) -> tuple[Ints, Floats32]:
    """The ends [2, L] and sizes [L] of what `loadings` [V, R] miss by over `threshold` standard errors, shrunk."""
    if threshold == np.inf:
        return np.zeros((2, 0), np.int64), np.zeros(0, np.float32)
    missed = measured.values - loadings @ loadings.T
    evidence = missed * missed * measured.precision
    one, other = np.nonzero(evidence > threshold**2)
    ends = one[one < other], other[one < other]
    precision = measured.precision[ends]
    sizes = missed[ends] * (1 - threshold**2 / evidence[ends]) * precision / (precision + PSEUDO_PRECISION)
    return np.array(ends), sizes.clip(-1, 1)


def capped(loadings: Floats32, most: float) -> Floats32:
    """`loadings` [..., R], scaled down wherever they would explain more than `most` of a variance."""
    return np.asarray(loadings * np.sqrt(most / np.maximum(np.square(loadings).sum(-1, keepdims=True), most)))
