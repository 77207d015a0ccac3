"""`TermIndex`: which items have a term, or one that begins with it, or one that is a slip away."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from coldstart_gym._util.arrays import Floats32, Ints

# A slip is a letter that is added, dropped, replaced, or swapped with the next.
ONE_SLIP_FROM = 3  # letters typed
TWO_SLIPS_FROM = 8
ANCHOR_LETTERS = 3  # at the start or the end of a term, that two slips must leave alone
MAX_COMPARED = 20_000  # terms with one anchor. Where there are more, the anchor grows, to half of the typed letters
# The shorter a term, the likelier that another one is a slip away by chance. So a slip costs more there.
BEST_MISTYPED = 0.9
SLIP_COST = 1.2  # divided by the letters typed

_LAST_CHARACTER = "\U0010ffff"
_NUMBER = re.compile(r"\d+")

Texts = NDArray[Any]  # of NumPy's StringDType, which takes a fraction of the memory of Python's strings


class Hits(NamedTuple):
    """Items that match something typed. An item may be listed twice. Each match counts `level` times its weight."""

    items: NDArray[np.int32]
    weights: Floats32
    level: float


class Postings:
    """Collects the terms of items, for a `TermIndex`."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = defaultdict(count().__next__)
        self.terms, self.weights, self.counts = array("i"), array("f"), array("i")

    def add(self, terms: Mapping[str, float]) -> None:
        """The next item's terms, with how much a match of each counts."""
        self.terms.fromlist(list(map(self.numbers.__getitem__, terms)))  # faster than `extend`
        self.weights.fromlist(list(terms.values()))
        self.counts.append(len(terms))


class TermIndex:
    """An inverted index. It begins empty, and never changes: `updated` makes a new one."""

    def __init__(self) -> None:
        # Sorted, the terms that begin alike lie together, and so do their items.
        self._terms = _texts([])
        self._lengths = np.zeros(0, np.int16)
        self._letters = np.zeros(0, np.uint32)
        self._starts = np.zeros(1, np.int64)
        self._items = np.zeros(0, np.int32)
        self._weights = np.zeros(0, np.float32)
        # Each term written backwards, also sorted, and its place among the terms.
        self._endings = _texts([])
        self._places_by_ending = np.zeros(0, np.int32)

    def updated(self, renumbered: Ints, postings: Postings, items: Ints) -> "TermIndex":
        """This index with more `items`, whose terms are in `postings`.

        The present terms are merged with the new ones, which takes a small part of the time of reading them again.

        Args:
            renumbered: the new number of each present item, or -1 to drop it.
        """
        index = TermIndex()
        index._terms, places = _merged(self._terms, _texts(postings.numbers))
        old_places, new_places = np.split(places, [len(self._terms)])
        index._lengths = np.empty(len(index._terms), np.int16)
        index._lengths[old_places] = self._lengths
        index._letters = np.empty(len(index._terms), np.uint32)
        index._letters[old_places] = self._letters
        index._lengths[new_places], index._letters[new_places] = _lengths_and_letters(postings.numbers)
        index._endings, ending_places = _merged(self._endings, _texts(term[::-1] for term in postings.numbers))
        index._places_by_ending = np.empty(len(index._terms), np.int32)
        index._places_by_ending[ending_places] = np.concatenate([old_places[self._places_by_ending], new_places])

        terms = np.concatenate([np.repeat(old_places, np.diff(self._starts)), new_places[np.asarray(postings.terms)]])
        holders = np.concatenate([renumbered[self._items], np.repeat(items, postings.counts)], dtype=np.int32)
        order = np.argsort(terms, kind="stable")
        order = order[holders[order] >= 0]
        index._starts = np.concatenate([[0], np.bincount(terms[order], minlength=len(index._terms)).cumsum()])
        index._items = holders[order]
        index._weights = np.concatenate([self._weights, postings.weights])[order]
        return index

    def whole(self, typed: str, level: float) -> list[Hits]:
        """The items that have this very term."""
        place = bisect_left(self._terms, typed)
        is_known = place < len(self._terms) and self._terms[place] == typed
        return [self._hits(place, place + 1, level)] if is_known else []

    def begun(self, typed: str, level: float) -> list[Hits]:
        """The items with a term that begins with `typed`."""
        first, end = _range_of(self._terms, typed)
        return [self._hits(first, end, level)] if first < end else []

    def mistyped(self, typed: str, level: float) -> list[Hits]:
        """The items with a term that is a slip or two away. A number is never taken for another."""
        if len(typed) < ONE_SLIP_FROM:
            return []
        allowed = 2 if len(typed) >= TWO_SLIPS_FROM else 1
        # One slip leaves either the start or the end as it was, so only a small part of the terms is compared.
        same_start = np.arange(*_anchored(self._terms, typed))
        same_end = self._places_by_ending[slice(*_anchored(self._endings, typed[::-1]))]
        places = np.concatenate([same_start, same_end])
        places = places[np.abs(self._lengths[places] - len(typed)) <= allowed]
        # A slip adds one letter at most, and takes one away. That rules out most terms at once.
        letters, (_, typed_letters) = self._letters[places], _lengths_and_letters([typed])
        unshared = np.maximum(np.bitwise_count(letters & ~typed_letters), np.bitwise_count(typed_letters & ~letters))
        places = places[unshared <= allowed]
        terms = self._terms[places].tolist()
        similar = process.extract(typed, terms, scorer=OSA.distance, score_cutoff=allowed, limit=None)
        numbers = _NUMBER.findall(typed)
        slips_at = {places.item(at): slips for term, slips, at in similar if slips and _NUMBER.findall(term) == numbers}
        return [
            self._hits(place, place + 1, level * (BEST_MISTYPED - SLIP_COST * slips / len(typed)))
            for place, slips in slips_at.items()
        ]

    def _hits(self, first: int, end: int, level: float) -> Hits:
        entries = slice(self._starts[first], self._starts[end])
        return Hits(self._items[entries], self._weights[entries], level)


def _texts(texts: Iterable[str]) -> Texts:
    return np.array(list(texts), np.dtypes.StringDType())


def _lengths_and_letters(terms: Collection[str]) -> tuple[Ints, NDArray[np.uint32]]:
    """Of each term. Its letters are a set of 32 bits, which the letters of all scripts share."""
    lengths = np.fromiter(map(len, terms), np.int64)
    codes = np.frombuffer("".join(terms).encode("utf-32-le"), "<u4")
    return lengths, np.bitwise_or.reduceat(np.uint32(1) << codes % 32, lengths.cumsum() - lengths)


def _merged(ordered: Texts, more: Texts) -> tuple[Texts, NDArray[np.int32]]:
    """The distinct texts of both in order, and the place among those of each text of `ordered` and then of `more`."""
    texts = np.concatenate([ordered, more])
    order = np.argsort(texts, kind="stable")  # this sort makes use of the part that is in order already
    texts = texts[order]
    is_first = np.ones(len(texts), np.bool_)
    is_first[1:] = texts[1:] != texts[:-1]
    places = np.empty(len(texts), np.int32)
    places[order] = is_first.cumsum() - 1
    return texts[is_first], places


def _range_of(ordered: Texts, start: str) -> tuple[int, int]:
    """Where the texts that begin with `start` lie."""
    first = bisect_left(ordered, start)
    return first, bisect_left(ordered, start + _LAST_CHARACTER, first)


def _anchored(ordered: Texts, typed: str) -> tuple[int, int]:
    """Where the texts lie that begin with the first few letters of `typed`."""
    half = (len(typed) - 1) // 2
    for letters in range(min(ANCHOR_LETTERS, half), half + 1):
        first, end = _range_of(ordered, typed[:letters])
        if end - first <= MAX_COMPARED:
            break
    return first, end
