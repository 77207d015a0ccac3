"""How ratings are distributed: what a model hands to `Questions` to get the probabilities of the answers."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats


class RatingDistribution(NamedTuple):
    """The ratings of the S items of each of Q questions, under each of H hypotheses about the user.

    Attributes:
        mean, variance: [Q, S, H] of a Gaussian.
        histogram: [H, Q, L] the probability of each rating level for a question's first item, where that is known.
    """

    mean: Floats
    variance: Floats
    histogram: Floats | None = None

    def binned(self, edges: Floats) -> Floats:
        """[Q, E + 1, H] the Gaussians' mass between the `edges` [Q or 1, E, 1], with open bins at both ends."""
        from scipy.special import ndtr

        below = ndtr((edges - self.mean) / np.sqrt(self.variance))
        return np.diff(below, axis=1, prepend=0.0, append=1.0)
