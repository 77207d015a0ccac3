"""The Bayes update for users whose answers are independent within a group (the paper's equation 1)."""

import copy
import math
from typing import NamedTuple, Self

import numpy as np

from coldstart_gym._util.arithmetic import larger
from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.interfaces import Arrival, Beliefs, Scores
from coldstart_gym.models.answer_tables import AnswerTables
from coldstart_gym.questions import UNSEEN
from coldstart_gym.questions.levels import nearest_level

# A group whose log-odds against the likeliest are below this has probability zero.
_NEGLIGIBLE = -512.0
# `_exp` halves its argument this many times, which brings it near enough to zero for a short Taylor series.
_HALVINGS = 10
_HALVED = 0.5**_HALVINGS
_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


class GroupTables(NamedTuple):
    """What beliefs about groups are worked out from.

    Attributes:
        answers: the probabilities of the answers in each group.
        prior: [G] the groups' shares.
        item_scores: [G, I] what each group's recommendations are ranked by.
    """

    answers: AnswerTables
    prior: Floats
    item_scores: Floats


class GroupBeliefs(Beliefs):
    """The probability that each of B users belongs to each of G groups.

    Attributes:
        probabilities: [B, G], updated in place.
        log_odds: [B, G] of each group against the likeliest.
    """

    summary_range = (0.0, 1.0)
    alternative = "group"
    has_views = True

    def __init__(self, tables: GroupTables, size: int) -> None:
        super().__init__(tables.answers.questions, size)
        self.tables = tables
        self._log_likelihoods = tables.answers.log_likelihoods
        self._values = self.questions.values
        self.log_odds = np.zeros((size, len(tables.prior)))
        self.probabilities = np.zeros((size, len(tables.prior)))

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        _start_from(self.log_odds, self.probabilities, rows, self.tables.prior if prior is None else prior)

    def update(self, questions: Ints, answers: Floats) -> None:
        _update(self.log_odds, self.probabilities, self._log_likelihoods, self._values, questions, answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        log_likelihoods = self.tables.answers.about(items).log_likelihoods
        own_question = np.arange(len(items))
        _update(self.log_odds, self.probabilities, log_likelihoods, self.questions.values, own_question, answers)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        log_likelihoods = self.tables.answers.about(items).log_likelihoods
        values = self.questions.values
        for row, question in enumerate(np.arange(len(items))[:, None]):
            _update(self.log_odds, self.probabilities, log_likelihoods, values, question, answers[row : row + 1])

    def scores(self, items: Ints) -> Scores:
        return self.probabilities @ self.tables.item_scores[:, items]

    def ratings(self, items: Ints) -> Scores:
        return self.probabilities @ self.tables.answers.ratings.mean[:, items]

    def summary(self) -> Floats:
        return self.probabilities

    def answer_probabilities(self, questions: Ints) -> Scores:
        return np.tensordot(self.probabilities, self.tables.answers.probabilities[questions], axes=(1, 2))

    def select(self, rows: Ints) -> Self:
        return self._indexed(rows)

    def view(self, rows: slice) -> Self:
        return self._indexed(rows)

    def _indexed(self, rows: Ints | slice) -> Self:
        """As in NumPy, an array of rows copies them, and a slice shares them."""
        selected = copy.copy(self)
        selected.log_odds = self.log_odds[rows]
        selected.probabilities = self.probabilities[rows]
        selected.size = len(selected.log_odds)
        return selected


@subroutine
def _normalise(log_odds: Floats, probabilities: Floats) -> None:
    """Fill `probabilities` [B, G] from log-odds [B, G] whose greatest in each row is zero."""
    # One flat loop vectorises however few the groups are.
    flat_log_odds = log_odds.flat
    flat_probabilities = probabilities.flat
    for cell in range(log_odds.size):
        flat_probabilities[cell] = _exp(flat_log_odds[cell])
    for row in range(len(probabilities)):
        total = 0.0
        for group in range(probabilities.shape[1]):
            total += probabilities[row, group]
        scale = 1 / total
        for group in range(probabilities.shape[1]):
            probabilities[row, group] *= scale


@kernel(lean=True)
def _start_from(log_odds: Floats, probabilities: Floats, rows: Ints, prior: Floats) -> None:
    if len(rows) == 0:
        return
    first = rows[0]
    top = 0.0
    for group in range(len(prior)):
        top = larger(top, prior[group])
    for group in range(len(prior)):
        log_odds[first, group] = math.log(prior[group] / top) if prior[group] > 0 else -math.inf
    for row in rows:
        for group in range(len(prior)):
            log_odds[row, group] = log_odds[first, group]
            probabilities[row, group] = prior[group]


@kernel(lean=True)
def _update(
    log_odds: Floats, probabilities: Floats, log_likelihoods: Floats, values: Floats, questions: Ints, answers: Floats
) -> None:
    anything_changed = False
    for row in range(len(answers)):
        if not math.isnan(answers[row]):
            _add_evidence(log_odds, row, log_likelihoods, values, questions[row], answers[row])
            anything_changed = True
    if anything_changed:
        _put_likeliest_at_zero(log_odds)
        _normalise(log_odds, probabilities)


@subroutine
def _add_evidence(
    log_odds: Floats, row: int, log_likelihoods: Floats, values: Floats, question: int, answer: float
) -> None:
    groups = log_odds.shape[1]
    if answer == UNSEEN or len(values) > 0:
        outcome = log_likelihoods.shape[1] - 1 if answer == UNSEEN else nearest_level(values, answer)
        for group in range(groups):
            log_odds[row, group] += log_likelihoods[question, outcome, group]
    else:
        for group in range(groups):
            gap = answer - log_likelihoods[question, 0, group]
            curvature = log_likelihoods[question, 1, group]
            log_peak = log_likelihoods[question, 2, group]
            log_odds[row, group] += curvature * gap * gap + log_peak


@subroutine
def _put_likeliest_at_zero(log_odds: Floats) -> None:
    for row in range(len(log_odds)):
        top = -math.inf
        for group in range(log_odds.shape[1]):
            top = larger(top, log_odds[row, group])
        for group in range(log_odds.shape[1]):
            log_odds[row, group] -= top


@kernel(lean=True, forceinline=True, fastmath={"contract"})
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 12 digits. Unlike a call to libm, it vectorises."""
    small = larger(x, _NEGLIGIBLE) * _HALVED
    value = 0.0
    for coefficient in _TAYLOR_COEFFICIENTS:
        value = value * small + coefficient
    for _ in range(_HALVINGS):
        value *= value
    return value if x > _NEGLIGIBLE else 0.0
