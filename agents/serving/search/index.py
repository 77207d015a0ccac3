"""`TermIndex`: which items have a term, or one that begins with it, or one that is a slip away."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from coldstart_gym._util.arrays import Floats32

# A slip is a letter that is added, dropped, replaced, or swapped with the next.
ONE_SLIP_FROM = 3  # letters typed
TWO_SLIPS_FROM = 8
ANCHOR_LETTERS = 3  # at the start or the end of a term, that two slips must leave alone
# The shorter a term, the likelier that another one is a slip away by chance. So a slip costs more there.
BEST_MISTYPED = 0.9
SLIP_COST = 1.2  # divided by the letters typed

_LAST_CHARACTER = "\U0010ffff"
_NUMBER = re.compile(r"\d+")


class TermIndex:
    """An inverted index over I items. Each `mark_` method raises the `quality` [I] of the items that it finds.

    Args:
        terms_by_item: [I] each item's terms, with how much a match of each counts.
    """

    def __init__(self, terms_by_item: Iterable[Mapping[str, float]]) -> None:
        numbers: dict[str, int] = {}
        term_numbers, weights, counts = array("i"), array("f"), array("i")
        for terms in terms_by_item:
            term_numbers.extend(numbers.setdefault(term, len(numbers)) for term in terms)
            weights.extend(terms.values())
            counts.append(len(terms))

        # Sorted, the terms that begin alike lie together, and so do their items.
        in_order = sorted(numbers)
        places = np.argsort([numbers[term] for term in in_order])[np.asarray(term_numbers)]
        by_term = np.argsort(places, kind="stable")
        self._terms = np.array(in_order, object)
        self._lengths = np.array([len(term) for term in in_order], np.int32)
        self._by_ending = np.array(sorted(range(len(in_order)), key=lambda place: in_order[place][::-1]), np.int32)
        self._starts = np.searchsorted(places[by_term], np.arange(len(in_order) + 1))
        self._items = np.repeat(np.arange(len(counts), dtype=np.int32), counts)[by_term]
        self._weights = np.asarray(weights)[by_term]

    def mark_whole(self, quality: Floats32, typed: str, level: float) -> None:
        """The items that have this very term."""
        place = bisect_left(self._terms, typed)
        if place < len(self._terms) and self._terms[place] == typed:
            self._mark(quality, place, place + 1, level)

    def mark_begun(self, quality: Floats32, typed: str, level: float) -> None:
        """The items with a term that begins with `typed`."""
        self._mark(quality, *_range_of(self._terms, typed), level)

    def mark_mistyped(self, quality: Floats32, typed: str, level: float) -> None:
        """The items with a term that is a slip or two away. A number is never taken for another."""
        if len(typed) < ONE_SLIP_FROM:
            return
        allowed = 2 if len(typed) >= TWO_SLIPS_FROM else 1
        # One slip leaves either the start or the end as it was, so only a small part of the terms is compared.
        anchor = min((len(typed) - 1) // 2, ANCHOR_LETTERS)
        same_start = np.arange(*_range_of(self._terms, typed[:anchor]))
        first, end = _range_of(self._by_ending, typed[::-1][:anchor], lambda place: self._terms[place][::-1])
        places = np.concatenate([same_start, self._by_ending[first:end]])
        places = places[np.abs(self._lengths[places] - len(typed)) <= allowed]
        terms = self._terms[places].tolist()
        for term, slips, index in process.extract(typed, terms, scorer=OSA.distance, score_cutoff=allowed, limit=None):
            if slips and _NUMBER.findall(term) == _NUMBER.findall(typed):
                likeness = BEST_MISTYPED - SLIP_COST * slips / len(typed)
                self._mark(quality, places[index], places[index] + 1, level * likeness)

    def _mark(self, quality: Floats32, first: int, end: int, level: float) -> None:
        entries = slice(self._starts[first], self._starts[end])
        np.maximum.at(quality, self._items[entries], level * self._weights[entries])


def _range_of(ordered: NDArray[Any], start: str, key: Callable[[Any], str] | None = None) -> tuple[int, int]:
    """Where the texts that begin with `start` lie."""
    return bisect_left(ordered, start, key=key), bisect_left(ordered, start + _LAST_CHARACTER, key=key)
