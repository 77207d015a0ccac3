"""BLC's factorisation step: group means of low rank, from which a cell departs as far as its ratings warrant.

    mean[item, group] = offset[group] + V[item] . U[group] + departure[item, group]

U and V come from alternating ridge least squares on the cells' mean ratings, weighted by their counts. The ridge
and the departures' variance are estimated by empirical Bayes, so no setting depends on the data set or its scale.
"""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.fitting.groups.tallies import Tally

RANK = 4
ROUNDS = 3
LEAST_VARIANCE = 1e-4  # as a share of the variance of all ratings


@dataclass(frozen=True)
class Means:
    """Shrunken cell means.

    Attributes:
        mean: [I, G]
        own: [I, G] how far one rating in the cell moves its mean, as a share of the rating's residual.
        pull, yielding, loadings: [I, G, d], [I, G] and [G, d]. One rating by group g moves the item's mean in another
            group h by `yielding[item, h] * pull[item, g] @ loadings[h]`, as a share of its residual.
        noise: the variance of a rating about its cell's mean.
    """

    mean: Floats
    own: Floats
    pull: Floats
    yielding: Floats
    loadings: Floats
    noise: float


def fit_means(cells: Tally) -> Means:
    """Estimate every cell's mean, the empty ones' too."""
    count = cells.count
    centre = float((count * cells.mean).sum() / count.sum())
    spread = float((cells.scatter.sum() + (count * (cells.mean - centre) ** 2).sum()) / count.sum()) or 1.0
    freedom = count.sum() - np.count_nonzero(count)
    noise = max(float(cells.scatter.sum() + spread) / (freedom + 1), LEAST_VARIANCE * spread)
    precision = count / noise
    target = np.where(count > 0, cells.mean - centre, 0)

    departure = 0.02 * spread
    offset, loadings = _first_guess(target, precision / (1 + precision * spread / 4), spread)
    for turn in range(ROUNDS + 1):
        weight = precision / (1 + precision * departure)
        factors, doubt = _item_factors(target - offset, weight, loadings)
        residual = target - offset - factors @ loadings.T
        low_rank_variance = doubt.reshape(len(doubt), -1) @ _outer(loadings).T
        trust = weight * departure
        if turn < ROUNDS:
            # MacKay's update: the departures' sum of squares over their degrees of freedom.
            used = (trust * (1 - weight * low_rank_variance)).sum()
            departure = max(float(((trust * residual) ** 2).sum() / used), LEAST_VARIANCE * spread)
            offset, loadings = _group_factors(target, weight, factors, doubt, 1 / spread)

    rest = 1 - trust
    own = (rest**2 * low_rank_variance + rest * departure) / noise
    pull = (loadings @ doubt) * (rest / noise)[..., None]
    return Means(centre + target - rest * residual, own, pull, rest, loadings, noise)


def _first_guess(target: Floats, weight: Floats, spread: float) -> tuple[Floats, Floats]:
    """Offsets [G] and U [G, d] from the leading eigenvectors of the groups' weighted covariance."""
    offset = (weight * target).sum(0) / (weight.sum(0) + 1 / spread)
    weighted = weight * (target - offset)
    values, vectors = np.linalg.eigh(weighted.T @ weighted / (weight.T @ weight + spread**-2))
    return offset, vectors[:, -RANK:] * np.sqrt(np.maximum(values[-RANK:], LEAST_VARIANCE * spread))


def _item_factors(target: Floats, weight: Floats, loadings: Floats) -> tuple[Floats, Floats]:
    """V [I, d] by ridge least squares, and its covariance [I, d, d]."""
    rank = loadings.shape[1]
    doubt: Floats = np.asarray(np.linalg.inv((weight @ _outer(loadings)).reshape(-1, rank, rank) + np.eye(rank)))
    return np.einsum("ijk,ik->ij", doubt, (weight * target) @ loadings), doubt


def _group_factors(
    target: Floats, weight: Floats, factors: Floats, doubt: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Offsets [G] and U [G, d] by ridge least squares. Counting V's covariance stops U from fitting its noise."""
    inputs = np.column_stack([np.ones(len(factors)), factors])
    size = inputs.shape[1]
    moments = _outer(inputs).reshape(-1, size, size)
    moments[:, 1:, 1:] += doubt
    normal = (weight.T @ moments.reshape(len(inputs), -1)).reshape(-1, size, size) + ridge * np.eye(size)
    solved = np.linalg.solve(normal, ((weight * target).T @ inputs)[..., None])[..., 0]
    return solved[:, 0], solved[:, 1:]


def _outer(rows: Floats) -> Floats:
    """[n, d * d] each row's outer product with itself."""
    return np.asarray(np.einsum("ij,ik->ijk", rows, rows)).reshape(len(rows), -1)
