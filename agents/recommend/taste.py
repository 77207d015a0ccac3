"""`taste`: ask whatever is expected to improve the user's top ten most.

A cheap linear estimate shortlists the questions. For each of those the agent imagines every answer, ranks the
catalogue again, and takes the expected discounted gain (DCG) of the ten best.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32, Ints, Masks
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.factors.filter import add_scaled, truncated
from coldstart_gym.models.factors.measurements import SURE, Measurements
from coldstart_gym.models.fitted import taste_beliefs_of, taste_model_of
from coldstart_gym.models.tastes.forecast import (
    DEVIATION,
    KNOWN,
    LIKED,
    SCORE,
    combine,
    look,
    normal_cdf,
    variances,
)
from coldstart_gym.models.tastes.tables import Candidates

MOST = 1000  # questions to choose from, and items whose ranking counts
LEADERS = 24  # items by which questions are shortlisted
_DISCOUNTS = (1 / np.log2(np.arange(2, 12))).astype(np.float32)
_ONE, _LEAST_LEFT = np.float32(1), np.float32(0.06)  # of a variance, after an imagined answer


class _Menu(NamedTuple):
    """The N questions to choose from, against the M items that count. Axes of 2 are a question's or item's variables.

    Attributes:
        directions, noise, rows, weights: [2, R, N], [2, N], [2, S, N] and [2, S, N], as in `Measurements`.
        cuts: [2, N] above which the item is known, and above which a two-way answer is yes.
        graded: whether there are more than two answers. They are then imagined as a deviation above or below.
        by_question, by_item: [N, 2, 2, M] and [M, 2, 2, N] the links between the two.
        own: [N] the item that each question is about, or -1.
    """

    directions: Floats32
    noise: Floats32
    rows: Ints
    weights: Floats32
    cuts: Floats32
    graded: bool
    by_question: Floats32
    by_item: Floats32
    own: Ints


class Taste(Agent):
    """Asks for the sake of the recommendations, and not of the group's name.

    Args:
        among: the ids that may be recommended afterwards. By default, all. Unknown ones are ignored.
        shortlist: how many questions get the full calculation at each turn.
    """

    block = 256

    def __init__(
        self, model: UserModel, budget: int, seed: int = 0, among: Iterable[ItemId] | None = None, shortlist: int = 16
    ) -> None:
        super().__init__(model, budget, seed)
        tables, self.shortlist = taste_model_of(model).tables, whole_number("shortlist", shortlist, 1)
        items = _allowed(model, among)
        items = items[np.argsort(-tables.answers.ratings.item_scores(model.questions)[0, items], kind="stable")[:MOST]]
        probes = tables.measurements
        rarity = (
            probes.seen_from[:, 0]
            if model.unseen
            else -tables.candidates(np.arange(model.items)).known[model.questions.items].min(1)
        )
        self._by_fame = np.argsort(rarity, kind="stable")
        self._catalogue, questions = tables.candidates(items), self._by_fame[:MOST]
        places = np.full(model.items, -1)
        places[items] = np.arange(len(items))
        own = (
            np.full(len(questions), -1)
            if model.questions.items_per_question == 2
            else places[model.questions.items[questions, 0]]
        )
        self._menu = _menu(probes, questions, tables.tastes.links[:, self._catalogue.rows], own)

    def act(self, state: State) -> Ints:
        taste = taste_beliefs_of(state.beliefs).taste()
        return _choose(*taste, state.mask, self._by_fame, self._menu, self._catalogue, self.shortlist)


def _allowed(model: UserModel, among: Iterable[ItemId] | None) -> Ints:
    if among is None:
        return np.arange(model.items)
    names = map(str, among) if isinstance(among, Iterable) and not isinstance(among, str) else ()
    if not (items := {model.catalogue.positions[name] for name in names if name in model.catalogue.positions}):
        raise InputError(f"among must be a list with the id of at least one item of {model.name}")
    return np.array(sorted(items))


def _menu(probes: Measurements, questions: Ints, links: Floats32, own: Ints) -> _Menu:
    """`links` [V, 2, M] lead from every linked variable to the items."""
    rows, weights = probes.rows[questions], probes.weights[questions]
    by_question = np.einsum("qvs,qvswm->qvwm", weights, links[rows], order="C")
    cuts = np.stack([probes.seen_from[questions, 0], probes.cuts[questions, 0, 1]]).clip(-2 * SURE, 2 * SURE)
    parts: list[Any] = [probes.directions[questions], probes.noise[questions], rows, weights]
    directions, noise, rows, weights = (np.ascontiguousarray(np.moveaxis(part, 0, -1)) for part in parts)
    by_item, graded = np.ascontiguousarray(by_question.transpose(3, 2, 1, 0)), len(probes.values) != 2
    return _Menu(directions, noise, rows, weights, cuts.astype(np.float32), graded, by_question, by_item, own)


@kernel
def _choose(
    mean: Floats32,
    covariance: Floats32,
    shifts: Floats32,
    mask: Masks,
    by_fame: Ints,
    menu: _Menu,
    catalogue: Candidates,
    shortlist: int,
) -> Ints:
    choices, count = np.zeros(len(mean), np.int64), len(menu.own)
    outlook, is_open = np.empty((4, len(catalogue.known)), np.float32), np.empty(count, np.bool_)
    for row in range(len(mean)):
        look(outlook, mean[row], covariance[row], shifts[row], catalogue)
        for question in range(count):
            is_open[question] = mask[row, by_fame[question]]
            if not is_open[question] and menu.own[question] >= 0:  # answered or excluded: it will not be recommended
                outlook[KNOWN, menu.own[question]], outlook[SCORE, menu.own[question]] = -100, 0
        probits, deviations = _expect(mean[row], covariance[row], shifts[row], menu)
        promise = _promise(outlook, covariance[row], probits, deviations, is_open, menu, catalogue)
        best, choice = -1.0, 0
        for question in top_positions(promise, shortlist):
            if is_open[question]:
                worth = _worth(question, outlook, covariance[row], probits, deviations, menu, catalogue)
                if worth > best:
                    best, choice = worth, question
        while choice + 1 < len(by_fame) and not mask[row, by_fame[choice]]:  # the whole menu is used up
            choice += 1
        choices[row] = by_fame[choice]
    return choices


@kernel(fastmath=True)
def _expect(mean: Floats32, covariance: Floats32, shifts: Floats32, menu: _Menu) -> tuple[Floats32, Floats32]:
    """[2, N] the probits of each question's variables lying above their cuts, and [2, N] their deviations."""
    probits, deviations = np.empty_like(menu.noise), np.empty_like(menu.noise)
    for slot in range(2):
        probit, deviation = probits[slot], deviations[slot]
        combine(probit, menu.directions[slot], mean)
        variances(deviation, menu.directions[slot], covariance)
        for side in range(menu.rows.shape[1]):
            for question in range(len(probit)):
                probit[question] += menu.weights[slot, side, question] * shifts[menu.rows[slot, side, question]]
        for question in range(len(probit)):
            deviation[question] = math.sqrt(abs(deviation[question]) + menu.noise[slot, question])
            probit[question] = (probit[question] - menu.cuts[slot, question]) / deviation[question]
    return probits, deviations


@kernel(fastmath=True)
def _promise(
    outlook: Floats32,
    covariance: Floats32,
    probits: Floats32,
    deviations: Floats32,
    is_open: Flags,
    menu: _Menu,
    catalogue: Candidates,
) -> Floats32:
    """[N] how much each answer would spread the leading items' scores against each other, to first order."""
    leaders = top_positions(outlook[SCORE], LEADERS)
    slopes = np.empty((len(leaders), 2), np.float32)  # of a score, in the item's two variables
    gradients = np.empty((len(leaders), len(covariance)), np.float32)
    for place, item in enumerate(leaders):
        known, liked = outlook[KNOWN, item], outlook[LIKED, item]
        slopes[place, 0] = _density(known) * normal_cdf(liked) / outlook[DEVIATION, item]
        slopes[place, 1] = normal_cdf(known) * _density(liked) * catalogue.deviation[item] / catalogue.width
        for factor in range(len(covariance)):
            seen, rated = catalogue.loadings[0, factor, item], catalogue.loadings[1, factor, item]
            gradients[place, factor] = slopes[place, 0] * seen + slopes[place, 1] * rated
    promise, pulls = np.zeros(len(is_open), np.float32), gradients @ covariance
    for slot in range(2):
        moves = pulls @ menu.directions[slot]
        for place, item in enumerate(leaders):
            for variable in range(2):
                add_scaled(moves[place], menu.by_item[item, variable, slot], slopes[place, variable])
        spread = _weighted_scatter(moves, outlook[SCORE][leaders])
        for question in range(len(promise)):
            told = _ONE if slot and menu.graded else _told(probits[slot, question])
            heard = normal_cdf(probits[0, question]) if slot else _ONE
            promise[question] += spread[question] * told * heard / deviations[slot, question] ** 2
    for question in range(len(promise)):
        promise[question] = promise[question] if is_open[question] else -1
    return promise


@kernel(fastmath=True)
def _worth(
    question: int,
    outlook: Floats32,
    covariance: Floats32,
    probits: Floats32,
    deviations: Floats32,
    menu: _Menu,
    catalogue: Candidates,
) -> float:
    """The expected DCG after one question, over three answers: not seen, seen and low, seen and high."""
    pulls = np.ascontiguousarray(menu.directions[:, :, question]) @ covariance
    ties = pulls @ catalogue.loadings[0], pulls @ catalogue.loadings[1]  # how far a unit of surprise moves a probit
    for slot in range(2):
        known, liked, links = ties[0][slot], ties[1][slot], menu.by_question[question, slot]
        scale = _ONE / deviations[slot, question]
        for item in range(len(known)):
            known[item] = (known[item] + links[0, item]) * scale / outlook[DEVIATION, item]
        for item in range(len(known)):
            liked[item] = (liked[item] + links[1, item]) * (scale / catalogue.width) * catalogue.deviation[item]
        if menu.own[question] >= 0:  # learning about the item itself is no gain: it is not recommended afterwards
            known[menu.own[question]] = liked[menu.own[question]] = 0
    scores, worth = np.empty(outlook.shape[1], np.float32), 0.0
    for side in (-1, 0, 1):
        chance, move, narrowing = _outcome(probits[0, question], 1 if side else -1)
        share, step, tightening = (0.5, 1.0 * side, 1.0) if side else (1.0, 0.0, 0.0)
        if side and not menu.graded:
            share, step, tightening = _outcome(probits[1, question], side)
        if chance * share > 1e-6:
            _imagine(scores, outlook, ties[0], ties[1], np.array([move, step, narrowing, tightening], np.float32))
            worth += chance * share * _discounted_gain(scores)
    return worth


@kernel(lean=True, fastmath=True)
def _imagine(scores: Floats32, outlook: Floats32, to_known: Floats32, to_liked: Floats32, answer: Floats32) -> None:
    """Fill `scores` [M] as they would be after an answer that moves and narrows the question's two variables."""
    move, step, narrowing, tightening = answer[0], answer[1], answer[2], answer[3]
    for item in range(len(scores)):
        first, second = to_known[0, item], to_known[1, item]
        left = max(_ONE - first * first * narrowing - second * second * tightening, _LEAST_LEFT)
        known = (outlook[KNOWN, item] + first * move + second * step) / np.sqrt(left)
        liked = outlook[LIKED, item] + to_liked[0, item] * move + to_liked[1, item] * step
        scores[item] = normal_cdf(known) * normal_cdf(liked)


@kernel(lean=True)
def _outcome(probit: float, side: int) -> tuple[float, float, float]:
    """The chance that a variable lies above (1) or below (-1) its cut, its mean then, and the variance that goes."""
    log_chance, move, narrowing = truncated(-side * probit, math.inf)
    return math.exp(log_chance), side * move, narrowing


@kernel(fastmath=True)
def _discounted_gain(scores: Floats32) -> float:
    total = 0.0
    for place, item in enumerate(top_positions(scores, len(_DISCOUNTS))):
        total += _DISCOUNTS[place] * scores[item]
    return total


@kernel(fastmath=True)
def _weighted_scatter(values: Floats32, weights: Floats32) -> Floats32:
    """[N] the weighted sum of squares of `values` [L, N] around their weighted mean."""
    centre, scatter = (weights / (weights.sum() + np.float32(1e-30))) @ values, np.zeros(values.shape[1], np.float32)
    for place in range(len(values)):
        for column in range(len(scatter)):
            scatter[column] += weights[place] * (values[place, column] - centre[column]) ** 2
    return scatter


@kernel(lean=True, fastmath=True, forceinline=True)
def _told(probit: np.float32) -> np.float32:
    """The share of a variable's variance that a yes or no explains: `phi^2 / (Phi (1 - Phi))`, roughly."""
    rarer = normal_cdf(-abs(probit))
    return np.float32(8 / math.pi) * rarer * (_ONE - rarer) * (_ONE + np.float32(0.25) * probit * probit)


@kernel(lean=True, fastmath=True)
def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
