"""`ListMaker`: the list stage for one catalogue."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints, is_among
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.calibration import calibration, genre_shares, with_topics
from coldstart_gym.lists.candidates import CandidateIndex, Scored, ScoreItems
from coldstart_gym.lists.options import ListOptions
from coldstart_gym.lists.relations import Relations, find_relations
from coldstart_gym.lists.selection import (
    CLOSED,
    FAMILY_PLACES,
    WINDOW,
    Candidates,
    Forms,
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
MOST_SCORED_ITEMS = 50_000  # a catalogue of up to so many is scored in full

SingleOut = Callable[[Flags], Ints | None]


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
        self._all_items = np.arange(len(catalogue))
        self._has_unrated = bool(audiences.unrated.any())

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

    @cached_property
    def candidate_index(self) -> CandidateIndex:
        """Finds the candidates in a large catalogue."""
        return CandidateIndex(self.audiences, self.usual_scores, self.relations)

    def scored(
        self, score: ScoreItems, singled_out: SingleOut, allowed: Flags | None, shopper: Shopper, count: int
    ) -> Scored:
        """What `score` gives the items that could reach a list of `count`. In a small catalogue, those are all.

        Args:
            singled_out: gives those of the open items [I] that the user's answers raise one by one. If it gives None,
                the model cannot tell, and every item is scored.
        """
        if len(self.catalogue) > MOST_SCORED_ITEMS:
            is_open = (self.catalogue.recommendable if allowed is None else allowed).copy()
            is_open[[*shopper.had, *shopper.refused]] = False
            if (raised := singled_out(is_open)) is not None:
                bought = np.fromiter(shopper.bought, np.int64)
                return self.candidate_index.scored(score, is_open, np.concatenate([raised, bought]), count)
        return Scored(self._all_items, score(self._all_items))

    def make(
        self, scored: Scored, allowed: Flags | None, shopper: Shopper, count: int, options: ListOptions
    ) -> tuple[Ints, NDArray[Any]]:
        """The positions and scores of up to `count` of the `scored` items that are `allowed` [I].

        By default, all that are published and in stock are allowed. A `variety` of 0 gives the best-scored items,
        and of equal ones the earliest in the catalogue.
        """
        items = scored.items
        own = slice(None) if len(items) == len(self.catalogue) else items
        scored = scored._replace(scores=options.weighted(scored.scores, self.audiences.popularity[own]))
        if options.repeats:
            scored = _with_repeats(scored, shopper)
            shopper = shopper._replace(had=set(shopper.had).difference(shopper.bought))
        is_open = (self.catalogue.recommendable if allowed is None else allowed)[own].copy()
        closed = np.array([*shopper.had, *shopper.refused], np.int64)
        is_open[items.searchsorted(closed[is_among(closed, items)])] = False
        scores = scored.scores
        count = min(count, len(items))
        if options.variety == 0 or count == 0:
            positions = items[is_open][_best_first(scores[is_open], count)]
        else:
            positions = self._varied(scored, is_open, shopper, count, options.variety)
        return positions, scored.at(positions)

    def first_unread(self, items: Ints, shopper: Shopper) -> Flags:
        """[I] of the sorted `items`, one form of each product that the user lacks, and of a series the first such."""
        forms = self._forms(items, self.audiences.popularity[items], shopper)
        return first_unread_forms(forms, items, self.relations)

    def _forms(self, items: Ints, scores: NDArray[Any], shopper: Shopper) -> Forms:
        forms = np.full(len(self.catalogue), CLOSED, np.int32)
        had = np.fromiter(shopper.had, np.int64)
        refused = np.fromiter(shopper.refused, np.int64)
        open_forms(forms, items, scores.astype(np.float32, copy=False), had, refused, self.relations)
        return forms

    def _varied(self, scored: Scored, is_open: Flags, shopper: Shopper, count: int, variety: float) -> Ints:
        rules = Variety(1 - variety * MOST_REPEAT_LOSS, variety * MOST_CALIBRATION_WEIGHT)
        open_items, scores = scored.items[is_open], scored.scores[is_open]
        average = scored.average()
        trust, unrated_places = self.allowances
        if self._has_unrated and self.audiences.unrated[open_items].all():  # a shelf of new arrivals
            trust, unrated_places = self._no_allowances
        for size in 2 * WINDOW + CANDIDATES_PER_PLACE * count, len(scores):
            places = _best_first(scores, size)
            items = open_items[places]
            best = Candidates(items, _worth(scores[places], average) * trust[items], unrated_places[items])
            tastes = calibration(self.audiences, self.genres, shopper.liked, items)
            if shopper.topics:
                tastes = with_topics(tastes, shopper.liked, shopper.topics, items)
            forms = self._forms(open_items, scores, shopper)
            chosen, is_within_limits = select(count, best, forms, self.relations, tastes, rules)
            if is_within_limits or size >= len(scores):
                break
        return chosen

    @cached_property
    def _no_allowances(self) -> Allowances:
        return allowances(self.catalogue, np.zeros(len(self.catalogue), np.bool_))


def _with_repeats(scored: Scored, shopper: Shopper) -> Scored:
    """A model says only what else a buyer would like. The latest few purchases count as much as the best of that."""
    raised = scored.scores.copy()
    latest = [item for item in shopper.liked if item in shopper.bought][-FAMILY_PLACES:]
    raised[scored.items.searchsorted(latest)] = raised.max()
    return scored._replace(scores=raised)


def _best_first(scores: NDArray[Any], count: int) -> Ints:
    """The places of the `count` best `scores`, and of equal ones the first."""
    least = -np.inf
    if 0 < count < len(scores):
        least = np.partition(scores, -count)[-count]
    leaders = np.flatnonzero(scores >= least)
    return np.asarray(leaders[np.argsort(-scores[leaders], kind="stable")[:count]])


def _worth(scores: NDArray[Any], average: float) -> Floats32:
    """[M] the sorted `scores` from 0, for an `average` item, to 1. Any model's scores then weigh alike."""
    if not len(scores):
        return np.zeros(0, np.float32)
    best, last = scores[0], scores[: 2 * WINDOW][-1]
    above_last = (scores - last).clip(0) / (best - last or 1)
    above_average = (scores - average).clip(0) / (abs(best - average) or 1)
    return np.asarray(above_average + BELOW_AVERAGE_WORTH * above_last + LEAST_WORTH, np.float32)
