"""How a ranking is made from scores, and the one judge of how good it is."""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LIST_LENGTH = 10  # the k of NDCG@k
STRETCH = 64  # values that are compared with a list's last in one go, by vector instructions


@kernel
def top_positions(values: Floats32, count: int) -> Ints:
    """The positions of the `count` largest values, largest first, and of equal ones the earliest."""
    top = np.empty(min(count, len(values)), np.int64)
    filled = 0
    least = np.float32(0)  # the value in the last filled place
    for start in range(0, len(values), STRETCH):
        stretch = values[start : start + STRETCH]
        if filled == len(top) and not _any_above(stretch, least):
            continue
        for offset in range(len(stretch)):
            value = stretch[offset]
            if filled < len(top) or value > least:
                filled = min(filled + 1, len(top))
                place = filled - 1
                while place > 0 and values[top[place - 1]] < value:
                    top[place] = top[place - 1]
                    place -= 1
                top[place] = start + offset
                least = values[top[filled - 1]]
    return top


@subroutine
def _any_above(values: Floats32, threshold: np.float32) -> bool:
    found = False
    for position in range(len(values)):
        found |= values[position] > threshold  # an early exit would rule out vector instructions
    return found


def ndcg(scores: NDArray[Any], relevant: Flags, length: int = LIST_LENGTH) -> Floats:
    """[B] the normalised discounted cumulative gain of each user's `length` best-scored items.

    Args:
        scores, relevant: [B, M]. A user for whom no item is relevant gets NaN.
    """
    hits = np.take_along_axis(relevant, ranking(scores, length), axis=1)
    return ndcg_of_hits(hits, np.count_nonzero(relevant, axis=1))


def ndcg_of_hits(hits: Flags, relevant_counts: Ints) -> Floats:
    """[B] the same, from whether each place of a list holds a relevant item [B, L], and how many there are in all."""
    discounts, ideal_gains = _discounts(hits.shape[1])
    return np.asarray((hits * discounts).sum(1) / ideal_gains.take(relevant_counts, mode="clip"))


@cache
def _discounts(length: int) -> tuple[Floats, Floats]:
    """What a hit gains in each place [length], and the most that 0, 1, 2, ... relevant items can gain [length + 1]."""
    discounts = 1 / np.log2(np.arange(length) + 2)
    return discounts, np.concatenate([[np.nan], discounts.cumsum()])


def ranking(scores: NDArray[Any], length: int = LIST_LENGTH) -> Ints:
    """[B, length] the columns of each row's best `scores` [B, M], best first. There are fewer if M is smaller."""
    return _top_of_rows(_as_scores(scores), length)


def largest_columns(values: Floats32, count: int) -> Ints:
    """[B, count] the columns of each row's largest `values` [B, M], in rising order. Of equal ones, the earliest.

    For more than a few dozen, this is faster than `ranking`.
    """
    if count >= values.shape[1]:
        return np.tile(np.arange(values.shape[1]), (len(values), 1))
    values = _as_scores(values)
    columns = np.zeros((len(values), count + 1), np.int64)
    _columns_from(columns, values, np.partition(values, -count, axis=1)[:, -count].copy())
    return columns[:, :count]


def top_rating(scores: NDArray[Any], ratings: "csr_array", rows: Ints, length: int) -> Floats:
    """[B] the mean rating of the `length` best-scored items among those that each user has rated.

    Args:
        scores: [B, M] for the users in `rows` [B] of the sparse `ratings`. One with too few ratings gets NaN.
    """
    return _top_rating(_as_scores(scores), *_entries(ratings), rows, length)


def mean_squared_error(predicted: NDArray[Any], ratings: "csr_array", rows: Ints) -> Floats:
    """[B] of the `predicted` ratings [B, M] of the users in `rows` [B] of the sparse `ratings`."""
    return _mean_squared_error(_as_scores(predicted), *_entries(ratings), rows)


def _as_scores(scores: NDArray[Any]) -> Floats32:
    """One array type for the kernels, so that each is compiled once."""
    scores = np.ascontiguousarray(scores, np.float32)
    return scores if scores.flags.writeable else scores.copy()


def _entries(ratings: "csr_array") -> tuple[Ints, Ints, Floats32]:
    return ratings.indptr.astype(np.int64), ratings.indices.astype(np.int64), ratings.data.astype(np.float32)


@kernel
def _top_of_rows(scores: Floats32, count: int) -> Ints:
    top = np.empty((len(scores), min(count, scores.shape[1])), np.int64)
    for row in range(len(scores)):
        for place, item in enumerate(top_positions(scores[row], count)):
            top[row, place] = item
    return top


@kernel(lean=True)
def _columns_from(columns: Ints, values: Floats32, cuts: Floats32) -> None:
    """Fill each row of `columns`, but for one spare place, with those above its cut and the first that equal it."""
    for row in range(len(values)):
        cut = cuts[row]
        ties = columns.shape[1] - 1
        for column in range(values.shape[1]):
            ties -= values[row, column] > cut
        filled = 0
        for column in range(values.shape[1]):
            columns[row, filled] = column
            filled += values[row, column] > cut  # without a branch, which the processor could not predict
            if values[row, column] == cut and ties > 0:
                ties -= 1
                filled += 1


@kernel
def _top_rating(scores: Floats32, starts: Ints, items: Ints, ratings: Floats32, rows: Ints, length: int) -> Floats:
    means = np.empty(len(rows))
    own_scores = np.empty(scores.shape[1], np.float32)
    for user, row in enumerate(rows):
        count = starts[row + 1] - starts[row]
        for place in range(count):
            own_scores[place] = scores[user, items[starts[row] + place]]
        total = 0.0
        for place in top_positions(own_scores[:count], length):
            total += ratings[starts[row] + place]
        means[user] = total / length if count >= length else np.nan
    return means


@kernel
def _mean_squared_error(predicted: Floats32, starts: Ints, items: Ints, ratings: Floats32, rows: Ints) -> Floats:
    errors = np.empty(len(rows))
    for user, row in enumerate(rows):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += (predicted[user, items[entry]] - ratings[entry]) ** 2
        errors[user] = total / (starts[row + 1] - starts[row])
    return errors
