"""Two things that people expect of a list, and that covariances alone do not give.

Somebody who names three westerns wants westerns, although most who know those three films know every classic. And
somebody who dislikes a film does not want its sequel, although they are likelier than most to have seen it.
"""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import dot, larger, smaller
from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference
from coldstart_gym.models.tastes.evidence import DISLIKED, FAVOURED, VOLUNTEERED, Evidence
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN, Tastes
from coldstart_gym.models.tastes.settings import KernelSettings
from coldstart_gym.models.tastes.tables import POPULARITY_COLUMN, Lists, TasteTables, lists_of

# The columns of a tally of labels.
_FAVOURITES = 0
_OFFERED = 1

_STEPS_PER_ITEM = 64  # that looking through an item's labels takes, since they are seldom in the processor's cache

_spare = threading.local()  # a thread's `_Space`: clearing one for a large catalogue's labels takes longer than its use


@by_reference
class Labels(NamedTuple):
    """Genres, authors, words and the like.

    Attributes:
        of_items, items: each item's labels, and each label's items, the most-liked first.
        shares: each label's share of all likes.
    """

    of_items: Lists
    items: Lists
    shares: Floats


class _Space(NamedTuple):
    """To work in. Between uses, the `tallies` [labels, 2] and the `lifts` [labels] are all 0."""

    tallies: Ints
    candidates: Ints
    odds: Floats
    lifts: Floats32


def labels_of(tastes: Tastes) -> Labels:
    """The labels of a model's items."""
    labels, labelled = tastes.features.labels, tastes.features.labelled
    count = int(labels.max(initial=-1)) + 1
    likes = tastes.statistics.light_popularity * tastes.statistics.like_rate + 1e-12
    shares = np.bincount(labels, likes[labelled], count) / likes.sum(dtype=np.float64)
    best_first = np.argsort(-likes[labelled], kind="stable")
    by_label = lists_of(labels[best_first], labelled[best_first], count)
    return Labels(lists_of(labelled, labels, tastes.items), by_label, shares)


def lift_for_fans(
    scores: Floats32,
    items: Ints,
    places: NDArray[np.int32],
    labels: Labels,
    evidence: Evidence,
    settings: KernelSettings,
) -> None:
    """Raise the `scores` [B, M] of those `items` [M] whose labels a user may be a fan of. `places` [I] are theirs.

    A user is a fan of one label or of none, and an item's lift is the mean over those hypotheses. Two cartoons and a
    children's comedy thus favour animation, children's films and comedies, and most of all a film that is all three.
    """
    count = len(labels.shares)
    space: _Space | None = vars(_spare).pop("space", None)
    if space is None or len(space.lifts) < count:
        tallies = np.zeros((count, 2), np.int64)
        space = _Space(tallies, np.empty(count, np.int64), np.empty(count), np.zeros(count, np.float32))
    _lift_for_fans(scores, np.zeros(scores.shape[1], np.float32), items, places, labels, evidence, settings, space)
    _spare.space = space


@kernel(lean=True)
def _lift_for_fans(
    scores: Floats32,
    lifts: Floats32,
    items: Ints,
    places: NDArray[np.int32],
    labels: Labels,
    evidence: Evidence,
    settings: KernelSettings,
    space: _Space,
) -> None:
    tallies, candidates, odds, label_lifts = space
    for row in range(len(scores)):
        count = _weigh_labels(candidates, odds, tallies, labels, evidence, row, settings)
        if count == 0:
            continue
        total_odds = 1.0  # of being no label's fan
        for candidate in range(count):
            total_odds += odds[candidate]
        for candidate in range(count):
            label = candidates[candidate]
            # The square root goes half of the way, in logarithms. The factors go the rest.
            full_lift = smaller(math.sqrt(settings.fan_share / labels.shares[label]), settings.max_label_boost)
            label_lifts[label] = (full_lift - 1) * odds[candidate] / total_odds
        _add_to_labelled(lifts, label_lifts, candidates[:count], items, places, labels)
        for label in candidates[:count]:
            label_lifts[label] = 0
        for place in range(len(lifts)):
            scores[row, place] += larger(scores[row, place], np.float32(0)) * lifts[place]
            lifts[place] = 0


@subroutine
def _add_to_labelled(
    lifts: Floats32, label_lifts: Floats32, lifted: Ints, items: Ints, places: NDArray[np.int32], labels: Labels
) -> None:
    """Walk the items of the `lifted` labels or the scored items' labels, whichever is quicker."""
    steps = 0
    for label in lifted:
        steps += labels.items.starts[label + 1] - labels.items.starts[label]
    if steps <= _STEPS_PER_ITEM * len(items):
        for label in lifted:
            for item in labels.items.members[labels.items.starts[label] : labels.items.starts[label + 1]]:
                place = places[np.uint32(item)]
                if place >= 0:
                    lifts[place] += label_lifts[label]
    else:
        for place, item in enumerate(items):
            lift = np.float32(0)
            for label in labels.of_items.members[labels.of_items.starts[item] : labels.of_items.starts[item + 1]]:
                lift += label_lifts[np.uint32(label)]
            lifts[place] = lift


@subroutine
def _weigh_labels(
    candidates: Ints,
    odds: Floats,
    tallies: Ints,
    labels: Labels,
    evidence: Evidence,
    row: int,
    settings: KernelSettings,
) -> int:
    """List the labels that a user may be a fan of, with the odds of each, and return how many there are."""
    favourites, named, offered = _tally(tallies, labels, evidence, row)
    count = 0
    for entry in range(evidence.counts[row]):
        item = evidence.items[row, entry]
        for position in range(labels.of_items.starts[item], labels.of_items.starts[item + 1]):
            label = labels.of_items.members[position]
            share = labels.shares[label]
            with_label = tallies[label, _FAVOURITES]
            if with_label >= larger(settings.min_fan_favourites, favourites / 2) and share < settings.fan_share:
                # Liking three comedies says little if we asked about nothing else.
                offered_share = larger(tallies[label, _OFFERED] / (offered + 1), share)
                expected_share = (named * share + (favourites - named) * offered_share) / favourites
                candidates[count] = label
                odds[count] = _fan_odds(share, expected_share, with_label, favourites, settings)
                count += 1
            tallies[label, _FAVOURITES] = 0
            tallies[label, _OFFERED] = 0
    return count


@subroutine
def _tally(tallies: Ints, labels: Labels, evidence: Evidence, row: int) -> tuple[int, int, int]:
    """Count each label among the items that a user likes, and among those that we offered.

    Returns how many items they like, how many of those they named themselves, and how many we offered.
    """
    favourites = 0
    named = 0
    offered = 0
    for entry in range(evidence.counts[row]):
        is_favourite = evidence.verdicts[row, entry] == FAVOURED
        is_offered = evidence.arrivals[row, entry] != VOLUNTEERED
        if is_favourite:
            favourites += 1
        if is_offered:
            offered += 1
        elif is_favourite:
            named += 1
        item = evidence.items[row, entry]
        for position in range(labels.of_items.starts[item], labels.of_items.starts[item + 1]):
            if is_favourite:
                tallies[labels.of_items.members[position], _FAVOURITES] += 1
            if is_offered:
                tallies[labels.of_items.members[position], _OFFERED] += 1
    return favourites, named, offered


@subroutine
def _fan_odds(share: float, expected_share: float, with_label: int, favourites: int, settings: KernelSettings) -> float:
    """Bayes' rule between a fan of the label, and somebody else, whose favourites have it with `expected_share`."""
    log_odds = math.log(settings.fan_odds * share)
    log_odds += with_label * math.log(settings.fan_loyalty / expected_share)
    log_odds += (favourites - with_label) * math.log((1 - settings.fan_loyalty) / (1 - expected_share))
    return math.exp(smaller(log_odds, 100.0))


@kernel(lean=True, fastmath=True)
def lower_disliked_siblings(
    scores: Floats32, places: NDArray[np.int32], tables: TasteTables, evidence: Evidence, link_weights: Floats32
) -> None:
    """Take back whatever a low rating added to the `scores` [B, M] of the item's siblings, and a little more.

    The score has a floor, because a sibling may be no more than a favourite of the same people.
    """
    settings = tables.settings
    for row in range(len(scores)):
        for entry in range(evidence.counts[row]):
            if evidence.verdicts[row, entry] != DISLIKED:
                continue
            item = evidence.items[row, entry]
            for sibling in tables.siblings[item]:
                if sibling < 0 or places[sibling] < 0:
                    continue
                score = scores[row, places[sibling]]
                lift = _lift(tables, item, link_weights[row, entry], sibling)
                floor = settings.disliked_sibling_floor * tables.columns[LIKED, sibling, POPULARITY_COLUMN]
                scores[row, places[sibling]] = smaller(
                    score, larger(settings.disliked_sibling_share * (score - lift), floor)
                )


@subroutine
def _lift(tables: TasteTables, item: int, weights: Floats32, target: int) -> np.float32:
    """What the two variables of an answer with these `weights` [2] add to the target's score, where they raise it."""
    lift = np.float32(0)
    for variable in (SEEN, OPINION):
        covariance = dot(tables.columns[variable, item], tables.columns[LIKED, target], tables.rank)
        for link in range(tables.links.starts[item], tables.links.starts[item + 1]):
            if tables.links.members[link] == target:
                covariance += tables.link_covariances[LIKED, link, variable]
        lift += larger(weights[variable] * covariance, np.float32(0))
    return lift
