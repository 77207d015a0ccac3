"""What a policy sees of an episode: a flat float32 vector, in one of three layouts."""

import math

import numpy as np
from gymnasium.spaces import Box

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.errors import one_of
from coldstart_gym._util.jit import kernel
from coldstart_gym.episodes import Episodes, State
from coldstart_gym.models.groups.feedback import UNSEEN
from coldstart_gym.models.groups.model import GroupModel

OBSERVATIONS = ("full", "belief", "answers")


class Observer:
    """Writes observations of one layout. `left` is the share of the budget that remains.

    - `full`: belief [G], left, asked flags [Q].
    - `belief`: belief [G], left.
    - `answers`: answers [Q] (0 where there is none), left, asked flags [Q], and "haven't seen it" flags [Q] if the
      model has that answer.
    """

    def __init__(self, model: GroupModel, budget: int, layout: str) -> None:
        questions = model.feedback.questions
        self.budget, self.raw = budget, one_of("observation", layout, OBSERVATIONS) == "answers"
        head = questions if self.raw else model.groups
        self.width = head + 1 + questions * {"full": 1, "belief": 0, "answers": 1 + model.unseen}[layout]
        low, high = np.zeros(self.width, np.float32), np.ones(self.width, np.float32)
        if self.raw:
            low[:head], high[:head] = _answer_range(model)
        self.space = Box(low, high)
        self._head, self._range = head, (float(low[0]), float(high[0]))

    def __call__(self, episodes: Episodes) -> Floats32:
        """[B, width] a new array."""
        return self._write(episodes.beliefs.probabilities, episodes.turns, episodes.questions, episodes.answers)

    def of_state(self, state: State) -> Floats32:
        """[B, width] the same, from what an agent is given."""
        users, taken = state.questions.shape
        observations = self._write(state.belief, np.full(users, taken), state.questions.copy(), state.answers.copy())
        observations[:, self._head] = state.left / self.budget
        return observations

    def _write(self, belief: Floats, turns: Ints, questions: Ints, answers: Floats) -> Floats32:
        observations = np.zeros((len(turns), self.width), np.float32)
        _write_progress(observations, self._head, self.budget, belief, not self.raw, turns, questions)
        if self.raw:
            _write_answers(observations, self._head, *self._range, turns, questions, answers)
        return observations


def _answer_range(model: GroupModel) -> tuple[float, float]:
    """Bounds that hold zero and nearly every answer: simulated ratings stray beyond the scale."""
    reach, values = 4 * np.sqrt(model.variance), model.feedback.values
    answers = values if values.size else np.array([(model.mean - reach).min(), (model.mean + reach).max()])
    return min(answers.min(), 0.0), max(answers.max(), 0.0)


@kernel(lean=True)
def _write_progress(
    out: Floats32, head: int, budget: int, belief: Floats, show_belief: bool, turns: Ints, questions: Ints
) -> None:
    for row in range(len(out)):
        for group in range(head * show_belief):
            out[row, group] = belief[row, group]
        out[row, head] = (budget - turns[row]) / budget
        for turn in range(turns[row] * (out.shape[1] > head + 1)):
            out[row, head + 1 + questions[row, turn]] = 1


@kernel(lean=True)
def _write_answers(
    out: Floats32, head: int, low: float, high: float, turns: Ints, questions: Ints, answers: Floats
) -> None:
    for row in range(len(out)):
        for turn in range(turns[row]):
            question, answer = questions[row, turn], answers[row, turn]
            if math.isfinite(answer):
                out[row, question] = min(max(answer, low), high)
            elif answer == UNSEEN and out.shape[1] > 2 * head + 1:
                out[row, 2 * head + 1 + question] = 1
