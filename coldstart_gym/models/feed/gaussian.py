"""A user's taps as one Gaussian. Conditioning on the tiles that were shown is a ridge regression on their answers."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats32, checked_numbers
from coldstart_gym._util.jit import kernel
from coldstart_gym.models.feed.taps import NOT_SHOWN, Taps

RIDGE = 0.02  # on validation users of Toys, Sports and Papers, a third or three times as much did little better
LEAST_RIDGE = 1e-4  # below it, single precision cannot tell equal tiles apart
MAX_RIDGE = 1e6


class Gaussian(NamedTuple):
    """The moments of a new user's taps.

    Attributes:
        mean, covariance: [Q] and [Q, Q].
        ridge: the variance of the noise that is assumed in each answer. More makes the answers count for less.
    """

    mean: Floats32
    covariance: Floats32
    ridge: float = RIDGE

    def means(self, taps: Taps) -> Floats32:
        """[B, Q] given each user's `taps`."""
        means = np.tile(self.mean, (len(taps), 1))
        _condition(means, self.covariance, self.ridge, taps)
        return means

    def first_covariances(self, taps: Taps, count: int) -> Floats32:
        """[count, Q] of the answers to the first `count` tiles, noise included, given one user's `taps`."""
        shown = np.flatnonzero(taps != NOT_SHOWN)
        rows = self.covariance[shown]
        gram = rows[:, shown] + self.ridge * np.eye(len(shown))
        slopes = np.linalg.solve(gram, rows[:, :count]).astype(np.float32)
        covariances: Floats32 = self.covariance[:count] - slopes.T @ rows
        covariances[np.diag_indices(count)] += self.ridge
        return covariances


def checked_ridge(ridge: float) -> float:
    """`ridge`, if a `Gaussian` can work with it."""
    return float(checked_numbers("ridge", ridge, (), LEAST_RIDGE, MAX_RIDGE))


def main_factors(matrix: Floats32, count: int) -> Floats32:
    """[Q, count] the largest eigenvectors of a symmetric `matrix`, each times the root of its value, or of 0."""
    from scipy.linalg import eigh

    values, axes = eigh(matrix, subset_by_index=(max(len(matrix) - count, 0), len(matrix) - 1))
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(values))])  # the solver's own are arbitrary
    return np.ascontiguousarray((axes * signs * np.sqrt(values.clip(0)))[:, ::-1], np.float32)


@kernel(fastmath=True)
def _condition(means: Floats32, covariance: Floats32, ridge: float, taps: Taps) -> None:
    """Move each row of the prior `means` by the surprise in that user's answers."""
    for row in range(len(taps)):
        shown = np.flatnonzero(taps[row] != NOT_SHOWN)
        if not len(shown):
            continue
        gram = np.empty((len(shown), len(shown)))
        surprises = np.empty(len(shown))
        for place, tile in enumerate(shown):
            for other_place, other_tile in enumerate(shown):
                gram[place, other_place] = covariance[tile, other_tile]
            gram[place, place] += ridge
            surprises[place] = taps[row, tile] - means[row, tile]

        weights = np.linalg.solve(gram, surprises).astype(np.float32)
        for place, tile in enumerate(shown):
            weight = weights[place]
            for column in range(means.shape[1]):
                means[row, column] += weight * covariance[tile, column]
