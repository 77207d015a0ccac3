"""The rules, once, for a batch: what a turn costs and what it reveals.

The environments, the evaluator, training and `Interview` are faces on this file.
"""

from collections.abc import Callable, Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Ints, Masks
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym.interfaces import Cohort, State, UserModel, Users
from coldstart_gym.questions import SKIPPED


class Episodes:
    """B interviews of at most `budget` turns. Reset each before its first turn.

    Attributes:
        beliefs: what the model makes of the answers so far.
        mask: [B, Q] 1 for a question that has not been asked.
        turns: [B] how many have been taken.
        questions, answers: [B, budget], of which each row's first `turns` are filled.
        repeated: [B] whether the last question had been asked before.
        ended: [B] whether the budget is spent.
    """

    def __init__(self, model: UserModel, budget: int, size: int) -> None:
        self.model = model
        self.budget = checked_budget(model, budget)
        self.beliefs = model.beliefs(size)
        self.mask = np.ones((size, len(model.questions)), np.int8)
        self.turns = np.zeros(size, np.int64)
        self.questions = np.zeros((size, budget), np.int64)
        self.answers = np.zeros((size, budget))
        self.repeated = np.zeros(size, np.bool_)
        self.ended = np.zeros(size, np.bool_)

    @classmethod
    def begin(cls, model: UserModel, budget: int, size: int, prior: Floats | None = None) -> "Episodes":
        """New episodes, ready for their first turn."""
        episodes = cls(model, budget, size)
        episodes.reset(np.arange(size), prior)
        return episodes

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        """Begin new episodes in `rows`. A `prior` comes from the model's `prior_for`."""
        _forget(self.mask, self.turns, self.questions, self.repeated, self.ended, rows)
        self.beliefs.reset(rows, prior)

    def record(self, questions: Ints, answers: Floats) -> int:
        """Spend a turn of each unfinished episode, and return how many episodes have ended.

        The entry in `answers` [B] becomes `SKIPPED` where the question [B] is a repeat or the episode had ended.
        """
        ended = _spend_turn(
            self.mask, self.turns, self.questions, self.answers, self.repeated, self.ended, questions, answers
        )
        self.beliefs.update(questions, answers)
        return ended

    def ask(self, questions: Ints, users: Users, cohort: Cohort) -> int:
        """Put one of the checked `questions` [B] to each user, and `record` the answers."""
        answers = np.ascontiguousarray(users.answer(cohort, questions), np.float64)
        if answers.shape != questions.shape:
            raise InputError(f"{type(users).__name__}.answer must give one number for each user, not {answers.shape}")
        return self.record(questions, answers)

    def play(self, act: Callable[[State], ArrayLike], users: Users, cohort: Cohort, numbers: Ints) -> Iterator[State]:
        """Interview a cohort to the end of the budget, yielding the state before the first turn and after each.

        Args:
            act: chooses each user's next question.
            numbers: [B] a number for each user, which keys the agent's random draws.
        """
        state = self.state(numbers)
        yield state
        while state.left:
            self.ask(self.checked(act(state)), users, cohort)
            state = self.state(numbers)
            yield state

    def state(self, users: Ints, left: int | None = None) -> State:
        """What an agent may see. All episodes must be at the same turn."""
        turn = self.turns.item(0)
        if left is None:
            left = self.budget - turn
        return State(self.beliefs, self.mask, self.questions[:, :turn], self.answers[:, :turn], left, users)

    def checked(self, actions: ArrayLike) -> Ints:
        """[B] `actions` as questions that are safe to hand to a kernel."""
        array = np.asarray(actions)
        size, count = self.mask.shape
        if array.shape != (size,):
            raise InputError(f"expected {size} actions, one for each user, but got an array of shape {array.shape}")
        if array.dtype.kind in "iu":
            questions = np.ascontiguousarray(array, dtype=np.int64)
            if _all_below(questions, count):
                return questions
        for action in array.tolist():
            if not isinstance(action, Integral) or not 0 <= int(action) < count:
                raise self.out_of_range(action)
        raise self.out_of_range(array[0])

    def out_of_range(self, action: object) -> InputError:
        """The error for an action that names no question."""
        last = self.mask.shape[1] - 1
        return InputError(f"action {action!r} is out of range: it must be a whole number from 0 to {last}")


def checked_budget(model: UserModel, budget: int) -> int:
    """`budget`, if the model has that many questions."""
    count = len(model.questions)
    if whole_number("budget", budget, 1) > count:
        raise InputError(f"a budget of {budget} is more than the {count} items or pairs that {model.name} can ask")
    return int(budget)


@kernel(lean=True)
def _all_below(questions: Ints, count: int) -> bool:
    out_of_range = False
    for row in range(len(questions)):  # with no early exit, so that the loop vectorises
        out_of_range |= (questions[row] < 0) | (questions[row] >= count)
    return not out_of_range


@kernel(lean=True)
def _forget(mask: Masks, turns: Ints, past_questions: Ints, repeated: Flags, ended: Flags, rows: Ints) -> None:
    for row in rows:
        for turn in range(turns[row]):
            mask[row, past_questions[row, turn]] = 1
        turns[row] = 0
        repeated[row] = False
        ended[row] = False


@kernel(lean=True)
def _spend_turn(
    mask: Masks,
    turns: Ints,
    past_questions: Ints,
    past_answers: Floats,
    repeated: Flags,
    ended: Flags,
    questions: Ints,
    answers: Floats,
) -> int:
    budget = past_questions.shape[1]
    ended_count = 0
    for row in range(len(turns)):
        if ended[row]:
            repeated[row] = False
            answers[row] = SKIPPED
        else:
            turn = turns[row]
            question = questions[row]
            repeated[row] = mask[row, question] == 0
            if repeated[row]:
                answers[row] = SKIPPED
            mask[row, question] = 0
            past_questions[row, turn] = question
            past_answers[row, turn] = answers[row]
            turns[row] = turn + 1
            ended[row] = turn + 1 == budget
        if ended[row]:
            ended_count += 1
    return ended_count
