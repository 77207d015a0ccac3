"""Practice interviews: the student asks, and a teacher may say what it would have asked. No torch is needed here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.learned.network import Network, features
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of
from coldstart_gym.models.groups.users import KEY, cohort_of

SHARD_USERS = 128
FAVOURITES = 32  # of the teacher's scores for a state, the greatest so many are kept
# Logits are multiplied by this in practice. A trained policy takes its best question, and a gradient for a policy that
# strays far from it would learn to repair mistakes that it will never make.
SHARPNESS = 3
LONGEST_SHARE = 1 / 3  # of all steps, set aside for the longest budget


class Shard(NamedTuple):
    """Some new users, who all get the same budget."""

    users: int
    budget: int
    seed: int


def draw_shards(rng: np.random.Generator, count: int, users: int, longest: int) -> list[Shard]:
    """Shards with budgets up to `longest`. Beside the longest's own share, every budget gets as many steps."""
    budgets = np.arange(1, longest + 1)
    odds = ((1 - LONGEST_SHARE) / longest + LONGEST_SHARE * (budgets == longest)) / budgets
    chosen = np.searchsorted(odds.cumsum() / odds.sum(), (rng.permutation(count) + rng.random()) / count)
    return [Shard(users, int(budget), int(rng.integers(2**63))) for budget in budgets[chosen.clip(max=longest - 1)]]


@dataclass(frozen=True)
class Practice:
    """The job behind a round's shards. The student draws each question from its own softmax.

    It returns, for T turns and B users:
        inputs [T, B, F], open [T, B, Q / 8] (the mask as bits), asked [T, B]: each turn as the student met it.
        confidence [T + 1, B]: the top probability before each turn, and at the end.
        favourites, shares [T, B, K]: the teacher's best questions and their scores, if there is a teacher.
    """

    model: UserModel
    student: Network
    teacher: Agent | None = None

    def __call__(self, shard: Shard) -> Arrays:
        users = group_model_of(self.model).simulated_users()
        rng = np.random.default_rng(shard.seed)
        keys = users.panel(shard.users, shard.seed).cohort[:, KEY]
        cohort = cohort_of(keys, rng.choice(len(users.shares), shard.users, p=users.shares))
        numbers = rng.integers(2**62, size=shard.users)
        turns: list[Arrays] = []

        def act(state: State) -> Ints:
            inputs = features(state.belief, state.left)
            asked = sample(SHARPNESS * self.student.logits(inputs), state.mask, rng.random(shard.users))
            turn: Arrays = {"inputs": inputs, "open": np.packbits(state.mask, axis=1), "asked": asked}
            turns.append(turn | self._labels(state))
            return asked

        episodes = Episodes.begin(self.model, shard.budget, shard.users)
        confidence = [state.belief.max(1) for state in episodes.play(act, users, cohort, numbers)]
        arrays = {name: np.stack([turn[name] for turn in turns]) for name in turns[0]}
        return arrays | {"confidence": np.stack(confidence)}

    def _labels(self, state: State) -> Arrays:
        if self.teacher is None:
            return {}
        users = len(state.users)
        if not state.questions.size:  # all users are alike, and the opening is a search's dearest question
            state = Episodes.begin(self.model, state.left, 1).state(state.users[:1])
        scores = self.teacher.preferences(state)
        favourites = np.argpartition(scores, -min(FAVOURITES, scores.shape[1]), axis=1)[:, -FAVOURITES:]
        shares = np.take_along_axis(scores * state.mask, favourites, axis=1)
        labels = {"favourites": favourites.astype(np.int32), "shares": shares / shares.sum(1, keepdims=True).clip(1e-9)}
        return {name: np.broadcast_to(array, (users, array.shape[1])) for name, array in labels.items()}


def sample(logits: Floats32, mask: Masks, quantiles: Floats) -> Ints:
    """[B] an open question for each user, drawn from the softmax of `logits` [B, Q], which are overwritten."""
    np.putmask(logits, mask == 0, -np.inf)
    logits -= logits.max(1, keepdims=True)
    odds = np.exp(logits, out=logits)
    return _draw_each(odds, quantiles * odds.sum(1))


@kernel
def _draw_each(odds: Floats32, thresholds: Floats) -> Ints:
    questions = np.zeros(len(odds), np.int64)
    for row in range(len(odds)):
        total = 0.0
        for question in range(odds.shape[1]):
            if odds[row, question] > 0:
                questions[row], total = question, total + odds[row, question]
                if total > thresholds[row]:
                    break
    return questions
