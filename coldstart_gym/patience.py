"""Users who leave early: the sooner, the more turns they could not answer."""

import math
from numbers import Real

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import mix, uniform

MAX_PATIENCE = 1000
TAIL_DEVIATIONS = 10  # the table of tolerances reaches this far above their mean
KEY_SALT = 0x5851F42D4C957F2D  # keeps a user's tolerance apart from the other draws under the same key


class Patience:
    """A user leaves at their n-th unanswered turn. Nobody is told n, which is 1 + Poisson(`mean` - 1).

    A turn is unanswered if the user does not know the item, does not choose it, taps no tile of a screen, or has
    been asked the same before.
    """

    def __init__(self, mean: float) -> None:
        if isinstance(mean, bool) or not isinstance(mean, Real) or not 1 <= float(mean) <= MAX_PATIENCE:
            raise InputError(
                f"patience must be the mean number of unanswered turns at which a user leaves, from 1 to "
                f"{MAX_PATIENCE:,}, or None for users who stay: not {mean!r}"
            )
        self.mean: float = float(mean)
        shares = _poisson_probabilities(self.mean - 1)
        self._cumulative: Floats = shares.cumsum()
        remaining = shares[::-1].cumsum()[::-1]
        self._hazards: Floats = np.divide(shares, remaining, out=np.ones(len(shares)), where=remaining > 0)

    def tolerances(self, keys: Keys, stayed_through: Ints | None = None) -> Ints:
        """[B] the number of unanswered turns at which the user of each random key leaves.

        Args:
            stayed_through: [B] so many unanswered turns are known not to have sent each user away.
        """
        quantiles = _quantiles(keys)
        if stayed_through is not None:
            gone = np.append(0, self._cumulative).take(stayed_through, mode="clip")
            quantiles = gone + (1 - gone) * quantiles
        return 1 + np.searchsorted(self._cumulative, quantiles, side="right")

    def leaving_probability(self, unanswered: Ints) -> Floats:
        """The probability that one more unanswered turn sends away a user who has stayed through so many."""
        return self._hazards.take(unanswered, mode="clip")


def _poisson_probabilities(rate: float) -> Floats:
    if rate == 0:
        return np.ones(1)
    counts = range(math.ceil(rate + TAIL_DEVIATIONS * (math.sqrt(rate) + 1)))
    return np.exp([count * math.log(rate) - rate - math.lgamma(count + 1) for count in counts])


@kernel
def _quantiles(keys: Keys) -> Floats:
    quantiles = np.empty(len(keys))
    for row in range(len(keys)):
        quantiles[row] = uniform(mix(keys[row] ^ np.uint64(KEY_SALT)))
    return quantiles
