"""Ways to change the number of groups: clone each along its main disagreement, or merge the closest."""

import numpy as np
from scipy.special import entr

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.fitting.groups.tallies import Index, Matrix, group_sizes, tally

POWER_STEPS = 8
DAMPING = 3.0  # pseudo-ratings in each cell, so that rare items do not decide a split


def leanings(matrix: Matrix, labels: Ints, groups: int, chosen: bool, rng: np.random.Generator) -> Floats:
    """[users] where each user stands on their group's main disagreement, centred on 0 in each group.

    BLC clones a group with a little noise. A few steps of the power method turn that noise into the leading
    direction of the members' residuals, which sparse ratings would otherwise take many passes to find.
    """
    cells = tally(matrix, labels, groups)
    centre = np.zeros_like(cells.mean) if chosen else cells.mean
    table = np.stack([centre, 1 / (cells.count + DAMPING), np.zeros_like(centre)], -1, dtype=np.float32)
    sizes = np.maximum(cells.sizes, 1)
    leaning = rng.standard_normal(len(labels))
    for _ in range(POWER_STEPS):
        leaning = _power_step(matrix.indptr, matrix.indices, matrix.data, labels, leaning, table)
        leaning -= (np.bincount(labels, leaning, groups) / sizes)[labels]
        leaning /= np.sqrt(np.bincount(labels, leaning**2, groups) / sizes + 1e-30)[labels]
    return leaning


def merge(labels: Ints, centroids: Floats, groups: int, split_gain: float) -> Ints:
    """Relabel users into `groups` groups, by merging the pair that Ward's criterion picks, again and again.

    Any cut through a large group lowers the error a little, which can outweigh a small true group. So each pair's
    cost is reduced by `split_gain` times the entropy of the cut.
    """
    sizes = group_sizes(labels, len(centroids)) + 1e-9
    centred = centroids - centroids.mean(0)
    products = centred @ centred.T
    home = np.arange(len(sizes))
    for _ in range(len(sizes) - groups):
        joint = sizes[:, None] + sizes
        distance = products.diagonal()[:, None] + products.diagonal() - 2 * products
        entropy = entr(sizes)[:, None] + entr(sizes) - entr(joint)
        cost = distance * sizes[:, None] * sizes / joint - split_gain * entropy
        np.fill_diagonal(cost, np.inf)
        a, b = sorted(divmod(int(cost.argmin()), len(sizes)))
        shares = sizes[[a, b]] / joint[a, b]
        products[a] = shares @ products[[a, b]]
        products[:, a] = products[:, [a, b]] @ shares
        sizes[a] = joint[a, b]
        products, sizes = np.delete(np.delete(products, b, 0), b, 1), np.delete(sizes, b)
        home = np.where(home == b, a, home - (home > b))
    return home[labels]


@kernel(fastmath=True)
def _power_step(
    starts: Index, items: Index, values: Floats32, labels: Ints, leaning: Floats, table: Floats32
) -> Floats:
    """`table` [I, G, 3] holds each cell's centre and weight, and room for its members' pull."""
    table[:, :, 2] = 0
    for user, group in enumerate(labels):
        for at in range(starts[user], starts[user + 1]):
            item = items[at]
            table[item, group, 2] += leaning[user] * (values[at] - table[item, group, 0])
    updated = np.zeros(len(labels))
    for user, group in enumerate(labels):
        total = 0.0
        for at in range(starts[user], starts[user + 1]):
            item = items[at]
            residual = values[at] - table[item, group, 0]
            total += residual * table[item, group, 1] * (table[item, group, 2] - leaning[user] * residual)
        updated[user] = total / (starts[user + 1] - starts[user] + DAMPING)
    return updated
