"""`adventure`: how far a list leans towards items that few people know."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError

DEFAULT_ADVENTURE = 0.5  # ranks by the scores as they are
# Scores are divided by relative popularity to this power, times the distance from the default.
ADVENTURE_POWER = 1.4
# Below this share of the greatest popularity an item is no more of a discovery, only less certain to be any good.
LEAST_RELATIVE_POPULARITY = 0.03


def checked_adventure(adventure: Any, popularity: NDArray[Any] | None) -> float:
    """`adventure`, if a model with this `popularity` can rank by it."""
    if not isinstance(adventure, (float, Real)) or not 0 <= adventure <= 1:  # type: ignore[operator]
        raise InputError(f"adventure must be a number from 0 to 1, not {adventure!r}")
    if adventure != DEFAULT_ADVENTURE and popularity is None:
        raise InputError("adventure cannot be set, as this model has no tastes or popularity: fit one to ratings")
    return float(adventure)


def adventure_weights(popularity: NDArray[Any] | None, adventure: float) -> Floats32 | None:
    """[I] how much each item's score counts: 0 favours familiar items, and 1 little-known ones. None for all alike."""
    if popularity is None or adventure == DEFAULT_ADVENTURE:
        return None
    relative = np.maximum(popularity / popularity.max(), LEAST_RELATIVE_POPULARITY)
    return np.asarray(relative ** (ADVENTURE_POWER * (DEFAULT_ADVENTURE - adventure)), np.float32)
