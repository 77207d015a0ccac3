"""`random`: any question that has not been asked."""

import numpy as np

from coldstart_gym._util.arrays import Ints, Keys, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import below, fold
from coldstart_gym.agents.base import Agent, State

DRAWS_PER_QUESTION = 64  # these miss even the last open question only once in e**64 times


class Random(Agent):
    """Asks at random. It is the zero of the benchmark's scale."""

    def act(self, state: State) -> Ints:
        questions = np.empty(len(state.mask), np.int64)
        _draw_until_open(state.mask, self.keys(state), questions)
        return questions


@kernel(lean=True)
def _draw_until_open(masks: Masks, keys: Keys, questions: Ints) -> None:
    """Fill `questions` [B] with a uniform draw among each user's open questions [B, Q]."""
    count = masks.shape[1]
    for user in range(len(questions)):
        for attempt in range(DRAWS_PER_QUESTION * count):
            questions[user] = below(fold(keys[user], attempt), count)
            if masks[user, questions[user]]:
                break
