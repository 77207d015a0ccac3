"""`linucb` and `thompson`: linear bandits, which explore by recommending and never ask.

Both are in kernel form. An item's features are who among the training users likes it, so two items' inner product is
their covariance, and nothing is lost to a choice of dimensions.
"""

import numpy as np

from coldstart_gym._util.arrays import Ints, checked_numbers
from coldstart_gym.agents.feed.base import FeedAgent, Turn
from coldstart_gym.agents.feed.tuning import grid, tuned
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.feed.taps import NOT_SHOWN

RIDGES = (0.02, 0.005, 0.1, 0.5)
MAX_OPTION = 1e6
LEAST_RIDGE = 1e-4  # below it, single precision cannot tell equal items apart
PRIOR_DRAWS = 2048
JITTER = 1e-5  # makes a covariance positive definite in spite of rounding


class LinearBandit(FeedAgent):
    """Options that are left out are tuned.

    Args:
        exploration: how much weight uncertainty gets, in standard deviations.
        ridge: as in `Gaussian`.
    """

    explorations: tuple[float, ...]

    def __init__(
        self,
        model: UserModel,
        budget: int,
        seed: int = 0,
        *,
        exploration: float | None = None,
        ridge: float | None = None,
    ) -> None:
        super().__init__(model, budget, seed)
        # One option after the other, which takes half as long as trying every pair.
        first = tuned(
            type(self),
            self.feed,
            grid(exploration=self.explorations[:1], ridge=RIDGES),
            exploration=exploration,
            ridge=ridge,
        )
        candidates = grid(exploration=self.explorations, ridge=[first["ridge"]])
        self.options = tuned(type(self), self.feed, candidates, exploration=exploration)
        self.exploration = float(checked_numbers("exploration", self.options["exploration"], (), 0, MAX_OPTION))
        ridge = float(checked_numbers("ridge", self.options["ridge"], (), LEAST_RIDGE, MAX_OPTION))
        self.gaussian = self.feed.gaussian._replace(ridge=ridge)


class LinUCB(LinearBandit):
    """Shows the items with the highest upper confidence bounds (Li, Chu, Langford and Schapire, 2010)."""

    explorations = (0.01, 0.03, 0.1, 0.3, 1.0)

    def choose(self, turn: Turn) -> Ints:
        deviations = np.sqrt([self.gaussian.variances(taps) for taps in turn.taps])
        bounds = self.gaussian.means(turn.taps) + np.float32(self.exploration) * deviations
        return self.best_items(bounds, turn.is_open, turn.screen)


class Thompson(LinearBandit):
    """Shows the best items under a draw from the posterior (Agrawal and Goyal, 2013).

    A draw from the prior, conditioned on the answers less a draw of their noise, is one from the posterior. That is
    Matheron's rule, and it lets every turn pick from one stock of draws.
    """

    explorations = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
    is_random = True
    block = 1024

    def __init__(
        self,
        model: UserModel,
        budget: int,
        seed: int = 0,
        *,
        exploration: float | None = None,
        ridge: float | None = None,
    ) -> None:
        super().__init__(model, budget, seed, exploration=exploration, ridge=ridge)
        covariance = self.gaussian.covariance
        root = np.linalg.cholesky(covariance + np.float32(JITTER) * np.eye(len(covariance), dtype=np.float32))
        normals, noise = np.random.default_rng(self.seed).standard_normal((2, PRIOR_DRAWS, len(root)), np.float32)
        self._priors = self.gaussian.mean + np.float32(self.exploration) * normals @ root.T
        self._noise = np.float32(self.exploration * np.sqrt(self.gaussian.ridge)) * noise

    def choose(self, turn: Turn) -> Ints:
        draws = turn.keys % np.uint64(PRIOR_DRAWS)
        priors = self._priors[draws]
        users, shown = np.nonzero(turn.taps != NOT_SHOWN)
        priors[users, shown] += self._noise[draws[users], shown]
        return self.best_items(self.gaussian.means(turn.taps, priors), turn.is_open, turn.screen)
