"""A batch of environments without an API: users, episodes and rewards. Gymnasium's and SB3's faces wrap it."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, Keys
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import categorical, fold, mix, seed_key
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.envs.observations import Observer
from coldstart_gym.episodes import Episodes
from coldstart_gym.models.groups.beliefs import likeliest
from coldstart_gym.users.simulated import Users, simulated_users

REWARDS = ("accuracy", "confidence")
RESET_OPTIONS = ("group", "context", "prior")


class Simulator:
    """`size` environments. Every keyword here is a keyword of `gym.make`.

    Args:
        family, groups: name the model `FAMILY-GROUPS`. A registered id sets the family; there are 8 groups by default.
        model: a `GroupModel`, a model's name or a file, instead.
        budget: questions in an episode.
        observation: `full`, `belief` or `answers`.
        reward: `accuracy` pays 1 at the end for the right group; `confidence` pays each gain in the top probability.
        answers, unseen: another kind of answer than the model's own.
        replay, missing: ratings whose users answer in place of simulated ones, and what an unrated item gets.
    """

    def __init__(
        self,
        size: int,
        *,
        family: str | None = None,
        groups: int | None = None,
        model: ModelLike | None = None,
        budget: int = 5,
        observation: str = "full",
        reward: str = "accuracy",
        answers: str | None = None,
        unseen: bool | None = None,
        replay: Any = None,
        missing: str = "unseen",
    ) -> None:
        if (model is None) == (family is None) or (model is not None and groups is not None):
            raise InputError("ColdStart-v0 needs model=, a name or a file; the other ids take groups= instead")
        source = f"{family}-{8 if groups is None else groups}" if model is None else model
        self.model = load_model(source, answers=answers, unseen=unseen)
        self.users: Users = simulated_users(self.model)
        if replay is not None:
            from coldstart_gym.fitting.held_out import replay_users

            self.users = replay_users(self.model, replay, missing=missing)
        self.episodes = Episodes(self.model, budget, whole_number("num_envs", size, 1))
        self.observer = Observer(self.model, budget, observation)
        self.action_space: Discrete[Any] = Discrete(self.model.feedback.questions)
        self.rows = np.arange(size)
        self.groups = np.zeros(size, np.int64)
        self.rewards, self.ended, self.identified = np.zeros(size), np.zeros(size, np.bool_), np.zeros(size, np.bool_)
        self._dense = one_of("reward", reward, REWARDS) == "confidence"
        self._seeds = seed_key(secrets.randbits(63)) + self.rows.astype(np.uint64)
        self._begun, self._who, self._top = np.zeros(size, np.int64), np.zeros(size, np.uint64), np.zeros(size)

    def seed(self, seeds: int | Sequence[int | None], rows: Ints | None = None) -> None:
        """Give environment i the seed `seeds + i`, or `seeds[i]`. Its next episode is that seed's first."""
        rows = self.rows if rows is None else rows
        if isinstance(seeds, Sequence | np.ndarray):
            if len(seeds) != len(self.rows):
                raise InputError(f"there are {len(seeds)} seeds for {len(self.rows)} environments")
            given = {row: seed_key(seed) for row in rows.tolist() if (seed := seeds[row]) is not None}
            rows, keys = np.array(list(given), np.int64), np.array(list(given.values()), np.uint64)
        else:
            keys = seed_key(seeds) + rows.astype(np.uint64)
        self._seeds[rows], self._begun[rows] = keys, 0

    def start_from(self, options: Mapping[str, Any] | None) -> tuple[Floats, Floats]:
        """For `reset`'s options: the prior [G] to believe, and the shares [G] to draw the true groups by."""
        if not options:
            return self.model.prior, self.users.shares
        for name in options:
            one_of("a reset option", name, RESET_OPTIONS)
        prior = self.model.prior_for(options.get("context"), options.get("prior"))
        shares = self.users.shares if prior is self.model.prior else prior
        if options.get("group") is not None:
            shares = 1.0 * (np.arange(len(prior)) == whole_number("group", options["group"], 0, len(prior) - 1))
        if self.users.shares is not self.model.prior and not (shares := shares * (self.users.shares > 0)).any():
            raise InputError("none of the replayed users is in the group asked for")
        return prior, shares / shares.sum()

    def reset(self, rows: Ints, start: tuple[Floats, Floats] | None = None) -> None:
        """Bring a new user to each of `rows`."""
        prior, shares = start or self.start_from(None)
        _next_users(self._who, self.groups, self._top, self._begun, self._seeds, rows, prior, shares)
        self.users.seat(self._who, self.groups, rows)
        self.episodes.reset(rows, prior)

    def step(self, questions: Ints) -> None:
        """Ask checked `questions` [B], and fill `rewards`, `ended` and `identified`. Ended episodes stand still."""
        episodes = self.episodes
        episodes.record(questions, self.users.answer(self._who, self.groups, questions))
        belief, budget = episodes.beliefs.probabilities, episodes.budget
        _score(
            self.rewards,
            self.ended,
            self.identified,
            self._top,
            belief,
            self.groups,
            episodes.turns,
            budget,
            self._dense,
        )

    def action_masks(self) -> Flags:
        """[B, Q] a new array, true for a question that has not been asked."""
        return self.episodes.mask.view(np.bool_).copy()

    def observe(self) -> Floats32:
        """[B, width] a new array."""
        return self.observer(self.episodes)


@kernel(lean=True)
def _next_users(
    who: Keys, groups: Ints, top: Floats, begun: Ints, seeds: Keys, rows: Ints, prior: Floats, shares: Floats
) -> None:
    greatest = prior[likeliest(prior)]
    for row in rows:
        who[row] = fold(mix(seeds[row]), begun[row])
        groups[row], top[row] = categorical(mix(who[row]), shares), greatest
        begun[row] += 1


@kernel(lean=True)
def _score(
    rewards: Floats,
    ended: Flags,
    identified: Flags,
    top: Floats,
    belief: Floats,
    groups: Ints,
    turns: Ints,
    budget: int,
    dense: bool,
) -> None:
    for row in range(len(rewards)):
        ended[row], identified[row], rewards[row] = turns[row] == budget, False, 0.0
        if dense or ended[row]:
            best = likeliest(belief[row])
            identified[row] = ended[row] and best == groups[row]
            rewards[row] = belief[row, best] - top[row] if dense else identified[row]
            top[row] = belief[row, best]
