"""A batch of environments without an API: users, episodes and rewards. Gymnasium's and SB3's faces wrap it."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, Space
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, Keys
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold, mix, seed_key
from coldstart_gym.envs.observations import Observer
from coldstart_gym.envs.setting import Setting
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Cohort, Measures, UserModel, Users

MAX_ENVS = 2**20
MAX_CELLS = 10**9  # environments x questions: the masks and one batch of full observations then take 5 GB


class Start(NamedTuple):
    """How some episodes begin: whom they draw from, and the prior that is believed."""

    users: Users
    prior: Floats | None = None


class Simulator:
    """`size` environments.

    Attributes:
        cohort: the user of each environment.
        rows: every environment's number.
    """

    def __init__(self, setting: Setting, size: int) -> None:
        model = setting.model
        size = whole_number("num_envs", size, 1, min(MAX_ENVS, MAX_CELLS // len(model.questions)))
        self.setting = setting
        self.episodes = Episodes(model, setting.budget, size)
        self.observer = Observer(model, setting.budget, setting.observation)
        self.action_space: Discrete[Any] = Discrete(len(model.questions))
        self.rows = np.arange(size)
        self.cohort: Cohort = np.empty(0)
        self._usual_start = Start(setting.users)
        self._seeds = seed_key(secrets.randbits(63)) + self.rows.astype(np.uint64)
        self._episode_numbers = np.zeros(size, np.int64)  # since each environment was seeded
        self._progress = np.zeros(size)
        self._scores: NDArray[Any] = np.empty(0)

    def seed(self, seeds: int | Sequence[int | None], rows: Ints | None = None) -> None:
        """Give environment i the seed `seeds + i`, or `seeds[i]`. Its next episode is that seed's first."""
        if rows is None:
            rows = self.rows
        if isinstance(seeds, Sequence | np.ndarray):
            if len(seeds) != len(self.rows):
                raise InputError(f"there are {len(seeds)} seeds for {len(self.rows)} environments")
            given = {row: seed_key(seed) for row in rows.tolist() if (seed := seeds[row]) is not None}
            rows = np.array(list(given), np.int64)
            self._seeds[rows] = np.array(list(given.values()), np.uint64)
        else:
            self._seeds[rows] = seed_key(seeds) + rows.astype(np.uint64)
        self._episode_numbers[rows] = 0

    def start_from(self, options: Mapping[str, Any] | None) -> Start:
        """What the options of `reset` ask for: a `context` or a `prior`, and whatever the users understand."""
        if not options:
            return self._usual_start
        users = self.setting.users
        for name in options:
            one_of("a reset option", name, (*users.reset_options, "context", "prior"))
        prior = self.setting.model.prior_for(options.get("context"), options.get("prior"))
        return Start(users.given(prior, options), prior)

    def reset(self, rows: Ints, start: Start | None = None) -> None:
        """Bring a new user to each of `rows`, which are in rising order."""
        users, prior = start or self._usual_start
        keys = np.empty(len(rows), np.uint64)
        _next_keys(keys, self._seeds, self._episode_numbers, rows)
        newcomers = users.sample(keys)
        if len(rows) == len(self.rows):
            self.cohort = newcomers
        elif len(self.cohort):
            self.cohort[rows] = newcomers
        else:  # the first reset of one row of several: the others get a user until their own
            self.cohort = newcomers[np.zeros_like(self.rows)]
            self.cohort[rows] = newcomers
        self.episodes.reset(rows, prior)
        if self.setting.dense:
            self._progress[rows] = self._current_progress()[rows]

    def step(self, questions: Ints) -> tuple[Floats, int]:
        """Ask checked `questions` [B]. Returns the rewards [B], and how many episodes have ended.

        An episode that had ended already stands still, and its reward means nothing.
        """
        setting = self.setting
        episodes = self.episodes
        ended = episodes.ask(questions, setting.users, self.cohort)
        if ended:
            self._scores = np.asarray(setting.task.score(episodes.beliefs, self.cohort))
        if setting.dense:
            progress = self._current_progress()
            rewards = progress - self._progress
            self._progress = progress
        else:
            rewards = np.zeros(len(questions))
            if ended:
                _pay_ended(rewards, self._scores, episodes.ended)
        return rewards, ended

    def outcome(self) -> Measures:
        """What the task reveals about the episodes that ended in the last step, as arrays [B] by name."""
        return self.setting.task.outcome(self.cohort, self._scores)

    def action_masks(self) -> Flags:
        """[B, Q] a new array, true for a question that has not been asked."""
        return self.episodes.mask.view(np.bool_).copy()

    def observe(self) -> Floats32:
        """[B, width] a new array."""
        return self.observer(self.episodes)

    def _current_progress(self) -> Floats:
        """[B] a new array, with 0 for a user who cannot be judged."""
        progress = np.array(self.setting.task.progress(self.episodes.beliefs, self.cohort), np.float64)
        progress[np.isnan(progress)] = 0
        return progress


def action_space(model: UserModel, screen: int) -> Space[Any]:
    """A question's number, or one for each tile of a screen."""
    count = len(model.questions)
    return Discrete(count) if screen == 1 else MultiDiscrete([count] * screen)


@kernel(lean=True)
def _next_keys(keys: Keys, seeds: Keys, episode_numbers: Ints, rows: Ints) -> None:
    for place, row in enumerate(rows):
        keys[place] = fold(mix(seeds[row]), episode_numbers[row])
        episode_numbers[row] += 1


@kernel(lean=True)
def _pay_ended(rewards: Floats, scores: NDArray[Any], ended: Flags) -> None:
    """A user who cannot be judged pays nothing."""
    for row in range(len(rewards)):
        score = np.float64(scores[row])
        if ended[row] and not np.isnan(score):
            rewards[row] = score
