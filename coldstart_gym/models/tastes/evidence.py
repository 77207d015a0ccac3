"""What a batch of users has said: one entry for each item that a user has answered about."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference

# How an entry arrived.
ASKED = 0
COMPARED = 1
SCREEN = 2
VOLUNTEERED = 3

# What the user makes of the item.
UNKNOWN = 0
DISLIKED = 1
NEUTRAL = 2
FAVOURED = 3


@by_reference
class Evidence(NamedTuple):
    """The entries of B users. Only the first `counts` [B] of a row are in use.

    Attributes:
        items, arrivals, verdicts, opinions: [B, T] of each entry.
    """

    counts: Ints
    items: NDArray[np.int32]
    arrivals: NDArray[np.int8]
    verdicts: NDArray[np.int8]
    opinions: Floats32

    @classmethod
    def empty(cls, size: int, capacity: int) -> "Evidence":
        """For `size` users who have said nothing, and may make `capacity` entries each."""
        entries = (np.zeros((size, capacity), dtype) for dtype in (np.int32, np.int8, np.int8, np.float32))
        return cls(np.zeros(size, np.int64), *entries)

    @property
    def capacity(self) -> int:
        """How many entries a row can hold."""
        return int(self.items.shape[1])

    def with_capacity_for(self, entries: int) -> "Evidence":
        """This evidence, or a wider copy if some row cannot hold so many more `entries`."""
        needed = self.counts.max(initial=0) + entries
        if needed <= self.capacity:
            return self
        padding = ((0, 0), (0, max(needed - self.capacity, self.capacity)))
        return self.mapped(self.counts, lambda table: np.pad(table, padding))

    def select(self, rows: Ints) -> "Evidence":
        """A copy of these rows."""
        return self.mapped(self.counts[rows], lambda table: table[rows])

    def mapped(self, counts: Ints, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "Evidence":
        """Evidence with these `counts`, and with the same `change` made to each table of entries."""
        return Evidence(counts, change(self.items), change(self.arrivals), change(self.verdicts), change(self.opinions))

    def forget(self, items: Ints) -> None:
        """Take out each user's entry about one of the `items` [B], which must exist. The last entry fills its place."""
        rows = np.arange(len(items))
        entries = (self.items == items[:, None]).argmax(axis=1)
        self.counts[:] -= 1
        for table in self[1:]:
            table[rows, entries] = table[rows, self.counts]

    def in_use(self) -> Flags:
        """[B, T] which entries hold something."""
        return np.arange(self.capacity) < self.counts[:, None]


class RatingScale(NamedTuple):
    """What turns a rating into an entry.

    Attributes:
        means: [I] each item's mean rating.
        opinion_unit, max_opinion: as in `Tastes` and its settings.
        neutral_from, liked_from: the least ratings that count as neutral and as liking.
    """

    means: Floats
    opinion_unit: float
    max_opinion: float
    neutral_from: float
    liked_from: float


@kernel(lean=True)
def record(evidence: Evidence, changed: Flags, scale: RatingScale, items: Ints, ratings: Floats, arrival: int) -> bool:
    """Enter each user's ratings [B, S] of their items [B, S], and flag in `changed` [B] those who gave any.

    NaN leaves a user's evidence as it is, and minus infinity says that they do not know the item. A new entry about an
    item replaces the old one, except that the outcomes of comparisons add up.

    If some row cannot hold S more entries, nothing is entered and the result is False.
    """
    for row in range(len(items)):
        if evidence.counts[row] + items.shape[1] > evidence.items.shape[1]:
            return False
    for row in range(len(items)):
        for side in range(items.shape[1]):
            if math.isnan(ratings[row, side]):
                continue
            changed[row] = True
            entry = 0
            while entry < evidence.counts[row] and evidence.items[row, entry] != items[row, side]:
                entry += 1
            earlier_opinion = 0.0
            if entry == evidence.counts[row]:
                evidence.counts[row] += 1
            elif arrival == COMPARED:
                if evidence.arrivals[row, entry] != COMPARED and evidence.verdicts[row, entry] != UNKNOWN:
                    continue  # a rating says more than a comparison
                earlier_opinion = evidence.opinions[row, entry]
            _write(evidence, scale, row, entry, items[row, side], ratings[row, side], arrival)
            evidence.opinions[row, entry] += earlier_opinion
    return True


@kernel(lean=True)
def record_histories(evidence: Evidence, scale: RatingScale, starts: Ints, items: Ints, ratings: Floats) -> None:
    """Make the rows of a sparse matrix of ratings the users' only evidence. No row may list an item twice."""
    for row in range(len(starts) - 1):
        evidence.counts[row] = starts[row + 1] - starts[row]
        for entry in range(evidence.counts[row]):
            stored = starts[row] + entry
            _write(evidence, scale, row, entry, items[stored], ratings[stored], VOLUNTEERED)


@subroutine
def _write(
    evidence: Evidence, scale: RatingScale, row: int, entry: int, item: int, rating: float, arrival: int
) -> None:
    opinion = min(max((rating - scale.means[item]) / scale.opinion_unit, -scale.max_opinion), scale.max_opinion)
    if rating == -math.inf:
        verdict = UNKNOWN
        opinion = 0.0
    elif arrival == COMPARED:
        verdict = NEUTRAL
    elif rating >= scale.liked_from:
        verdict = FAVOURED
    elif rating >= scale.neutral_from:
        verdict = NEUTRAL
    else:
        verdict = DISLIKED
    evidence.items[row, entry] = item
    # "I have not seen it" is no part of a history, however it arrived.
    evidence.arrivals[row, entry] = ASKED if arrival == VOLUNTEERED and verdict == UNKNOWN else arrival
    evidence.verdicts[row, entry] = verdict
    evidence.opinions[row, entry] = opinion
