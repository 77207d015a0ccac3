"""How taps on topics go with each other and with items, measured on the taps that the users' likes imply."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.fitting.training_set import indicator
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.users.taps import is_tapped, topic_shares

USERS_AT_ONCE = 8192
ENOUGH_DRAWN_USERS = 40_000
MAX_DRAWS = 6  # of one user
TRUSTED_LIKES = 30  # in the regression on topics, an item's weight levels off from about so many likes
LEAST_VARIANCE = 0.01  # of a tap, where it divides
UNLIKED_LIKES = 0.25  # what an item without likes counts as


class TapMoments(NamedTuple):
    """Weighted means over the users, for T topics and the C core items.

    Attributes:
        rates, covariances: [T] and [T, T] of the taps.
        like_probabilities: [I]
        lifts: [C, T] as `topic_parameters.py` defines them.
        own_lifts: [T] likewise.
    """

    rates: Floats32
    covariances: Floats32
    like_probabilities: Floats32
    lifts: Floats32
    own_lifts: Floats32


class LiftFactors(NamedTuple):
    """The fields of `TopicParameters` that stand for the lifts."""

    item_loadings: Floats32
    topic_loadings: Floats32
    member_lifts: Floats32
    member_loadings: Floats32


def measure_taps(
    likes: csr_array, members: csr_array, core: Ints, settings: TasteSettings, rng: np.random.Generator
) -> TapMoments:
    """From `likes` [U, I], for the topics with these `members` [T, I].

    Nobody has all their likes in mind, so a user's taps come from a random part of them. If there are few users, each
    is drawn several times.

    Whoever has an item in mind taps its topics for that reason alone, which says nothing about what else they would
    like. An item's lifts therefore come from the taps that its users would give without it.
    """
    weights = (likes.sum(axis=1) + settings.user_weight_ratings) ** -0.5
    weights = (weights / weights.sum()).astype(np.float32)
    probabilities = np.maximum(weights @ likes, UNLIKED_LIKES * weights.min())
    shares = topic_shares(likes, members)
    draws = min(math.ceil(ENOUGH_DRAWN_USERS / len(weights)), MAX_DRAWS)
    drawn = np.tile(np.arange(len(weights)), draws)

    rates = np.zeros(len(shares))
    products = np.zeros((len(shares), len(shares)))
    with_items = np.zeros((len(core), len(shares)), np.float32)
    caused = np.zeros_like(with_items)  # the share of the users who tap a topic only because of an item
    is_member = members[:, core].T.toarray() > 0
    for start in range(0, len(drawn), USERS_AT_ONCE):
        users = drawn[start : start + USERS_AT_ONCE]
        own_weights = weights[users] / draws
        liked = likes[users]
        in_mind = indicator(liked, rng.random(liked.nnz) < settings.topic_recall)
        counts = (in_mind @ members.T).toarray()
        totals = np.diff(in_mind.indptr)[:, None].astype(np.float64)
        taps = is_tapped(counts, totals, shares).astype(np.float32)
        # The taps that would be lost with any one of the user's items in the topic.
        hanging = taps - is_tapped(counts - 1, totals - 1, shares)
        weighted_taps = taps * own_weights[:, None]
        rates += weighted_taps.sum(axis=0)
        products += weighted_taps.T @ taps
        with_items += liked[:, core].T @ weighted_taps
        caused += is_member * (in_mind[:, core].T @ (hanging * own_weights[:, None]))

    return TapMoments(
        rates=rates.clip(0, 1).astype(np.float32),
        covariances=(products - np.outer(rates, rates)).astype(np.float32),
        like_probabilities=probabilities.clip(max=1).astype(np.float32),
        lifts=((with_items - caused) / probabilities[core, None] - (rates - caused)).astype(np.float32),
        own_lifts=((1 - probabilities[core]) @ caused / (probabilities[core] @ is_member + 1e-12)).astype(np.float32),
    )


def factorise_lifts(
    moments: TapMoments, members: csr_array, core: Ints, like_counts: Floats32, settings: TasteSettings
) -> LiftFactors:
    """Rid the measured lifts of most of their noise, and extend them to the items outside the `core`.

    An item's lifts are first shrunk towards what its topics predict, and then reduced to their main directions.
    """
    counts = like_counts[core, None]
    design = members[:, core].T.toarray()
    weighted = design.T * (counts / (1 + counts / TRUSTED_LIKES)).T
    ridge = settings.topic_ridge * np.eye(len(weighted), dtype=np.float32)
    by_topic = np.linalg.solve(weighted @ design + ridge, weighted @ moments.lifts)
    trust = counts / (counts + settings.topic_prior_likers)
    lifts = trust * moments.lifts + (1 - trust) * (design @ by_topic)

    deviations = np.sqrt(moments.covariances.diagonal().clip(0) + LEAST_VARIANCE)
    standardised = lifts / deviations
    directions = np.linalg.eigh((standardised * counts).T @ standardised)[1][:, -settings.topic_rank :]
    topic_loadings = directions * deviations[:, None]
    member_loadings = by_topic / deviations @ directions
    item_loadings = members.T @ member_loadings
    item_loadings[core] = standardised @ directions

    missed = lifts - item_loadings[core] @ topic_loadings.T
    member_likes = design * counts
    member_lifts = (missed * member_likes).sum(axis=0) / (member_likes.sum(axis=0) + settings.topic_prior_likers)
    return LiftFactors(item_loadings, topic_loadings, member_lifts, member_loadings)
