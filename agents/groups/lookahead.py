"""`lookahead`: the search behind `greedy`'s opening, before every question."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import whole_number
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.greedy import Greedy
from coldstart_gym.agents.groups.search import search
from coldstart_gym.models.groups.model import GroupModel

CANDIDATES = 8
EFFORT = 2000


class Lookahead(Greedy):
    """Simulates how the interview would end after each of a few promising questions.

    Args:
        effort: simulated interviews for each question. The time grows in step with it.
    """

    block = 16

    def __init__(self, model: GroupModel, budget: int, seed: int = 0, *, effort: int = EFFORT) -> None:
        self.effort = whole_number("effort", effort, 1, 10**9)
        super().__init__(model, budget, seed)

    def choose(self, state: State) -> Ints:
        questions = np.empty(len(state.mask), np.int64)
        for row, key in enumerate(self.keys(state)):
            view = self.tables, state.belief[row], state.mask[row], state.left
            questions[row] = search(*view, width=CANDIDATES, interviews=self.effort, key=key)
        return questions
