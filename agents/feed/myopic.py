"""`myopic`: the most hits that can be expected this turn, whatever that costs later."""

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.feed.base import FeedAgent, Turn


class Myopic(FeedAgent):
    """Shows the items that are likeliest to be tapped. It learns from every answer, but never asks for one."""

    def choose(self, turn: Turn) -> Ints:
        return self.best_items(self.feed.probabilities(turn.taps), turn.is_open, turn.screen)
