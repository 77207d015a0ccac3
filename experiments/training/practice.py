"""Practice interviews: the student asks, and a teacher may say what it would have asked. No torch is needed here."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.learned.network import RULED_OUT, Network
from coldstart_gym.envs.setting import Setting
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.interfaces import Cohort, State

SHARD_USERS = 128
FAVOURITES = 32  # of the teacher's preferences in a state, the greatest so many are kept
# Logits are multiplied by this in practice. A trained policy takes its best question, and a gradient for a policy that
# strays far from it would learn to repair mistakes that it will never make.
SHARPNESS = 3
LONGEST_SHARE = 1 / 3  # of all steps, set aside for the longest budget


class Shard(NamedTuple):
    """Some users, drawn under a seed, who all get the same budget."""

    users: int
    budget: int
    seed: int


def draw_shards(rng: np.random.Generator, count: int, users: int, setting: Setting) -> list[Shard]:
    """Shards with every budget up to the setting's. Beside the longest's own share, each gets as many steps.

    Impatient users shorten the interviews by themselves, and all get the whole budget.
    """
    longest = setting.budget
    if setting.patience is not None:
        return [Shard(users, longest, int(rng.integers(2**63))) for _ in range(count)]
    budgets = np.arange(1, longest + 1)
    step_shares = np.full(longest, (1 - LONGEST_SHARE) / longest)
    step_shares[-1] += LONGEST_SHARE
    cumulative = np.cumsum(step_shares / budgets)
    evenly_spread = (rng.permutation(count) + rng.random()) / count
    chosen = np.searchsorted(cumulative / cumulative[-1], evenly_spread)
    return [Shard(users, int(budget), int(rng.integers(2**63))) for budget in budgets[chosen]]


def begin_shard(setting: Setting, shard: Shard) -> tuple[Episodes, Cohort, Ints]:
    """The shard's episodes, its users, and a number for each that keys an agent's random draws."""
    keys = fold_each(seed_key(shard.seed), np.arange(shard.users))
    episodes = Episodes.begin(
        setting.model, shard.budget, shard.users, screen=setting.screen, patience=setting.patience, keys=keys
    )
    return episodes, setting.users.sample(keys), keys.view(np.int64)


@dataclass(frozen=True)
class Practice:
    """The job behind a round's shards. The student draws each turn from its own softmax.

    Of B users and T turns, N turns are taken, since users may leave. They are listed turn by turn. The job returns:
        taken [T, B]: whether the user was still there.
        inputs [N, F], open [N, Q / 8] (the mask as bits), asked [N, screen]: each turn as the student met it.
        favourites, shares [N, K]: the teacher's best questions and its preferences for them, if there is a teacher.
        progress [T + 1, B]: the task's progress before each turn and at the end, if there is none.
    """

    setting: Setting
    student: Network
    teacher: Agent | None = None

    def __call__(self, shard: Shard) -> Arrays:
        rng = np.random.default_rng(shard.seed)
        episodes, cohort, numbers = begin_shard(self.setting, shard)
        turns = defaultdict(list)

        def act(state: State) -> Ints:
            rows = np.flatnonzero(~episodes.ended)
            turn = self._take_turn(select_users(state, rows), rng)
            for name, array in turn.items():
                turns[name].append(array)
            questions = np.zeros((shard.users, state.screen), np.int64)
            questions[rows] = turn["asked"]
            return questions[:, 0] if state.screen == 1 else questions

        present = []
        progress = [np.zeros(shard.users)]
        changed = np.arange(shard.users)
        for state in episodes.play(act, self.setting.users, cohort, numbers):
            if self.teacher is None:
                progress.append(progress[-1].copy())
                progress[-1][changed] = self._progress(select_users(state, changed), cohort[changed])
            if episodes.ended.all():
                break
            present.append(~episodes.ended)
            changed = np.flatnonzero(present[-1])

        arrays = {name: np.concatenate(parts) for name, parts in turns.items()}
        arrays["taken"] = np.stack(present)
        if self.teacher is None:
            arrays["progress"] = np.stack(progress[1:])
        return arrays

    def _take_turn(self, state: State, rng: np.random.Generator) -> Arrays:
        inputs = self.student.inputs(state)
        logits = self.student.forward(inputs)
        asked = sample(SHARPNESS * logits, state.mask, rng.random((state.screen, len(inputs))))
        turn: Arrays = {"inputs": inputs, "open": np.packbits(state.mask, axis=1), "asked": asked}
        if self.teacher is None:
            return turn
        is_candidate = logits > RULED_OUT
        if state.questions.size or (inputs != inputs[0]).any():
            return turn | _labels(self.teacher, state, is_candidate)
        # All users are still alike, and the opening is a search's dearest question.
        labels = _labels(self.teacher, select_users(state, np.arange(1)), is_candidate[:1])
        return turn | {name: array.repeat(len(inputs), axis=0) for name, array in labels.items()}

    def _progress(self, state: State, cohort: Cohort) -> Floats:
        """[B] with 0 for a user who cannot be judged."""
        return np.nan_to_num(np.asarray(self.setting.task.progress(state.beliefs, cohort), np.float64))


def select_users(state: State, rows: Ints) -> State:
    """The state of the users in `rows`, which are in rising order."""
    if len(rows) == len(state.mask):
        return state
    arrays: dict[str, Any] = {
        name: value[rows] for name, value in state._asdict().items() if isinstance(value, np.ndarray)
    }
    return state._replace(beliefs=state.beliefs.select(rows), **arrays)


def sample(logits: Floats32, mask: Masks, quantiles: Floats) -> Ints:
    """[B, K] open questions, drawn without replacement from the softmax of `logits` [B, Q], which are overwritten.

    Args:
        quantiles: [K, B] uniform random numbers.
    """
    rows = np.arange(len(logits))
    np.putmask(logits, mask == 0, -np.inf)
    draws = []
    for quantile in quantiles:
        logits -= logits.max(1, keepdims=True)
        weights = np.exp(logits)
        questions = _first_past(weights, quantile * weights.sum(1))
        logits[rows, questions] = -np.inf
        draws.append(questions)
    return np.stack(draws, axis=1)


def _labels(teacher: Agent, state: State, is_candidate: Flags) -> Arrays:
    """The teacher's favourite questions and their shares, each [B, K]. The tiles of its screen share equally.

    Args:
        is_candidate: [B, Q] the questions that the student is able to choose. No others get a share.
    """
    if state.screen == 1:
        preferences = teacher.preferences(state) * state.mask
    else:
        preferences = np.zeros(state.mask.shape, np.float32)
        np.put_along_axis(preferences, teacher.screen(state, state.screen), 1, axis=1)
    preferences *= is_candidate
    count = label_width(preferences.shape[1], state.screen)
    favourites = np.argpartition(preferences, -count, axis=1)[:, -count:]
    shares = np.take_along_axis(preferences, favourites, axis=1)
    totals = shares.sum(1, keepdims=True).clip(np.finfo(np.float32).tiny)
    return {"favourites": favourites.astype(np.int32), "shares": shares / totals}


def label_width(question_count: int, screen: int) -> int:
    """K, how many of the teacher's preferences are kept."""
    return min(max(FAVOURITES, screen), question_count)


@kernel
def _first_past(weights: Floats32, thresholds: Floats) -> Ints:
    """[B] where each row's running sum passes its threshold. Despite rounding, that is never a weight of zero."""
    questions = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        total = 0.0
        for question in range(weights.shape[1]):
            if weights[row, question] > 0:
                questions[row] = question
                total += weights[row, question]
                if total > thresholds[row]:
                    break
    return questions
