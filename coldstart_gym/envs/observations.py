"""What a policy sees of an episode: a flat float32 vector, in one of four layouts."""

import math
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.errors import one_of
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.threads import even_block_size, for_each_block
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Beliefs, Scores, State, UserModel
from coldstart_gym.patience import Patience
from coldstart_gym.questions import UNSEEN

OBSERVATIONS = ("full", "belief", "answers", "history")
ABSENT = -1  # the offset of a part that a layout does not have
ROWS_PER_BLOCK = 16_384  # writing so many takes longer than waking a thread

# The columns of `history` that follow the summary, counted from `left_offset`.
LEFT, TURN_SHARE, UNANSWERED, IMPATIENCE, LEAVING, FIRST_SLOT = range(6)
# The columns of each question that has been asked.
QUESTION, KNOWN, ANSWER, SLOT_WIDTH = range(4)

_NO_SUMMARY = np.empty((0, 0))


class _Progress(NamedTuple):
    """What is observed of B episodes. The fields are those of `Episodes`."""

    beliefs: Beliefs
    asked: Ints
    questions: Ints
    answers: Floats
    patience: Patience | None
    unanswered: Ints | None


class Observer:
    """Writes observations of one layout. `left` is the share of the budget that remains.

    - `full`: the belief's summary [K], left, asked flags [Q].
    - `belief`: the belief's summary [K], left.
    - `answers`: answers [Q] (0 where there is none), left, asked flags [Q], and "haven't seen it" flags [Q] if the
      model has that answer.
    - `history`: the belief's summary [K], left, 1 / budget, unanswered turns / budget, 1 / patience, the probability
      of leaving at the next unanswered turn, and three numbers for each of the `budget * screen` questions in the
      order of asking: (question + 1) / Q; 1 for an answer, -1 for "haven't seen it" and 0 for none; and the answer
      on a scale from 0 to 1. It is all of the public state, and its size does not depend on the catalogue. A feed's
      has no summary, which would have a number for each action.

    Attributes:
        width: of an observation.
        left_offset: where `left` stands.
        asked_offset, unseen_offset: where the flags begin, or `ABSENT`.
    """

    def __init__(self, model: UserModel, budget: int, layout: str, screen: int = 1) -> None:
        self.layout = one_of("observation", layout, OBSERVATIONS)
        self.budget = budget
        self.capacity = budget * screen
        self.question_count = len(model.questions)
        lowest, highest = map(float, model.answer_range)
        self.answer_range = lowest, highest
        if layout == "answers":
            self._has_summary = False
            self.left_offset = self.question_count
            bounds = min(lowest, 0.0), max(highest, 0.0)
        else:
            beliefs = Episodes.begin(model, budget, 1).beliefs
            self._has_summary = layout != "history" or beliefs.summary_in_history
            self.left_offset = beliefs.summary().shape[1] if self._has_summary else 0
            bounds = beliefs.summary_range

        self.width = self.left_offset + 1
        self.asked_offset = ABSENT
        self.unseen_offset = ABSENT
        if layout in ("full", "answers"):
            self.asked_offset = self.width
            self.width += self.question_count
        if layout == "answers" and model.questions.unseen:
            self.unseen_offset = self.width
            self.width += self.question_count
        if layout == "history":
            self.width = self.left_offset + FIRST_SLOT + SLOT_WIDTH * self.capacity

        low = np.zeros(self.width, np.float32)
        high = np.ones(self.width, np.float32)
        low[: self.left_offset], high[: self.left_offset] = bounds
        if layout == "history":
            low[self.left_offset + FIRST_SLOT + KNOWN :: SLOT_WIDTH] = -1
        self.space = Box(low, high)
        # A kernel is called sooner with two arrays than with five numbers.
        self._bounds = np.array([low[0], high[0]], np.float64)
        self._numbers = np.array([self.left_offset, self.asked_offset, self.capacity])

    def of_state(self, state: State) -> Floats32:
        """[B, width] `of_episodes`, from what an agent is given. `history` keeps the latest questions that fit."""
        kept = slice(-self.capacity, None) if self.layout == "history" else slice(None)
        questions = state.questions[:, kept].copy()
        answers = state.answers[:, kept].copy()
        asked = np.full(len(questions), questions.shape[1])
        progress = _Progress(state.beliefs, asked, questions, answers, state.patience, state.unanswered)
        observations = np.zeros((len(asked), self.width), np.float32)
        self.write(observations, progress)
        observations[:, self.left_offset] = state.left / self.budget
        return observations

    def of_episodes(self, episodes: Episodes) -> Floats32:
        """[B, width] a new array."""
        observations = np.zeros((len(episodes.asked), self.width), np.float32)
        self._write_in_blocks(observations, episodes)
        return observations

    def advance(self, observations: Floats32, episodes: Episodes) -> None:
        """Bring `observations` [B, width] up to date in place. Call it between a reset and the next turn too."""
        _clear_new_episodes(observations, episodes.asked)
        self._write_in_blocks(observations, episodes)

    def write(self, observations: Floats32, episodes: Episodes | _Progress, summary: Scores | None = None) -> None:
        """Fill `observations` [B, width], each of which is zero or an earlier observation of the same episode.

        Args:
            summary: [B, K] to write in place of that of the episodes' beliefs.
        """
        if summary is None:
            summary = episodes.beliefs.summary() if self._has_summary else _NO_SUMMARY
        asked = episodes.asked
        questions = episodes.questions
        _write_progress(observations, summary, self._bounds, self._numbers, asked, questions)
        if self.layout == "answers":
            _write_answers(observations, self.unseen_offset, self._bounds, asked, questions, episodes.answers)
        elif self.layout == "history":
            self._add_history(observations, episodes)

    def _write_in_blocks(self, observations: Floats32, episodes: Episodes) -> None:
        if len(observations) <= ROWS_PER_BLOCK:
            self.write(observations, episodes)
            return
        summary = episodes.beliefs.summary() if self._has_summary else _NO_SUMMARY

        def write(rows: slice) -> None:
            progress = _Progress(
                episodes.beliefs,
                episodes.asked[rows],
                episodes.questions[rows],
                episodes.answers[rows],
                episodes.patience,
                episodes.unanswered[rows],
            )
            self.write(observations[rows], progress, summary[rows])

        for_each_block(write, len(observations), block_size=even_block_size(len(observations), ROWS_PER_BLOCK))

    def _add_history(self, observations: Floats32, episodes: Episodes | _Progress) -> None:
        if episodes.patience is not None and episodes.unanswered is not None:
            rules = observations[:, self.left_offset :]
            rules[:, UNANSWERED] = episodes.unanswered / self.budget
            rules[:, IMPATIENCE] = 1 / episodes.patience.mean
            rules[:, LEAVING] = episodes.patience.leaving_probability(episodes.unanswered)
        _write_slots(
            observations,
            self.left_offset,
            self.budget,
            self.question_count,
            self.answer_range,
            episodes.asked,
            episodes.questions,
            episodes.answers,
        )


@kernel(lean=True)
def _clear_new_episodes(out: Floats32, asked: Ints) -> None:
    for row in range(len(out)):
        if asked[row] == 0:
            for column in range(out.shape[1]):
                out[row, column] = 0


@kernel(lean=True)
def _write_progress(
    out: Floats32, summary: Scores, bounds: Floats, numbers: Ints, asked: Ints, questions: Ints
) -> None:
    """The summary, the share of the budget that is left, and the asked flags."""
    low, high = bounds[0], bounds[1]
    left_offset, asked_offset, capacity = numbers[0], numbers[1], numbers[2]
    for row in range(len(out)):
        for column in range(summary.shape[1]):
            out[row, column] = min(max(summary[row, column], low), high)
        out[row, left_offset] = (capacity - asked[row]) / capacity
        if asked_offset != ABSENT:
            for place in range(asked[row]):
                out[row, asked_offset + questions[row, place]] = 1


@kernel(lean=True)
def _write_answers(
    out: Floats32, unseen_offset: int, bounds: Floats, asked: Ints, questions: Ints, answers: Floats
) -> None:
    low, high = bounds[0], bounds[1]
    for row in range(len(out)):
        for place in range(asked[row]):
            question = questions[row, place]
            answer = answers[row, place]
            if math.isfinite(answer):
                out[row, question] = min(max(answer, low), high)
            elif answer == UNSEEN and unseen_offset != ABSENT:
                out[row, unseen_offset + question] = 1


@kernel(lean=True)
def _write_slots(
    out: Floats32,
    left_offset: int,
    budget: int,
    count: int,
    answer_range: tuple[float, float],
    asked: Ints,
    questions: Ints,
    answers: Floats,
) -> None:
    low, high = answer_range
    for row in range(len(out)):
        out[row, left_offset + TURN_SHARE] = 1 / budget
        for place in range(asked[row]):
            slot = left_offset + FIRST_SLOT + SLOT_WIDTH * place
            answer = answers[row, place]
            out[row, slot + QUESTION] = (questions[row, place] + 1) / count
            if math.isfinite(answer):
                out[row, slot + KNOWN] = 1
                out[row, slot + ANSWER] = (min(max(answer, low), high) - low) / (high - low)
            elif answer == UNSEEN:
                out[row, slot + KNOWN] = -1
