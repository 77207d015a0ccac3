"""From the training users' vectors and ratings to `VectorParameters`."""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.fitting.training_set import PSEUDO_RATINGS, indicator, with_values
from coldstart_gym.models.vectors.fold_in import FoldIn
from coldstart_gym.models.vectors.parameters import Noise, VectorParameters, score_directions

MOST_FACTORS = 256  # of longer vectors, the directions in which users differ least are left at their mean
LEAST_RELATIVE_VARIANCE = 1e-9  # a direction with less, against the first, is rounding error
PSEUDO_LIKES = 1.0  # of each item, by made-up users whose factors point along the item's vector
OPINION_RIDGE = 2.0  # in ratings for each factor
LEAST_UNEXPLAINED = 0.2  # of an answer's variance. With few users, the regression would claim to explain it all.


def regress_answers(
    ratings: csr_array,
    liked_from: float,
    user_vectors: Floats32,
    item_vectors: Floats32,
    biases: Floats32,
    fold_in: FoldIn,
) -> VectorParameters:
    """The parameters for users with these `ratings` [U, I] and `user_vectors` [U, D], with the default noise."""
    mean, basis, factors = _principal_components(user_vectors)
    users = len(factors)

    likes = indicator(ratings, ratings.data >= liked_from)
    like_counts = np.bincount(likes.indices, minlength=likes.shape[1])
    like_rates = (like_counts + PSEUDO_LIKES) / (users + 2 * PSEUDO_LIKES)
    # The factors are uncorrelated and of unit variance, so a regression on them is a covariance with them.
    like_sums = likes.T @ factors
    directions = score_directions(item_vectors, basis)
    typical_length = PSEUDO_LIKES * float(np.vdot(like_sums, directions)) / max(likes.nnz, 1)
    like_loadings = (like_sums + typical_length * directions) / users
    like_variances = _unexplained(like_rates * (1 - like_rates), like_loadings)

    rating_baselines, rating_loadings, deviation = _regress_ratings(ratings, factors)
    rating_variances = _unexplained(np.full(len(item_vectors), deviation**2), rating_loadings)

    unrated_rate = PSEUDO_LIKES / (users + 2 * PSEUDO_LIKES)
    return VectorParameters(
        biases=biases,
        mean=mean,
        basis=basis,
        baselines=np.array([like_rates, rating_baselines], np.float32),
        loadings=np.array([like_loadings, rating_loadings], np.float32),
        variances=np.array([like_variances, rating_variances], np.float32),
        deviation=deviation,
        unrated_length=typical_length / users,
        unrated_baselines=np.array([unrated_rate, ratings.data.mean()], np.float32),
        unrated_variances=np.array([unrated_rate, deviation**2], np.float32),
        fold_in=fold_in,
        typical_likes=likes.nnz / users,
        noise=Noise(),
    )


def _principal_components(vectors: Floats32) -> tuple[Floats32, Floats32, Floats32]:
    """The mean [D], a basis [R, D] and factors [U, R] of unit variance: `vectors` are `mean + factors @ basis`."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = vectors - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / len(vectors))
    if not variances[-1] > 0:
        raise InputError("all users have the same vector, so no answer could tell them apart: check the vectors")
    kept = np.flatnonzero(variances > LEAST_RELATIVE_VARIANCE * variances[-1])[::-1][:MOST_FACTORS]
    deviations = np.sqrt(variances[kept])
    basis = (axes[:, kept] * deviations).T
    factors = centred @ (axes[:, kept] / deviations)
    return mean.astype(np.float32), np.ascontiguousarray(basis, np.float32), factors.astype(np.float32)


def _regress_ratings(ratings: csr_array, factors: Floats32) -> tuple[Floats, Floats, float]:
    """The baselines [I] and loadings [I, R] of each item's rating among its raters, and the ratings' deviation."""
    rated = with_values(ratings, np.ones(ratings.nnz))
    counts = rated.sum(axis=0, dtype=np.float64) + PSEUDO_RATINGS
    means = (ratings.sum(axis=0, dtype=np.float64) + PSEUDO_RATINGS * ratings.data.mean(dtype=np.float64)) / counts
    centred = with_values(ratings, ratings.data - means[ratings.indices])
    # An item's raters are taken to spread alike in every direction, which spares a system of equations for each item.
    spreads = rated.T @ np.square(factors).mean(axis=1) + OPINION_RIDGE * factors.shape[1]
    loadings = centred.T @ factors / spreads[:, None]
    raters_factors = rated.T @ factors / counts[:, None]
    return means - (loadings * raters_factors).sum(axis=1), loadings, float(centred.data.std()) or 1.0


def _unexplained(variances: Floats, loadings: Floats) -> Floats:
    return np.asarray(np.maximum(variances - np.square(loadings).sum(axis=1), LEAST_UNEXPLAINED * variances))
