"""BLC's factorisation step: group means of low rank, from which a cell deviates as far as its ratings warrant.

    mean[item, group] = offset[group] + item_factors[item] . group_factors[group] + deviation[item, group]

The factors come from alternating ridge least squares on the cells' mean ratings, each weighted by its precision. The
ridge and the deviations' variance are estimated by empirical Bayes, so no setting depends on the data or its scale.
In the shapes below, D is the rank.
"""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.fitting.groups.tallies import Tally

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
    `leverage[item, g]`, and in any other group h by `shrinkage[item, h] * factor_leverage[item, g] @ group_factors[h]`.

    Attributes:
        mean: [I, G]
        leverage: [I, G]
        factor_leverage: [I, G, D] how far such a rating moves the item's factors.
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
        factors, covariance: [I, D] and [I, D, D], the posterior of the items' factors.
        residuals: [I, G] the observed means less the low-rank prediction.
        prediction_variance: [I, G] of that prediction.
        own_share: [I, G] the share of its residual that a cell keeps as its deviation.
    """

    weights: Floats
    factors: Floats
    covariance: Floats
    residuals: Floats
    prediction_variance: Floats
    own_share: Floats


def fit_means(cells: Tally) -> Means:
    """Estimate every cell's mean, the empty ones' too."""
    overall_mean, overall_variance, noise_variance = _overall_moments(cells)
    observed = np.where(cells.count > 0, cells.mean - overall_mean, 0)
    precision = cells.count / noise_variance

    deviation_variance = FIRST_DEVIATION_VARIANCE * overall_variance
    offsets, group_factors = _first_guess(observed, precision, overall_variance)
    items = _fit_items(observed - offsets, precision, group_factors, deviation_variance)
    for _ in range(ROUNDS):
        deviation_variance = max(_deviation_variance(items), LEAST_VARIANCE * overall_variance)
        offsets, group_factors = _fit_groups(observed, items, ridge=1 / overall_variance)
        items = _fit_items(observed - offsets, precision, group_factors, deviation_variance)

    shrinkage = 1 - items.own_share
    variance_of_mean = shrinkage**2 * items.prediction_variance + shrinkage * deviation_variance
    return Means(
        mean=overall_mean + observed - shrinkage * items.residuals,
        leverage=variance_of_mean / noise_variance,
        factor_leverage=(group_factors @ items.covariance) * (shrinkage / noise_variance)[..., None],
        shrinkage=shrinkage,
        group_factors=group_factors,
        noise_variance=noise_variance,
    )


def _overall_moments(cells: Tally) -> tuple[float, float, float]:
    """The mean and the variance of all ratings, and the variance within cells."""
    ratings = cells.count.sum()
    mean = float((cells.count * cells.mean).sum() / ratings)
    within_cells = cells.scatter.sum()
    between_cells = (cells.count * (cells.mean - mean) ** 2).sum()
    variance = float((within_cells + between_cells) / ratings)
    if variance == 0:  # all ratings are equal, and any scale will do
        variance = 1.0

    # One imagined rating at the overall variance keeps this defined where no cell has two.
    degrees_of_freedom = ratings - np.count_nonzero(cells.count)
    noise_variance = float(within_cells + variance) / (degrees_of_freedom + 1)
    return mean, variance, max(noise_variance, LEAST_VARIANCE * variance)


def _first_guess(observed: Floats, precision: Floats, overall_variance: float) -> tuple[Floats, Floats]:
    """Offsets [G], and group factors [G, D] from the leading eigenvectors of the groups' weighted covariance."""
    weights = precision / (1 + precision * overall_variance * FIRST_MEAN_VARIANCE)
    offsets = (weights * observed).sum(axis=0) / (weights.sum(axis=0) + 1 / overall_variance)
    weighted = weights * (observed - offsets)
    covariance = weighted.T @ weighted / (weights.T @ weights + overall_variance**-2)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    scales = np.sqrt(np.maximum(eigenvalues[-RANK:], LEAST_VARIANCE * overall_variance))
    return offsets, eigenvectors[:, -RANK:] * scales


def _fit_items(targets: Floats, precision: Floats, group_factors: Floats, deviation_variance: float) -> _ItemFit:
    """Regress each item's `targets` [I, G] on the group factors [G, D], under a standard normal prior."""
    rank = group_factors.shape[1]
    weights = precision / (1 + precision * deviation_variance)
    group_products = _outer_products(group_factors)
    covariance = np.asarray(np.linalg.inv((weights @ group_products).reshape(-1, rank, rank) + np.eye(rank)))
    factors = np.einsum("ijk,ik->ij", covariance, (weights * targets) @ group_factors)
    return _ItemFit(
        weights=weights,
        factors=factors,
        covariance=covariance,
        residuals=targets - factors @ group_factors.T,
        prediction_variance=covariance.reshape(len(covariance), -1) @ group_products.T,
        own_share=weights * deviation_variance,
    )


def _deviation_variance(items: _ItemFit) -> float:
    """MacKay's update: the deviations' sum of squares over their effective degrees of freedom."""
    deviations = items.own_share * items.residuals
    degrees_of_freedom = (items.own_share * (1 - items.weights * items.prediction_variance)).sum()
    return float((deviations**2).sum() / degrees_of_freedom)


def _fit_groups(observed: Floats, items: _ItemFit, ridge: float) -> tuple[Floats, Floats]:
    """Offsets [G] and group factors [G, D], by regressing each group's `observed` means [I, G] on the item factors.

    Counting the item factors' covariance stops the groups from fitting their noise.
    """
    inputs = np.column_stack([np.ones(len(items.factors)), items.factors])
    size = inputs.shape[1]
    second_moments = _outer_products(inputs).reshape(-1, size, size)
    second_moments[:, 1:, 1:] += items.covariance
    gram = (items.weights.T @ second_moments.reshape(len(inputs), -1)).reshape(-1, size, size)
    right_side = (items.weights * observed).T @ inputs
    coefficients = np.linalg.solve(gram + ridge * np.eye(size), right_side[..., None])[..., 0]
    return coefficients[:, 0], coefficients[:, 1:]


def _outer_products(rows: Floats) -> Floats:
    """[N, D * D] the outer product of each of the `rows` [N, D] with itself, flattened."""
    return np.asarray(np.einsum("ij,ik->ijk", rows, rows)).reshape(len(rows), -1)
