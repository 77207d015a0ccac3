"""Sparse tables over pairs of pages: the one data structure behind every count and ranking."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.browse.site import PAGE_BITS

_COLUMN_MASK = (1 << PAGE_BITS) - 1


def pair_key(row: Ints, column: Ints) -> Ints:
    """One number for a pair; it can be the row of another pair. Negative if either is."""
    return row << PAGE_BITS | column


def split_key(key: Ints) -> tuple[Ints, Ints]:
    """The row and the column that `pair_key` was given."""
    return key >> PAGE_BITS, key & _COLUMN_MASK


@dataclass(frozen=True, eq=False)
class Pairs:
    """A few values for each (row, column) pair that has any.

    Attributes:
        keys: [pairs] sorted and distinct, from `pair_key`.
        values: [pairs, width].
    """

    keys: Ints
    values: Floats32

    @classmethod
    def empty(cls, width: int) -> "Pairs":
        """A table with no pair."""
        return cls(np.empty(0, np.int64), np.empty((0, width), np.float32))

    @classmethod
    def summed(cls, keys: Ints, values: ArrayLike = 1.0) -> "Pairs":
        """Add up `values` (a number, [keys] or [keys, width]) over equal keys."""
        distinct, group = np.unique(keys, return_inverse=True)
        columns = np.atleast_2d(np.transpose(values))
        sums = [np.bincount(group, np.broadcast_to(column, keys.shape), len(distinct)) for column in columns]
        return cls(distinct, np.column_stack(sums).astype(np.float32))

    @property
    def rows(self) -> Ints:
        """[pairs] the first of each pair."""
        return self.keys >> PAGE_BITS

    @property
    def columns(self) -> Ints:
        """[pairs] the second of each pair."""
        return self.keys & _COLUMN_MASK

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs.summed(np.append(self.keys, other.keys), np.vstack([self.values, other.values]))

    def scaled(self, factors: Floats) -> "Pairs":
        """The table with its values multiplied by `factors`, which is [width] or [pairs, 1]."""
        return Pairs(self.keys, self.values * factors.astype(np.float32))

    def select(self, chosen: Flags) -> "Pairs":
        """The pairs flagged in `chosen` [pairs]."""
        return Pairs(self.keys[chosen], self.values[chosen])

    def row_totals(self, pages: int) -> Floats32:
        """[pages, width] the sum of each row."""
        totals = [np.bincount(self.rows, values, pages) for values in self.values.T]
        return np.column_stack(totals).astype(np.float32)

    def ranking(self, score: ArrayLike | None = None) -> "Ranking":
        """Each row's columns by falling `score` [pairs] (the first value), without the zeros."""
        return Ranking.of(self.rows, self.columns, self.values[:, 0] if score is None else score)

    def lookup(self, rows: Ints, columns: Ints, weights: Floats32 | None = None) -> Floats32:
        """Sum the values of each query's rows at each of its columns; absent pairs count 0.

        Args:
            rows: [queries, rows].
            columns: [queries, columns].
            weights: [queries, rows] for the sum.

        Returns:
            [width, queries, columns].
        """
        weights = np.ones(rows.shape, np.float32) if weights is None else weights
        found = np.zeros((self.values.shape[1], *columns.shape), np.float32)
        # Strided arrays would make numba compile the kernel again.
        rows, columns, weights = map(np.ascontiguousarray, (rows, columns, weights))
        _add_rows(self.keys, self.values, rows, weights, columns, found)
        return found


@dataclass(frozen=True, eq=False)
class Ranking:
    """For each row, pages from best to worst.

    Attributes:
        rows: [entries] sorted.
        pages, scores: [entries].
    """

    rows: Ints
    pages: Ints
    scores: Floats

    @classmethod
    def of(cls, rows: Ints, pages: Ints, scores: ArrayLike) -> "Ranking":
        """The entries with a positive score. Those with equal scores keep their order."""
        scores = np.asarray(scores, np.float64)
        kept = np.flatnonzero(scores > 0)
        order = kept[np.lexsort((-scores[kept], rows[kept]))]
        return cls(rows[order], pages[order], scores[order])

    @classmethod
    def single(cls, scores: Floats) -> "Ranking":
        """The pages with a positive score in `scores` [pages], all in row 0."""
        return cls.of(np.zeros(len(scores), np.int64), np.arange(len(scores)), scores)

    def span(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where each of `rows` starts and stops in `pages`."""
        return self.rows.searchsorted(rows), self.rows.searchsorted(rows, "right")

    def head(self, rows: Ints, count: int) -> Ints:
        """[*rows.shape, count] the best pages of each row, padded with -1."""
        start, stop = self.span(rows)
        at = start[..., None] + np.arange(count)
        inside = at < stop[..., None]
        best = np.full(at.shape, -1)
        best[inside] = self.pages[at[inside]]
        return best


@kernel
def _add_rows(keys: Ints, values: Floats32, rows: Ints, weights: Floats32, columns: Ints, found: Floats32) -> None:
    for query, slot in np.ndindex(rows.shape):
        row = rows[query, slot]
        if row < 0:
            continue
        start = int(np.searchsorted(keys, row << PAGE_BITS))
        stop = int(np.searchsorted(keys, (row + 1) << PAGE_BITS))
        if start == stop:
            continue
        for place, column in enumerate(columns[query]):
            key = row << PAGE_BITS | column
            at = _last_not_above(keys, start, stop, key)
            if keys[at] == key:
                for value in range(values.shape[1]):
                    found[value, query, place] += weights[query, slot] * values[at, value]


@kernel
def _last_not_above(keys: Ints, start: int, stop: int, key: int) -> int:
    """Binary search without a branch to mispredict; `start` if every key is above."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start = start + half if keys[start + half] <= key else start
        size -= half
    return start
