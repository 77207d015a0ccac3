"""Groups of raters, and BLC's step that moves each user to the group with the least squared error."""

import numpy as np

from coldstart_gym.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.means import fit_means
from coldstart_gym.fitting.tallies import Index, Matrix, Tally
from coldstart_gym.jit import kernel


class RatingProfiles:
    """Each group's mean ratings, from a tally of its members'.

    Attributes:
        split_gain: the squared error that is worth one nat of the labels' entropy, in the Gaussian likelihood.
    """

    def __init__(self, cells: Tally) -> None:
        means = fit_means(cells)
        inflation = 1 / np.maximum(1 - means.own, 0.05)
        self._cells = cells
        self._mean = np.ascontiguousarray(means.mean, np.float32)
        self._left_out = np.stack([inflation, means.cross * inflation], -1, dtype=np.float32)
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
    nobody, nothing = np.full(matrix.shape[0], -1), np.zeros((0, 0, 2), np.float32)
    return _move(matrix.indptr, matrix.indices, matrix.data, nobody, np.array(mean, np.float32, order="C"), nothing)[0]


@kernel(fastmath=True, lean=True)
def _squared_errors(
    loss: Floats32, items: Index, values: Floats32, member: int, mean: Floats32, left_out: Floats32
) -> None:
    """`left_out` [I, G, 2] turns a member's residual into their residual without them, and into the others' shift."""
    loss[:] = 0
    own_loss = np.float32(0)
    for at in range(len(items)):
        item, value = items[at], values[at]
        if member >= 0:
            residual = value - mean[item, member]
            own_loss += (residual * left_out[item, member, 0]) ** 2
            value += residual * left_out[item, member, 1]
        for group in range(len(loss)):
            loss[group] += (value - mean[item, group]) ** 2
    if member >= 0:
        loss[member] = own_loss


@kernel
def _move(
    starts: Index, items: Index, values: Floats32, members: Ints, mean: Floats32, left_out: Floats32
) -> tuple[Ints, float]:
    labels = np.full(len(members), -1)
    loss = np.empty(mean.shape[1], np.float32)
    total = 0.0
    for user, member in enumerate(members):
        start, stop = starts[user], starts[user + 1]
        if start < stop:
            _squared_errors(loss, items[start:stop], values[start:stop], member, mean, left_out)
            labels[user] = loss.argmin()
            total += loss[labels[user]]
    return labels, total
