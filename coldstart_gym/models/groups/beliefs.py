"""The Bayes update for a batch of users whose answers are independent within a group (the paper's equation 1)."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.models.groups.feedback import UNSEEN, Feedback
from coldstart_gym.models.groups.model import GroupModel

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_NEGLIGIBLE = -512.0  # log-odds against the likeliest group


class Beliefs:
    """What the answers so far say about B users. This is the one part of the rules that a model with tastes replaces.

    Attributes:
        probabilities: [B, G] of each group. Updated in place.
        log_odds: [B, G] of each group against the likeliest.
    """

    def __init__(self, model: GroupModel, size: int) -> None:
        self.model = model
        self.log_odds = np.zeros((size, model.groups))
        self.probabilities = np.zeros((size, model.groups))

    def reset(self, rows: Ints, prior: Floats) -> None:
        """Start `rows` again from `prior` [G]."""
        _restart(self.log_odds, self.probabilities, rows, prior)

    def update(self, questions: Ints, answers: Floats) -> None:
        """Take each user's answer [B] to a question [B] of the model's. A `SKIPPED` answer's question is not read."""
        feedback = self.model.feedback
        _update(self.log_odds, self.probabilities, feedback.terms, feedback.values, questions, answers)

    def hear(self, items: Ints, answers: Floats) -> None:
        """Take each user's answer [B] about any items of the catalogue [B, 1 or 2], askable or not."""
        feedback = Feedback(self.model, items)
        _update(self.log_odds, self.probabilities, feedback.terms, feedback.values, np.arange(len(items)), answers)

    def ratings(self) -> Floats:
        """[B, I] the expected rating of every item."""
        return np.asarray(self.probabilities @ self.model.mean)

    def scores(self) -> Floats:
        """[B, I] how good a recommendation every item is."""
        return self.probabilities @ self.model.appeal


def beliefs_for(model: GroupModel, size: int) -> Beliefs:
    """Beliefs about `size` users, of the kind that `model` needs. Reset them before use."""
    if model.tastes:
        from coldstart_gym.models.tastes.beliefs import TasteBeliefs

        return TasteBeliefs(model, size)
    return Beliefs(model, size)


@kernel(lean=True, forceinline=True)
def likeliest(belief: Floats) -> int:
    """The most probable group of a belief [G]; the first, if several tie."""
    best, top = 0, belief[0]
    for group in range(1, len(belief)):
        best, top = group if belief[group] > top else best, max(top, belief[group])
    return best


@kernel(lean=True)
def _restart(log_odds: Floats, probabilities: Floats, rows: Ints, prior: Floats) -> None:
    top = prior[likeliest(prior)]
    for group in range(len(prior) if len(rows) else 0):
        log_odds[rows[0], group] = math.log(prior[group] / top) if prior[group] else -math.inf
    for row in rows:
        for group in range(len(prior)):
            log_odds[row, group], probabilities[row, group] = log_odds[rows[0], group], prior[group]


@kernel(lean=True)
def _update(
    log_odds: Floats, probabilities: Floats, terms: Floats, values: Floats, questions: Ints, answers: Floats
) -> None:
    heard = False
    for row in range(len(answers)):
        if not math.isnan(answers[row]):
            _add_evidence(log_odds, row, terms, values, questions[row], answers[row])
            heard = True
    if heard:
        normalise(log_odds, probabilities)


@kernel(lean=True, forceinline=True)
def _add_evidence(log_odds: Floats, row: int, terms: Floats, values: Floats, question: int, answer: float) -> None:
    """Add an answer's log-likelihoods, then put the likeliest group back at zero."""
    top, groups = -math.inf, log_odds.shape[1]
    if len(values) or answer == UNSEEN:
        level = len(values) - 1 if answer != UNSEEN else terms.shape[1] - 1
        while answer != UNSEEN and level and 2 * answer < values[level - 1] + values[level]:
            level -= 1
        for group in range(groups):
            log_odds[row, group] += terms[question, level, group]
            top = max(top, log_odds[row, group])
    else:
        for group in range(groups):
            gap = answer - terms[question, 0, group]
            log_odds[row, group] += terms[question, 1, group] * gap * gap + terms[question, 2, group]
            top = max(top, log_odds[row, group])
    for group in range(groups):
        log_odds[row, group] -= top


@kernel(lean=True)
def normalise(log_odds: Floats, probabilities: Floats) -> None:
    """Fill `probabilities` [B, G] from log-odds [B, G] whose greatest in each row is zero."""
    source, target = log_odds.flat, probabilities.flat
    for cell in range(log_odds.size):
        target[cell] = _exp(source[cell])
    for row in range(len(probabilities)):
        total = 0.0
        for group in range(probabilities.shape[1]):
            total += probabilities[row, group]
        scale = 1 / total
        for group in range(probabilities.shape[1]):
            probabilities[row, group] *= scale


@kernel(lean=True, forceinline=True, fastmath={"contract"})
def _exp(x: float) -> float:
    """exp(x) for x <= 0, as exp(x / 1024) ** 1024, to 12 digits. Unlike a call to libm, it vectorises."""
    small, value = max(x, _NEGLIGIBLE) / 1024, 0.0
    for coefficient in _TAYLOR:
        value = value * small + coefficient
    for _ in range(10):
        value *= value
    return value if x > _NEGLIGIBLE else 0.0
