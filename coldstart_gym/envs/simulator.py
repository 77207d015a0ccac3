"""A batch of environments without an API: users, episodes and rewards. Gymnasium's and SB3's faces wrap it."""

import copy
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Space
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, frozen
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import one_of, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym._util.threads import blocks_of, copy_rows, even_block_size, for_each_block
from coldstart_gym.envs.features import question_features
from coldstart_gym.envs.newcomers import Newcomers
from coldstart_gym.envs.observations import Observer
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.spaces import action_space
from coldstart_gym.envs.text import TEXT, TextObserver
from coldstart_gym.envs.visits import Visits
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Beliefs, Cohort, Measures, Users

MAX_ENVS = 2**20
MAX_CELLS = 10**9  # environments x questions: the masks and one batch of full observations then take 5 GB
ENVS_PER_BLOCK = 8192  # whose turn takes several times as long as waking a thread
LARGEST_KEPT_BLOCK = 31 * 2**20

Measure = Callable[[Beliefs, Cohort], NDArray[Any]]


class Start(NamedTuple):
    """How some episodes begin: whom they draw from, the prior that is believed, and whether a user was named."""

    users: Users
    prior: Floats | None = None
    names_user: bool = False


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
        self.episodes = Episodes(model, setting.budget, size, screen=setting.screen, patience=setting.patience)
        self.observes_text = setting.observation == TEXT
        layout = "history" if self.observes_text else setting.observation
        self.observer = Observer(model, setting.budget, layout, setting.screen)
        self.observation_space: Space[Any] = self.text_observer.space if self.observes_text else self.observer.space
        self.action_space = action_space(len(model.questions), setting.screen)
        self.rows = np.arange(size)
        _keep_freed_memory(size * self.observer.width * np.dtype(np.float32).itemsize)
        self.cohort: Cohort = np.empty(0)
        self._usual_start = Start(setting.users)
        self._newcomers = Newcomers(setting.users, size, secrets.randbits(63), in_passes=setting.in_passes)
        self._no_rewards = frozen(np.zeros(size))
        self._progress = np.zeros(size)
        self._scores: NDArray[Any] = np.empty(0)
        self._visits = None if setting.patience is None else Visits(size)
        # Users who leave do so a few at a time, and scoring the whole batch for their sake would be slow.
        self._scores_rows_apart = setting.patience is not None and self.episodes.beliefs.can_select
        self._asks_in_blocks = size > ENVS_PER_BLOCK and self.episodes.beliefs.has_views

    def seed(self, seeds: int | Sequence[int | None], rows: Ints | None = None) -> None:
        """Seed some `rows`, by default all, as `Newcomers.seed` describes."""
        self._newcomers.seed(seeds, self.rows if rows is None else rows)

    def start_from(self, options: Mapping[str, Any] | None) -> Start:
        """What the options of `reset` ask for: a `context` or a `prior`, and whatever the users understand."""
        if not options:
            return self._usual_start
        users = self.setting.users
        for name in options:
            one_of("a reset option", name, (*users.reset_options, "context", "prior"))
        prior = self.setting.model.prior_for(options.get("context"), options.get("prior"))
        return Start(users.given(prior, options), prior, options.get("user") is not None)

    def reset(self, rows: Ints, start: Start | None = None) -> None:
        """Bring a new user to each of `rows`, which are in rising order."""
        users, prior, names_user = start or self._usual_start
        newcomers, keys = self._newcomers.meet(users, rows)
        if self._visits is not None and (names := users.identities(newcomers)) is not None:
            if names_user:
                keys = self._visits.last_keys(names)
            else:
                self._visits.record(names, keys)
        if len(rows) == len(self.rows):
            self.cohort = newcomers
        elif len(self.cohort):
            self.cohort[rows] = newcomers
        else:  # the first reset of one row of several: the others get a user until their own
            self.cohort = newcomers[np.zeros_like(self.rows)]
            self.cohort[rows] = newcomers
        self.episodes.reset(rows, prior, keys)
        if self.setting.dense:
            self._progress[rows] = self._progress_of(rows)[rows]

    def step(self, questions: Ints) -> tuple[Floats, int]:
        """Ask checked `questions`, [B] or [B, screen]. Returns the rewards [B], and how many episodes have ended.

        An episode that had ended already stands still, and its reward means nothing. The rewards may be read-only.
        """
        setting = self.setting
        episodes = self.episodes
        if self._asks_in_blocks:
            ended = self._ask_in_blocks(questions)
        else:
            ended = episodes.ask(questions, setting.users, self.cohort)
        if ended:
            self._scores = self._measure(setting.task.score, episodes.ended)
        if setting.dense:
            progress = self._progress_of(self.rows)
            rewards = progress - self._progress
            self._progress = progress
        elif ended:
            rewards = np.zeros(len(questions))
            _pay_ended(rewards, self._scores, episodes.ended)
        else:
            rewards = self._no_rewards
        return rewards, ended

    def outcome(self) -> Measures:
        """What the task reveals about the episodes that ended in the last step, as arrays [B] by name."""
        outcome = self.setting.task.outcome(self.cohort, self._scores)
        identities = self.setting.users.identities(self.cohort)
        return outcome if identities is None else outcome | {"user": identities}

    def action_masks(self) -> Flags:
        """[B, screen * Q] a new array, true for a question that has not been asked, once over for each tile."""
        masks = self.episodes.mask.view(np.bool_)
        return copy_rows(masks) if self.setting.screen == 1 else np.tile(masks, self.setting.screen)

    @cached_property
    def item_features(self) -> Floats32:
        """[Q, F] as `question_features` gives them."""
        return frozen(question_features(self.setting.model))

    @cached_property
    def text_observer(self) -> TextObserver:
        """What tells the episodes in words."""
        setting = self.setting
        return TextObserver(setting.model, setting.budget, setting.screen, setting.patience)

    def observe(self) -> Any:
        """A new array [B, width], or B texts."""
        return (self.text_observer if self.observes_text else self.observer).of_episodes(self.episodes)

    def with_users(self, users: Users, cohort: Cohort, seed: int) -> "Simulator":
        """An independent copy of the running episodes, which a `cohort` of other `users` plays to the end."""
        twin = copy.copy(self)
        twin.setting = self.setting._replace(users=users, in_passes=False)
        twin.episodes = self.episodes.select(self.rows, fold_each(seed_key(seed), self.rows))
        twin.cohort = cohort
        twin._usual_start = Start(users)
        twin._newcomers = Newcomers(users, len(self.rows), seed, first_episode=1)
        twin._progress = self._progress.copy()
        twin._visits = None
        return twin

    def _ask_in_blocks(self, questions: Ints) -> int:
        """`Episodes.ask`, on all cores."""

        def ask(rows: slice) -> None:
            self.episodes.view(rows).ask(questions[rows], self.setting.users, self.cohort[rows])

        for_each_block(ask, len(questions), block_size=even_block_size(len(questions), ENVS_PER_BLOCK))
        return int(np.count_nonzero(self.episodes.ended))

    def _progress_of(self, rows: Ints) -> Floats:
        """[B] a new array that holds for `rows`, with 0 for a user who cannot be judged."""
        progress = np.array(self._measure(self.setting.task.progress, rows), np.float64)
        _zero_the_unjudged(progress)
        return progress

    def _measure(self, measure: Measure, which: Ints | Flags) -> NDArray[Any]:
        """[B] one of the task's measures, which holds at least for the environments `which`."""
        beliefs = self.episodes.beliefs
        if self._scores_rows_apart and 0 < len(rows := self.rows[which]) < len(self.rows):
            measured = np.asarray(measure(beliefs.select(rows), self.cohort[rows]))
            values = np.zeros(len(self.rows), measured.dtype)
            values[rows] = measured
            return values
        users_per_block = self.setting.task.users_per_block
        if users_per_block is not None and len(self.rows) > users_per_block and beliefs.can_select:
            return self._measure_in_blocks(measure, even_block_size(len(self.rows), users_per_block))
        return np.asarray(measure(beliefs, self.cohort))

    def _measure_in_blocks(self, measure: Measure, block_size: int) -> NDArray[Any]:
        beliefs = self.episodes.beliefs
        beliefs.summary()  # beliefs that are worked out on demand are so now, and not again in each copy
        copies = {rows.start: beliefs.select(self.rows[rows]) for rows in blocks_of(len(self.rows), block_size)}
        values = {}

        def measure_block(rows: slice) -> None:
            values[rows.start] = measure(copies[rows.start], self.cohort[rows])

        with one_blas_thread():  # its own threads would compete with ours
            for_each_block(measure_block, len(self.rows), block_size=block_size)
        return np.concatenate([values[start] for start in copies])


def _keep_freed_memory(observation_bytes: int) -> None:
    """Stop glibc from handing each step's arrays back to the system, to be paged in again by the next step.

    It keeps twice as much free memory as the largest block that it has seen freed, of at most 32 MB.
    """
    np.empty(min(4 * observation_bytes, LARGEST_KEPT_BLOCK), np.uint8)


@kernel(lean=True)
def _zero_the_unjudged(progress: Floats) -> None:
    for row in range(len(progress)):
        if np.isnan(progress[row]):
            progress[row] = 0


@kernel(lean=True)
def _pay_ended(rewards: Floats, scores: NDArray[Any], ended: Flags) -> None:
    """A user who cannot be judged pays nothing."""
    for row in range(len(rewards)):
        score = np.float64(scores[row])
        if ended[row] and not np.isnan(score):
            rewards[row] = score
