"""How taps on topics go with each other and with items, measured on the taps that the users' likes imply."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.users.taps import is_tapped, topic_shares

USERS_AT_ONCE = 8192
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


def measure_taps(likes: csr_array, members: csr_array, core: Ints, settings: TasteSettings) -> TapMoments:
    """From `likes` [U, I], for the topics with these `members` [T, I].

    Whoever likes an item taps its topics for that reason alone, which says nothing about what else they would like.
    An item's lifts therefore come from the taps that its users would give without it.
    """
    lengths = likes.sum(axis=1)
    weights = (lengths + settings.user_weight_ratings + 1e-6) ** -0.5
    weights = (weights / weights.sum()).astype(np.float32)
    shares = topic_shares(likes, members)
    is_member = members[:, core].T.toarray() > 0
    rates = np.zeros(len(shares))
    products = np.zeros((len(shares), len(shares)))
    without_item = np.zeros(is_member.shape, np.float32)
    by_own_item = np.zeros(len(shares))
    for start in range(0, len(weights), USERS_AT_ONCE):
        rows = slice(start, start + USERS_AT_ONCE)
        counts = (likes[rows] @ members.T).toarray()
        totals = lengths[rows, None]
        taps = is_tapped(counts, totals, shares).astype(np.float32)
        without_member = is_tapped(counts - 1, totals - 1, shares).astype(np.float32)
        without_other = is_tapped(counts, totals - 1, shares).astype(np.float32)
        rates += weights[rows] @ taps
        products += (taps.T * weights[rows]) @ taps
        likers = (diags_array(weights[rows]) @ likes[rows][:, core]).T
        without_item += np.where(is_member, likers @ without_member, likers @ without_other)
        by_own_item += weights[rows] @ (counts * (taps - without_member))

    probabilities = np.maximum(weights @ likes, UNLIKED_LIKES * weights.min())
    return TapMoments(
        rates=rates.clip(0, 1).astype(np.float32),
        covariances=(products - np.outer(rates, rates)).astype(np.float32),
        like_probabilities=probabilities.clip(max=1).astype(np.float32),
        lifts=(without_item / probabilities[core, None] - rates).astype(np.float32),
        own_lifts=(by_own_item / (members @ probabilities + 1e-12)).astype(np.float32),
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
