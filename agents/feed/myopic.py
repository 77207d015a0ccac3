"""`myopic` and `popular`: agents that only recommend, and never look past this turn."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.feed.base import FeedAgent, Turn
from coldstart_gym.agents.feed.tuning import RIDGES, tuned
from coldstart_gym.interfaces import UserModel


class Myopic(FeedAgent):
    """Shows the items that are likeliest to be tapped now. It learns from every answer, but never asks for one.

    Args:
        ridge: the more, the less each answer counts, as in `Gaussian`. By default it is tuned.
    """

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, ridge: float | None = None) -> None:
        super().__init__(model, budget, seed)
        self.options = tuned(type(self), self.feed, [RIDGES], ridge=ridge)
        self.feed = self.feed.with_ridge(self.options["ridge"])

    def choose(self, turn: Turn) -> Ints:
        return self.best_items(self.feed.probabilities(turn.taps), turn.is_open, turn.screen)


class Popular(FeedAgent):
    """Shows everybody the most liked items, and learns nothing."""

    def choose(self, turn: Turn) -> Ints:
        tap_rates = np.broadcast_to(self.feed.gaussian.mean, turn.taps.shape)
        return self.best_items(tap_rates, turn.is_open, turn.screen)
