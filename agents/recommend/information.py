"""The value of information: how much better a user's best items are expected to be after one more answer.

The quality of a list is the 3-norm of the items' scores. Like the sum of the top ten it is decided by the highest
scores, but it also gives some credit for items that later answers may lift, and it needs no sorting. Where users know
most of the items, the scores lie closer together, and it takes the 6-norm to single out the highest.

Scores are linear in the answers, but a real answer says more about an item that is a toss-up for this user than about
one that is out of the question. Every covariance is therefore scaled by the two items' present standard deviations,
over those in the population. That is what makes the questions follow the user.
"""

import math
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, larger, smaller
from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference
from coldstart_gym.agents.recommend.conditioning import (
    Conditioned,
    Observed,
    condition,
    covariances_of,
    observed_by,
    zeros,
)
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, noise_of
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN
from coldstart_gym.models.tastes.tables import POPULARITY_COLUMN, TasteTables

_ZERO = np.float32(0)
_ONE = np.float32(1)
_TINY = np.float32(1e-6)


@by_reference
class Candidates(NamedTuple):
    """For each of B users, N questions to weigh, and the M items for whose sake they are asked.

    Attributes:
        items: [B, N, S] of the questions.
        probabilities: [B, N] that the user knows a question's items or, for tiles, taps it.
        bonuses: [B, N] what to multiply the values by.
        is_dense: whether users know most of the items.
        targets, scores: [B, M]
    """

    items: Ints
    probabilities: Floats32
    bonuses: Floats32
    is_dense: bool
    targets: Ints
    scores: Floats32


class TopScores(NamedTuple):
    """The `scores` [M] of one user's targets, and their `deviation_ratios` [M], which scale their covariances."""

    scores: Floats32
    ratios: Floats32
    is_dense: bool


class YesOrNo(NamedTuple):
    """The `probabilities` [N] of a yes to N questions, their `covariances` [N, M] with the targets, and `slopes_of`."""

    probabilities: Floats32
    covariances: Floats32
    slopes: Floats32


@kernel
def question_values(
    tables: TasteTables, evidence: Evidence, observations: Observations, candidates: Candidates
) -> Floats32:
    """[B, N] the share by which each question is expected to improve the user's list.

    Three answers are imagined: not seen, and seen with an opinion one standard deviation below or above the expected.
    Where most items are unknown, knowing one says most, so opinions are weighed only for the finalists by that.
    """
    values = zeros(len(candidates.items), candidates.items.shape[1])
    for row in range(len(values)):
        user = observed_by(tables, evidence, observations, row)
        targets = condition(tables, user, LIKED, candidates.targets[row])
        scores = candidates.scores[row]
        top = TopScores(scores, deviation_ratios(tables, LIKED, targets.items, scores), candidates.is_dense)
        items = candidates.items[row]
        known = candidates.probabilities[row]
        bonuses = candidates.bonuses[row]
        present = quality(top) + _TINY

        finalists = counting(len(items))
        if tables.tells_seen and items.shape[1] == 1:
            seen = condition(tables, user, SEEN, side_of(items, finalists, 0))
            own_ratios = deviation_ratios(tables, SEEN, seen.items, known)
            slopes = slopes_of(tables, user, seen, own_ratios)
            answers = YesOrNo(known, covariances_of(tables, seen, targets), slopes)
            expected = after_answers(top, answers, finalists, answers.covariances[:0])
            for question in range(len(items)):
                values[row, question] = (expected[question] / present - 1) * bonuses[question]
            if not candidates.is_dense:
                finalists = top_positions(values[row], tables.settings.finalists)
        else:
            answers = YesOrNo(known, zeros(len(items), len(scores)), zeros(1, len(items))[0])

        if tables.tells_opinion:
            by_opinion = _opinion_shifts(tables, user, items, finalists, known, targets)
            expected = after_answers(top, answers, finalists, by_opinion)
            for place in range(len(finalists)):
                question = finalists[place]
                values[row, question] = (expected[place] / present - 1) * bonuses[question]
    return values


@kernel(fastmath=True)
def after_answers(top: TopScores, answers: YesOrNo, questions: Ints, by_opinion: Floats32) -> Floats:
    """[K] the expected quality after the answer to each of some `questions` [K].

    Each target moves by its covariance times the slope times the surprise. Unless `by_opinion` [K, M] is empty, a yes
    comes with an opinion, which shifts the targets that far up or down.
    """
    scores, ratios, is_dense = top
    expected = np.empty(len(questions))
    for number in range(len(questions)):
        question = questions[number]
        probability = answers.probabilities[question]
        step_if_no = -answers.slopes[question] * probability
        step_if_yes = answers.slopes[question] * (_ONE - probability)
        if_no = _ZERO
        if_high = _ZERO
        if_low = _ZERO
        for place in range(len(scores)):
            move = ratios[place] * answers.covariances[question, place]
            if_no += _power(scores[place] + step_if_no * move, is_dense)
            score = scores[place] + step_if_yes * move
            if len(by_opinion):
                shift = ratios[place] * by_opinion[number, place]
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
    tables: TasteTables, user: Observed, items: Ints, questions: Ints, known: Floats32, targets: Conditioned
) -> Floats32:
    """[K, M] how an opinion of one standard deviation moves the targets, for some `questions` [K] among N.

    A comparison is a difference of opinions.
    """
    opinions = condition(tables, user, OPINION, side_of(items, questions, 0))
    shifts = covariances_of(tables, opinions, targets)
    variances = np.empty(len(questions), np.float32)
    for number in range(len(questions)):
        variances[number] = larger(opinions.variances[number], _ZERO)
    if items.shape[1] == 2:
        others = condition(tables, user, OPINION, side_of(items, questions, 1))
        their_shifts = covariances_of(tables, others, targets)
        for number in range(len(questions)):
            add_scaled(shifts[number], their_shifts[number], -1, shifts.shape[1])
            variances[number] += larger(others.variances[number], _ZERO)
    for number in range(len(questions)):
        item = opinions.items[number]
        deviation = math.sqrt(variances[number] / tables.columns[SEEN, item, POPULARITY_COLUMN])
        slope = deviation / (variances[number] + noise_of(tables, OPINION, item, user.size))
        if tables.tells_seen and items.shape[1] == 1:
            slope /= larger(_deviation_ratio(tables, SEEN, item, known[questions[number]]), _ONE)
        for place in range(shifts.shape[1]):
            shifts[number, place] *= np.float32(slope)
    return shifts


@kernel(fastmath=True)
def counting(count: int) -> Ints:
    """`np.arange`, which is slow to compile."""
    numbers = np.empty(count, np.int64)
    for number in range(count):
        numbers[number] = number
    return numbers


@kernel(fastmath=True)
def side_of(items: Ints, questions: Ints, side: int) -> Ints:
    """`items[questions, side]`, likewise."""
    taken = np.empty(len(questions), np.int64)
    for number in range(len(questions)):
        taken[number] = items[questions[number], side]
    return taken


@kernel(fastmath=True)
def deviation_ratios(tables: TasteTables, variable: int, items: Ints, probabilities: Floats32) -> Floats32:
    """[N] the standard deviation of a yes or no with each probability, over that with the population's."""
    ratios = np.empty(len(items), np.float32)
    for place in range(len(items)):
        ratios[place] = _deviation_ratio(tables, variable, items[place], probabilities[place])
    return ratios


@subroutine
def _deviation_ratio(tables: TasteTables, variable: int, item: int, probability: np.float32) -> np.float32:
    usual = tables.columns[variable, item, POPULARITY_COLUMN]
    return np.float32(math.sqrt((probability * (1 - probability) + _TINY) / (usual * (1 - usual) + _TINY)))


@subroutine
def slopes_of(tables: TasteTables, user: Observed, asked: Conditioned, ratios: Floats32) -> Floats32:
    """[N] what turns a covariance with each asked variable into the move that a unit of surprise causes."""
    slopes = np.empty(len(ratios), np.float32)
    for place in range(len(ratios)):
        ratio = ratios[place]
        noise = noise_of(tables, asked.variable, asked.items[place], user.size)
        slopes[place] = ratio / (larger(asked.variances[place], _ZERO) * ratio**2 + noise)
    return slopes


@subroutine
def quality(top: TopScores) -> float:
    """The norm of the targets' present scores."""
    total = 0.0
    for score in top.scores:
        total += float(_power(score, top.is_dense))
    return _root(np.float32(total), top.is_dense)


@subroutine
def _power(score: np.float32, is_dense: bool) -> np.float32:
    probability = smaller(larger(score, _ZERO), _ONE)
    cube = probability * probability * probability
    return cube * cube if is_dense else cube


@subroutine
def _root(total: np.float32, is_dense: bool) -> float:
    return np.float64(total ** np.float32(1 / 6 if is_dense else 1 / 3))
