"""`vector`: ask whatever is expected to change the head of the user's ranking most, under a `VectorModel`."""

import copy
from dataclasses import replace
from typing import Self

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import whole_number
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.vectors.beliefs import VectorBeliefs
from coldstart_gym.models.vectors.model import VectorModel
from coldstart_gym.models.vectors.screens import LEADERS, SHORTLIST, ScreenPlanner

MOST_TARGETS = 5000  # the most liked items, among which the leaders are found


class Vector(Agent):
    """Asks for the sake of your own recommender's ranking. It draws nothing at random.

    Args:
        shortlist: how many questions are weighed at each turn. They are those that the user is likeliest to like.
        leaders: how many of the user's best-scored items count.
    """

    kinds = ("ratings", "stars", "likes", "chosen")
    block = 256
    reads_answers = True

    def __init__(
        self, model: UserModel, budget: int, seed: int = 0, shortlist: int = SHORTLIST, leaders: int = LEADERS
    ) -> None:
        super().__init__(model, budget, seed)
        self._planner = ScreenPlanner(
            model.part(VectorModel).most_liked(MOST_TARGETS),
            whole_number("shortlist", shortlist, 1),
            whole_number("leaders", leaders, 2),
        )

    def aimed_at(self, items: Ints) -> Self:
        aimed = copy.copy(self)
        if len(items) > 1:  # a single item has no rival to be ranked against
            targets = self.model.part(VectorModel).most_liked(MOST_TARGETS, items)
            aimed._planner = replace(self._planner, targets=targets)
        return aimed

    def act(self, state: State) -> Ints:
        return self.screen(state, 1)[:, 0]

    def screen(self, state: State, size: int) -> Ints:
        size = whole_number("size", size, 1, len(self.model.questions))
        return self._planner.screens(state.beliefs.part(VectorBeliefs), state.mask, size)
