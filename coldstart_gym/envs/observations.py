"""What a policy sees of an episode: a flat float32 vector, in one of three layouts."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.errors import one_of
from coldstart_gym._util.jit import kernel
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Beliefs, State, UserModel
from coldstart_gym.questions import UNSEEN

OBSERVATIONS = ("full", "belief", "answers")
ABSENT = -1  # the offset of a part that a layout does not have


class Observer:
    """Writes observations of one layout. `left` is the share of the budget that remains.

    - `full`: the belief's summary [K], left, asked flags [Q].
    - `belief`: the belief's summary [K], left.
    - `answers`: answers [Q] (0 where there is none), left, asked flags [Q], and "haven't seen it" flags [Q] if the
      model has that answer.

    Attributes:
        width: of an observation.
        left_offset: where `left` stands.
    """

    def __init__(self, model: UserModel, budget: int, layout: str) -> None:
        self.layout = one_of("observation", layout, OBSERVATIONS)
        self.budget = budget
        questions = len(model.questions)
        if layout == "answers":
            lowest, highest = model.answer_range
            first_part = questions
            bounds = min(lowest, 0.0), max(highest, 0.0)
        else:
            beliefs = Episodes.begin(model, budget, 1).beliefs
            first_part = beliefs.summary().shape[1]
            bounds = beliefs.summary_range

        self.left_offset = first_part
        self.width = first_part + 1
        self._asked_offset = ABSENT
        self._unseen_offset = ABSENT
        if layout != "belief":
            self._asked_offset = self.width
            self.width += questions
        if layout == "answers" and model.questions.unseen:
            self._unseen_offset = self.width
            self.width += questions

        low = np.zeros(self.width, np.float32)
        high = np.ones(self.width, np.float32)
        low[:first_part], high[:first_part] = bounds
        self.space = Box(low, high)
        self._low = float(low[0])
        self._high = float(high[0])

    def __call__(self, episodes: Episodes) -> Floats32:
        """[B, width] a new array."""
        return self._write(episodes.beliefs, episodes.turns, episodes.questions, episodes.answers)

    def of_state(self, state: State) -> Floats32:
        """[B, width] the same, from what an agent is given."""
        users, taken = state.questions.shape
        observations = self._write(state.beliefs, np.full(users, taken), state.questions.copy(), state.answers.copy())
        observations[:, self.left_offset] = state.left / self.budget
        return observations

    def _write(self, beliefs: Beliefs, turns: Ints, questions: Ints, answers: Floats) -> Floats32:
        observations = np.zeros((len(turns), self.width), np.float32)
        if self.layout == "answers":
            _write_answers(observations, self._unseen_offset, self._low, self._high, turns, questions, answers)
            summary: NDArray[Any] = np.empty((len(turns), 0))
        else:
            summary = beliefs.summary()
        _write_progress(
            observations,
            summary,
            self._low,
            self._high,
            self.left_offset,
            self._asked_offset,
            self.budget,
            turns,
            questions,
        )
        return observations


@kernel(lean=True)
def _write_progress(
    out: Floats32,
    summary: NDArray[Any],
    low: float,
    high: float,
    left_offset: int,
    asked_offset: int,
    budget: int,
    turns: Ints,
    questions: Ints,
) -> None:
    """The summary, the share of the budget that is left, and the asked flags."""
    for row in range(len(out)):
        for column in range(summary.shape[1]):
            out[row, column] = min(max(summary[row, column], low), high)
        out[row, left_offset] = (budget - turns[row]) / budget
        if asked_offset != ABSENT:
            for turn in range(turns[row]):
                out[row, asked_offset + questions[row, turn]] = 1


@kernel(lean=True)
def _write_answers(
    out: Floats32, unseen_offset: int, low: float, high: float, turns: Ints, questions: Ints, answers: Floats
) -> None:
    for row in range(len(out)):
        for turn in range(turns[row]):
            question = questions[row, turn]
            answer = answers[row, turn]
            if math.isfinite(answer):
                out[row, question] = min(max(answer, low), high)
            elif answer == UNSEEN and unseen_offset != ABSENT:
                out[row, unseen_offset + question] = 1
