"""`lookahead`: the search behind `greedy`'s opening, before every question."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import whole_number
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.greedy import Greedy
from coldstart_gym.agents.groups.search import search
from coldstart_gym.interfaces import UserModel

CANDIDATES = 8
EFFORT = 2000
MAX_EFFORT = 10**9


class Lookahead(Greedy):
    """Simulates how the interview would end after each of a few promising questions.

    Args:
        effort: simulated interviews for each question. The time grows in step with it.
    """

    block = 16

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, effort: int = EFFORT) -> None:
        self.effort = whole_number("effort", effort, 1, MAX_EFFORT)
        super().__init__(model, budget, seed)

    def choose(self, state: State) -> Ints:
        if state.left == 1:  # the rule's last question is exact already
            return super().choose(state)
        questions = np.empty(len(state.mask), np.int64)
        keys = self.keys(state)

        def search_for(users: slice) -> None:
            for user in range(users.start, users.stop):
                questions[user] = search(
                    self.tables,
                    state.belief[user],
                    state.mask[user],
                    left=state.left,
                    width=CANDIDATES,
                    interviews=self.effort,
                    key=keys[user],
                )

        for_each_block(search_for, len(questions), block_size=1)
        return questions
