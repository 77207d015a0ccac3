"""The rules, once, for a batch: what a turn costs, what it reveals, and who has been identified.

The environments, the evaluator and `Interview` are faces on this file.
"""

from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Ints, Masks
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym.models.groups.beliefs import Beliefs, beliefs_for
from coldstart_gym.models.groups.feedback import SKIPPED
from coldstart_gym.models.groups.model import GroupModel


class State(NamedTuple):
    """All that is public about B users who have had the same number of turns. Read it; never write to it.

    Attributes:
        belief: [B, G] the probability of each group.
        mask: [B, Q] 1 where a question may still be asked.
        questions, answers: [B, T] the turns so far. An answer may be `UNSEEN` or `SKIPPED`.
        left: the questions left, this one included.
        users: [B] a number for each user, to key an agent's random draws.
        beliefs: the whole posterior, which for a model with tastes holds more than `belief`.
    """

    belief: Floats
    mask: Masks
    questions: Ints
    answers: Floats
    left: int
    users: Ints
    beliefs: Beliefs


class Episodes:
    """B interviews of at most `budget` turns. Reset each before its first turn.

    Attributes:
        mask: [B, Q] 1 for a question that has not been asked.
        turns: [B] how many have been taken.
        questions, answers: [B, budget], of which each row's first `turns` are filled.
        repeated: [B] whether the last question had been asked before.
    """

    def __init__(self, model: GroupModel, budget: int, size: int) -> None:
        self.model, self.budget = model, checked_budget(model, budget)
        self.beliefs = beliefs_for(model, size)
        self.mask = np.ones((size, model.feedback.questions), np.int8)
        self.turns = np.zeros(size, np.int64)
        self.questions = np.zeros((size, budget), np.int64)
        self.answers = np.zeros((size, budget))
        self.repeated = np.zeros(size, np.bool_)

    def reset(self, rows: Ints, prior: Floats) -> None:
        """Begin new episodes in `rows`, believing `prior` [G]."""
        _forget(self.mask, self.turns, self.questions, self.repeated, rows)
        self.beliefs.reset(rows, prior)

    def record(self, questions: Ints, answers: Floats) -> None:
        """Spend a turn of each unfinished episode. A repeated question's entry in `answers` becomes `SKIPPED`."""
        _spend_turn(self.mask, self.turns, self.questions, self.answers, self.repeated, questions, answers)
        self.beliefs.update(questions, answers)

    def checked(self, actions: ArrayLike) -> Ints:
        """[B] `actions` as questions that are safe to hand to a kernel."""
        array, (size, count) = np.asarray(actions), self.mask.shape
        if array.shape != (size,):
            raise InputError(f"expected {size} actions, one for each user, but got an array of shape {array.shape}")
        if array.dtype.kind in "iu":
            questions = np.ascontiguousarray(array, dtype=np.int64)
            if _all_below(questions, count):
                return questions
        wrong = next((a for a in array.tolist() if not isinstance(a, Integral) or not 0 <= int(a) < count), array[0])
        raise self.out_of_range(wrong)

    def out_of_range(self, action: object) -> InputError:
        """The error for an action that names no question."""
        last = self.mask.shape[1] - 1
        return InputError(f"action {action!r} is out of range: it must be a whole number from 0 to {last}")

    def state(self, users: Ints, left: int | None = None) -> State:
        """What an agent may see. All episodes must be at the same turn."""
        turn, beliefs = self.turns.item(0), self.beliefs
        left = self.budget - turn if left is None else left
        questions, answers = self.questions[:, :turn], self.answers[:, :turn]
        return State(beliefs.probabilities, self.mask, questions, answers, left, users, beliefs)

    def identified(self, groups: Ints) -> Flags:
        """[B] whether the most probable group is the true one."""
        return np.asarray(self.beliefs.probabilities.argmax(1) == groups)


def checked_budget(model: GroupModel, budget: int) -> int:
    """`budget`, if the model has that many questions."""
    count = model.feedback.questions
    if whole_number("budget", budget, 1) > count:
        raise InputError(f"a budget of {budget} is more than the {count} items or pairs that {model.name} can ask")
    return int(budget)


@kernel(lean=True)
def _all_below(questions: Ints, count: int) -> bool:
    wrong = 0
    for row in range(len(questions)):
        wrong += (questions[row] < 0) | (questions[row] >= count)
    return not wrong


@kernel(lean=True)
def _forget(mask: Masks, turns: Ints, asked: Ints, repeated: Flags, rows: Ints) -> None:
    for row in rows:
        for turn in range(turns[row]):
            mask[row, asked[row, turn]] = 1
        turns[row], repeated[row] = 0, False


@kernel(lean=True)
def _spend_turn(
    mask: Masks, turns: Ints, asked: Ints, heard: Floats, repeated: Flags, questions: Ints, answers: Floats
) -> None:
    for row in range(len(turns)):
        turn, question = turns[row], questions[row]
        over = turn == asked.shape[1]
        repeated[row] = not (over or mask[row, question])
        if over or repeated[row]:
            answers[row] = SKIPPED
        if not over:
            mask[row, question], asked[row, turn], heard[row, turn] = 0, question, answers[row]
            turns[row] = turn + 1
