"""Screens of topics and items, chosen as a set for one user.

A tile is worth the variance that it removes from the scores of the user's likeliest items. Before any answer those are
everybody's favourites, which broad topics tell apart. After a tap they lie inside the tapped topic, where narrower
topics or single items tell most.
"""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, dot
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.recommend.conditioning import Conditioned, condition, covariances_of, observed_by
from coldstart_gym.agents.recommend.information import Candidates
from coldstart_gym.metrics import largest_columns
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, forget, noise_of
from coldstart_gym.models.tastes.parameters import LIKED
from coldstart_gym.models.tastes.tables import POPULARITY_COLUMN, TasteTables

POPULARITY_POWER = 1.5  # in `target_weights`: without it, a screen would serve only the bestsellers
_TINY = 1e-6


class Tiles(NamedTuple):
    """N candidate tiles and M targets, given all that the user has answered.

    Attributes:
        with_targets: [N, M] covariances, each times its target's weight.
        covariances: [N, N] of the taps, with their noise.
        siblings: [N, S] the tiles that must not share a screen with each. -1 fills the rows.
    """

    with_targets: Floats32
    covariances: Floats32
    siblings: Ints


class _ItemCovariances(NamedTuple):
    """Of N item tiles and M targets, given the user's answers about items alone."""

    tiles: Conditioned
    targets: Conditioned
    with_targets: Floats32
    among_tiles: Floats32
    noise: Floats32


def choose_mixed_tiles(beliefs: TasteBeliefs, candidates: Candidates, topics: Ints, size: int) -> Ints:
    """[size] the tiles for a batch of one user, in the order in which they were chosen.

    Args:
        candidates: N item tiles, and the targets.
        topics: the numbers of the topics that may be shown.

    Returns:
        For an item its place among the N, and for a topic N plus its number.
    """
    reader = beliefs.topic_reader
    assert reader is not None
    parameters = reader.parameters
    tables = beliefs.tables
    known = beliefs.topic_posterior(0)
    open_items = np.flatnonzero(candidates.probabilities[0])
    items = candidates.items[0, open_items, 0]
    targets = candidates.targets[0]
    observations = Observations.empty(tables, beliefs.evidence)
    given_items = _item_covariances(tables, beliefs.evidence, observations, items, targets, size)

    # A variable's whitened covariances with the answers: first with those about items, then with those about topics.
    def whitened(by_items: Floats32, with_taps: Floats32) -> Floats32:
        return np.hstack([by_items, (with_taps - by_items @ known.whitened) @ known.whitening.T])

    with_targets = parameters.with_items(targets)
    with_items = reader.with_answered(LIKED, items)
    of_targets = whitened(given_items.targets.coordinates[:, tables.rank :], with_targets[:, known.numbers])
    of_items = whitened(given_items.tiles.coordinates[:, tables.rank :], with_items[:, known.numbers])
    by_items = known.item_whitening @ reader.with_answered(known.variables, known.items)
    of_topics = whitened(by_items.T, parameters.covariances[known.numbers].T)[topics]

    weights = target_weights(tables.columns[LIKED, targets, POPULARITY_COLUMN], candidates.scores[0])
    topics_with_targets = (with_targets.T[topics] - of_topics @ of_targets.T) * weights
    variances = (parameters.covariances.diagonal()[topics] - np.square(of_topics).sum(1)).clip(0)
    values = np.square(topics_with_targets).sum(1) / (variances + reader.noise[topics])
    best = largest_columns(values[None], max(beliefs.settings.topic_shortlist, size))[0]
    topics, of_topics, topics_with_targets = topics[best], of_topics[best], topics_with_targets[best]

    by_topics = slice(len(known.items), None)
    items_with_targets = (given_items.with_targets - of_items[:, by_topics] @ of_targets[:, by_topics].T) * weights
    among_items = given_items.among_tiles - of_items[:, by_topics] @ of_items[:, by_topics].T
    across = with_items[:, topics] - of_items @ of_topics.T
    among_topics = parameters.covariances[topics][:, topics] - of_topics @ of_topics.T

    # As in `information.py`, a tile that this user may well tap says more than it would about most users.
    usual = tables.columns[LIKED, items, POPULARITY_COLUMN]
    ratios = np.ones(len(items) + len(topics), np.float32)
    ratios[: len(items)] = _deviations(candidates.probabilities[0, open_items]) / _deviations(usual)
    covariances = np.block([[among_items, across], [across.T, among_topics]]) * np.outer(ratios, ratios)
    noise = np.concatenate([given_items.noise, reader.noise[topics]])
    np.fill_diagonal(covariances, covariances.diagonal().clip(0) + noise)
    siblings = np.full((len(ratios), tables.siblings.shape[1]), -1)
    siblings[: len(items)] = np.where(tables.siblings[items] >= 0, given_items.tiles.places[tables.siblings[items]], -1)
    tiles = Tiles(np.vstack([items_with_targets, topics_with_targets]) * ratios[:, None], covariances, siblings)
    chosen = forward_selection(tiles, noise, min(size, len(ratios)))
    return np.concatenate([open_items, candidates.items.shape[1] + topics])[chosen]


def target_weights(usual: Floats32, scores: Floats32) -> Floats32:
    """[M] a target counts for more the likelier it is for this user, and for less the likelier it is for anybody."""
    return np.asarray(np.sqrt(scores / (usual + _TINY) ** POPULARITY_POWER))


def _deviations(probabilities: Floats32) -> Floats32:
    return np.sqrt(probabilities * (1 - probabilities) + _TINY)


@kernel
def _item_covariances(
    tables: TasteTables, evidence: Evidence, observations: Observations, items: Ints, targets: Ints, size: int
) -> _ItemCovariances:
    user = observed_by(tables, evidence, observations, 0)
    tiles = condition(tables, user, LIKED, items)
    aims = condition(tables, user, LIKED, targets)
    among_tiles = covariances_of(tables, tiles, tiles)
    noise = np.empty(len(items), np.float32)
    for tile in range(len(items)):
        among_tiles[tile, tile] = tiles.variances[tile]
        noise[tile] = noise_of(tables, LIKED, items[tile], user.size + size)
    forget(observations, user.size)
    return _ItemCovariances(tiles, aims, covariances_of(tables, tiles, aims), among_tiles, noise)


@kernel(fastmath=True)
def forward_selection(tiles: Tiles, noise: Floats32, size: int) -> Ints:
    """[size] each the tile that removes most variance, given those before it. The `tiles` are overwritten.

    No tile's variance falls below its `noise` [N].
    """
    with_targets, covariances, siblings = tiles
    count, targets = with_targets.shape
    chosen = np.empty(size, np.int64)
    # A sibling of a chosen tile is a last resort, and a chosen tile is out of the question.
    is_sibling = np.zeros(count, np.bool_)
    is_chosen = np.zeros(count, np.bool_)
    for slot in range(size):
        best = -1
        best_value = -1.0
        for tile in range(count):
            variance = max(covariances[tile, tile], noise[tile])
            value = 0.0 if is_sibling[tile] else dot(with_targets[tile], with_targets[tile], targets) / variance
            if not is_chosen[tile] and (best < 0 or value > best_value):
                best = tile
                best_value = value
        chosen[slot] = best
        is_chosen[best] = True
        for sibling in siblings[best]:
            if sibling >= 0:
                is_sibling[sibling] = True
        variance = max(covariances[best, best], noise[best])
        for tile in range(count):
            if not is_chosen[tile]:
                slope = covariances[best, tile] / variance
                add_scaled(with_targets[tile], with_targets[best], -slope, targets)
                add_scaled(covariances[tile], covariances[best], -slope, count)
    return chosen
