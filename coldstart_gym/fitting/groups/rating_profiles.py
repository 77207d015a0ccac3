"""Groups of raters, and BLC's step that moves each user to the group with the least squared error."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.fitting.groups.means import RANK, Means, fit_means
from coldstart_gym.fitting.groups.tallies import NO_GROUP, Index, Matrix, Tally

LEAST_REMAINING_SHARE = 0.05  # of a cell's mean, once one rating is taken out; it bounds the correction at 20 times
RATINGS_PER_BLOCK = 200_000  # enough to be worth a thread


class _LeaveOneOut(NamedTuple):
    """How an item's means change when a member's rating is taken out, for each unit of that rating's residual.

    Attributes:
        effects: [I, G, 1 + RANK] by the member's group. First the factor by which the member's own residual grows,
            then how far the item's factors move back for each unit of the grown residual times the cell's shrinkage.
            They share an array, so that a rating is one memory access.
        shrinkage, group_factors: [I, G] and [RANK, G], as in `Means`.
    """

    effects: Floats32
    shrinkage: Floats32
    group_factors: Floats32


class RatingProfiles:
    """Each group's mean ratings, from a tally of its members'.

    Attributes:
        loss_per_nat: the squared error that is worth one nat of the labels' entropy, in the Gaussian likelihood.
    """

    def __init__(self, cells: Tally) -> None:
        means = fit_means(cells)
        self._cells = cells
        self._mean = np.ascontiguousarray(means.mean, np.float32)
        self._leave_one_out = _leave_one_out(means)
        self.loss_per_nat = 2 * means.noise_variance

    def reassign(self, matrix: Matrix, labels: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
        """New labels [users] in place of the tallied ones (`NO_GROUP` without ratings), and their squared error.

        Each user is judged against means from which their own ratings are taken out. Otherwise a thin cell mostly
        repeats the user's own rating, and everybody stays in the group that they started in.
        """
        return _assign(matrix, labels, self._mean, self._leave_one_out)

    def losses(self, known: Matrix, held_out: Matrix) -> Floats:
        """[users] the squared error on the `held_out` ratings, in the group that the `known` ones give."""
        labels = nearest_groups(known, self._mean)
        labels[labels == NO_GROUP] = 0
        raters = np.repeat(np.arange(len(labels)), np.diff(held_out.indptr))
        errors = held_out.data - self._mean[held_out.indices, labels[raters]]
        return np.asarray(np.bincount(raters, weights=errors**2, minlength=len(labels)), dtype=np.float64)

    def centroids(self) -> Floats:
        """[G, I] points whose squared distance is what a member of one group would lose in the other."""
        popularity = self._cells.count.sum(axis=1) / self._cells.sizes.sum()
        return np.asarray(self._mean.T * np.sqrt(popularity))


def nearest_groups(matrix: Matrix, mean: Floats | Floats32) -> Ints:
    """[users] the group whose `mean` [I, G] has the least squared error, or `NO_GROUP` for a user without ratings."""
    # These users' ratings are not among the means, so there is nothing to leave out.
    labels = np.full(matrix.shape[0], NO_GROUP)
    unused = _LeaveOneOut(np.empty((0, 0, 0), np.float32), np.empty((0, 0), np.float32), np.empty((0, 0), np.float32))
    return _assign(matrix, labels, np.array(mean, np.float32, order="C"), unused)[0]


def _leave_one_out(means: Means) -> _LeaveOneOut:
    """With fewer groups than `RANK`, the missing factors are zero."""
    groups, rank = means.group_factors.shape
    group_factors = np.zeros((RANK, groups), np.float32)
    group_factors[:rank] = means.group_factors.T
    # One matrix product takes every item's [D, D] leverage to its [G, 1 + RANK] effects.
    layout = np.einsum("ac,gb->abgc", np.eye(rank, 1 + RANK, k=1), means.group_factors).reshape(rank * rank, -1)
    effects = means.factor_leverage.reshape(-1, rank * rank).astype(np.float32) @ layout.astype(np.float32)
    effects = effects.reshape(-1, groups, 1 + RANK)
    effects[..., 0] = 1 / np.maximum(1 - means.leverage, LEAST_REMAINING_SHARE)
    return _LeaveOneOut(effects, np.ascontiguousarray(means.shrinkage, np.float32), group_factors)


def _assign(matrix: Matrix, labels: Ints, mean: Floats32, leave_one_out: _LeaveOneOut) -> tuple[Ints, float]:
    """Each user's best group [users], and the total of the squared errors in those groups."""
    best = np.empty(len(labels), np.int64)
    losses = np.empty(len(labels))

    def assign(users: slice) -> None:
        starts = matrix.indptr[users.start : users.stop + 1]
        errors = np.zeros((len(starts) - 1, mean.shape[1]), np.float32)
        _add_all_errors(errors, starts, matrix.indices, matrix.data, labels[users], mean, leave_one_out)
        nearest = errors.argmin(axis=1)
        best[users] = np.where(np.diff(starts) > 0, nearest, NO_GROUP)
        losses[users] = errors[np.arange(len(errors)), nearest]

    for_each_block(assign, len(labels), block_size=max(len(labels) * RATINGS_PER_BLOCK // max(matrix.nnz, 1), 1))
    return best, float(losses.sum())


@kernel(lean=True)
def _add_all_errors(
    errors: Floats32,
    starts: Index,
    items: Index,
    ratings: Floats32,
    labels: Ints,
    mean: Floats32,
    leave_one_out: _LeaveOneOut,
) -> None:
    """Add each user's squared error in each group to `errors` [users, G]."""
    for user in range(len(labels)):
        rated = slice(starts[user], starts[user + 1])
        if labels[user] == NO_GROUP:
            _add_errors(items[rated], ratings[rated], mean, errors[user])
        else:
            _add_leave_one_out_errors(items[rated], ratings[rated], mean, labels[user], leave_one_out, errors[user])


@kernel(lean=True, fastmath=True)
def _add_errors(items: Index, ratings: Floats32, mean: Floats32, errors: Floats32) -> None:
    """Add one user's squared error in each group to `errors` [G]."""
    for position in range(len(items)):
        item = items[position]
        rating = ratings[position]
        for group in range(len(errors)):
            errors[group] += (rating - mean[item, group]) ** 2


@kernel(lean=True, fastmath=True)
def _add_leave_one_out_errors(
    items: Index, ratings: Floats32, mean: Floats32, own_group: int, leave_one_out: _LeaveOneOut, errors: Floats32
) -> None:
    """The same for a member of `own_group`, against the means as they would be without each of the ratings."""
    effects, shrinkage, group_factors = leave_one_out
    own_error = np.float32(0)
    for position in range(len(items)):
        item = items[position]
        rating = ratings[position]
        residual = (rating - mean[item, own_group]) * effects[item, own_group, 0]
        own_error += residual**2
        pull = residual * shrinkage[item, own_group]
        # RANK is 4. Spelled out, the four moves stay in registers, and the loop over groups is vectorised.
        move_0 = effects[item, own_group, 1]
        move_1 = effects[item, own_group, 2]
        move_2 = effects[item, own_group, 3]
        move_3 = effects[item, own_group, 4]
        for group in range(len(errors)):
            shift = (
                move_0 * group_factors[0, group]
                + move_1 * group_factors[1, group]
                + move_2 * group_factors[2, group]
                + move_3 * group_factors[3, group]
            )
            errors[group] += (rating - mean[item, group] + pull * shrinkage[item, group] * shift) ** 2
    errors[own_group] = own_error
