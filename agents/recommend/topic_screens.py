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
from coldstart_gym.agents.recommend.information import Candidates, deviation_ratios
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
    tables = beliefs.tables
    answered = beliefs.topic_posterior(0).answered
    open_items = np.flatnonzero(candidates.probabilities[0])
    items = candidates.items[0, open_items, 0]
    targets = candidates.targets[0]
    usual = tables.columns[LIKED, targets, POPULARITY_COLUMN]
    weights = target_weights(usual, candidates.scores[0], beliefs.settings.target_likes)
    observations = Observations.empty(tables, beliefs.evidence)
    given_items = _item_covariances(tables, beliefs.evidence, observations, items, targets, size)

    # Two variables' covariance, given the answers, is less than before by the product of their whitened covariances.
    targets_with_topics = reader.parameters.with_items(targets)
    of_targets = answered.whiten(
        given_items.targets.coordinates[:, tables.rank :], targets_with_topics[:, answered.topics]
    )
    by_items = answered.item_whitening @ reader.with_answered(answered.variables, answered.items)
    of_topics = answered.whiten(by_items.T[topics], reader.parameters.covariances[answered.topics].T[topics])
    topics_with_targets = targets_with_topics.T[topics] - of_topics @ of_targets.T
    topics_with_targets *= weights

    variances = reader.parameters.covariances.diagonal()[topics] - np.vecdot(of_topics, of_topics)
    values = np.vecdot(topics_with_targets, topics_with_targets) / (variances.clip(0) + reader.noise[topics])
    best = largest_columns(values[None], max(beliefs.settings.topic_shortlist, size))[0]
    topics, of_topics, topics_with_targets = topics[best], of_topics[best], topics_with_targets[best]

    items_with_topics = reader.with_answered(LIKED, items, np.concatenate([topics, answered.topics]))
    of_items = answered.whiten(given_items.tiles.coordinates[:, tables.rank :], items_with_topics[:, len(topics) :])
    by_taps = slice(len(answered.items), None)  # the answers about items are in `given_items` already
    items_with_targets = (given_items.with_targets - of_items[:, by_taps] @ of_targets[:, by_taps].T) * weights
    among_items = given_items.among_tiles - of_items[:, by_taps] @ of_items[:, by_taps].T
    across = items_with_topics[:, : len(topics)] - of_items @ of_topics.T
    among_topics = reader.parameters.covariances[topics].take(topics, axis=1) - of_topics @ of_topics.T

    # As in `information.py`, an item that this user may well tap says more than it would about most users.
    ratios = np.ones(len(items) + len(topics), np.float32)
    ratios[: len(items)] = deviation_ratios(tables, LIKED, items, candidates.probabilities[0, open_items])
    covariances = np.block([[among_items, across], [across.T, among_topics]]) * np.outer(ratios, ratios)
    noise = np.concatenate([given_items.noise, reader.noise[topics]])
    np.fill_diagonal(covariances, covariances.diagonal().clip(0) + noise)
    siblings = np.full((len(ratios), tables.siblings.shape[1]), -1)
    siblings[: len(items)] = np.where(tables.siblings[items] >= 0, given_items.tiles.places[tables.siblings[items]], -1)
    tiles = Tiles(np.vstack([items_with_targets, topics_with_targets]) * ratios[:, None], covariances, siblings)
    chosen = forward_selection(tiles, noise, min(size, len(ratios)))
    return np.concatenate([open_items, candidates.items.shape[1] + topics])[chosen]


def target_weights(usual: Floats32, scores: Floats32, target_likes: float) -> Floats32:
    """[M] what each target's covariances are multiplied by, given its `usual` probability and this user's `scores`.

    A target counts for more the likelier it is for this user, and for less the likelier it is for anybody. It hardly
    counts if people like many more than `target_likes` of the better-scored ones, as it will not reach the top ten.
    """
    order = np.argsort(-scores, kind="stable")
    likes_ahead = np.empty_like(usual)
    likes_ahead[order] = usual[order].cumsum()
    return np.asarray(np.sqrt(scores / (usual + _TINY) ** POPULARITY_POWER * np.exp(-likes_ahead / target_likes)))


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
