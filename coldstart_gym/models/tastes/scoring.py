"""The steps from a batch of tastes to the items' scores, and to the top of each list."""

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import dot
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.parameters import OPINION, SEEN
from coldstart_gym.models.tastes.tables import TasteTables, add_along_links

FEW_USERS = 4  # for whom copying the items' rows, or waking BLAS's threads, would cost more than the product
CHUNK = 128  # scores that are compared with a list's last in one go, by vector instructions


def times_columns(tastes: Floats32, columns: Floats32, items: Ints) -> Floats32:
    """[B, M] `tastes @ columns[items].T`, without the copy wherever that is faster."""
    if len(tastes) <= FEW_USERS:
        return _products(tastes, columns, np.array(items, np.int64))
    if len(items) == len(columns) and (items == np.arange(len(items))).all():
        return tastes @ columns.T
    return tastes @ columns[items].T


@kernel(fastmath=True)
def _products(tastes: Floats32, columns: Floats32, items: Ints) -> Floats32:
    products = np.empty((len(tastes), len(items)), np.float32)
    for place in range(len(items)):
        for row in range(len(tastes)):
            products[row, place] = dot(tastes[row], columns[items[place]], columns.shape[1])
    return products


@kernel(lean=True, fastmath=True)
def add_links(
    values: Floats32,
    places: NDArray[np.int32],
    variable: int,
    tables: TasteTables,
    evidence: Evidence,
    link_weights: Floats32,
) -> None:
    """Add what each user's answers pass along their links to `values` [B, M]. `places` [I] are its columns, or -1."""
    for row in range(len(values)):
        for entry in range(evidence.counts[row]):
            weights = link_weights[row, entry]
            source = evidence.items[row, entry]
            add_along_links(values[row], places, variable, tables, source, weights[SEEN], weights[OPINION])


@kernel(lean=True)
def best_unrated(
    positions: Ints, best: Floats32, values: Floats32, weights: Floats32, items: Ints, evidence: Evidence
) -> None:
    """Fill `positions` and `best` [B, count] with each user's best items that have no entry, and with their scores.

    Args:
        best: must start at minus infinity.
        values, weights: [B, M] and [M], whose product is the score of the sorted `items`. `values` are overwritten.
    """
    if best.shape[1] == 0:
        return
    for row in range(len(values)):
        for entry in range(evidence.counts[row]):
            place = np.searchsorted(items, evidence.items[row, entry])
            if place < len(items) and items[place] == evidence.items[row, entry]:
                values[row, place] = -np.inf
        for start in range(0, len(items), CHUNK):
            chunk = values[row, start : start + CHUNK]
            own_weights = weights[start : start + CHUNK]
            if _any_above(chunk, own_weights, best[row, -1]):
                for place in range(len(chunk)):
                    score = chunk[place] * own_weights[place]
                    if score > best[row, -1]:
                        _insert(positions[row], best[row], items[start + place], score)


@subroutine
def _any_above(values: Floats32, weights: Floats32, threshold: np.float32) -> bool:
    found = False
    for position in range(len(values)):
        found |= values[position] * weights[position] > threshold  # an early exit would rule out vector instructions
    return found


@subroutine
def _insert(positions: Ints, best: Floats32, item: int, score: np.float32) -> None:
    place = len(best) - 1
    while place > 0 and best[place - 1] < score:
        best[place] = best[place - 1]
        positions[place] = positions[place - 1]
        place -= 1
    best[place] = score
    positions[place] = item
