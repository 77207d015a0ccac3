"""Screens of topics and items, chosen as a set for one user.

A tile is worth the variance that it removes from the scores of the user's likeliest items. Before any answer those are
everybody's favourites, which broad topics tell apart. After a tap they lie inside the tapped topic, where narrower
topics or single items tell most.
"""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, dot, fill, larger
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.recommend.conditioning import Conditioned, condition, covariances_of, observed_by
from coldstart_gym.agents.recommend.information import deviation_ratios
from coldstart_gym.metrics import largest_columns
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, noise_of
from coldstart_gym.models.tastes.parameters import LIKED
from coldstart_gym.models.tastes.tables import POPULARITY_COLUMN, TasteTables

POPULARITY_POWER = 1.5  # in `target_weights`: without it, a screen would serve only the bestsellers
_TINY = 1e-6


class Offer(NamedTuple):
    """What one user's screen is chosen from, and for.

    Attributes:
        items, probabilities: [N] the candidate items, and that the user taps each.
        topics: the numbers of the candidate topics.
        targets, scores: [M] the items that lead the user's list.
    """

    items: Ints
    probabilities: Floats32
    topics: Ints
    targets: Ints
    scores: Floats32


class Tiles(NamedTuple):
    """N candidate tiles and M targets, given all that the user has answered.

    Attributes:
        with_targets: [N, M] covariances, each times its target's weight.
        covariances, noise: [N, N] and [N] of the taps.
        siblings: [at most N, S] the tiles that must not share a screen with each of the first. -1 fills the rows.
    """

    with_targets: Floats32
    covariances: Floats32
    noise: Floats32
    siblings: Ints


class _ItemCovariances(NamedTuple):
    """Of N item tiles and M targets, given the user's answers about O items alone.

    Attributes:
        of_tiles, of_targets: [N, O] and [M, O] whitened covariances with those answers.
        with_targets, among_tiles, noise, siblings: as in `Tiles`.
    """

    of_tiles: Floats32
    of_targets: Floats32
    with_targets: Floats32
    among_tiles: Floats32
    noise: Floats32
    siblings: Ints


def choose_mixed_tiles(beliefs: TasteBeliefs, offer: Offer, size: int) -> Ints:
    """[size] the tiles for a batch of one user, best first. They number the offer's items, and then its topics."""
    reader = beliefs.topic_reader
    assert reader is not None
    tables = beliefs.tables
    answered = beliefs.topic_posterior(0).answered
    targets = offer.targets
    weights = target_weights(
        tables.columns[LIKED, targets, POPULARITY_COLUMN], offer.scores, beliefs.settings.target_likes
    )
    given_items = _item_covariances(tables, beliefs.evidence, offer.items, targets, size)

    # Two variables' covariance, given the answers, is less than before by the product of their whitened covariances.
    targets_with_topics = reader.parameters.with_items(targets)
    of_targets = answered.whiten(given_items.of_targets, targets_with_topics[:, answered.topics])
    by_items = answered.item_whitening @ reader.with_answered(answered.variables, answered.items)
    of_topics = answered.whiten(by_items.T, reader.parameters.covariances[answered.topics].T)
    targets_with_topics -= of_targets @ of_topics.T
    targets_with_topics *= weights[:, None]

    variances = (reader.parameters.covariances.diagonal() - np.vecdot(of_topics, of_topics)).clip(0) + reader.noise
    values = np.einsum("mt,mt->t", targets_with_topics, targets_with_topics) / variances
    shortlisted = largest_columns(values[None, offer.topics], max(beliefs.settings.topic_shortlist, size))[0]
    topics = offer.topics[shortlisted]
    of_topics = of_topics[topics]

    items_with_topics = reader.with_answered(LIKED, offer.items, np.concatenate([topics, answered.topics]))
    of_items = answered.whiten(given_items.of_tiles, items_with_topics[:, len(topics) :])
    by_taps = slice(len(answered.items), None)  # the answers about items are in `given_items` already
    items_with_targets = given_items.with_targets - of_items[:, by_taps] @ of_targets[:, by_taps].T
    among_items = given_items.among_tiles - of_items[:, by_taps] @ of_items[:, by_taps].T
    across = items_with_topics[:, : len(topics)] - of_items @ of_topics.T
    among_topics = reader.parameters.covariances[topics].take(topics, axis=1) - of_topics @ of_topics.T

    # As in `information.py`, an item that this user may well tap says more than it would about most users.
    ratios = deviation_ratios(tables, LIKED, offer.items, offer.probabilities)[:, None]
    across *= ratios
    tiles = Tiles(
        with_targets=np.vstack([items_with_targets * weights * ratios, targets_with_topics[:, topics].T]),
        covariances=np.vstack(
            [np.hstack([among_items * ratios * ratios.T, across]), np.hstack([across.T, among_topics])]
        ),
        noise=np.concatenate([given_items.noise, reader.noise[topics]]),
        siblings=given_items.siblings,
    )
    numbers = np.concatenate([np.arange(len(offer.items)), len(offer.items) + shortlisted])
    return numbers[forward_selection(tiles, min(size, len(numbers)))]


def target_weights(usual: Floats32, scores: Floats32, target_likes: float) -> Floats32:
    """[M] what each target's covariances are multiplied by, given its `usual` probability and this user's `scores`.

    A target counts for more the likelier it is for this user, and for less the likelier it is for anybody. It hardly
    counts if people like many more than `target_likes` of the better-scored ones, as it will not reach the top ten.
    """
    order = np.argsort(-scores, kind="stable")
    likes_ahead = np.empty_like(usual)
    likes_ahead[order] = usual[order].cumsum()
    return np.asarray(np.sqrt(scores / (usual + _TINY) ** POPULARITY_POWER * np.exp(-likes_ahead / target_likes)))


def _item_covariances(
    tables: TasteTables, evidence: Evidence, items: Ints, targets: Ints, size: int
) -> _ItemCovariances:
    observations = Observations.empty(tables, evidence)
    tiles, aims, with_targets, among_tiles, noise = _condition_tiles(
        tables, evidence, observations, items, targets, size
    )
    np.fill_diagonal(among_tiles, tiles.variances)
    siblings = tables.siblings[items]
    places = np.where(siblings >= 0, tiles.places[siblings], -1).astype(np.int64)
    of_tiles, of_targets = (part.coordinates[:, tables.rank :].copy() for part in (tiles, aims))
    return _ItemCovariances(of_tiles, of_targets, with_targets, among_tiles, noise, places)


@kernel(fastmath=True)
def _condition_tiles(
    tables: TasteTables, evidence: Evidence, observations: Observations, items: Ints, targets: Ints, size: int
) -> tuple[Conditioned, Conditioned, Floats32, Floats32, Floats32]:
    """The tiles, the targets, the tiles' covariances with the targets and with each other, and their noise."""
    user = observed_by(tables, evidence, observations, 0)
    tiles = condition(tables, user, LIKED, items)
    aims = condition(tables, user, LIKED, targets)
    noise = np.empty(len(items), np.float32)
    for tile in range(len(items)):
        noise[tile] = noise_of(tables, LIKED, items[tile], user.size + size)
    return tiles, aims, covariances_of(tables, tiles, aims), covariances_of(tables, tiles, tiles), noise


@kernel(fastmath=True)
def forward_selection(tiles: Tiles, size: int) -> Ints:
    """[size] each the tile that removes most variance, given those before it. The `tiles` are overwritten."""
    with_targets, covariances, noise, siblings = tiles
    count, targets = with_targets.shape
    chosen = np.empty(size, np.int64)
    # A sibling of a chosen tile is a last resort, and a chosen tile is out of the question.
    is_sibling = np.empty(count, np.int64)
    is_chosen = np.empty(count, np.int64)
    fill(is_sibling, 0)
    fill(is_chosen, 0)
    for slot in range(size):
        best = -1
        best_value = -1.0
        for tile in range(count):
            variance = larger(covariances[tile, tile], 0.0) + noise[tile]
            value = 0.0 if is_sibling[tile] else dot(with_targets[tile], with_targets[tile], targets) / variance
            if not is_chosen[tile] and (best < 0 or value > best_value):
                best = tile
                best_value = value
        chosen[slot] = best
        is_chosen[best] = True
        if best < len(siblings):
            for sibling in siblings[best]:
                if sibling >= 0:
                    is_sibling[sibling] = True
        variance = larger(covariances[best, best], 0.0) + noise[best]
        for tile in range(count):
            if not is_chosen[tile]:
                slope = covariances[best, tile] / np.float32(variance)
                add_scaled(with_targets[tile], with_targets[best], -slope, targets)
                add_scaled(covariances[tile], covariances[best], -slope, count)
    return chosen
