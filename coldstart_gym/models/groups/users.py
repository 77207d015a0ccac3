"""Users who each belong to a group: simulated from the groups' tables, or real ones who were sorted into groups.

In their cohorts a user is a row of two numbers: a key, and the true group.
"""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import categorical, fill_normals, fold, fold_each, mix, normal, seed_key, uniform
from coldstart_gym.interfaces import Cohort, Panel, Scores, Users
from coldstart_gym.models.answer_tables import AnswerTables
from coldstart_gym.questions import UNSEEN
from coldstart_gym.questions.kinds import rating_questions

KEY, GROUP = 0, 1  # the columns of a cohort
BULK_DRAWS = 128  # from so many users on, drawing the same noise in bulk pays for its arrays
_NO_NOISE = np.empty(0)


class GroupUsers(Users):
    """A population in groups of these `shares` [G]."""

    reset_options = ("group",)

    def __init__(self, shares: Floats) -> None:
        self.shares = shares

    def sample(self, keys: Keys) -> Cohort:
        cohort = np.empty((len(keys), 2), np.uint64)
        _draw_groups(cohort, keys, self.shares)
        return cohort

    def given(self, prior: Floats | None, options: Mapping[str, Any]) -> Self:
        """Those of one `group`, or else the groups in the shares of the prior."""
        shares = self.shares if prior is None else prior
        if options.get("group") is not None:
            shares = np.zeros(len(shares))
            shares[whole_number("group", options["group"], 0, len(shares) - 1)] = 1
        shares = np.where(self._has_members(), shares, 0)
        if not shares.any():
            raise InputError("none of the replayed users is in the group asked for")
        narrowed = copy.copy(self)
        narrowed.shares = shares / shares.sum()
        return narrowed

    def _has_members(self) -> Any:
        """[G] whether anybody can be drawn from each group."""
        return np.ones(len(self.shares), np.bool_)


def cohort_of(keys: Keys, groups: Ints) -> Cohort:
    """The users with these keys [B] and true groups [B]."""
    return np.stack([keys.astype(np.uint64), groups.astype(np.uint64)], axis=1)


def true_groups(cohort: Cohort) -> Ints:
    """[B] the group of each user, as a new array."""
    return cohort[:, GROUP].astype(np.int64)


class SimulatedGroupUsers(GroupUsers):
    """The paper's users: each answer is a fresh draw from the group's distribution. Ratings are not clipped."""

    description = "simulated"

    def __init__(self, answers: AnswerTables, shares: Floats) -> None:
        super().__init__(shares)
        self.answers = answers
        self._sampling = answers.sampling
        self._values = answers.questions.values

    def panel(self, count: int, seed: int) -> Panel:
        """Stratified: every G users in a row hold each group once, shuffled so that no position gives one away."""
        group_count = len(self.shares)
        whole_rounds = count + -count % group_count
        keys = fold_each(seed_key(seed), np.arange(whole_rounds))
        shuffles = keys.reshape(-1, group_count).astype(np.uint32).argsort(1, kind="stable")
        groups = shuffles.reshape(-1)[:count]
        return Panel(cohort_of(keys[:count], groups), self.shares[groups] / np.bincount(groups)[groups])

    def answer(self, cohort: Cohort, questions: Ints, draw_offset: int = 0) -> Floats:
        """An answer's random draw is numbered `question + draw_offset`."""
        answers = np.empty(len(cohort))
        noise = _NO_NOISE
        if len(cohort) >= BULK_DRAWS and len(self._values) == 0:
            noise = _draw_noise(cohort, questions, draw_offset)
        _draw_answers(answers, self._sampling, self._values, cohort, questions, draw_offset, noise)
        return answers

    def ratings(self, cohort: Cohort, items: Ints) -> Scores:
        questions = rating_questions(self.answers.questions, items)
        raters = self._answering(AnswerTables(questions, self.answers.ratings))
        ratings = np.empty((len(items), len(cohort)))
        for question, item in enumerate(items.tolist()):
            # Numbered after the draws of the model's questions, so that it shares no noise with any answer.
            draw = len(self.answers.questions) + item
            ratings[question] = raters.answer(cohort, np.full(len(cohort), question), draw - question)
        return np.where(ratings == questions.unknown_answer, np.nan, ratings).T

    def _answering(self, answers: AnswerTables) -> "SimulatedGroupUsers":
        """The same users, facing other questions."""
        return SimulatedGroupUsers(answers, self.shares)


@kernel(lean=True)
def _draw_groups(cohort: Cohort, keys: Keys, shares: Floats) -> None:
    for row in range(len(keys)):
        cohort[row, KEY] = keys[row]
        cohort[row, GROUP] = categorical(mix(keys[row]), shares)


def _draw_noise(cohort: Cohort, questions: Ints, draw_offset: int) -> Floats:
    """[B] the standard normal behind each user's rating."""
    size = len(cohort)
    noise = np.empty(size)
    _fill_noise(
        noise, cohort, questions, draw_offset, np.empty(size, np.uint64), np.empty(size), np.empty(size, np.int64)
    )
    return noise


@kernel(lean=True)
def _fill_noise(
    noise: Floats, cohort: Cohort, questions: Ints, draw_offset: int, keys: Keys, squares: Floats, rejected: Ints
) -> None:
    for row in range(len(cohort)):
        keys[row] = fold(cohort[row, KEY], questions[row] + draw_offset)
    fill_normals(noise, keys, squares, rejected)


@kernel(lean=True)
def _draw_answers(
    answers: Floats, sampling: Floats, values: Floats, cohort: Cohort, questions: Ints, draw_offset: int, noise: Floats
) -> None:
    """`noise` is that of `_draw_noise`, or empty if each rating is to draw its own."""
    for row in range(len(cohort)):
        question = questions[row]
        group = cohort[row, GROUP]
        key = fold(cohort[row, KEY], question + draw_offset)
        seen = sampling[question, group, 0]
        if seen < 1 and uniform(mix(key)) >= seen:
            answers[row] = UNSEEN
        elif len(values) > 0:
            answers[row] = values[categorical(key, sampling[question, group, 1:])]
        else:
            mean = sampling[question, group, 1]
            deviation = sampling[question, group, 2]
            answers[row] = mean + deviation * (noise[row] if len(noise) else normal(key))
