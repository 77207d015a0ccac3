"""`random`: any question that has not been asked."""

import numpy as np

from coldstart_gym._util.arrays import Ints, Keys, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import below, fold
from coldstart_gym.agents.base import Agent, State


class Random(Agent):
    """Asks at random. It is the zero of the benchmark's scale."""

    def act(self, state: State) -> Ints:
        return _any_open(state.mask, self.keys(state))


@kernel
def _any_open(mask: Masks, keys: Keys) -> Ints:
    questions, count = np.empty(len(keys), np.int64), mask.shape[1]
    for row in range(len(keys)):
        for attempt in range(64 * count):  # misses the last open question once in e**64 times
            questions[row] = below(fold(keys[row], attempt), count)
            if mask[row, questions[row]]:
                break
    return questions
