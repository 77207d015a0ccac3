"""Groups of raters, and BLC's step that moves each user to the group with the least squared error."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.fitting.groups.means import RANK, Means, fit_means
from coldstart_gym.fitting.groups.tallies import Index, Matrix, Tally


class _LeftOut(NamedTuple):
    """How an item's means change when a member's rating is taken out, per unit of that rating's residual.

    Attributes:
        member: [I, G, 1 + RANK] the factor on the member's own residual, then `Means.pull` times that factor.
        yielding, loadings: [I, G] and [RANK, G], as in `Means`.
    """

    member: Floats32
    yielding: Floats32
    loadings: Floats32


def _left_out(means: Means) -> _LeftOut:
    groups, rank = means.loadings.shape
    member, loadings = np.zeros((*means.own.shape, 1 + RANK), np.float32), np.zeros((RANK, groups), np.float32)
    member[..., 0] = 1 / np.maximum(1 - means.own, 0.05)
    member[..., 1 : 1 + rank], loadings[:rank] = means.pull * member[..., :1], means.loadings.T
    return _LeftOut(member, np.ascontiguousarray(means.yielding, np.float32), loadings)


class RatingProfiles:
    """Each group's mean ratings, from a tally of its members'.

    Attributes:
        split_gain: the squared error that is worth one nat of the labels' entropy, in the Gaussian likelihood.
    """

    def __init__(self, cells: Tally) -> None:
        means = fit_means(cells)
        self._cells = cells
        self._mean = np.ascontiguousarray(means.mean, np.float32)
        self._left_out = _left_out(means)
        self.split_gain = 2 * means.noise

    def move(self, matrix: Matrix, members: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
        """New labels for the tallied users (-1 without ratings), and their squared error.

        Each is judged against means from which their own ratings are taken out. Otherwise a thin cell mostly repeats
        the user's own rating, and everybody stays in the group that they started in.
        """
        return _move(matrix.indptr, matrix.indices, matrix.data, members, self._mean, self._left_out)

    def losses(self, known: Matrix, held: Matrix) -> Floats:
        """[users] the squared error on `held` ratings, in the group that the `known` ones give."""
        labels = np.maximum(nearest_groups(known, self._mean), 0)
        users = np.repeat(np.arange(len(labels)), np.diff(held.indptr))
        errors = held.data - self._mean[held.indices, labels[users]]
        return np.asarray(np.bincount(users, errors**2, len(labels)), dtype=np.float64)

    def centroids(self) -> Floats:
        """[G, I] points whose squared distance is what a user loses in the other group."""
        popularity = self._cells.count.sum(1) / self._cells.sizes.sum()
        return np.asarray(self._mean.T * np.sqrt(popularity))


def nearest_groups(matrix: Matrix, mean: Floats | Floats32) -> Ints:
    """[users] the group whose `mean` [I, G] has the least squared error, or -1 for a user without ratings."""
    nobody = np.full(matrix.shape[0], -1)
    nothing = _LeftOut(*(np.zeros((0,) * axes, np.float32) for axes in (3, 2, 2)))
    return _move(matrix.indptr, matrix.indices, matrix.data, nobody, np.array(mean, np.float32, order="C"), nothing)[0]


@kernel(fastmath=True, lean=True)
def _squared_errors(loss: Floats32, items: Index, values: Floats32, mean: Floats32) -> None:
    for at in range(len(items)):
        item, value = items[at], values[at]
        for group in range(len(loss)):
            loss[group] += (value - mean[item, group]) ** 2


@kernel(fastmath=True, lean=True)
def _left_out_errors(
    loss: Floats32, items: Index, values: Floats32, mean: Floats32, own: int, left_out: _LeftOut
) -> None:
    member, yielding, loadings = left_out
    own_loss = np.float32(0)
    for at in range(len(items)):
        item, value = items[at], values[at]
        residual = value - mean[item, own]
        own_loss += (residual * member[item, own, 0]) ** 2
        # RANK is 4. Spelled out, the pulls stay in registers and the loop over groups is vectorised.
        a, b, c, d = member[item, own, 1], member[item, own, 2], member[item, own, 3], member[item, own, 4]
        for group in range(len(loss)):
            shift = a * loadings[0, group] + b * loadings[1, group] + c * loadings[2, group] + d * loadings[3, group]
            loss[group] += (value - mean[item, group] + residual * yielding[item, group] * shift) ** 2
    loss[own] = own_loss


@kernel
def _move(
    starts: Index, items: Index, values: Floats32, members: Ints, mean: Floats32, left_out: _LeftOut
) -> tuple[Ints, float]:
    labels = np.full(len(members), -1)
    loss = np.empty(mean.shape[1], np.float32)
    total = 0.0
    for user, member in enumerate(members):
        start, stop = starts[user], starts[user + 1]
        if start < stop:
            loss[:] = 0
            if member < 0:
                _squared_errors(loss, items[start:stop], values[start:stop], mean)
            else:
                _left_out_errors(loss, items[start:stop], values[start:stop], mean, member, left_out)
            labels[user] = loss.argmin()
            total += loss[labels[user]]
    return labels, total
