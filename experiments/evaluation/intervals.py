"""Means with 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z_95 = 1.959964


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
    given = np.asarray(values)
    if not given.size:
        return Estimate(np.nan, np.nan, np.nan)
    shares = np.ones(len(given)) if weights is None else np.asarray(weights, dtype=np.float64)
    mean, shares = float(np.average(given, weights=shares)), shares / shares.sum()
    users = 1 / float(shares @ shares)
    if given.dtype == np.bool_:
        pull = Z_95**2 / users
        centre = (mean + pull / 2) / (1 + pull)
        margin = (pull * (max(mean * (1 - mean), 0) + pull / 4)) ** 0.5 / (1 + pull)
        return Estimate(mean, max(0.0, min(mean, centre - margin)), min(1.0, max(mean, centre + margin)))
    variance = float(shares**2 @ (given - mean) ** 2) * users / (users - 1) if users > 1 else np.nan
    return Estimate(mean, mean - Z_95 * variance**0.5, mean + Z_95 * variance**0.5)
