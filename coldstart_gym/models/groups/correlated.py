"""Groups within which a user's answers go together, through latent factors.

Somebody who likes one pun likes the next. A belief that ignores this counts evidence twice, and grows too sure.
"""

import math
from functools import cached_property
from typing import Self

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold, mix, normal
from coldstart_gym.interfaces import Arrival, Cohort
from coldstart_gym.models.answer_tables import AnswerTables
from coldstart_gym.models.groups import factor_filter
from coldstart_gym.models.groups.beliefs import GroupBeliefs, GroupTables
from coldstart_gym.models.groups.factors import Factors, Measurements, measurements_of
from coldstart_gym.models.groups.users import GROUP, KEY, SimulatedGroupUsers
from coldstart_gym.questions import UNSEEN


class WithinGroups:
    """Questions as measurements of how a user's factors depart from their group's.

    Args:
        item_variance: [I] of each item's ratings over all users.
    """

    def __init__(self, answers: AnswerTables, factors: Factors, item_variance: Floats) -> None:
        self.answers = answers
        self.factors = factors
        self.item_variance = item_variance

    @cached_property
    def measurements(self) -> Measurements:
        return measurements_of(self.answers, self.factors, self.item_variance)

    def answering(self, answers: AnswerTables) -> "WithinGroups":
        """The same for other questions."""
        return WithinGroups(answers, self.factors, self.item_variance)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.answers, self.factors, self.item_variance)  # without the cache


class CorrelatedGroupBeliefs(GroupBeliefs):
    """Beside each group's probability, a Gaussian over the factors that the user would have as its member."""

    def __init__(self, tables: GroupTables, within: WithinGroups, size: int) -> None:
        super().__init__(tables, size)
        self.within = within
        rank = within.factors.rank
        self.means = np.zeros((size, len(tables.prior), rank), np.float32)
        self.covariance = np.zeros((size, rank, rank), np.float32)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        super().reset(rows, prior)
        self.means[rows] = 0
        self.covariance[rows] = self.within.factors.covariance

    def update(self, questions: Ints, answers: Floats) -> None:
        self._update(self.within.measurements, questions, answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        measurements = self.within.answering(self.tables.answers.about(items)).measurements
        self._update(measurements, np.arange(len(items)), answers)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        measurements = self.within.answering(self.tables.answers.about(items)).measurements
        for row, question in enumerate(np.arange(len(items))[:, None]):
            self._update(measurements, question, answers[row : row + 1])

    def _indexed(self, rows: Ints | slice) -> Self:
        selected = super()._indexed(rows)
        selected.means = self.means[rows]
        selected.covariance = self.covariance[rows]
        return selected

    def _update(self, measurements: Measurements, questions: Ints, answers: Floats) -> None:
        posterior = factor_filter.Posterior(self.log_odds, self.probabilities, self.means, self.covariance)
        factor_filter.update(posterior, measurements, questions, answers)


class CorrelatedGroupUsers(SimulatedGroupUsers):
    """Each user departs from the group by a draw of the factors, which all of that user's answers share."""

    description = "simulated, with tastes"

    def __init__(self, within: WithinGroups, shares: Floats) -> None:
        super().__init__(within.answers, shares)
        self.within = within
        self._loadings = within.measurements.directions @ np.linalg.cholesky(within.factors.covariance)

    def answer(self, cohort: Cohort, questions: Ints, draw_offset: int = 0) -> Floats:
        answers = np.empty(len(cohort))
        _draw_answers(answers, self.within.measurements, self._loadings, cohort, questions, draw_offset)
        return answers

    def _answering(self, answers: AnswerTables) -> "CorrelatedGroupUsers":
        return CorrelatedGroupUsers(self.within.answering(answers), self.shares)


@kernel(lean=True)
def _draw_answers(
    answers: Floats, measurements: Measurements, loadings: Floats32, cohort: Cohort, questions: Ints, draw_offset: int
) -> None:
    """`loadings` [Q, 2, R] are on independent standard normals, which are drawn again from the user's key."""
    for row in range(len(cohort)):
        question = questions[row]
        user = cohort[row, KEY]
        group = cohort[row, GROUP]
        key = fold(user, question + draw_offset)
        seen = math.sqrt(measurements.noise[question, 0]) * normal(mix(key))
        rated = math.sqrt(measurements.noise[question, 1]) * normal(key)
        for factor in range(loadings.shape[2]):
            departure = normal(fold(~user, factor))
            seen += loadings[question, 0, factor] * departure
            rated += loadings[question, 1, factor] * departure

        cuts = measurements.cuts[question, group]
        if seen < measurements.seen_from[question, group]:
            answers[row] = UNSEEN
        elif len(measurements.values) > 0:
            level = 0
            while level + 1 < len(measurements.values) and rated > cuts[level + 1]:
                level += 1
            answers[row] = measurements.values[level]
        else:
            answers[row] = cuts[0] + cuts[1] * rated
