"""The tastes of a model file of format 1, as today's parameters.

Format 1 described each item by two normal variables that load on a user's factors, with a mixture of Gaussians over
those factors and links between the variables. Drawing tastes from that mixture gives the expected answers of a
population, and their principal components are today's factors.
"""

import math
import re
from typing import NamedTuple

import numpy as np
from scipy.special import eval_hermitenorm, ndtr, ndtri

from coldstart_gym._util.arrays import Floats, Floats32, Ints, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.models.groups.factors import checked_covariance
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.history_weights import SEEN_FACTORS
from coldstart_gym.models.tastes.parameters import (
    OPINION,
    SEEN,
    Arrays,
    ItemFeatures,
    ItemStatistics,
    Links,
    Prototypes,
    Tastes,
)
from coldstart_gym.models.tastes.settings import TasteSettings

# In the order in which they enter a fingerprint.
FORMAT_1_ARRAYS = ("centres", "spread", "members", "linked", "link_ends", "link_sizes", "groups_share")
MAX_LINKED = 2000

DRAWS = 2048
RANK = 32
PSEUDO_RATINGS = 10  # as in fitting: users weigh less the more they know
USUAL_USERS = 1000  # where the model's origin does not say how many it was fitted on
LINKS_PER_ITEM = 64
SERIES_TERMS = 4
MOST_CORRELATED = 0.9  # beyond which the series converges too slowly
WEIGHT_FACTOR = 1.7
SIBLINGS = 8
SIBLING_LINK = 0.2  # the least correlation


class _Draws(NamedTuple):
    """N users of the old model.

    Attributes:
        clusters, weights: [N]
        probits: [N, I] of knowing each item.
        expected: [2, N, I] the values of today's two variables.
    """

    clusters: Ints
    weights: Floats32
    probits: Floats32
    expected: Floats32


def upgraded_tastes(groups: GroupModel, arrays: Arrays) -> Tastes:
    """From a format 1 file's group model, which holds the loadings, and the rest of its tastes' `arrays`."""
    if groups.factors is None or set(arrays) != set(FORMAT_1_ARRAYS):
        raise InputError(f"tastes of format 1 consist of loadings, within, {', '.join(FORMAT_1_ARRAYS)}")
    population = groups.population
    assert population.seen is not None
    popularity = population.seen[0].clip(1e-6, 1 - 1e-6)
    implicit = groups.questions.implicit
    opinion_unit = 2 * float(np.sqrt(np.average(population.variance[0], weights=popularity)))
    deviations = np.zeros(groups.items) if implicit else np.sqrt(population.variance[0]) / opinion_unit

    draws = _draw(groups, arrays, popularity, deviations)
    means = draws.weights @ draws.expected
    loadings, tastes = _principal_components(draws, means, popularity)
    light_weights = draws.weights**2 / np.square(draws.weights).sum()
    light_means = light_weights @ draws.expected
    every_item = population.distribution(np.arange(groups.items)[:, None])
    statistics = ItemStatistics.of(
        popularity=popularity,
        light_popularity=light_means[SEEN].clip(1e-9, 1),
        light_opinion=light_means[OPINION],
        like_rate=np.ones(groups.items) if implicit else groups.questions.probability_of_liking(every_item)[:, 0],
        mean_rating=population.mean[0],
        rating_variance=population.variance[0],
        seen_variance=(means[SEEN] * (1 - means[SEEN])).clip(0),
        opinion_variance=means[SEEN] * deviations**2,
    )
    links, siblings = _links(arrays, draws, groups.factors.noise, deviations)
    counted = re.search(r"by ([1-9][\d,]{0,12}) users", groups.origin)
    settings = TasteSettings.from_json(b"{}")
    # Format 1 shrank its correlations harder, so every signal beyond popularity and the first factor counts more.
    history_weights = np.array(settings.prior_history_weights, np.float32)
    history_weights[:, SEEN_FACTORS + 1 :] *= WEIGHT_FACTOR
    return Tastes(
        settings=settings,
        users=int(counted[1].replace(",", "")) if counted else USUAL_USERS,
        opinion_unit=opinion_unit,
        like_slope=0.0 if implicit else 2 / np.sqrt(2 * np.pi),  # the slope of a normal distribution at its mean
        statistics=statistics,
        loadings=loadings,
        links=links,
        siblings=siblings,
        features=ItemFeatures.none(groups.items),
        history_weights=history_weights,
        prototypes=Prototypes.of(tastes, draws.clusters),
    )


def _draw(groups: GroupModel, arrays: Arrays, popularity: Floats, deviations: Floats) -> _Draws:
    factors = groups.factors
    assert factors is not None
    centres = checked_numbers("centres", arrays["centres"], (None, factors.rank), -100, 100)
    shares = groups.prior @ checked_numbers("members", arrays["members"], (groups.groups, len(centres)), 0, 1)
    if not np.isclose(shares.sum(), 1, atol=1e-3):
        raise InputError("members must share each group out among the clusters")
    spread = checked_covariance("spread", arrays["spread"], factors.rank)

    clusters = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(DRAWS) + 0.5) / DRAWS)
    departures = np.random.default_rng(0).standard_normal((DRAWS, factors.rank)) @ np.linalg.cholesky(spread).T
    probits, opinions = (centres[clusters] + departures).astype(np.float32) @ factors.loadings.transpose(0, 2, 1)
    probits += ndtri(popularity).astype(np.float32)
    probits /= np.sqrt(factors.noise[SEEN])
    seen = ndtr(probits)
    seen *= (popularity / (seen.mean(0) + 1e-30)).astype(np.float32)  # the mixture is only roughly normal
    seen = seen.clip(max=1)
    opinions -= (seen * opinions).sum(0) / (seen.sum(0) + 1e-30)
    weights = (seen.sum(1) + PSEUDO_RATINGS) ** -0.5
    expected = np.stack([seen, seen * opinions * deviations.astype(np.float32)])
    return _Draws(clusters, weights / weights.sum(), probits, expected)


def _principal_components(draws: _Draws, means: Floats32, popularity: Floats) -> tuple[Floats32, Floats32]:
    """The loadings [2, I, R], and the draws' tastes [N, R]."""
    from sklearn.utils.extmath import randomized_svd

    roots = np.sqrt(draws.weights)[:, None]
    centred = (draws.expected - means[:, None]) * roots
    scaled = np.hstack(list(centred / np.sqrt(popularity + 1 / USUAL_USERS).astype(np.float32)))
    basis = randomized_svd(scaled, min(RANK, scaled.shape[1]), n_iter=2, random_state=0)[0]
    return centred.transpose(0, 2, 1) @ basis, basis / roots


def _links(arrays: Arrays, draws: _Draws, noise: Floats32, deviations: Floats) -> tuple[Links, Ints]:
    """The links and siblings. To first order, a link moves each of today's variables by its slope in the old one."""
    items = len(deviations)
    linked = checked_numbers("linked", arrays["linked"], (None,), 0, items - 1, np.int64)
    count = len(linked)
    if count > MAX_LINKED or len(np.unique(linked)) < count:
        raise InputError(f"linked must list at most {MAX_LINKED:,} items, each once")
    sizes = checked_numbers("link_sizes", arrays["link_sizes"], (None,), -1, 1)
    one, other = checked_numbers("link_ends", arrays["link_ends"], (2, len(sizes)), 0, 2 * count - 1, np.int64)
    correlations = np.zeros((2 * count, 2 * count), np.float32)
    correlations[one, other] = sizes
    correlations[other, one] = sizes

    density = np.exp(-(draws.probits[:, linked] ** 2) / 2) / np.sqrt(2 * np.pi * noise[SEEN, linked])
    slopes = np.hstack([density, draws.expected[SEEN][:, linked] * deviations[linked]], dtype=np.float32)
    covariances = correlations * ((slopes.T * draws.weights) @ slopes)
    within = correlations[:count, :count] / np.sqrt(np.outer(noise[SEEN, linked], noise[SEEN, linked]))
    covariances[:count, :count] = _seen_covariances(within, draws.probits[:, linked], draws.weights)
    covariances = covariances.reshape(2, count, 2, count).transpose(1, 3, 0, 2)

    strengths = np.abs(covariances).sum((2, 3))
    np.fill_diagonal(strengths, 0)
    strongest = np.argsort(-strengths, axis=1, kind="stable")[:, :LINKS_PER_ITEM]
    sources, slots = np.nonzero(np.take_along_axis(strengths, strongest, axis=1))
    targets = strongest[sources, slots]
    order = np.argsort(linked[sources], kind="stable")
    links = Links(linked[sources[order]], linked[targets[order]], covariances[sources[order], targets[order]])

    of_seen = correlations[:count, :count]
    closest = np.argsort(-of_seen, axis=1, kind="stable")[:, :SIBLINGS]
    is_sibling = np.take_along_axis(of_seen, closest, axis=1) >= SIBLING_LINK
    siblings = np.full((items, SIBLINGS), -1)
    siblings[linked, : closest.shape[1]] = np.where(is_sibling, linked[closest], -1)
    return links, siblings


def _seen_covariances(correlations: Floats32, probits: Floats32, weights: Floats32) -> Floats32:
    """[C, C] of knowing two items, given the taste, by the tetrachoric series."""
    correlations = correlations.clip(-MOST_CORRELATED, MOST_CORRELATED)
    covariances = np.zeros_like(correlations)
    for order in range(1, SERIES_TERMS + 1):
        terms = (eval_hermitenorm(order - 1, probits) * np.exp(-(probits**2) / 2)).astype(np.float32)
        covariances += correlations**order / (2 * np.pi * math.factorial(order)) * ((terms.T * weights) @ terms)
    return covariances
