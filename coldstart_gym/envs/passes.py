"""Dealing out a finite population, so that a pass meets each user once, however many environments share it."""

import numpy as np

from coldstart_gym._util.arrays import Ints, Keys
from coldstart_gym._util.randomness import Key, fold_each
from coldstart_gym.interfaces import Cohort, Users


class Passes:
    """Pass after pass over all `users`, each in a random order of its own.

    In the first pass a user has the key that the evaluator gives them under the same seed.
    """

    def __init__(self, users: Users, count: int, seed: Key) -> None:
        self.everybody = users.panel(count, 0).cohort
        self.restart(seed)

    def restart(self, seed: Key) -> None:
        """Begin the first pass under `seed`."""
        self._seed = seed
        self._passes = 0
        self._waiting: Ints = np.empty(0, np.int64)  # a user's place in `everybody`, plus the users of earlier passes

    def deal(self, count: int) -> tuple[Cohort, Keys]:
        """The next `count` users, and a random key for the episode of each."""
        size = len(self.everybody)
        while len(self._waiting) < count:
            visits = self._passes * size + np.arange(size)
            # The inverted seed keeps the order independent of the episodes' keys.
            order = fold_each(~self._seed, visits).argsort()
            self._waiting = np.concatenate([self._waiting, visits[order]])
            self._passes += 1
        dealt = self._waiting[:count]
        self._waiting = self._waiting[count:]
        return self.everybody[dealt % size], fold_each(self._seed, dealt)
