"""Counts and sums of the ratings in each (item, group) cell: all that a model needs from the users.

The kernels of this folder take a ratings matrix as its three CSR arrays: user u rated `items[starts[u]:starts[u + 1]]`,
and gave the `ratings` at the same positions.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel

Matrix: TypeAlias = "csr_array[np.float32]"
Index = NDArray[Any]  # SciPy's 32-bit or 64-bit positions

NO_GROUP = -1  # the label of a user who belongs to none
JEFFREYS_COUNT = 0.5  # added to a count, so that no share is exactly 0 or 1
_COUNT, _TOTAL, _SQUARES = range(3)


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
    """Tally the ratings [users, I] by the users' labels [users], leaving out those with `NO_GROUP`."""
    sums = np.zeros((matrix.shape[1], groups, 3))  # a cell's three sums lie together, so a rating is one memory access
    _add_sums(matrix.indptr, matrix.indices, matrix.data, labels, sums)
    count, total, squares = np.moveaxis(sums, -1, 0)
    count = count.copy()
    mean = total / np.maximum(count, 1)
    scatter = np.maximum(squares - total * mean, 0)
    return Tally(count, mean, scatter, group_sizes(labels, groups))


def group_sizes(labels: Ints, groups: int) -> Ints:
    """[G] how many users have each label."""
    return np.bincount(labels[labels != NO_GROUP], minlength=groups)


def tally_levels(matrix: Matrix, labels: Ints, groups: int, levels: Floats) -> Floats:
    """[I, G, L] how often each of the evenly spaced `levels` [L] was given."""
    counts = np.zeros((matrix.shape[1], groups, len(levels)))
    _count_levels(matrix.indptr, matrix.indices, matrix.data, labels, levels, counts)
    return counts


@kernel(lean=True)
def _add_sums(starts: Index, items: Index, ratings: Floats32, labels: Ints, sums: Floats) -> None:
    for user in range(len(labels)):
        group = labels[user]
        if group == NO_GROUP:
            continue
        for position in range(starts[user], starts[user + 1]):
            item = items[position]
            rating = np.float64(ratings[position])
            sums[item, group, _COUNT] += 1
            sums[item, group, _TOTAL] += rating
            sums[item, group, _SQUARES] += rating * rating


@kernel(lean=True)
def _count_levels(starts: Index, items: Index, ratings: Floats32, labels: Ints, levels: Floats, counts: Floats) -> None:
    spacing = levels[1] - levels[0]
    for user in range(len(labels)):
        group = labels[user]
        if group == NO_GROUP:
            continue
        for position in range(starts[user], starts[user + 1]):
            nearest = int((ratings[position] - levels[0]) / spacing + 0.5)
            level = min(max(nearest, 0), len(levels) - 1)
            counts[items[position], group, level] += 1
