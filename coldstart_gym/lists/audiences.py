"""`Audiences`: who knows each item, as far as a model can tell."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32


class Audiences(NamedTuple):
    """All that a list needs of a model, beside its scores.

    Attributes:
        popularity: [I] any numbers that are higher for better-known items.
        directions: [I, D] of unit length or zero. Items that the same people like point the same way. D may be 0.
        unrated: [I] whether nobody has rated or bought the item, so that its score is a guess.
    """

    popularity: NDArray[Any]
    directions: Floats32
    unrated: Flags

    @classmethod
    def of(
        cls, popularity: NDArray[Any], vectors: NDArray[Any] | None = None, unrated: Flags | None = None
    ) -> "Audiences":
        """From `vectors` [I, D] of any length, if the model has any."""
        if vectors is None:
            vectors = np.zeros((len(popularity), 0))
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        directions = np.ascontiguousarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
        return cls(popularity, directions, np.zeros(len(popularity), np.bool_) if unrated is None else unrated)

    @property
    def has_directions(self) -> bool:
        """Whether the model can tell which items the same people like."""
        return bool(self.directions.size)

    def overlap(self, first: int, second: int, least: float) -> bool:
        """Whether two items' audiences have a cosine of `least` or more. Where that is unknown, they may have."""
        if not self.has_directions or self.unrated[first] or self.unrated[second]:
            return True
        return bool(self.directions[first] @ self.directions[second] >= least)
