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

from coldstart_gym._util.arrays import Floats, Floats32, Ints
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


class YesOrNo(NamedTuple):
    """The `probabilities` [N] of a yes to N questions, their `covariances` [N, M] with the leaders, and `slopes_of`."""

    probabilities: Floats32
    covariances: Floats32
    slopes: Floats32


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
        items = prospects.items[row]
        known = prospects.probabilities[row]
        bonuses = prospects.bonuses[row]
        present = quality(leaders) + _TINY

        finalists = np.arange(len(items))
        if tables.tells_seen and items.shape[1] == 1:
            seen = condition(tables, user, SEEN, items[:, 0].copy())
            own_stretches = stretches_of(tables, SEEN, seen.items, known)
            slopes = slopes_of(tables, user, seen, own_stretches)
            answers = YesOrNo(known, covariances_of(tables, seen, targets), slopes)
            expected = after_answers(leaders, answers, finalists, answers.covariances[:0])
            for question in range(len(items)):
                gains[row, question] = (expected[question] / present - 1) * bonuses[question]
            if not prospects.is_dense:
                finalists = top_positions(gains[row], FINALISTS)
        else:
            answers = YesOrNo(known, np.zeros((len(items), len(scores)), np.float32), np.zeros_like(known))

        if tables.tells_opinion:
            by_opinion = _opinion_shifts(tables, user, items[finalists], known[finalists], targets)
            expected = after_answers(leaders, answers, finalists, by_opinion)
            for place in range(len(finalists)):
                question = finalists[place]
                gains[row, question] = (expected[place] / present - 1) * bonuses[question]
        forget(room, user.size)
    return gains


@kernel(fastmath=True)
def after_answers(leaders: Leaders, answers: YesOrNo, questions: Ints, by_opinion: Floats32) -> Floats:
    """[K] the expected quality after the answer to each of some `questions` [K].

    Each leader moves by its covariance times the slope times the surprise. Unless `by_opinion` [K, M] is empty, a yes
    comes with an opinion, which shifts the leaders that far up or down.
    """
    scores, stretches, is_dense = leaders
    expected = np.empty(len(questions))
    for number, question in enumerate(questions):
        probability = answers.probabilities[question]
        step_if_no = -answers.slopes[question] * probability
        step_if_yes = answers.slopes[question] * (_ONE - probability)
        if_no = _ZERO
        if_high = _ZERO
        if_low = _ZERO
        for place in range(len(scores)):
            move = stretches[place] * answers.covariances[question, place]
            if_no += _power(scores[place] + step_if_no * move, is_dense)
            score = scores[place] + step_if_yes * move
            if len(by_opinion):
                shift = stretches[place] * by_opinion[number, place]
                if_high += _power(score + shift, is_dense)
                if_low += _power(score - shift, is_dense)
            else:
                if_high += _power(score, is_dense)
        if_yes = _root(if_high, is_dense)
        if len(by_opinion):
            if_yes = (if_yes + _root(if_low, is_dense)) / 2
        expected[number] = probability * if_yes + (1 - probability) * _root(if_no, is_dense)
    return expected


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
        for place in range(shifts.shape[1]):
            shifts[question, place] *= np.float32(slope)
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
def slopes_of(tables: TasteTables, user: Observed, asked: Conditioned, stretches: Floats32) -> Floats32:
    """[N] what turns a covariance with each asked variable into the move that a unit of surprise causes."""
    slopes = np.empty_like(stretches)
    for place, stretch in enumerate(stretches):
        noise = noise_of(tables, asked.variable, asked.items[place], user.size)
        slopes[place] = stretch / (max(asked.variances[place], _ZERO) * stretch**2 + noise)
    return slopes


@subroutine
def quality(leaders: Leaders) -> float:
    """The norm of the leaders' present scores."""
    total = 0.0
    for score in leaders.scores:
        total += float(_power(score, leaders.is_dense))
    return _root(np.float32(total), leaders.is_dense)


@subroutine
def _power(score: np.float32, is_dense: bool) -> np.float32:
    probability = min(max(score, _ZERO), _ONE)
    cube = probability * probability * probability
    return cube * cube if is_dense else cube


@subroutine
def _root(total: np.float32, is_dense: bool) -> float:
    return np.float64(total ** np.float32(1 / 6 if is_dense else 1 / 3))
