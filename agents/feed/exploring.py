"""Exploring by recommending: how unsure we are of a user's taste for each item, and screens that act on that.

The uncertainty is that of a Bayesian linear model. A tap is the item's `item_factors` times the user's unknown weights,
plus noise.
"""

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints, Keys
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold, normal
from coldstart_gym.agents.feed.base import CLOSED, Turn
from coldstart_gym.metrics import ranking
from coldstart_gym.models.feed import FeedModel
from coldstart_gym.models.feed.gaussian import RIDGE
from coldstart_gym.models.feed.taps import NOT_SHOWN, Taps


class Explorer:
    """Fills screens from the tiles' `means` [B, Q], as `FeedAgent.items_first` gives them. It overwrites those.

    It does not explore in the last turn, when nothing that it learns could be used.

    Args:
        exploration: the weight of uncertainty, in standard deviations.
    """

    def __init__(self, model: FeedModel, exploration: float) -> None:
        self.exploration = np.float32(exploration)
        self.factors = model.item_factors
        own_variances = model.gaussian.covariance.diagonal() - (self.factors**2).sum(axis=1)
        self.noise = own_variances.clip(0) + np.float32(RIDGE)

    def optimistic_screens(self, means: Floats32, turn: Turn) -> Ints:
        """[B, screen] the highest upper bounds. Each tile narrows them for the next, so a screen tries many tastes."""
        if turn.left == 1 or not self.exploration:
            return ranking(means, turn.screen)
        screens = np.empty((len(means), turn.screen), np.int64)
        for user, root in enumerate(self._weight_roots(turn.taps)):
            spreads = self.factors @ root.T  # the inner product of two rows is the covariance of those items
            variances = np.einsum("qd,qd->q", spreads, spreads)
            unexplained = np.eye(len(root), dtype=np.float32)
            for place in range(turn.screen):
                item = (means[user] + self.exploration * np.sqrt(variances.clip(0))).argmax()
                screens[user, place] = item
                means[user, item] = CLOSED
                step = unexplained @ spreads[item] / np.sqrt(variances[item] + self.noise[item])
                variances -= (spreads @ step) ** 2
                unexplained -= np.outer(step, step)
        return screens

    def sampled_screens(self, means: Floats32, turn: Turn) -> Ints:
        """[B, screen] for each tile, the best item under its own draw of the weights from their posterior."""
        if turn.left == 1:
            return ranking(means, turn.screen)
        draws = _normals(turn.keys, turn.screen, self.factors.shape[1]) @ self._weight_roots(turn.taps)
        screens = np.empty((len(means), turn.screen), np.int64)
        for place in range(turn.screen):
            scores = (self.exploration * draws[:, place]) @ self.factors.T
            scores += means
            screens[:, place] = scores.argmax(axis=1)
            means[np.arange(len(means)), screens[:, place]] = CLOSED
        return screens

    def _weight_roots(self, taps: Taps) -> Floats32:
        """[B, D, D] for each user a matrix R, such that R.T @ R is the covariance of their weights."""
        scaled = self.factors / np.sqrt(self.noise)[:, None]
        shown = (scaled[is_shown] for is_shown in taps != NOT_SHOWN)
        precisions = np.array([rows.T @ rows for rows in shown]) + np.eye(scaled.shape[1], dtype=np.float32)
        return np.asarray(np.linalg.inv(np.linalg.cholesky(precisions)))


@kernel
def _normals(keys: Keys, tiles: int, factors: int) -> Floats32:
    """[B, tiles, factors]"""
    normals = np.empty((len(keys), tiles * factors), np.float32)
    for user in range(len(keys)):
        for draw in range(normals.shape[1]):
            normals[user, draw] = normal(fold(keys[user], draw))
    return normals.reshape(len(keys), tiles, factors)
