"""The rules, once, for a batch: what a turn costs and what it reveals.

The environments, the evaluator, training and `Interview` are faces on this file.
"""

import copy
from collections.abc import Callable, Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Ints, Keys, Masks
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.interfaces import Arrival, Beliefs, Cohort, State, UserModel, Users
from coldstart_gym.patience import Patience
from coldstart_gym.questions import SKIPPED


class Episodes:
    """B interviews of at most `budget` turns. Reset each before its first turn.

    Args:
        screen: the questions in a turn. A single one is answered; on a screen of several, the user taps what they like.
        patience: the mean number of unanswered turns at which a user leaves, as in `Patience`. By default all stay.

    Attributes:
        beliefs: what the model makes of the answers so far.
        mask: [B, Q] 1 for a question that has not been asked.
        asked: [B] how many questions have been put.
        questions, answers: [B, budget * screen], of which each row's first `asked` are filled.
        repeated: [B] whether a question of the last turn had been asked before.
        unanswered: [B] the turns that have tried the user's patience. It stays 0 without `patience`.
        ended: [B] whether the budget is spent or the user has left.
    """

    def __init__(
        self, model: UserModel, budget: int, size: int, *, screen: int = 1, patience: float | None = None
    ) -> None:
        self.model = model
        self.budget = checked_budget(model, budget, screen)
        self.screen = int(screen)
        self.patience = None if patience is None else Patience(patience)
        self.beliefs = model.beliefs(size)
        self.mask = np.empty((size, len(model.questions)), np.int8)
        self.mask.fill(1)
        self.asked = np.zeros(size, np.int64)
        self.questions = np.zeros((size, budget * screen), np.int64)
        self.answers = np.zeros((size, budget * screen))
        self.repeated = np.zeros(size, np.bool_)
        self.unanswered = np.zeros(size, np.int64)
        self.ended = np.zeros(size, np.bool_)
        self._tolerances = np.zeros(size, np.int64)

    @classmethod
    def begin(
        cls,
        model: UserModel,
        budget: int,
        size: int,
        prior: Floats | None = None,
        *,
        screen: int = 1,
        patience: float | None = None,
        keys: Keys | None = None,
    ) -> "Episodes":
        """New episodes, ready for their first turn."""
        episodes = cls(model, budget, size, screen=screen, patience=patience)
        episodes.reset(np.arange(size), prior, keys)
        return episodes

    @property
    def turns(self) -> Ints:
        """[B] how many have been taken."""
        return self.asked // self.screen

    def reset(self, rows: Ints, prior: Floats | None = None, keys: Keys | None = None) -> None:
        """Begin new episodes in `rows`.

        Args:
            prior: from the model's `prior_for`.
            keys: a random key for each row, which decides how patient its user is. Without keys, nobody leaves.
        """
        _forget(self.mask, self.asked, self.questions, self.repeated, self.ended, rows)
        self.beliefs.reset(rows, prior)
        if self.patience is not None:
            self.answers[rows] = SKIPPED  # what agents see of the turns after a user has left
            self.unanswered[rows] = 0
            self._tolerances[rows] = self.budget + 1 if keys is None else self.patience.tolerances(keys)

    def record(self, questions: Ints, answers: Floats) -> int:
        """Spend a turn of each unfinished episode, and return how many episodes have ended.

        Args:
            questions, answers: [B], or [B, screen] with answers from `UserModel.tile_answers`. An entry of
                `answers` becomes `SKIPPED` where the question is a repeat or the episode had ended.
        """
        present = None if self.patience is None else ~self.ended
        spend = _spend_question if self.screen == 1 else _spend_screen
        ended = spend(
            self.mask, self.asked, self.questions, self.answers, self.repeated, self.ended, questions, answers
        )
        if self.screen == 1:
            self.beliefs.update(questions, answers)
        else:
            self.beliefs.update_screen(questions, answers)
        return ended if present is None else self._try_patience(present, answers)

    def ask(self, questions: Ints, users: Users, cohort: Cohort) -> int:
        """Put the checked `questions`, [B] or [B, screen], to the users, and `record` the answers."""
        given = users.answer(cohort, questions) if self.screen == 1 else users.answer_screen(cohort, questions)
        answers = np.ascontiguousarray(given, np.float64)
        if answers.shape != questions.shape:
            raise InputError(f"{type(users).__name__}.answer must give one number for each user, not {answers.shape}")
        if self.screen > 1:
            answers = self.model.tile_answers(self.model.questions.is_liking(answers))
        return self.record(questions, answers)

    def take(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        """Give a batch of one user the `answers` [T] about any distinct `items` [T, S], askable or not.

        Open questions about those items count as asked, so the budget must have room for them.
        """
        numbers = self.model.questions.numbers
        questions = [numbers.get(tuple(row)) for row in items.tolist()]
        rows = [row for row, question in enumerate(questions) if question is not None and self.mask.item(question)]
        asked = np.array([questions[row] for row in rows], np.int64)
        if arrival is Arrival.ASKED and len(rows) == len(items) == 1:
            self.record(asked, answers)  # the usual turn, for which the beliefs have their tables ready
            return
        places = slice(self.asked.item(), self.asked.item() + len(rows))
        self.mask[0, asked] = 0
        self.questions[0, places] = asked
        self.answers[0, places] = answers[rows]
        self.asked += len(rows)
        is_given = ~np.isnan(answers)
        if is_given.any():
            self.beliefs.update_history(items[is_given], answers[is_given], arrival)

    def play(self, act: Callable[[State], ArrayLike], users: Users, cohort: Cohort, numbers: Ints) -> Iterator[State]:
        """Interview a cohort to the end of the budget, yielding the state before the first turn and after each.

        Args:
            act: chooses each user's next question [B] or screen [B, screen]. Users who have left take no notice.
            numbers: [B] a number for each user, which keys the agent's random draws.
        """
        if (volunteered := users.volunteered(cohort)) is not None:
            self._take_volunteered(*volunteered)
        state = self.state(numbers)
        yield state
        while state.left:
            if not self.ended.all():
                self.ask(self.checked(act(state)), users, cohort)
            state = self.state(numbers, state.left - 1)
            yield state

    def state(self, users: Ints, left: int | None = None) -> State:
        """What an agent may see. All episodes that go on must be at the same turn."""
        asked = self.asked.item(0) if self.patience is None else int(self.asked.max())
        if left is None:
            left = self.budget - asked // self.screen
        return State(
            self.beliefs,
            self.mask,
            self.questions[:, :asked],
            self.answers[:, :asked],
            left,
            users,
            self.screen,
            self.patience,
            self.unanswered,
            self.ended,
        )

    def select(self, rows: Ints, keys: Keys | None = None) -> "Episodes":
        """An independent copy of `rows`, which may repeat. With `keys`, how long each user stays is drawn again."""
        part = self._part(rows, self.beliefs.select(rows))
        if self.patience is not None and keys is not None:
            part._tolerances = self.patience.tolerances(keys, stayed_through=part.unanswered)
        return part

    def view(self, rows: slice) -> "Episodes":
        """Some of the episodes, in the same memory. The beliefs must have views."""
        return self._part(rows, self.beliefs.view(rows))

    def checked(self, actions: ArrayLike) -> Ints:
        """`actions`, [B] or [B, screen], as questions that are safe to hand to a kernel."""
        try:
            array = np.asarray(actions)
        except ValueError:
            raise InputError("the actions must be an array of whole numbers, but their rows differ in length") from None
        size, count = self.mask.shape
        if array.shape != ((size,) if self.screen == 1 else (size, self.screen)):
            each = "one" if self.screen == 1 else f"a screen of {self.screen} questions"
            raise InputError(f"expected {size} actions, {each} for each user, but got an array of shape {array.shape}")
        if array.dtype.kind in "iu":
            questions = np.ascontiguousarray(array, dtype=np.int64)
            if _all_below(questions.ravel(), count):
                return questions
        for action in array.ravel().tolist():
            if not isinstance(action, Integral) or not 0 <= int(action) < count:
                raise self.out_of_range(action)
        raise self.out_of_range(array.flat[0])

    def out_of_range(self, action: object) -> InputError:
        """The error for an action that names no question."""
        last = self.mask.shape[1] - 1
        return InputError(f"action {action!r} is out of range: it must be a whole number from 0 to {last}")

    def _part(self, rows: slice | Ints, beliefs: Beliefs) -> "Episodes":
        part = copy.copy(self)
        part.beliefs = beliefs
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):  # each has a row for an episode
                setattr(part, name, value[rows])
        return part

    def _take_volunteered(self, items: Ints, answers: Floats) -> None:
        """Take `answers` [B, K] about `items` [B, K] free of cost, and close the questions about those items."""
        for named, answer in zip(items.T.copy(), answers.T.copy(), strict=True):
            self.beliefs.update_items(named[:, None], answer, Arrival.VOLUNTEERED)
            is_about = (self.model.questions.items == named[:, None, None]).any(2)
            self.mask[is_about & ~np.isnan(answer)[:, None]] = 0

    def _try_patience(self, present: Flags, answers: Floats) -> int:
        """Count the turn against the `present` users who could not answer it, and end the episodes of those who go."""
        kind = self.model.questions
        answered = kind.is_answered(answers) if self.screen == 1 else kind.is_liking(answers).any(1)
        self.unanswered += present & ~answered
        self.ended |= self.unanswered >= self._tolerances
        return int(np.count_nonzero(self.ended))


def checked_budget(model: UserModel, budget: int, screen: int = 1) -> int:
    """`budget`, if the model has questions enough for that many turns of `screen` questions each."""
    count = len(model.questions)
    if whole_number("screen", screen, 1) > 1 and not model.questions.about_single_items:
        raise InputError(f"a screen shows single items, but {model.name} asks about pairs: use screen=1")
    if whole_number("budget", budget, 1) * screen > count:
        amount = f"{budget}" if screen == 1 else f"{budget} screens of {screen}"
        raise InputError(f"a budget of {amount} is more than the {count} items or pairs that {model.name} can ask")
    return int(budget)


@kernel(lean=True)
def _all_below(questions: Ints, count: int) -> bool:
    out_of_range = False
    for row in range(len(questions)):  # with no early exit, so that the loop vectorises
        out_of_range |= (questions[row] < 0) | (questions[row] >= count)
    return not out_of_range


@kernel(lean=True)
def _forget(mask: Masks, asked: Ints, past_questions: Ints, repeated: Flags, ended: Flags, rows: Ints) -> None:
    for row in rows:
        for place in range(asked[row]):
            mask[row, past_questions[row, place]] = 1
        asked[row] = 0
        repeated[row] = False
        ended[row] = False


@kernel(lean=True)
def _spend_question(
    mask: Masks, asked: Ints, past: Ints, given: Floats, repeated: Flags, ended: Flags, questions: Ints, answers: Floats
) -> int:
    """Add `questions` and `answers` [B] to the `past` ones and those `given`. Returns how many episodes have ended."""
    ended_count = 0
    for row in range(len(asked)):
        repeated[row] = False
        answers[row] = _put(mask, asked, past, given, repeated, ended, row, questions[row], answers[row])
        ended_count += ended[row]
    return ended_count


@kernel(lean=True)
def _spend_screen(
    mask: Masks, asked: Ints, past: Ints, given: Floats, repeated: Flags, ended: Flags, tiles: Ints, taps: Floats
) -> int:
    """The same for `tiles` and `taps` [B, screen]. One kernel for both would slow single questions down."""
    ended_count = 0
    for row in range(len(asked)):
        repeated[row] = False
        for tile in range(tiles.shape[1]):
            taps[row, tile] = _put(mask, asked, past, given, repeated, ended, row, tiles[row, tile], taps[row, tile])
        ended_count += ended[row]
    return ended_count


@subroutine
def _put(
    mask: Masks,
    asked: Ints,
    past: Ints,
    given: Floats,
    repeated: Flags,
    ended: Flags,
    row: int,
    question: int,
    answer: float,
) -> float:
    """Record one question of one episode, and return the answer that counts."""
    if ended[row]:
        return SKIPPED
    is_repeat = mask[row, question] == 0
    counted = SKIPPED if is_repeat else answer
    repeated[row] |= is_repeat
    mask[row, question] = 0
    place = asked[row]
    past[row, place] = question
    given[row, place] = counted
    asked[row] = place + 1
    ended[row] = place + 1 == past.shape[1]
    return counted
