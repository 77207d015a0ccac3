"""`linucb` and `thompson`: linear bandits, which add exploration to `myopic`'s probabilities and never ask."""

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.agents.feed.base import FeedAgent, Turn
from coldstart_gym.agents.feed.exploring import Explorer
from coldstart_gym.agents.feed.tuning import RIDGES, checked_option, tuned
from coldstart_gym.interfaces import UserModel

EXPLORATIONS = [{"exploration": weight} for weight in (0.03, 0.01, 0.1, 0.3, 1.0, 2.0, 4.0, 10.0)]


class LinearBandit(FeedAgent):
    """Options that are left out are tuned.

    Args:
        exploration: the weight of uncertainty, in standard deviations.
        ridge: as in `myopic`.
    """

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
        self.options = tuned(type(self), self.feed, [EXPLORATIONS, RIDGES], exploration=exploration, ridge=ridge)
        self.explorer = Explorer(self.feed, checked_option(self.options, "exploration"))
        self.feed = self.feed.with_ridge(self.options["ridge"])

    def means(self, turn: Turn) -> Floats32:
        """[B, Q] what the explorer starts from."""
        return self.items_first(self.feed.probabilities(turn.taps), turn.is_open)


class LinUCB(LinearBandit):
    """Shows the items with the highest upper confidence bounds (Li, Chu, Langford and Schapire, 2010)."""

    def choose(self, turn: Turn) -> Ints:
        return self.explorer.optimistic_screens(self.means(turn), turn)


class Thompson(LinearBandit):
    """Shows the best items under draws from the posterior (Agrawal and Goyal, 2013)."""

    is_random = True
    block = 1024

    def choose(self, turn: Turn) -> Ints:
        return self.explorer.sampled_screens(self.means(turn), turn)
