"""Sparse tables over pairs of pages: the one data structure behind every count and ranking."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.browse.site import PAGE_BITS

_COLUMN = (1 << PAGE_BITS) - 1


def pair_key(row: Ints, column: Ints) -> Ints:
    """One number for a pair; it can be the row of another pair. Negative if either is."""
    return row << PAGE_BITS | column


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
        sums = [np.bincount(group, np.broadcast_to(c, keys.shape), len(distinct)) for c in columns]
        return cls(distinct, np.column_stack(sums).astype(np.float32))

    @property
    def rows(self) -> Ints:
        """[pairs] the first of each pair."""
        return self.keys >> PAGE_BITS

    @property
    def columns(self) -> Ints:
        """[pairs] the second of each pair."""
        return self.keys & _COLUMN

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs.summed(np.r_[self.keys, other.keys], np.vstack([self.values, other.values]))

    def select(self, chosen: Flags) -> "Pairs":
        """The pairs flagged in `chosen` [pairs]."""
        return Pairs(self.keys[chosen], self.values[chosen])

    def row_totals(self, pages: int) -> Floats32:
        """[pages, width] the sum of each row."""
        totals = [np.bincount(self.rows, values, pages) for values in self.values.T]
        return np.column_stack(totals).astype(np.float32)

    def ranking(self, score: ArrayLike | None = None) -> "Ranking":
        """Each row's columns by falling `score` [pairs] (the first value), without the zeros."""
        score = np.asarray(self.values[:, 0] if score is None else score)
        kept = score > 0
        rows, columns = self.rows[kept], self.columns[kept]
        return Ranking(rows, columns[np.lexsort((-score[kept], rows))])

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
        rows, columns, weights = map(np.ascontiguousarray, (rows, columns, weights))
        _add_rows(self.keys, self.values, rows, weights, columns, found)
        return found


@dataclass(frozen=True, eq=False)
class Ranking:
    """For each row, pages from best to worst: sorted `rows` [entries] beside `pages` [entries]."""

    rows: Ints
    pages: Ints

    @classmethod
    def single(cls, score: ArrayLike) -> "Ranking":
        """The pages with a positive `score` [pages], all in row 0."""
        score = np.asarray(score)
        pages = np.argsort(-score, kind="stable")[: np.count_nonzero(score > 0)]
        return cls(np.zeros(len(pages), np.int64), pages)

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
        start += half * (keys[start + half] <= key)
        size -= half
    return start
