"""The value of information: how much better a user's best items are expected to be after one more answer.

The quality of a list is the 3-norm of the items' scores. Like the sum of the top ten it is decided by the leaders, but
it also gives some credit for items that later answers may lift, and it needs no sorting. Where users know most
of the items, the scores lie closer together, and it takes the 6-norm to single out the leaders.

Scores are linear in the answers, but a real answer says more about an item that is a toss-up for this user than about
one that is out of the question. Every covariance is therefore scaled by the two items' present standard deviations,
over those in the population. That is what makes the questions follow the user.
"""

import math
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.agents.recommend.conditioning import Conditioned, Observed, condition, covariances_of, observed_by
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, forget, noise_of
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN
from coldstart_gym.models.tastes.tables import POPULARITY_COLUMN, TasteTables

FINALISTS = 32  # questions for which the opinion is weighed too

_ZERO = np.float32(0)
_ONE = np.float32(1)
_TINY = np.float32(1e-6)


class Prospects(NamedTuple):
    """For each of B users, N questions to weigh, and the M items for whose sake they are asked.

    Attributes:
        items: [B, N, S] of the questions.
        probabilities: [B, N] that the user knows a question's items or, for tiles, taps it.
        bonuses: [B, N] what to multiply the gains by.
        is_dense: whether users know most of the items.
        targets, scores: [B, M]
    """

    items: Ints
    probabilities: Floats32
    bonuses: Floats32
    is_dense: bool
    targets: Ints
    scores: Floats32


class Leaders(NamedTuple):
    """The `scores` [M] of one user's targets, and the `stretches` [M] that their covariances are scaled by."""

    scores: Floats32
    stretches: Floats32
    is_dense: bool


@kernel
def question_gains(tables: TasteTables, evidence: Evidence, room: Observations, prospects: Prospects) -> Floats32:
    """[B, N] the share by which each question is expected to improve the user's list.

    Three answers are imagined: not seen, and seen with an opinion one standard deviation below or above the expected.
    Where most items are unknown, knowing one says most, so opinions are weighed only for the finalists by that.
    """
    gains = np.zeros(prospects.probabilities.shape, np.float32)
    for row in range(len(gains)):
        user = observed_by(tables, evidence, room, row)
        targets = condition(tables, user, LIKED, prospects.targets[row])
        scores = prospects.scores[row]
        leaders = Leaders(scores, stretches_of(tables, LIKED, targets.items, scores), prospects.is_dense)
        present = quality(leaders, scores, _ZERO, scores, _ZERO) + _TINY
        items = prospects.items[row]
        known = prospects.probabilities[row]

        finalists = np.arange(len(items))
        slopes = np.zeros(len(items), np.float32)
        if tables.tells_seen and items.shape[1] == 1:
            seen = condition(tables, user, SEEN, items[:, 0].copy())
            by_seen = covariances_of(tables, seen, targets)
            own_stretches = stretches_of(tables, SEEN, seen.items, known)
            for question in range(len(items)):
                slopes[question] = slope_of(tables, user, seen, question, own_stretches[question])
                expected = after_answer(leaders, known[question], by_seen[question], slopes[question], scores[:0])
                gains[row, question] = (expected / present - 1) * prospects.bonuses[row, question]
            if not prospects.is_dense:
                finalists = top_positions(gains[row], FINALISTS)
        else:
            by_seen = np.zeros((len(items), len(scores)), np.float32)

        if tables.tells_opinion:
            by_opinion = _opinion_shifts(tables, user, items[finalists], known[finalists], targets)
            for place in range(len(finalists)):
                question = finalists[place]
                expected = after_answer(
                    leaders, known[question], by_seen[question], slopes[question], by_opinion[place]
                )
                gains[row, question] = (expected / present - 1) * prospects.bonuses[row, question]
        forget(room, user.size)
    return gains


@kernel(lean=True)
def after_answer(
    leaders: Leaders, probability: np.float32, covariances: Floats32, slope: np.float32, by_opinion: Floats32
) -> float:
    """The expected quality after a yes of this `probability`, or a no. A yes comes with an opinion if there is a shift
    `by_opinion` [M]. Each leader moves by its covariance [M] times the slope times the surprise."""
    if_no = quality(leaders, covariances, -slope * probability, covariances, _ZERO)
    steps = slope * (_ONE - probability)
    if len(by_opinion):
        if_low = quality(leaders, covariances, steps, by_opinion, -_ONE)
        if_yes = (if_low + quality(leaders, covariances, steps, by_opinion, _ONE)) / 2
    else:
        if_yes = quality(leaders, covariances, steps, covariances, _ZERO)
    return float(probability * if_yes + (1 - probability) * if_no)


@kernel(fastmath=True)
def _opinion_shifts(
    tables: TasteTables, user: Observed, items: Ints, known: Floats32, targets: Conditioned
) -> Floats32:
    """[N, M] how an opinion of one standard deviation moves the targets. A comparison is a difference of opinions."""
    opinions = condition(tables, user, OPINION, items[:, 0].copy())
    shifts = covariances_of(tables, opinions, targets)
    variances = np.maximum(opinions.variances, _ZERO)
    if items.shape[1] == 2:
        others = condition(tables, user, OPINION, items[:, 1].copy())
        shifts -= covariances_of(tables, others, targets)
        variances += np.maximum(others.variances, _ZERO)
    own_stretches = stretches_of(tables, SEEN, opinions.items, known)
    for question in range(len(items)):
        item = items[question, 0]
        deviation = math.sqrt(variances[question] / tables.columns[SEEN, item, POPULARITY_COLUMN])
        slope = deviation / (variances[question] + noise_of(tables, OPINION, item, user.size))
        if tables.tells_seen and items.shape[1] == 1:
            slope /= max(own_stretches[question], _ONE)
        shifts[question] *= np.float32(slope)
    return shifts


@kernel(fastmath=True)
def stretches_of(tables: TasteTables, variable: int, items: Ints, probabilities: Floats32) -> Floats32:
    """[N] the standard deviation of a yes or no with each probability, over that with the population's."""
    stretches = np.empty(len(items), np.float32)
    for place in range(len(items)):
        usual = tables.columns[variable, items[place], POPULARITY_COLUMN]
        present = probabilities[place]
        stretches[place] = math.sqrt((present * (1 - present) + _TINY) / (usual * (1 - usual) + _TINY))
    return stretches


@subroutine
def slope_of(tables: TasteTables, user: Observed, asked: Conditioned, place: int, stretch: np.float32) -> np.float32:
    """What turns a covariance with the asked variable into the move that a unit of surprise causes."""
    noise = noise_of(tables, asked.variable, asked.items[place], user.size)
    return np.float32(stretch / (max(asked.variances[place], _ZERO) * stretch**2 + noise))


@kernel(lean=True, fastmath=True)
def quality(leaders: Leaders, one: Floats32, steps: np.float32, other: Floats32, other_steps: np.float32) -> float:
    """The norm of the leaders' scores after so many steps along two shifts [M]."""
    scores, stretches, is_dense = leaders
    total = _ZERO
    for place in range(len(scores)):
        score = scores[place] + stretches[place] * (steps * one[place] + other_steps * other[place])
        score = min(max(score, _ZERO), _ONE)
        cube = score * score * score
        total += cube * cube if is_dense else cube
    return float(total ** (1 / 6 if is_dense else 1 / 3))
