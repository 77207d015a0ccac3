"""The correlations between the normal variables behind C items, from how users' answers go together in pairs."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym._util.jit import kernel
from coldstart_gym.fitting.groups.tallies import Matrix

PSEUDO_USERS = 20.0  # that pull a correlation of ratings towards none

# The sums over the users who rated both items of a pair.
_COUNT = 0
_SECOND_SCORE = 1
_FIRST_SCORE = 2
_PRODUCT = 3


def pair_sums(scores: Matrix) -> Floats32:
    """[3, C, C] over the users who rated both i and j: their number, and the sums of j's standardised rating and of
    the product of the two, from the `scores` [users, C]."""
    sums = np.zeros((scores.shape[1], scores.shape[1], 4), np.float32)
    _add_pairs(sums, scores.indptr, scores.indices, scores.data)
    counts, seconds, firsts, products = np.moveaxis(sums, -1, 0)
    both_ways = np.stack([counts + counts.T, seconds + firsts.T, products + products.T])
    for table in both_ways:
        table[np.diag_indices_from(table)] /= 2
    return both_ways


def correlations(sums: Floats32, users: int) -> Floats32:
    """[2C, 2C] from the `pair_sums` of that many users, with the "seen" variables first. An item's own are 0."""
    both, second_scores, products = sums
    raters = both.diagonal()
    also_seen = (both + 0.5) / (raters + 1)  # item i, among those who rated j
    # Biserial: those who have seen i rate j higher by the correlation times a normal density.
    centred = second_scores - also_seen * second_scores.diagonal()
    across = centred / (raters * _densities_at(also_seen, both) + PSEUDO_USERS * density(np.float32(0)))
    of_ratings = products / (both + PSEUDO_USERS)
    values = np.block([[_tetrachoric(both, users), across], [across.T, of_ratings]])
    items = np.arange(len(both))
    values.reshape(2, len(both), 2, len(both))[:, items, :, items] = 0
    return np.asarray(values.clip(-1, 1, out=values), np.float32)


def density(x: Floats | Floats32 | np.float32) -> Floats32:
    """Of the standard normal distribution."""
    return np.asarray(np.exp(-x * x / 2) * (2 * np.pi) ** -0.5, np.float32)


def _densities_at(shares: Floats32, counts: Floats32) -> Floats32:
    """[C, C] `density(ndtri(shares))`. In a column, equal `counts` have equal shares, so each is worked out once."""
    sizes = counts.max(0).astype(np.int64) + 1
    keys = counts.astype(np.int64) + (sizes.cumsum() - sizes)
    table = np.zeros(sizes.sum(), np.float32)
    table[keys] = shares
    used = np.flatnonzero(table > 0)
    table[used] = density(ndtri(table[used]))
    return np.asarray(table[keys])


def _tetrachoric(both: Floats32, users: int) -> Floats32:
    """[C, C] by Bonett and Price's (2005) approximation from the odds ratio.

    Half a user is added to every cell. That alone would make rare items look related, so the ratio is taken against
    the one that independent items would get.
    """
    raters = both.diagonal()

    def odds_ratio(together: Floats32) -> Floats32:
        one_only = np.maximum(raters[:, None] - together, 0) + 0.5
        neither = np.maximum(users - raters[:, None] - raters + together, 0) + 0.5
        return np.asarray((together + 0.5) * neither / (one_only * one_only.T))

    share = raters / np.float32(users)
    rarer = np.minimum(share, 1 - share)
    power = (1 - np.abs(share[:, None] - share) / 5 - (0.5 - np.minimum.outer(rarer, rarer)) ** 2) / 2
    ratio = odds_ratio(both) / odds_ratio(raters[:, None] * share)
    return np.asarray(np.cos(np.pi / (1 + ratio**power)))


@kernel(lean=True, fastmath=True)
def _add_pairs(sums: Floats32, starts: NDArray[np.integer], items: NDArray[np.integer], scores: Floats32) -> None:
    for user in range(len(starts) - 1):
        for first in range(starts[user], starts[user + 1]):
            row = sums[items[first]]
            first_score = scores[first]
            for second in range(first, starts[user + 1]):
                item = np.uint32(items[second])
                row[item, _COUNT] += np.float32(1)
                row[item, _SECOND_SCORE] += scores[second]
                row[item, _FIRST_SCORE] += first_score
                row[item, _PRODUCT] += first_score * scores[second]
