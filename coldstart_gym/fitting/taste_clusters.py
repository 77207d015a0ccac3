"""Where users' tastes lie, and what follows from that: clusters, and the loadings of the catalogue's long tail."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import erfcx, ndtri

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.correlations import PSEUDO_USERS, density
from coldstart_gym.fitting.factors import capped
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.models.factors.measurements import RATED, SEEN

MOST_CLUSTERS = 64
USERS_PER_CLUSTER = 12
CENTRE_SHRINKAGE = 0.95
TAIL_EXPLAINED = 0.6  # at most, of a variance: these loadings rest on few users
_NEWTON_STEPS = 3


def locate(scores: Matrix, loadings: Floats32, seen: Floats) -> Floats32:
    """[users, R] the likeliest tastes, from standardised ratings [users, C], loadings [2, C, R] and seen-rates [C]."""
    rank, noise = loadings.shape[2], np.sqrt(1 - np.square(loadings).sum(2))
    slopes, known = loadings / noise[..., None], (ndtri(seen) / noise[SEEN]).astype(np.float32)
    squares = (slopes[..., None] * slopes[:, :, None]).reshape(2, len(seen), -1)
    rated = _pattern(scores).toarray()
    sign, from_ratings = 2 * rated - 1, (rated @ squares[RATED]).reshape(-1, rank, rank) + np.eye(rank, dtype="f4")
    pull, tastes = scores @ (slopes[RATED] / noise[RATED, :, None]), np.zeros((len(rated), rank), np.float32)
    for _ in range(_NEWTON_STEPS):
        probit = (sign * (known + tastes @ slopes[SEEN].T)).clip(-8, 8)
        hazard = (2 / np.pi) ** 0.5 / erfcx(probit * -(0.5**0.5))
        curvature = from_ratings + (hazard * (hazard + probit) @ squares[SEEN]).reshape(-1, rank, rank)
        gradient = (sign * hazard) @ slopes[SEEN] + pull - (from_ratings @ tastes[..., None])[..., 0]
        tastes += np.linalg.solve(curvature, gradient[..., None])[..., 0]
    tastes -= tastes.mean(0)
    sizes, axes = np.linalg.eigh(tastes.T @ tastes / len(tastes))
    return np.asarray(tastes @ (axes / np.sqrt(np.maximum(sizes, 1))) @ axes.T)  # no wider than the prior


def clusters(
    tastes: Floats32, loadings: Floats32, labels: Ints, groups: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """The `centres`, `spread` and `members` of `Tastes`: k-means, by how differently two tastes would answer."""
    from sklearn.cluster import KMeans

    flat = loadings.reshape(-1, loadings.shape[2]).astype(np.float64)
    sizes, axes = np.linalg.eigh(flat.T @ flat)
    points = (tastes @ (axes * np.sqrt(sizes.clip(0)))).round(4)
    count = max(1, min(MOST_CLUSTERS, len(points) // USERS_PER_CLUSTER, len(np.unique(points, axis=0))))
    found = np.unique(KMeans(count, n_init=1, max_iter=20, random_state=seed).fit_predict(points), return_inverse=True)
    member = np.eye(len(found[0]))[found[1]]
    shares, centres = member.mean(0), CENTRE_SHRINKAGE * member.T @ tastes / member.sum(0)[:, None]
    counts = np.eye(groups)[labels].T @ member + shares
    return centres, np.eye(len(sizes)) - centres.T * shares @ centres, counts / counts.sum(1, keepdims=True)


def tail_loadings(scores: Matrix, core: Ints, loadings: Floats32, located: Floats32, seen: Floats) -> Floats32:
    """[2, I, R] loadings for every item, from the tastes of those who rated it.

    Finding each user's likeliest taste would cost users x items. The first users' tastes are `located`; a regression
    on sums over the `core` items, whose `loadings` are known, carries them over to everybody else.
    """
    known, pattern = scores[:, core], _pattern(scores)
    count = np.diff(known.indptr).astype(np.float32)[:, None]
    sums = np.hstack([_pattern(known) @ loadings[SEEN], known @ loadings[RATED]]) / np.sqrt(count + 1)
    features = np.hstack([sums, np.sqrt(count), np.log1p(count), np.ones_like(count)])
    first = features[: len(located)].astype(np.float64)
    tastes = features @ np.linalg.solve(first.T @ first + np.eye(first.shape[1]), first.T @ located).astype(np.float32)
    tastes -= tastes.mean(0)
    # An estimated taste varies less than a real one, so its covariances understate the loadings.
    tastes = tastes @ np.linalg.inv(0.9 * tastes.T @ tastes / len(tastes) + 0.1 * np.eye(tastes.shape[1], dtype="f4"))
    raters = np.bincount(scores.indices, minlength=scores.shape[1]).astype(np.float32)[:, None]
    lift = (density(ndtri(seen)) / seen).clip(0.1).astype(np.float32)[:, None]  # a rater's mean "seen" variable
    totals = np.stack([pattern.T @ tastes / lift, scores.T @ tastes])
    typical = np.delete(totals, core, 1).sum(1, keepdims=True) / (np.delete(raters, core).sum() + PSEUDO_USERS)
    return capped((totals + PSEUDO_USERS * typical) / (raters + PSEUDO_USERS), TAIL_EXPLAINED)


def _pattern(matrix: Matrix) -> Matrix:
    return csr_array((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
