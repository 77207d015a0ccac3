"""The factors: the main directions in which users differ, and the clusters that their tastes form."""

import warnings

import numpy as np
from scipy.sparse import diags_array, hstack

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.fitting.tastes.variables import Variables
from coldstart_gym.models.tastes.parameters import Prototypes
from coldstart_gym.models.tastes.settings import TasteSettings

POWER_ITERATIONS = 3
LEAST_CLUSTER = 10  # users: no prototype may give away one person's taste
MOST_CLUSTERED = 10_000  # users


def factorise(variables: Variables, core: Ints, settings: TasteSettings, seed: int) -> tuple[Floats32, Floats32]:
    """The loadings [2, I, R] of all items and the tastes [U, R] of the users.

    These are the weighted principal components of the `core` items, each scaled by its popularity.
    """
    from sklearn.utils.extmath import randomized_svd

    roots = np.sqrt(variables.weights)
    scale = (variables.statistics.popularity[core] + settings.popularity_prior_raters / len(roots)) ** -0.5
    columns = [variables.seen[:, core] @ diags_array(scale)]
    if variables.like_slope:
        columns.append(variables.opinions[:, core] @ diags_array(settings.opinion_weight * scale))
    matrix = (diags_array(roots) @ hstack(columns, format="csr")).astype(np.float32)

    # Centring would make the matrix dense, so it is done within the leading directions, which include the mean.
    directions = min(settings.rank + 2, *matrix.shape)
    basis = randomized_svd(matrix, directions, n_iter=POWER_ITERATIONS, random_state=seed)[0]
    basis = np.linalg.qr(np.column_stack([roots, basis]))[0][:, 1:]
    if not basis.size:  # one user
        return np.zeros((2, variables.seen.shape[1], 1), np.float32), np.zeros((len(roots), 1), np.float32)
    rotation, sizes, _ = np.linalg.svd((matrix.T @ basis).T, full_matrices=False)
    rank = max(min(settings.rank, len(sizes) - 1, len(core) // 3), 1)
    tastes = (basis @ rotation[:, :rank]) / roots[:, None]

    # The first direction that is left out stands for the sampling noise, half of which each factor gives up.
    noise = sizes[rank] ** 2 / 2 if rank < len(sizes) else 0
    shrinkage = np.sqrt(1 - noise / (sizes[:rank] ** 2 + 1e-20))
    weighted = (tastes * variables.weights[:, None] * shrinkage).astype(np.float32)
    return np.stack([variables.seen.T @ weighted, variables.opinions.T @ weighted]), tastes.astype(np.float32)


def prototypes_of(tastes: Floats32, loadings: Floats32, settings: TasteSettings, seed: int) -> Prototypes:
    """Clusters of the users' `tastes` [U, R], by how differently two tastes would answer."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    tastes = tastes[:MOST_CLUSTERED]
    points = tastes * np.sqrt(np.square(loadings).sum((0, 1)))
    count = int(np.clip(len(points) // settings.users_per_cluster, 1, settings.max_clusters))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # identical users are no fault
        distances = KMeans(count, n_init=1, max_iter=20, random_state=seed).fit_transform(points)
    sizes = np.bincount(distances.argmin(1), minlength=count)
    labels = distances[:, sizes >= min(LEAST_CLUSTER, sizes.max())].argmin(1)
    return Prototypes.of(tastes, labels)
