"""BLC's factorisation step: group means of low rank, from which a cell deviates as far as its ratings warrant.

    mean[item, group] = offset[group] + item_factors[item] . group_factors[group] + deviation[item, group]

The factors come from alternating ridge least squares on the cells' mean ratings, each weighted by its precision. The
ridge and the deviations' variance are estimated by empirical Bayes, so no setting depends on the data or its scale.
In the shapes below, D is the rank. The items' factors have the items last, as NumPy is slow along a short last axis.
"""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.fitting.groups.tallies import Tally
from coldstart_gym.fitting.small_matrices import invert_in_place

RANK = 4
ROUNDS = 3  # of alternating least squares

# These three are shares of the variance of all ratings.
LEAST_VARIANCE = 1e-4
FIRST_DEVIATION_VARIANCE = 0.02
FIRST_MEAN_VARIANCE = 0.25  # of a cell's mean about its group's offset, before there are factors


@dataclass(frozen=True)
class Means:
    """The cells' shrunken means, and how each rating moves them.

    Take a rating of an item by a member of group g, with a residual of 1. It raises the item's mean in g by
    `leverage[item, g]`, and the item's factors by `shrinkage[item, g] * factor_leverage[item] @ group_factors[g]`. Its
    mean in any other group h follows those factors by the share `shrinkage[item, h]`.

    Attributes:
        mean: [I, G]
        leverage: [I, G]
        factor_leverage: [I, D, D]
        shrinkage: [I, G] the share of a cell's mean that comes from the factors, and not from its own ratings.
        group_factors: [G, D]
        noise_variance: of a rating about its cell's mean.
    """

    mean: Floats
    leverage: Floats
    factor_leverage: Floats
    shrinkage: Floats
    group_factors: Floats
    noise_variance: float


@dataclass(frozen=True)
class _ItemFit:
    """The items' side of the model, given the groups' side.

    Attributes:
        weights: [I, G] the precision of a cell's observed mean about the low-rank prediction.
        factors, covariance: [D, I] and [D, D, I], the posterior of the items' factors.
        residuals: [I, G] the observed means less the low-rank prediction.
        group_factors, deviation_variance: what was given. A cell keeps the share `weights * deviation_variance` of its
            residual as its deviation.
    """

    weights: Floats
    factors: Floats
    covariance: Floats
    residuals: Floats
    group_factors: Floats
    deviation_variance: float


def fit_means(cells: Tally) -> Means:
    """Estimate every cell's mean, the empty ones' too."""
    overall_mean, overall_variance, noise_variance = _overall_moments(cells)
    observed = cells.mean - overall_mean  # an empty cell has no weight, so its value does not matter
    precision = cells.count / noise_variance

    deviation_variance = FIRST_DEVIATION_VARIANCE * overall_variance
    offsets, group_factors = _first_guess(observed, precision, overall_variance)
    items = _fit_items(observed - offsets, precision, group_factors, deviation_variance)
    for _ in range(ROUNDS):
        deviation_variance = max(_deviation_variance(items), LEAST_VARIANCE * overall_variance)
        offsets, group_factors = _fit_groups(observed, items, ridge=1 / overall_variance)
        items = _fit_items(observed - offsets, precision, group_factors, deviation_variance)

    shrinkage = 1 - items.weights * deviation_variance
    prediction_variance = items.covariance.reshape(-1, len(observed)).T @ _outer_products(group_factors.T)
    variance_of_mean = shrinkage * (shrinkage * prediction_variance + deviation_variance)
    return Means(
        mean=cells.mean - shrinkage * items.residuals,
        leverage=variance_of_mean / noise_variance,
        factor_leverage=items.covariance.transpose(2, 0, 1) / noise_variance,
        shrinkage=shrinkage,
        group_factors=group_factors,
        noise_variance=noise_variance,
    )


def _overall_moments(cells: Tally) -> tuple[float, float, float]:
    """The mean and the variance of all ratings, and the variance within cells."""
    ratings = cells.count.sum()
    mean = float(np.vdot(cells.count, cells.mean) / ratings)
    within_cells = cells.scatter.sum()
    between_cells = np.vdot(cells.count, (cells.mean - mean) ** 2)
    variance = float((within_cells + between_cells) / ratings)
    if variance == 0:  # all ratings are equal, and any scale will do
        variance = 1.0

    # One imagined rating at the overall variance keeps this defined where no cell has two.
    degrees_of_freedom = ratings - np.count_nonzero(cells.count > 0)
    noise_variance = float(within_cells + variance) / (degrees_of_freedom + 1)
    return mean, variance, max(noise_variance, LEAST_VARIANCE * variance)


def _first_guess(observed: Floats, precision: Floats, overall_variance: float) -> tuple[Floats, Floats]:
    """Offsets [G], and group factors [G, D] from the leading eigenvectors of the groups' weighted covariance."""
    weights = precision / (1 + precision * overall_variance * FIRST_MEAN_VARIANCE)
    offsets = np.einsum("ig,ig->g", weights, observed) / (np.einsum("ig->g", weights) + 1 / overall_variance)
    weighted = weights * (observed - offsets)
    covariance = weighted.T @ weighted / (weights.T @ weights + overall_variance**-2)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    scales = np.sqrt(np.maximum(eigenvalues[-RANK:], LEAST_VARIANCE * overall_variance))
    return offsets, eigenvectors[:, -RANK:] * scales


def _fit_items(targets: Floats, precision: Floats, group_factors: Floats, deviation_variance: float) -> _ItemFit:
    """Regress each item's `targets` [I, G] on the group factors [G, D], under a standard normal prior."""
    rank = group_factors.shape[1]
    weights = precision / (1 + precision * deviation_variance)
    gram = (_outer_products(group_factors.T) @ weights.T).reshape(rank, rank, -1)
    gram[range(rank), range(rank)] += 1
    covariance = invert_in_place(gram)
    factors = np.einsum("abi,bi->ai", covariance, group_factors.T @ (weights * targets).T)
    residuals = targets - factors.T @ group_factors.T
    return _ItemFit(weights, factors, covariance, residuals, group_factors, deviation_variance)


def _deviation_variance(items: _ItemFit) -> float:
    """MacKay's update: the deviations' sum of squares over their effective degrees of freedom."""
    weighted = items.weights * items.residuals
    # The sum over all cells of the squared weight times the variance of the low-rank prediction.
    explained = np.vdot(_outer_products(items.group_factors.T) @ (items.weights**2).T, items.covariance)
    return float(items.deviation_variance * np.vdot(weighted, weighted) / (items.weights.sum() - explained))


def _fit_groups(observed: Floats, items: _ItemFit, ridge: float) -> tuple[Floats, Floats]:
    """Offsets [G] and group factors [G, D], by regressing each group's `observed` means [I, G] on the item factors.

    Counting the item factors' covariance stops the groups from fitting their noise.
    """
    inputs = np.vstack([np.ones(len(observed)), items.factors])
    size = len(inputs)
    second_moments = _outer_products(inputs)
    second_moments.reshape(size, size, -1)[1:, 1:] += items.covariance
    gram = (second_moments @ items.weights).T.reshape(-1, size, size)
    right_side = (inputs @ (items.weights * observed)).T
    coefficients = np.linalg.solve(gram + ridge * np.eye(size), right_side[..., None])[..., 0]
    return coefficients[:, 0], coefficients[:, 1:]


def _outer_products(columns: Floats) -> Floats:
    """[D * D, N] the outer product of each of the `columns` [D, N] with itself, flattened."""
    return np.asarray(np.multiply(columns[:, None], columns, order="C")).reshape(-1, columns.shape[1])
