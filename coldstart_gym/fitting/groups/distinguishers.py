"""Which items are worth asking about (Rajapakse and Leith, section 3.3.1)."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints

MAX_ASKABLE = 2000


def distinguishers(mean: Floats, variance: Floats, seen: Floats, budget: int, limit: int = MAX_ASKABLE) -> Ints:
    """[Q] the positions of the `budget` items that best tell each group from each other one, from arrays [G, I].

    An item tells g from h by `(mean[g] - mean[h])^2 / variance[g]`, here times the probability that a member of g has
    seen it. If that makes more than `limit` items, those that some pair ranks highest stay.
    """
    groups, items = mean.shape
    budget = min(budget, items)
    best_rank = np.full(items, budget)  # that any pair gives the item; `budget` stands for unranked
    for group in range(groups):
        # A lone group has no rival. Gaps of one standard deviation rank its items by how many have seen them.
        gaps = np.delete(mean, group, axis=0) - mean[group] if groups > 1 else np.sqrt(variance)
        for ranking in _top_columns(gaps**2 * (seen[group] / variance[group]), budget):
            best_rank[ranking] = np.minimum(best_rank[ranking], np.arange(budget))

    popularity = seen.sum(axis=0)
    by_rank_then_popularity = np.lexsort((-popularity, best_rank))
    count = min(max(limit, budget), np.count_nonzero(best_rank < budget))
    return np.sort(by_rank_then_popularity[:count])


def _top_columns(scores: Floats, count: int) -> Ints:
    """[N, count] the columns with the highest `scores` [N, I] in each row, the best first."""
    top = np.argpartition(-scores, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1, kind="stable")
    return np.take_along_axis(top, order, axis=1)
