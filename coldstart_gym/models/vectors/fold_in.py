"""`FoldIn`: a user's vector from everything that they like, by least squares (Hu, Koren and Volinsky 2008, eq. 4)."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.models.vectors.observations import Observations


class FoldIn(NamedTuple):
    """Fits a score of 1 to the liked items, and of 0 to all others.

    Attributes:
        whitening: [D, K] turns the penalised Gram matrix of all item vectors into the identity.
        output: [K, D] from the solution in those coordinates to the user's vector.
        confidence: the weight of a liked item, against 1 for any other. It is above 1.
    """

    whitening: Floats32
    output: Floats32
    confidence: float

    def solutions(self, users: Ints, liked: Ints, item_vectors: Floats32, size: int) -> Floats:
        """[size, K] for a batch in which each of `users` [N] likes the item at that place of `liked` [N]."""
        distinct, rows = np.unique(liked, return_inverse=True)
        # The whitened prior already counts each item once, with a target of 0. These observations add the rest.
        extra = np.full(len(users), self.confidence - 1.0)
        observations = Observations(users, rows, self.confidence / extra, extra)
        return observations.posterior_means(item_vectors[distinct] @ self.whitening, size)
