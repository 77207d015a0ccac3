"""Item-kNN (Deshpande and Karypis 2004), with a shrunk and asymmetric cosine (Aiolli 2013)."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.experiments.backtest.histories import Scorer

Indices = NDArray[np.int32]


class ItemKnn:
    """Prepares for `interactions` [U, I], and then gives a `Scorer` for any setting.

    Each item of a history adds its similarity to its nearest neighbours. They are found when they are needed, so no
    table of items by items is kept.
    """

    def __init__(self, interactions: csr_array) -> None:
        self.items_of_users = _structure(interactions)
        self.users_of_items = _structure(interactions.T.tocsr())
        self.counts = np.diff(self.users_of_items[0]).astype(np.float32)

    def __call__(self, neighbours: int, shrinkage: float, damping: float) -> Scorer:
        """`damping` is the power of a neighbour's popularity that divides its similarity. The cosine has a half."""
        source_norms = self.counts ** np.float32(1 - damping)
        target_norms = self.counts ** np.float32(damping)

        def scores(histories: csr_array) -> Floats32:
            result = np.zeros(histories.shape, np.float32)
            holders = _structure(histories.T.tocsr())
            _add_neighbours(
                result,
                holders,
                self.users_of_items,
                self.items_of_users,
                source_norms,
                target_norms,
                np.float32(shrinkage),
                neighbours,
            )
            return result

        return scores


def _structure(matrix: csr_array) -> tuple[Ints, Indices]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)


@kernel
def _add_neighbours(
    scores: Floats32,
    holders: tuple[Ints, Indices],
    users_of_items: tuple[Ints, Indices],
    items_of_users: tuple[Ints, Indices],
    source_norms: Floats32,
    target_norms: Floats32,
    shrinkage: np.float32,
    neighbours: int,
) -> None:
    """Add to `scores` [B, I]. Each pair of arrays holds the starts and the members of some lists."""
    holder_starts, holder_rows = holders
    user_starts, users = users_of_items
    item_starts, items = items_of_users
    together = np.zeros(len(source_norms), np.int32)
    targets = np.empty(len(source_norms) + 1, np.int32)
    similarities = np.empty(len(source_norms), np.float32)
    for source in range(len(source_norms)):
        if holder_starts[source] == holder_starts[source + 1]:
            continue
        count = 0
        together[source] = 1  # so that it is not listed as its own neighbour
        for user in users[user_starts[source] : user_starts[source + 1]]:
            for item in items[item_starts[user] : item_starts[user + 1]]:
                targets[count] = item
                count += together[item] == 0  # without a branch, which the processor could not predict
                together[item] += 1
        together[source] = 0
        for place in range(count):
            target = targets[place]
            similarities[place] = together[target] / (source_norms[source] * target_norms[target] + shrinkage)
            together[target] = 0

        if count > neighbours:
            count = _keep_largest(similarities[:count], targets, neighbours)
        for row in holder_rows[holder_starts[source] : holder_starts[source + 1]]:
            for place in range(count):
                scores[row, targets[place]] += similarities[place]


@kernel(lean=True)
def _keep_largest(values: Floats32, labels: Indices, wanted: int) -> int:
    """Move the `wanted` largest positive `values`, any that tie with them, and their labels to the front. Count them.

    Positive floats sort as their bits do, so the cut can be found bit by bit, in passes that vectorise.
    """
    bits = values.view(np.int32)
    cut = np.int32(0)
    for bit in range(30, -1, -1):
        trial = np.int32(cut | (1 << bit))
        above = np.int32(0)
        for place in range(len(bits)):
            above += np.int32(bits[place] >= trial)
        if above >= wanted:
            cut = trial
        if above == wanted:
            break
    kept = 0
    for place in range(len(values)):
        if bits[place] >= cut:
            values[kept] = values[place]
            labels[kept] = labels[place]
            kept += 1
    return kept
