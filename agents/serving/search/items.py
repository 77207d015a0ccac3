"""`ItemSearch`: the items that a query may mean, ranked by match and popularity."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.agents.serving.search.index import TermIndex
from coldstart_gym.agents.serving.search.names import (
    LABEL_WORD,
    RESPELT,
    TITLE,
    WITHOUT_ARTICLE,
    acronyms_of,
    describe,
    maker_names,
    title_names,
    words_in,
)
from coldstart_gym.agents.serving.search.spelling import OPTIONAL_WORDS, Words, essence, joined, terms_of, words_of
from coldstart_gym.catalogue import Catalogue

# How well what was typed matches a word or a name, where an exact match has 1.
BEGUN_WORD = 0.85
BEGUN_NAME = 0.3
IN_ORDER = 0.25  # words in a row count as this much of a name
SLIP_DESPITE_EXACT_NAME = 0.5  # a factor: "rollins" is hardly a slip for Collins if there is a Rollins
BEGUN_BUT_FOR_LAST_LETTER = 0.55  # "godfah", from a user who is still typing
ACRONYM = 0.8
WITHOUT_PART_ONE = 0.9  # "rocky 1" means Rocky

# An item's score is its match, from 0 to about 1, plus these at most.
NAME_BONUS = 0.5
POPULARITY_BONUS = 0.4
FORM_BONUS = 1e-9  # only decides between forms of one product that match equally well

OPTIONAL_WORD_WEIGHT = 0.2
LEAST_MATCH = 0.4  # the mean over the query's words, so that one wrong word among several does no harm
LEAST_SHARE_OF_BEST = 0.55
LAST_LETTER_FORGIVEN_FROM = 5  # letters typed
MAX_TERMS = 16  # of a query. Its further words count only towards a whole name

Reading = tuple[Words, float]


class ItemSearch:
    """A search over the titles and labels of I items. Give it only the columns that its users may see.

    A query is matched twice: word by word in any order, and as a whole against each of an item's names.

    Args:
        popularity: [I] any numbers that are higher for better-known items.
        products: [I] the position of the best-known form of each item's product.
        offered: the positions of the items that may be found. By default, all that are published.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        popularity: NDArray[Any] | None = None,
        products: Ints | None = None,
        offered: Ints | None = None,
    ) -> None:
        self._positions = np.flatnonzero(catalogue.published) if offered is None else offered
        if popularity is not None:
            self._positions = self._positions[np.argsort(-popularity[self._positions], kind="stable")]
        # From here on, items are numbered from the best known down.
        descriptions = describe(catalogue)
        items = [descriptions[position] for position in self._positions]
        self._titles = TermIndex(map(title_names, items))
        self._makers = TermIndex(map(maker_names, items))
        self._words = TermIndex(map(words_in, items))
        self._acronyms = TermIndex(map(acronyms_of, items))
        forms = self._positions if products is None else products[self._positions]
        _, best_known, product_numbers = np.unique(forms, return_index=True, return_inverse=True)
        self._products = best_known[product_numbers]
        # The bonus falls with the logarithm of the product's rank.
        self._popularity_bonus = POPULARITY_BONUS * (1 - np.log1p(self._products) / np.log(len(items) + 2))
        self._popularity_bonus += np.linspace(FORM_BONUS, 0, len(items))

    def find(self, query: str, count: int, least_match: float = LEAST_MATCH) -> Ints:
        """The positions of up to `count` items, best first. Of a product, only the form that matches best."""
        readings = _readings(query)
        name = self._match_of_names(readings)
        match = name.copy()
        for words, level in readings:
            in_any_order, in_order = self._match_of_words(words)
            np.maximum(match, level * in_any_order, out=match)
            np.maximum(name, IN_ORDER * in_order, out=name)
            self._acronyms.mark_whole(match, joined(words), level * ACRONYM)
        items = np.flatnonzero(match >= max(least_match, LEAST_SHARE_OF_BEST * match.max(initial=0)))
        scores = match[items] + NAME_BONUS * name[items] + self._popularity_bonus[items]

        products = self._products[items]
        best_scores = np.zeros(len(match))
        np.maximum.at(best_scores, products, scores)
        is_best_form = scores == best_scores[products]
        items, scores = items[is_best_form], scores[is_best_form]
        best = np.argpartition(-scores, count)[:count] if count < len(items) else np.arange(len(items))
        best = best[np.argsort(-scores[best])]
        return np.asarray(self._positions[items[best]])

    def named(self, query: str) -> Ints:
        """The positions of all the items that `query` names without a slip, best known first.

        These are the items with that title. Failing that, they are those with all of its words in their titles, and
        failing that, anywhere.
        """
        words = words_of(query)
        if not words:
            return self._positions[:0]
        essential = essence(words)
        for index, terms, least in (
            (self._titles, [joined(words)], TITLE * WITHOUT_ARTICLE),
            (self._titles, [joined(essential)], TITLE * RESPELT),
            (self._words, terms_of(essential), TITLE * RESPELT),
            (self._words, terms_of(essential), LABEL_WORD),
        ):
            has_all = np.ones(len(self._positions), np.bool_)
            for term in terms:
                quality = self._zeros()
                index.mark_whole(quality, term, 1)
                has_all &= quality >= least
            if has_all.any():
                break
        return self._positions[has_all]

    def _match_of_names(self, readings: list[Reading]) -> Floats32:
        """[I] how well the whole query matches one of an item's names."""
        name = self._zeros()
        lookups = [(index, joined(words), level) for words, level in readings for index in (self._titles, self._makers)]
        for index, whole, level in lookups:
            index.mark_whole(name, whole, level)
        chance_of_slip = SLIP_DESPITE_EXACT_NAME if name.any() else 1.0
        for index, whole, level in lookups:
            index.mark_begun(name, whole, level * BEGUN_NAME)
            index.mark_mistyped(name, whole, level * chance_of_slip)
        return name

    def _match_of_words(self, words: Words) -> tuple[Floats32, Floats32]:
        """[I] how well an item has each of the words, on average, and the share of their pairs that it has in a row."""
        terms = terms_of(words)[:MAX_TERMS]
        qualities = [self._zeros() for _ in terms]
        for term, quality in zip(terms, qualities, strict=True):
            self._words.mark_whole(quality, term, 1)
            if not term.isdigit() or term == terms[-1]:
                self._words.mark_begun(quality, term, BEGUN_WORD)
            self._words.mark_mistyped(quality, term, 1)
        if len(terms[-1]) >= LAST_LETTER_FORGIVEN_FROM and terms[-1].isalpha():
            self._words.mark_begun(qualities[-1], terms[-1][:-1], BEGUN_BUT_FOR_LAST_LETTER)

        in_order = self._zeros()
        for pair, both in zip(pairwise(terms), pairwise(qualities), strict=True):
            as_one = self._zeros()
            self._words.mark_whole(as_one, "".join(pair), 1)
            in_order += as_one / (len(terms) - 1)
            for quality in both:
                np.maximum(quality, as_one, out=quality)  # "bat man"

        weights = [OPTIONAL_WORD_WEIGHT if term in OPTIONAL_WORDS else 1.0 for term in terms]
        match = self._zeros()
        for quality, weight in zip(qualities, weights, strict=True):
            match += weight / sum(weights) * quality
        return match, in_order

    def _zeros(self) -> Floats32:
        return np.zeros(len(self._positions), np.float32)


def _readings(query: str) -> list[Reading]:
    """The ways to read a query, and how much a match of each counts."""
    words = words_of(query)
    if not words:
        return []
    readings = [(words, 1.0)]
    essential = essence(words)
    if essential != words:
        readings.append((essential, RESPELT))
    if len(essential) > 1 and essential[-1] == "1":
        readings.append((essential[:-1], WITHOUT_PART_ONE))
    return readings
