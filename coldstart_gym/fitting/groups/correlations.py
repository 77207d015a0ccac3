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
    """[C, C, 4] over the users who rated both i and j: their number, and the sums of j's, i's and the product of
    their standardised ratings `scores` [users, C]."""
    sums = np.zeros((scores.shape[1], scores.shape[1], 4), np.float32)
    _add_pairs(sums, scores.indptr, scores.indices, scores.data)
    mirrored = sums.transpose(1, 0, 2)[..., [_COUNT, _FIRST_SCORE, _SECOND_SCORE, _PRODUCT]]
    mirrored[np.diag_indices(len(sums))] = 0
    return sums + mirrored


def correlations(sums: Floats32, users: int) -> Floats32:
    """[2C, 2C] from the `pair_sums` of that many users, with the "seen" variables first. An item's own are 0."""
    both = sums[..., _COUNT]
    raters = both.diagonal()
    also_seen = (both + 0.5) / (raters + 1)  # item i, among those who rated j
    # Biserial: those who have seen i rate j higher by the correlation times a normal density.
    centred = sums[..., _SECOND_SCORE] - also_seen * sums[..., _SECOND_SCORE].diagonal()
    across = centred / (raters * density(ndtri(also_seen)) + PSEUDO_USERS * density(np.float32(0)))
    of_ratings = sums[..., _PRODUCT] / (both + PSEUDO_USERS)
    values = np.block([[_tetrachoric(both, users), across], [across.T, of_ratings]])
    values[np.tile(np.eye(len(sums), dtype=np.bool_), (2, 2))] = 0
    return values.clip(-1, 1).astype(np.float32)


def density(x: Floats | Floats32 | np.float32) -> Floats32:
    """Of the standard normal distribution."""
    return np.asarray(np.exp(-x * x / 2) * (2 * np.pi) ** -0.5, np.float32)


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
