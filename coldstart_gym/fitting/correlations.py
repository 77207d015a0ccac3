"""The correlations between the normal variables behind C items, from how users' answers go together in pairs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym._util.jit import kernel
from coldstart_gym.fitting.groups.tallies import Matrix

PSEUDO_USERS = 20.0  # that pull a correlation of ratings towards none


class Correlations(NamedTuple):
    """Each [2C, 2C], the "seen" variables first. `precision` is one over each estimate's sampling variance."""

    values: Floats32
    precision: Floats32


def pair_sums(scores: Matrix) -> Floats32:
    """[C, C, 4] over the users who rated both i and j: their number, and the sums of j's, i's and the product of
    their standardised ratings `scores` [users, C]."""
    sums = np.zeros((scores.shape[1], scores.shape[1], 4), np.float32)
    _add_pairs(sums, scores.indptr, scores.indices, scores.data)
    mirrored = sums.transpose(1, 0, 2)[..., [0, 2, 1, 3]]
    mirrored[np.diag_indices(len(sums))] = 0
    return sums + mirrored


def correlations(sums: Floats32, users: int) -> Correlations:
    """From the `pair_sums` of that many users."""
    both, counts = sums[..., 0], sums[..., 0].diagonal()
    told = _told((counts + 0.5) / (users + 1))
    also_seen = (both + 0.5) / (counts + 1)  # item i, among those who rated j
    # Biserial: those who have seen i rate j higher by the correlation times a normal density.
    centred = sums[..., 1] - also_seen * sums[..., 1].diagonal()
    across = centred / (counts * density(ndtri(also_seen)) + PSEUDO_USERS * density(np.float32(0)))
    across_precision = counts * _told(also_seen)
    values = np.block([[_tetrachoric(both, users), across], [across.T, sums[..., 3] / (both + PSEUDO_USERS)]])
    precision = np.block([[users * np.outer(told, told), across_precision], [across_precision.T, both]])
    same_item = np.tile(np.eye(len(sums), dtype=np.bool_), (2, 2))
    values[same_item] = precision[same_item] = 0
    return Correlations(values.clip(-1, 1).astype(np.float32), precision.astype(np.float32))


def density(x: Floats | Floats32 | np.float32) -> Floats32:
    """Of the standard normal distribution."""
    return np.asarray(np.exp(-x * x / 2) * (2 * np.pi) ** -0.5, np.float32)


def _told(share: Floats32) -> Floats32:
    """The share of a normal variable's variance that a yes or no explains, if `share` say yes."""
    return np.asarray(density(ndtri(share)) ** 2 / (share * (1 - share)))


def _tetrachoric(both: Floats32, users: int) -> Floats32:
    """[C, C] by Bonett and Price's (2005) approximation from the odds ratio.

    Half a user is added to every cell. That alone would make rare items look related, so the ratio is taken against
    the one that independent items would get.
    """
    counts = both.diagonal()

    def odds(together: Floats32) -> Floats32:
        one_only, neither = counts[:, None] - together, users - counts[:, None] - counts + together
        cells = [np.maximum(cell, 0) + 0.5 for cell in (together, neither, one_only, one_only.T)]
        return np.asarray(cells[0] * cells[1] / (cells[2] * cells[3]))

    share = counts / np.float32(users)
    rarer = np.minimum(share, 1 - share)
    power = (1 - np.abs(share[:, None] - share) / 5 - (0.5 - np.minimum.outer(rarer, rarer)) ** 2) / 2
    return np.asarray(np.cos(np.pi / (1 + (odds(both) / odds(counts[:, None] * share)) ** power)))


@kernel(lean=True, fastmath=True)
def _add_pairs(sums: Floats32, starts: NDArray[np.integer], items: NDArray[np.integer], scores: Floats32) -> None:
    for user in range(len(starts) - 1):
        for one in range(starts[user], starts[user + 1]):
            row, own = sums[items[one]], scores[one]
            for other in range(one, starts[user + 1]):
                item = np.uint32(items[other])
                row[item, 0] += np.float32(1)
                row[item, 1] += scores[other]
                row[item, 2] += own
                row[item, 3] += own * scores[other]
