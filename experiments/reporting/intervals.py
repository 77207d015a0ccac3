"""Means, medians and differences with 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z_95 = 1.959964
LEAST_FOR_A_MEDIAN = 6


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        return f"{self.mean:{spec}} ± {self.margin:{spec.lstrip('+')}}"


def mean_interval(values: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The weighted mean of one value a user. For a paired comparison, pass each user's difference.

    Booleans get Wilson's interval, which stays honest near 0 and 1; other values get the normal one.
    """
    values = np.asarray(values)
    if values.size == 0:
        return Estimate(np.nan, np.nan, np.nan)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=np.float64)
    mean = float(np.average(values, weights=weights))
    shares = weights / weights.sum()
    effective_users = 1 / float(shares @ shares)  # Kish's effective sample size
    if values.dtype == np.bool_:
        return _wilson_interval(mean, effective_users)
    if effective_users <= 1:
        return Estimate(mean, np.nan, np.nan)
    variance = float(shares**2 @ (values - mean) ** 2) * effective_users / (effective_users - 1)
    margin = Z_95 * variance**0.5
    return Estimate(mean, mean - margin, mean + margin)


def median_interval(values: ArrayLike) -> Estimate:
    """The median, between the two values that enclose the true one in at least 95% of samples. That takes six."""
    ordered = np.sort(np.asarray(values, dtype=np.float64))
    count = len(ordered)
    if count < LEAST_FOR_A_MEDIAN:
        return Estimate(float(np.median(ordered)) if count else np.nan, np.nan, np.nan)
    # The number of values below the true median is binomial.
    rank = max(int((count + 1 - Z_95 * count**0.5) / 2), 1)
    return Estimate(float(np.median(ordered)), float(ordered[rank - 1]), float(ordered[count - rank]))


def difference_interval(first: Estimate, second: Estimate) -> Estimate:
    """`first` less `second`, from separate users. Lopsided intervals stay so, as in Newcombe's method for shares."""
    difference = first.mean - second.mean
    below = float(np.hypot(first.mean - first.low, second.high - second.mean))
    above = float(np.hypot(first.high - first.mean, second.mean - second.low))
    return Estimate(difference, difference - below, difference + above)


def _wilson_interval(rate: float, users: float) -> Estimate:
    z_squared_per_user = Z_95**2 / users
    variance = max(rate * (1 - rate), 0)
    centre = (rate + z_squared_per_user / 2) / (1 + z_squared_per_user)
    margin = (z_squared_per_user * (variance + z_squared_per_user / 4)) ** 0.5 / (1 + z_squared_per_user)
    # Rounding must not leave the rate outside its own interval.
    low = max(0.0, min(rate, centre - margin))
    high = min(1.0, max(rate, centre + margin))
    return Estimate(rate, low, high)
