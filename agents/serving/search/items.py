"""`ItemSearch`: the items that a query may mean, ranked by match and popularity."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym._util.memory import without_garbage_collection
from coldstart_gym.agents.serving.search.candidates import Candidates, IsAllowed
from coldstart_gym.agents.serving.search.index import Hits, Postings, TermIndex
from coldstart_gym.agents.serving.search.names import (
    LABEL_WORD,
    RESPELT,
    TITLE,
    WITHOUT_ARTICLE,
    Descriptions,
    acronyms_of,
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


class _WordHits(NamedTuple):
    """What the words of one reading match: each of its `terms`, each two neighbours as one, and all as an acronym."""

    terms: Words
    level: float
    by_term: list[list[Hits]]
    by_pair: list[list[Hits]]
    as_acronym: list[Hits]

    def all(self) -> Iterator[Hits]:
        return chain(*self.by_term, *self.by_pair, self.as_acronym)


class ItemSearch:
    """A search over the titles and labels of I items. Give it only the columns that its users may see.

    A query is matched twice: word by word in any order, and as a whole against each of an item's names.

    Args:
        popularity: [I] any numbers that are higher for better-known items.
        products: [I] the position of the best-known form of each item's product.
        offered: the positions of the items that may be found. By default, all that are published.
        earlier: the search of an earlier catalogue. Only the items whose texts differ from its items' are then read.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        popularity: NDArray[Any] | None = None,
        products: Ints | None = None,
        offered: Ints | None = None,
        earlier: "ItemSearch | None" = None,
    ) -> None:
        self._positions = np.flatnonzero(catalogue.published) if offered is None else offered
        if popularity is not None:
            self._positions = self._positions[np.argsort(-popularity[self._positions], kind="stable")]
        # From here on, items are numbered from the best known down.
        self._index(Descriptions(catalogue), earlier)
        forms = self._positions if products is None else products[self._positions]
        _, best_known, product_numbers = np.unique(forms, return_index=True, return_inverse=True)
        self._products = best_known[product_numbers]
        # The bonus falls with the logarithm of the product's rank.
        self._popularity_bonus = POPULARITY_BONUS * (1 - np.log1p(self._products) / np.log(len(forms) + 2))
        self._popularity_bonus += np.linspace(FORM_BONUS, 0, len(forms))

    def find(self, query: str, count: int, least_match: float = LEAST_MATCH, among: Flags | None = None) -> Ints:
        """The positions of up to `count` items, best first. Of a product, only the form that matches best.

        Args:
            among: [I] the only items to find. No other item changes which of them match.
        """

        def is_allowed(items: NDArray[np.int32]) -> Flags:
            return np.ones(len(items), np.bool_) if among is None else among.take(self._positions.take(items))

        readings = _readings(query)
        name_hits = self._name_hits(readings, is_allowed)
        word_hits = [self._word_hits(*reading) for reading in readings]
        candidates = Candidates(chain(name_hits, *map(_WordHits.all, word_hits)), is_allowed, len(self._positions))

        name = candidates.quality(name_hits)
        match = name.copy()
        for hits in word_hits:
            in_any_order, in_order = _match_of_words(hits, candidates)
            np.maximum(match, hits.level * in_any_order, out=match)
            np.maximum(match, candidates.quality(hits.as_acronym), out=match)
            np.maximum(name, IN_ORDER * in_order, out=name)
        good = np.flatnonzero(match >= max(least_match, LEAST_SHARE_OF_BEST * match.max(initial=0)))
        items = candidates.items[good]
        return self._best(items, match[good] + NAME_BONUS * name[good] + self._popularity_bonus[items], count)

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
            terms_found = np.zeros(len(self._positions), np.int32)
            for term in terms:
                for hits in index.whole(term, 1):
                    terms_found[hits.items[hits.weights >= least]] += 1
            has_all = terms_found == len(terms)
            if has_all.any():
                break
        return np.asarray(self._positions[has_all])

    @without_garbage_collection()
    def _index(self, descriptions: Descriptions, earlier: "ItemSearch | None") -> None:
        self._hashes: Ints = descriptions.hashes()[self._positions]
        earlier_hashes = self._hashes[:0] if earlier is None else earlier._hashes
        _, kept, kept_earlier = np.intersect1d(self._hashes, earlier_hashes, return_indices=True)
        renumbered = np.full(len(earlier_hashes), -1)
        renumbered[kept_earlier] = kept
        unread = np.delete(np.arange(len(self._hashes)), kept)
        unread = unread[np.argsort(self._positions[unread])]

        readers = (title_names, maker_names, words_in, acronyms_of)
        postings = [Postings() for _ in readers]
        for item in descriptions.at(self._positions[unread]):
            for own, read in zip(postings, readers, strict=True):
                own.add(read(item))
        indexes = [TermIndex() for _ in readers] if earlier is None else earlier._indexes
        self._indexes: list[TermIndex] = [index.updated(renumbered, postings.pop(0), unread) for index in indexes]
        self._titles, self._makers, self._words, self._acronyms = self._indexes

    def _name_hits(self, readings: list[Reading], is_allowed: IsAllowed) -> list[Hits]:
        """What the whole query matches among the items' names."""
        lookups = [(index, joined(words), level) for words, level in readings for index in (self._titles, self._makers)]
        hits = [exact for index, whole, level in lookups for exact in index.whole(whole, level)]
        chance_of_slip = SLIP_DESPITE_EXACT_NAME if any(is_allowed(exact.items).any() for exact in hits) else 1.0
        for index, whole, level in lookups:
            hits += index.begun(whole, level * BEGUN_NAME) + index.mistyped(whole, level * chance_of_slip)
        return hits

    def _word_hits(self, words: Words, level: float) -> _WordHits:
        terms = terms_of(words)[:MAX_TERMS]
        by_term = [self._words.whole(term, 1) + self._words.mistyped(term, 1) for term in terms]
        for term, hits in zip(terms, by_term, strict=True):
            if not term.isdigit() or term == terms[-1]:
                hits.extend(self._words.begun(term, BEGUN_WORD))
        if len(terms[-1]) >= LAST_LETTER_FORGIVEN_FROM and terms[-1].isalpha():
            by_term[-1] += self._words.begun(terms[-1][:-1], BEGUN_BUT_FOR_LAST_LETTER)
        by_pair = [self._words.whole("".join(pair), 1) for pair in pairwise(terms)]
        return _WordHits(terms, level, by_term, by_pair, self._acronyms.whole(joined(words), level * ACRONYM))

    def _best(self, items: Ints, scores: NDArray[Any], count: int) -> Ints:
        """The positions of the `count` best `items`, each of another product."""
        products = self._products[items]
        best_scores = np.empty(len(self._products))
        best_scores[products] = 0
        np.maximum.at(best_scores, products, scores)
        is_best_form = scores == best_scores[products]
        items, scores = items[is_best_form], scores[is_best_form]
        best = np.argpartition(-scores, count)[:count] if count < len(items) else np.arange(len(items))
        return np.asarray(self._positions[items[best[np.argsort(-scores[best])]]])


def _match_of_words(hits: _WordHits, candidates: Candidates) -> tuple[Floats32, Floats32]:
    """[C] how well an item has each of the words, on average, and the share of their pairs that it has in a row."""
    qualities = list(map(candidates.quality, hits.by_term))
    in_order = np.zeros(len(candidates.items), np.float32)
    for as_one, both in zip(map(candidates.quality, hits.by_pair), pairwise(qualities), strict=True):
        in_order += as_one / len(hits.by_pair)
        for quality in both:
            np.maximum(quality, as_one, out=quality)  # "bat man"

    weights = [OPTIONAL_WORD_WEIGHT if term in OPTIONAL_WORDS else 1.0 for term in hits.terms]
    match = np.zeros(len(candidates.items), np.float32)
    for quality, weight in zip(qualities, weights, strict=True):
        match += weight / sum(weights) * quality
    return match, in_order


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
