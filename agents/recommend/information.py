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
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, factorise, forget, noise_of, observe, whiten
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN
from coldstart_gym.models.tastes.tables import POPULARITY_COLUMN, TasteTables, add_along_links, dot

FINALISTS = 32
SIBLING_GAIN = 0.6  # the share of the best gain for which a better-known sibling is shown instead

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


class _Conditioned(NamedTuple):
    """One variable of each of N items, given a user's T observations.

    Attributes:
        coordinates: [R + T, N] its loadings, and then its whitened covariances with the observations.
        variances: [N] what the observations leave of its variance.
        places: [I] where each item stands among the N, or -1.
    """

    variable: int
    items: Ints
    coordinates: Floats32
    variances: Floats32
    places: NDArray[np.int32]


class _Leaders(NamedTuple):
    """The `scores` [M] of one user's targets, and the `stretches` [M] that their covariances are scaled by."""

    scores: Floats32
    stretches: Floats32
    is_dense: bool


class _Context(NamedTuple):
    """One user's `count` factorised observations, and the `link_strength` that they are for."""

    observations: Observations
    count: int
    link_strength: float


@kernel
def question_gains(tables: TasteTables, evidence: Evidence, room: Observations, prospects: Prospects) -> Floats32:
    """[B, N] the share by which each question is expected to improve the user's list.

    Three answers are imagined: not seen, and seen with an opinion one standard deviation below or above the expected.
    Where most items are unknown, knowing one says most, so opinions are weighed only for the finalists by that.
    """
    gains = np.zeros(prospects.probabilities.shape, np.float32)
    for row in range(len(gains)):
        context = _context(tables, evidence, room, row)
        targets = _condition(tables, context, LIKED, prospects.targets[row])
        scores = prospects.scores[row]
        leaders = _Leaders(scores, _stretches(tables, LIKED, targets.items, scores), prospects.is_dense)
        present = _quality(leaders, scores, _ZERO, scores, _ZERO) + _TINY
        items = prospects.items[row]
        known = prospects.probabilities[row]

        finalists = np.arange(len(items))
        slopes = np.zeros(len(items), np.float32)
        if tables.tells_seen and items.shape[1] == 1:
            seen = _condition(tables, context, SEEN, items[:, 0].copy())
            by_seen = _covariances(tables, seen, targets)
            own_stretches = _stretches(tables, SEEN, seen.items, known)
            for question in range(len(items)):
                slopes[question] = _slope(tables, context, seen, question, own_stretches[question])
                expected = _after_answer(leaders, known[question], by_seen[question], slopes[question], scores[:0])
                gains[row, question] = (expected / present - 1) * prospects.bonuses[row, question]
            if not prospects.is_dense:
                finalists = top_positions(gains[row], FINALISTS)
        else:
            by_seen = np.zeros((len(items), len(scores)), np.float32)

        if tables.tells_opinion:
            by_opinion = _opinion_shifts(tables, context, items[finalists], known[finalists], targets)
            for place, question in enumerate(finalists):
                expected = _after_answer(
                    leaders, known[question], by_seen[question], slopes[question], by_opinion[place]
                )
                gains[row, question] = (expected / present - 1) * prospects.bonuses[row, question]
        forget(room, context.count)
    return gains


@kernel(lean=True)
def _after_answer(
    leaders: _Leaders, probability: np.float32, covariances: Floats32, slope: np.float32, by_opinion: Floats32
) -> float:
    """The expected quality after a yes of this `probability`, or a no. A yes comes with an opinion if there is a shift
    `by_opinion` [M]. Each leader moves by its covariance [M] times the slope times the surprise."""
    if_no = _quality(leaders, covariances, -slope * probability, covariances, _ZERO)
    steps = slope * (_ONE - probability)
    if len(by_opinion):
        if_low = _quality(leaders, covariances, steps, by_opinion, -_ONE)
        if_yes = (if_low + _quality(leaders, covariances, steps, by_opinion, _ONE)) / 2
    else:
        if_yes = _quality(leaders, covariances, steps, covariances, _ZERO)
    return float(probability * if_yes + (1 - probability) * if_no)


@kernel
def choose_tiles(tables: TasteTables, evidence: Evidence, room: Observations, prospects: Prospects, size: int) -> Ints:
    """[B, size] which of the N questions, each about one item, to show together. Those of probability 0 come last.

    The covariances do not depend on what the answers turn out to be. Each tile is therefore chosen as if those before
    it had been answered, and adds little if it resembles one of them. Siblings of a tile are passed over.
    """
    chosen = np.empty((len(prospects.items), size), np.int64)
    for row in range(len(chosen)):
        context = _context(tables, evidence, room, row)
        targets = _condition(tables, context, LIKED, prospects.targets[row])
        tiles = _condition(tables, context, LIKED, prospects.items[row, :, 0].copy())
        scores = prospects.scores[row]
        tapped = prospects.probabilities[row]
        leaders = _Leaders(scores, _stretches(tables, LIKED, targets.items, scores), prospects.is_dense)
        own_stretches = _stretches(tables, LIKED, tiles.items, tapped)
        with_targets = _covariances(tables, tiles, targets)
        with_tiles = _covariances(tables, tiles, tiles)
        present = _quality(leaders, scores, _ZERO, scores, _ZERO)

        # Each penalty outweighs any gain, and all the smaller penalties.
        penalties = np.where(tapped > 0, 0.0, 1e9)
        gains = np.empty(len(tapped))
        for slot in range(size):
            for tile in range(len(tapped)):
                slope = _slope(tables, context, tiles, tile, own_stretches[tile])
                gain = _after_answer(leaders, tapped[tile], with_targets[tile], slope, scores[:0]) - present
                gains[tile] = gain * prospects.bonuses[row, tile] - penalties[tile]
            tile = _best_known_sibling(tables, tiles, gains, tapped)
            chosen[row, slot] = tile
            penalties[tile] = 1e12
            for sibling in tables.siblings[tiles.items[tile]]:
                if sibling >= 0 and tiles.places[sibling] >= 0:
                    penalties[tiles.places[sibling]] += 1e6
            noise = noise_of(tables, LIKED, tiles.items[tile], context.count + size)
            _take_as_answered(tile, noise, tiles.variances, with_tiles, with_targets)
        forget(room, context.count)
    return chosen


@subroutine
def _best_known_sibling(tables: TasteTables, tiles: _Conditioned, gains: Floats, tapped: Floats32) -> int:
    """The tile with the greatest gain, or a sibling that more would tap: people expect the first book of a series."""
    best = np.argmax(gains)
    chosen = best
    for sibling in tables.siblings[tiles.items[best]]:
        place = tiles.places[sibling] if sibling >= 0 else -1
        if place >= 0 and gains[place] > SIBLING_GAIN * abs(gains[best]) and tapped[place] > tapped[chosen]:
            chosen = place
    return int(chosen)


@subroutine
def _context(tables: TasteTables, evidence: Evidence, room: Observations, row: int) -> _Context:
    count = observe(room, tables, evidence, row)
    return _Context(room, count, factorise(room, tables, count))


@kernel(fastmath=True)
def _condition(tables: TasteTables, context: _Context, variable: int, items: Ints) -> _Conditioned:
    rank = tables.rank
    observations = context.observations
    places = np.full(len(tables.rarity), -1, np.int32)
    coordinates = np.zeros((rank + context.count, len(items)), np.float32)
    variances = np.empty(len(items), np.float32)
    for place in range(len(items)):
        places[items[place]] = place
        loadings = tables.columns[variable, items[place]]
        variances[place] = dot(loadings, loadings, rank) + tables.unique_variances[variable, items[place]]
        for factor in range(rank):
            coordinates[factor, place] = loadings[factor]

    for observation in range(context.count):
        covariances = coordinates[rank + observation]
        observed = observations.variables[observation]
        source = observations.items[observation]
        for factor in range(rank):
            loading = tables.columns[observed, source, factor]
            for place in range(len(items)):
                covariances[place] += loading * coordinates[factor, place]
        _add_links(covariances, tables, observed, source, variable, places, context.link_strength)
    whiten(coordinates[rank:], observations.cholesky, context.count)
    for observation in range(context.count):
        for place in range(len(items)):
            variances[place] -= coordinates[rank + observation, place] ** 2
    return _Conditioned(variable, items, coordinates, variances, places)


@kernel(fastmath=True)
def _covariances(tables: TasteTables, sources: _Conditioned, targets: _Conditioned) -> Floats32:
    """[N, M] given the observations. What an answer says of its own item is no gain, and counts as 0."""
    signed = sources.coordinates.copy()
    for row in range(tables.rank, len(signed)):
        for place in range(signed.shape[1]):
            signed[row, place] = -signed[row, place]
    covariances = signed.T @ targets.coordinates
    for place in range(len(covariances)):
        item = sources.items[place]
        _add_links(covariances[place], tables, sources.variable, item, targets.variable, targets.places, 1.0)
        if targets.places[item] >= 0:
            covariances[place, targets.places[item]] = 0
    return covariances


@subroutine
def _add_links(
    covariances: Floats32,
    tables: TasteTables,
    source_variable: int,
    source: int,
    variable: int,
    places: NDArray[np.int32],
    strength: float,
) -> None:
    seen_weight = np.float32(strength) * tables.mixtures[source_variable, source, SEEN]
    opinion_weight = np.float32(strength) * tables.mixtures[source_variable, source, OPINION]
    add_along_links(covariances, places, variable, tables, source, seen_weight, opinion_weight)


@kernel(fastmath=True)
def _opinion_shifts(
    tables: TasteTables, context: _Context, items: Ints, known: Floats32, targets: _Conditioned
) -> Floats32:
    """[N, M] how an opinion of one standard deviation moves the targets. A comparison is a difference of opinions."""
    opinions = _condition(tables, context, OPINION, items[:, 0].copy())
    shifts = _covariances(tables, opinions, targets)
    variances = np.maximum(opinions.variances, _ZERO)
    if items.shape[1] == 2:
        others = _condition(tables, context, OPINION, items[:, 1].copy())
        shifts -= _covariances(tables, others, targets)
        variances += np.maximum(others.variances, _ZERO)
    own_stretches = _stretches(tables, SEEN, opinions.items, known)
    for question in range(len(items)):
        item = items[question, 0]
        deviation = math.sqrt(variances[question] / tables.columns[SEEN, item, POPULARITY_COLUMN])
        slope = deviation / (variances[question] + noise_of(tables, OPINION, item, context.count))
        if tables.tells_seen and items.shape[1] == 1:
            slope /= max(own_stretches[question], _ONE)
        shifts[question] *= np.float32(slope)
    return shifts


@kernel(fastmath=True)
def _stretches(tables: TasteTables, variable: int, items: Ints, probabilities: Floats32) -> Floats32:
    """[N] the standard deviation of a yes or no with each probability, over that with the population's."""
    stretches = np.empty(len(items), np.float32)
    for place in range(len(items)):
        usual = tables.columns[variable, items[place], POPULARITY_COLUMN]
        present = probabilities[place]
        stretches[place] = math.sqrt((present * (1 - present) + _TINY) / (usual * (1 - usual) + _TINY))
    return stretches


@subroutine
def _slope(tables: TasteTables, context: _Context, asked: _Conditioned, place: int, stretch: np.float32) -> np.float32:
    """What turns a covariance with the asked variable into the move that a unit of surprise causes."""
    noise = noise_of(tables, asked.variable, asked.items[place], context.count)
    return np.float32(stretch / (max(asked.variances[place], _ZERO) * stretch**2 + noise))


@kernel(lean=True, fastmath=True)
def _quality(leaders: _Leaders, one: Floats32, steps: np.float32, other: Floats32, other_steps: np.float32) -> float:
    """The norm of the leaders' scores after so many steps along two shifts [M]."""
    scores, stretches, is_dense = leaders
    total = _ZERO
    for place in range(len(scores)):
        score = scores[place] + stretches[place] * (steps * one[place] + other_steps * other[place])
        score = min(max(score, _ZERO), _ONE)
        cube = score * score * score
        total += cube * cube if is_dense else cube
    return float(total ** (1 / 6 if is_dense else 1 / 3))


@kernel(fastmath=True)
def _take_as_answered(
    tile: int, noise: float, variances: Floats32, with_tiles: Floats32, with_targets: Floats32
) -> None:
    """Condition the other tiles' variances [N] and covariances, [N, N] and [N, M], on one tile."""
    variance = max(variances[tile], 0) + noise
    to_tiles = with_tiles[tile].copy()
    to_targets = with_targets[tile].copy()
    for other in range(len(variances)):
        slope = np.float32(to_tiles[other] / variance)
        variances[other] -= slope * to_tiles[other]
        for place in range(len(to_tiles)):
            with_tiles[other, place] -= slope * to_tiles[place]
        for place in range(len(to_targets)):
            with_targets[other, place] -= slope * to_targets[place]
