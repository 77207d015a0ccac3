"""`ListMaker`: the list stage for one catalogue."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.calibration import calibration, genre_shares, with_topics
from coldstart_gym.lists.options import ListOptions
from coldstart_gym.lists.relations import Relations, find_relations
from coldstart_gym.lists.selection import (
    FAMILY_PLACES,
    WINDOW,
    Candidates,
    Variety,
    first_unread_forms,
    open_forms,
    select,
)
from coldstart_gym.lists.unrated import Allowances, allowances

# At a `variety` of 1. They shrink in proportion to it.
MOST_REPEAT_LOSS = 0.4
MOST_CALIBRATION_WEIGHT = 0.5
CANDIDATES_PER_PLACE = 4  # beyond twice the window; if they prove too few, every allowed item becomes one
BELOW_AVERAGE_WORTH = 0.001  # at most: such items keep their order, and no need for variety lifts them over good ones
LEAST_WORTH = 1e-9


class Shopper(NamedTuple):
    """What a list must know of a user, beside their scores. Items are positions.

    Attributes:
        liked: how strongly the user likes each of some items, from 0 to 1, oldest first.
        had: what they have rated, named or bought.
        refused: what they do not want to see.
        bought: those of `had` that a shop with repeat purchases may offer again.
        topics: the items of each topic that they like, and how strongly they do.
    """

    liked: Mapping[int, float]
    had: Collection[int]
    refused: Collection[int] = ()
    bought: Collection[int] = ()
    topics: Sequence[tuple[Ints, float]] = ()


class ListMaker:
    """Turns one user's scores into a list. Make it once for a model: it works out how the items are related.

    Args:
        usual_scores: [I] those of a user of whom nothing is known.
    """

    def __init__(self, catalogue: Catalogue, audiences: Audiences, usual_scores: NDArray[Any]) -> None:
        self.usual_scores = usual_scores
        self.catalogue = catalogue
        self.audiences = audiences

    @cached_property
    def relations(self) -> Relations:
        """Which items are one product, one series or by one maker."""
        return find_relations(self.catalogue, self.audiences)

    @cached_property
    def genres(self) -> Floats32:
        """[I, G] each item's genres, as shares."""
        return genre_shares(self.catalogue, self.audiences)

    @cached_property
    def allowances(self) -> Allowances:
        """The limits on items that nobody has rated."""
        return allowances(self.catalogue, self.audiences.unrated)

    @cached_property
    def has_forms_or_sequels(self) -> bool:
        """Whether any item is another's variant or sequel."""
        products, _, previous, *_ = self.relations
        return bool((previous >= 0).any() or (products != np.arange(len(products))).any())

    def make(
        self, scores: NDArray[Any], allowed: Flags | None, shopper: Shopper, count: int, options: ListOptions
    ) -> tuple[Ints, NDArray[Any]]:
        """The positions and scores of up to `count` of the `allowed` items [I], from `scores` [I].

        By default, all that are published and in stock are allowed. A `variety` of 0 gives the best-scored items,
        and of equal ones the earliest in the catalogue.
        """
        scores = options.weighted(scores, self.audiences.popularity)
        if options.repeats:
            scores = _with_repeats(scores, shopper)
            shopper = shopper._replace(had=set(shopper.had).difference(shopper.bought))
        is_open = (self.catalogue.recommendable if allowed is None else allowed).copy()
        is_open[[*shopper.had, *shopper.refused]] = False
        count = min(count, len(scores))
        if options.variety == 0 or count == 0:
            positions = _best_first(scores, is_open, count)
        else:
            positions = self._varied(scores, is_open, shopper, count, options.variety)
        return positions, scores[positions]

    def first_unread(self, allowed: Flags, shopper: Shopper) -> Flags:
        """[I] of the `allowed` items, one form of each product that the user lacks, and of a series the first such."""
        forms = self._forms(self.audiences.popularity, allowed, shopper)
        return first_unread_forms(forms, self.relations)

    def _forms(self, scores: NDArray[Any], allowed: Flags, shopper: Shopper) -> Ints:
        forms = np.empty(len(scores), np.int64)
        had = np.fromiter(shopper.had, np.int64)
        refused = np.fromiter(shopper.refused, np.int64)
        open_forms(forms, allowed, np.require(scores, np.float32, ["C", "W"]), had, refused, self.relations)
        return forms

    def _varied(self, scores: NDArray[Any], is_open: Flags, shopper: Shopper, count: int, variety: float) -> Ints:
        forms = self._forms(scores, is_open, shopper)
        rules = Variety(1 - variety * MOST_REPEAT_LOSS, variety * MOST_CALIBRATION_WEIGHT)
        trust, unrated_places = self.allowances
        if self.audiences.unrated.any() and self.audiences.unrated[is_open].all():  # a shelf of new arrivals
            trust, unrated_places = allowances(self.catalogue, np.zeros_like(is_open))
        for size in 2 * WINDOW + CANDIDATES_PER_PLACE * count, len(scores):
            items = _best_first(scores, is_open, size)
            candidates = Candidates(items, _worth(scores, items) * trust[items], unrated_places[items])
            tastes = calibration(self.audiences, self.genres, shopper.liked, items)
            if shopper.topics:
                tastes = with_topics(tastes, shopper.liked, shopper.topics, items)
            chosen, is_within_limits = select(count, candidates, forms.copy(), self.relations, tastes, rules)
            if is_within_limits or len(items) < size:
                break
        return chosen


def _with_repeats(scores: NDArray[Any], shopper: Shopper) -> NDArray[Any]:
    """A model says only what else a buyer would like. The latest few purchases count as much as the best of that."""
    raised = scores.copy()
    raised[[item for item in shopper.liked if item in shopper.bought][-FAMILY_PLACES:]] = scores.max()
    return raised


def _best_first(scores: NDArray[Any], allowed: Flags, count: int) -> Ints:
    if 0 < count < len(scores):
        allowed = allowed & (scores >= np.partition(np.where(allowed, scores, -np.inf), -count)[-count])
    leaders = np.flatnonzero(allowed)
    return np.asarray(leaders[np.argsort(-scores[leaders], kind="stable")[:count]])


def _worth(scores: NDArray[Any], items: Ints) -> Floats32:
    """[M] the scores of the sorted `items` from 0, for an average item, to 1. Any model's scores then weigh alike."""
    if not len(items):
        return np.zeros(0, np.float32)
    own, average = scores[items], scores.mean()
    best, last = own[0], own[: 2 * WINDOW][-1]
    above_last = (own - last).clip(0) / (best - last or 1)
    above_average = (own - average).clip(0) / (abs(best - average) or 1)
    return np.asarray(above_average + BELOW_AVERAGE_WORTH * above_last + LEAST_WORTH, np.float32)
