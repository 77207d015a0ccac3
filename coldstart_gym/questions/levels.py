"""Ratings on a grid, such as stars: the one place where a rating is rounded to a level."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel


@kernel(lean=True, forceinline=True)
def nearest_level(levels: Floats, rating: float) -> int:
    """The index of the level nearest to `rating`. Half way between two rounds up: 3.5 stars are 4."""
    level = 0
    while level + 1 < len(levels) and 2 * rating >= levels[level] + levels[level + 1]:
        level += 1
    return level


@kernel
def nearest_levels(levels: Floats, ratings: Floats) -> Ints:
    """[B] `nearest_level` of each rating [B]."""
    indices = np.empty(len(ratings), np.int64)
    for row in range(len(ratings)):
        indices[row] = nearest_level(levels, ratings[row])
    return indices
