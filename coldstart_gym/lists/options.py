"""`ListOptions`: what a shop or a user may choose about a list."""

from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError

DEFAULT_ADVENTURE = 0.5  # ranks by the scores as they are
DEFAULT_VARIETY = 0.5

# Scores are divided by relative popularity to this power, times the distance from the default adventure.
ADVENTURE_POWER = 1.4
# Below this share of the greatest popularity an item is no more of a discovery, only less certain to be any good.
LEAST_RELATIVE_POPULARITY = 0.03


class ListOptions(NamedTuple):
    """The keywords of `Interview` that shape its lists.

    Attributes:
        adventure: from 0, for familiar items, to 1, for those that few people know.
        variety: from 0, for the plain ranking, to 1, for a list that gives up most for being varied.
        repeats: whether what the user has bought and liked may be recommended again.
    """

    adventure: float = DEFAULT_ADVENTURE
    variety: float = DEFAULT_VARIETY
    repeats: bool = False

    def changed(self, popularity: NDArray[Any] | None, **changes: Any) -> Self:
        """With those `changes` that are not None, if a model with this `popularity` can rank by them."""
        options = self
        for name, value in changes.items():
            if value is None or value is getattr(options, name):
                continue
            if name == "repeats":
                if not isinstance(value, bool):
                    raise InputError(f"repeats must be True or False, not {value!r}")
            elif isinstance(value, Real) and 0 <= value <= 1:  # type: ignore[operator]
                value = float(value)
            else:
                raise InputError(f"{name} must be a number from 0 to 1, not {value!r}")
            options = options._replace(**{name: value})
        if options.adventure != DEFAULT_ADVENTURE and popularity is None:
            raise InputError("adventure cannot be set, as this model has no tastes or popularity: fit one to ratings")
        return options

    def unusual(self) -> dict[str, Any]:
        """The options that differ from the defaults, by name."""
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}

    def adventure_weights(self, popularity: NDArray[Any]) -> Floats32:
        """[I] what `adventure` multiplies each item's score by."""
        relative = np.maximum(popularity / popularity.max(), LEAST_RELATIVE_POPULARITY)
        return np.asarray(relative ** (ADVENTURE_POWER * (DEFAULT_ADVENTURE - self.adventure)), np.float32)

    def weighted(self, scores: NDArray[Any], popularity: NDArray[Any]) -> NDArray[Any]:
        """`scores` [..., I] under this `adventure`. A greater weight raises a negative score too."""
        if self.adventure == DEFAULT_ADVENTURE:
            return scores
        weights = self.adventure_weights(popularity)
        return np.asarray(np.where(scores < 0, scores / weights, scores * weights))
