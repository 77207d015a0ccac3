"""The steps from a batch of tastes to the items' scores, and to the top of each list."""

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import dot
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.parameters import OPINION, SEEN
from coldstart_gym.models.tastes.tables import TasteTables, add_along_links

FEW_USERS = 4  # for whom copying the items' rows, or waking BLAS's threads, would cost more than the product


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


@kernel
def best_unrated(
    positions: Ints, best: Floats32, values: Floats32, weights: Floats32, items: Ints, evidence: Evidence
) -> None:
    """Fill `positions` and `best` [B, count] with each user's best items that have no entry, and with their scores.

    Args:
        positions, best: places for which no item is left stay as they are.
        values, weights: [B, M] and [M], whose product is the score of the sorted `items`. `values` are overwritten.
    """
    if best.shape[1] == 0:
        return
    for row in range(len(values)):
        scores = values[row]
        for place in range(len(scores)):
            scores[place] *= weights[place]
        for entry in range(evidence.counts[row]):
            place = np.searchsorted(items, evidence.items[row, entry])
            if place < len(items) and items[place] == evidence.items[row, entry]:
                scores[place] = -np.inf
        for rank, place in enumerate(top_positions(scores, best.shape[1])):
            if scores[place] > -np.inf:
                positions[row, rank] = items[place]
                best[row, rank] = scores[place]
