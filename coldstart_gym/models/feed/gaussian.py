"""A user's taps as one Gaussian. Conditioning on the tiles that were shown is a ridge regression on their answers."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.jit import kernel
from coldstart_gym.models.feed.taps import NOT_SHOWN, Taps

RIDGE = 0.02  # on validation users of Toys, Sports and Papers, a third or three times as much did no better


class Gaussian(NamedTuple):
    """The moments of a new user's taps.

    Attributes:
        mean, covariance: [Q] and [Q, Q].
        ridge: the variance of the noise that is assumed in each answer. More makes the answers count for less.
    """

    mean: Floats32
    covariance: Floats32
    ridge: float = RIDGE

    def means(self, taps: Taps, prior_means: Floats32 | None = None) -> Floats32:
        """[B, Q] given each user's `taps`. `prior_means` [B, Q] stand in for `mean`, and are overwritten."""
        means = np.tile(self.mean, (len(taps), 1)) if prior_means is None else prior_means
        _condition(means, self.covariance, self.ridge, taps)
        return means

    def variances(self, taps: Taps) -> Floats32:
        """[Q] given one user's `taps`."""
        explained = self._explained(taps)
        return np.asarray((self.covariance.diagonal() - np.einsum("sq,sq->q", explained, explained)).clip(0))

    def first_covariances(self, taps: Taps, count: int) -> Floats32:
        """[count, Q] of the answers to the first `count` tiles, noise included, given one user's `taps`."""
        explained = self._explained(taps)
        covariances: Floats32 = self.covariance[:count] - explained[:, :count].T @ explained
        covariances[np.diag_indices(count)] += self.ridge
        return covariances

    def _explained(self, taps: Taps) -> Floats32:
        """[S, Q] for S shown tiles. Their answers take `explained.T @ explained` off the covariance."""
        shown = np.flatnonzero(taps != NOT_SHOWN)
        rows = self.covariance[shown]
        root = np.linalg.cholesky(rows[:, shown] + self.ridge * np.eye(len(shown)))
        return np.asarray(np.linalg.inv(root).astype(np.float32) @ rows)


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
