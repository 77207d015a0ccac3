"""The best of the items that may be shown."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints


class Ranking(NamedTuple):
    """M items, best first.

    Attributes:
        positions, scores: [M]
        weights: [M] by which the model's own scores have been multiplied.
    """

    positions: Ints
    scores: NDArray[Any]
    weights: NDArray[Any]


def rank(scores: NDArray[Any], allowed: Flags, count: int, weights: Floats32 | None = None) -> Ranking:
    """The `count` best of the `allowed` items [I]. Of equal ones, the earliest in the catalogue.

    Args:
        scores: [I] one user's.
        weights: [I] from `adventure_weights`.
    """
    if weights is not None:
        weights = np.where(scores < 0, 1 / weights, weights)  # so that a greater weight always raises a score
        scores = scores * weights
    if 0 < count < len(scores):
        allowed = allowed & (scores >= np.partition(np.where(allowed, scores, -np.inf), -count)[-count])
    leaders = np.flatnonzero(allowed)
    positions = leaders[np.argsort(-scores[leaders], kind="stable")[:count]]
    return Ranking(positions, scores[positions], np.ones(len(positions)) if weights is None else weights[positions])
