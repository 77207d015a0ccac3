"""Ways to change the number of groups: split each along its members' main disagreement, or merge the closest."""

import numpy as np
from scipy.special import entr

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.fitting.groups.tallies import Index, Matrix, group_sizes, tally

POWER_STEPS = 8
PSEUDO_RATINGS = 3.0  # added to each cell's and each user's count, so that rare items do not decide a split
LEAST_VARIANCE = 1e-30  # avoids dividing by zero in a group whose members all agree
LEAST_SIZE = 1e-9  # avoids dividing by zero when two empty groups merge

# The columns of the power method's table [I, G, 3]. They lie together, so that a rating is one memory access.
_MEAN, _WEIGHT, _DIRECTION = range(3)


def principal_scores(matrix: Matrix, labels: Ints, groups: int, chosen: bool, rng: np.random.Generator) -> Floats:
    """[users] each user's score on the first principal component of their group, standardised within the group.

    BLC clones a group with a little noise. A few steps of the power method turn that noise into the leading
    direction of the members' residuals, which sparse ratings would otherwise take many passes to find. A library's
    sparse SVD would take one group at a time, on a copy of its ratings, and could not leave each user's own out.
    """
    cells = tally(matrix, labels, groups)
    table = np.zeros((*cells.count.shape, 3), np.float32)
    if not chosen:  # every choice is a 1, so centring would leave nothing
        table[..., _MEAN] = cells.mean
    table[..., _WEIGHT] = 1 / (cells.count + PSEUDO_RATINGS)

    sizes = np.maximum(cells.sizes, 1)
    scores = rng.standard_normal(len(labels))
    for _ in range(POWER_STEPS):
        table[..., _DIRECTION] = 0
        _power_step(matrix.indptr, matrix.indices, matrix.data, labels, table, scores)
        means = np.bincount(labels, weights=scores, minlength=groups) / sizes
        scores -= means[labels]
        variances = np.bincount(labels, weights=scores**2, minlength=groups) / sizes
        scores /= np.sqrt(variances + LEAST_VARIANCE)[labels]
    return scores


def merge(labels: Ints, centroids: Floats, groups: int, loss_per_nat: float) -> Ints:
    """[users] labels of only `groups` groups, after merging the pair that Ward's criterion picks, again and again.

    Any cut through a large group lowers the error a little, which can outweigh a small true group. So each pair's
    cost is reduced by `loss_per_nat` times the entropy of the cut.

    Args:
        labels: [users] of the present groups.
        centroids: [present groups, I] points whose squared distance is the loss for one user.
    """
    sizes = group_sizes(labels, len(centroids)).astype(np.float64) + LEAST_SIZE
    centred = centroids - centroids.mean(axis=0)
    gram = centred @ centred.T  # all that the distances need, and far smaller than the centroids
    new_labels = np.arange(len(sizes))
    while len(sizes) > groups:
        kept, dropped = _cheapest_pair(gram, sizes, loss_per_nat)
        pair = [kept, dropped]
        shares = sizes[pair] / sizes[pair].sum()
        gram[kept] = shares @ gram[pair]
        gram[:, kept] = gram[:, pair] @ shares
        sizes[kept] += sizes[dropped]

        gram = np.delete(np.delete(gram, dropped, axis=0), dropped, axis=1)
        sizes = np.delete(sizes, dropped)
        new_labels[new_labels == dropped] = kept
        new_labels[new_labels > dropped] -= 1
    return new_labels[labels]


def _cheapest_pair(gram: Floats, sizes: Floats, loss_per_nat: float) -> tuple[int, int]:
    """The two groups whose merging costs least, the lower first, from their centroids' inner products [G, G]."""
    joint_sizes = sizes[:, None] + sizes
    squared_distances = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    added_loss = squared_distances * sizes[:, None] * sizes / joint_sizes
    saved_entropy = entr(sizes)[:, None] + entr(sizes) - entr(joint_sizes)
    costs = added_loss - loss_per_nat * saved_entropy
    np.fill_diagonal(costs, np.inf)
    row, column = divmod(int(costs.argmin()), len(sizes))
    return min(row, column), max(row, column)


@kernel(lean=True, fastmath=True)
def _power_step(starts: Index, items: Index, ratings: Floats32, labels: Ints, table: Floats32, scores: Floats) -> None:
    """Sum each group's residuals by the `scores` [users] into a direction, then score each user along that."""
    for user in range(len(labels)):
        group = labels[user]
        for position in range(starts[user], starts[user + 1]):
            item = items[position]
            residual = ratings[position] - table[item, group, _MEAN]
            table[item, group, _DIRECTION] += scores[user] * residual

    for user in range(len(labels)):
        group = labels[user]
        total = 0.0
        for position in range(starts[user], starts[user + 1]):
            item = items[position]
            residual = ratings[position] - table[item, group, _MEAN]
            direction_of_others = table[item, group, _DIRECTION] - scores[user] * residual
            total += residual * table[item, group, _WEIGHT] * direction_of_others
        scores[user] = total / (starts[user + 1] - starts[user] + PSEUDO_RATINGS)
