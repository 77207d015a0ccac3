"""Which items are worth asking about (Rajapakse and Leith, section 3.3.1)."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints

MAX_ASKABLE = 2000


def distinguishers(mean: Floats, variance: Floats, seen: Floats, budget: int, limit: int = MAX_ASKABLE) -> Ints:
    """[Q] the positions of each ordered pair of groups' `budget` most telling items, from arrays [G, I].

    An item tells g from h by `(mean[g] - mean[h])^2 / variance[g]`, here times the chance that a member of g knows it.
    If that makes more than `limit` items, those that some pair ranks highest stay.
    """
    groups, items = mean.shape
    budget = min(budget, items)
    best_rank = np.full(items, budget)
    for group in range(groups):
        gaps = np.delete(mean, group, 0) - mean[group] if groups > 1 else np.sqrt(variance)
        worth = gaps**2 * (seen[group] / variance[group])
        top = np.argpartition(-worth, budget - 1, axis=1)[:, :budget]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(worth, top, 1), 1, kind="stable"), 1)
        np.minimum.at(best_rank, top.ravel(), np.tile(np.arange(budget), len(top)))
    order = np.lexsort((-seen.sum(0), best_rank))
    return np.sort(order[: min(max(limit, budget), int((best_rank < budget).sum()))])
