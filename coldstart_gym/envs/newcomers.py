"""Whom each environment meets next."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from coldstart_gym._util.arrays import Ints, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold, mix, seed_key
from coldstart_gym.envs.passes import Passes
from coldstart_gym.interfaces import Cohort, Users

MOST_USERS_AHEAD = 128  # sampling so many takes little longer than sampling one


class Newcomers:
    """The users of `size` environments, and a random key for each episode.

    A key follows from the environment's seed and the number of its episode, and a user follows from the key. A small
    batch can therefore sample the users of its next episodes in one call, and still meet the same ones.

    Args:
        users: the usual population.
        seed: as for the method `seed`.
        in_passes: as in `Setting`.
        first_episode: the number of each environment's next episode.
    """

    def __init__(self, users: Users, size: int, seed: int, *, in_passes: bool = False, first_episode: int = 0) -> None:
        self._users = users
        self._size = size
        self._seeds = seed_key(seed) + np.arange(size, dtype=np.uint64)
        self._episode_numbers = np.full(size, first_episode)  # of the next episode that has not been sampled
        self._passes = Passes(users, users.count, self._seeds[0]) if in_passes and users.count is not None else None
        self._sampled: deque[tuple[Cohort, Keys]] = deque()  # the whole batch's next episodes
        self._episodes_ahead = 1

    def seed(self, seeds: int | Sequence[int | None], rows: Ints) -> None:
        """Give environment i of `rows` the seed `seeds + i`, or `seeds[i]`. Its next episode is that seed's first.

        Seeding every environment begins a new pass over the users, under the first seed.
        """
        self._forget_sampled()
        if isinstance(seeds, Sequence | np.ndarray):
            if len(seeds) != self._size:
                raise InputError(f"there are {len(seeds)} seeds for {self._size} environments")
            given = {row: seed_key(seed) for row in rows.tolist() if (seed := seeds[row]) is not None}
            rows = np.array(list(given), np.int64)
            self._seeds[rows] = np.array(list(given.values()), np.uint64)
        else:
            self._seeds[rows] = seed_key(seeds) + rows.astype(np.uint64)
        self._episode_numbers[rows] = 0
        if self._passes is not None and len(rows) == self._size:
            self._passes.restart(self._seeds[0])

    def meet(self, users: Users, rows: Ints) -> tuple[Cohort, Keys]:
        """One of `users` for the next episode of each of `rows`, and the keys of those episodes."""
        if users is self._users:
            if self._passes is not None:
                return self._passes.deal(len(rows))
            if len(rows) == self._size < MOST_USERS_AHEAD:
                if not self._sampled:
                    self._sample_ahead(rows)
                return self._sampled.popleft()
        self._forget_sampled()
        return self._sample(users, rows)

    def _sample(self, users: Users, rows: Ints) -> tuple[Cohort, Keys]:
        """A row that stands in `rows` several times gets its next episodes in turn."""
        keys = np.empty(len(rows), np.uint64)
        _next_keys(keys, self._seeds, self._episode_numbers, rows)
        return users.sample(keys), keys

    def _sample_ahead(self, rows: Ints) -> None:
        """Twice as many episodes as the last time, so that little is wasted on a caller who seeds every reset."""
        episodes = self._episodes_ahead
        cohort, keys = self._sample(self._users, rows[None].repeat(episodes, axis=0).ravel())
        cohorts = np.reshape(cohort, (episodes, self._size, *np.shape(cohort)[1:]))
        self._sampled.extend(zip(cohorts, keys.reshape(episodes, self._size), strict=True))
        self._episodes_ahead = min(2 * episodes, MOST_USERS_AHEAD // self._size)

    def _forget_sampled(self) -> None:
        if self._sampled:
            self._episode_numbers -= len(self._sampled)
            self._sampled.clear()
        self._episodes_ahead = 1


@kernel(lean=True)
def _next_keys(keys: Keys, seeds: Keys, episode_numbers: Ints, rows: Ints) -> None:
    for place, row in enumerate(rows):
        keys[place] = fold(mix(seeds[row]), episode_numbers[row])
        episode_numbers[row] += 1
