"""Counts and sums of the ratings in each (item, group) cell: all that a model needs from the users."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel

Matrix: TypeAlias = "csr_array[np.float32]"
Index = NDArray[Any]


@dataclass(frozen=True)
class Tally:
    """The ratings of each cell.

    Attributes:
        count: [I, G] how many there are.
        mean: [I, G] their mean, or 0 if there are none.
        scatter: [I, G] the sum of their squared distances from that mean.
        sizes: [G] users in each group.
    """

    count: Floats
    mean: Floats
    scatter: Floats
    sizes: Ints


def tally(matrix: Matrix, labels: Ints, groups: int) -> Tally:
    """Tally [users, I] ratings by the users' labels. A label of -1 leaves its user out."""
    sums = _sums(matrix.indptr, matrix.indices, matrix.data, labels, matrix.shape[1], groups)
    count, total, squares = np.ascontiguousarray(np.moveaxis(sums, -1, 0))
    mean = total / np.maximum(count, 1)
    return Tally(count, mean, np.maximum(squares - total * mean, 0), group_sizes(labels, groups))


def group_sizes(labels: Ints, groups: int) -> Ints:
    """[G] how many users have each label."""
    return np.bincount(labels[labels >= 0], minlength=groups)


def tally_levels(matrix: Matrix, labels: Ints, groups: int, levels: Floats) -> Floats:
    """[I, G, L] how often each level of an even grid was given."""
    return _level_counts(matrix.indptr, matrix.indices, matrix.data, labels, matrix.shape[1], groups, levels)


@kernel
def _sums(starts: Index, items: Index, values: Floats32, labels: Ints, width: int, groups: int) -> Floats:
    sums = np.zeros((width, groups, 3))
    for user, group in enumerate(labels):
        if group >= 0:
            for at in range(starts[user], starts[user + 1]):
                item, value = items[at], np.float64(values[at])
                sums[item, group, 0] += 1
                sums[item, group, 1] += value
                sums[item, group, 2] += value * value
    return sums


@kernel
def _level_counts(
    starts: Index, items: Index, values: Floats32, labels: Ints, width: int, groups: int, levels: Floats
) -> Floats:
    counts = np.zeros((width, groups, len(levels)))
    step = levels[1] - levels[0]
    for user, group in enumerate(labels):
        if group >= 0:
            for at in range(starts[user], starts[user + 1]):
                level = int((values[at] - levels[0]) / step + 0.5)
                counts[items[at], group, min(max(level, 0), len(levels) - 1)] += 1
    return counts
