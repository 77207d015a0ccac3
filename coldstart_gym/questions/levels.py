"""Ratings on a grid, such as stars: the one place where a rating is rounded to a level."""

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.jit import kernel


@kernel(lean=True, forceinline=True)
def nearest_level(levels: Floats, rating: float) -> int:
    """The index of the level nearest to `rating`. Half way between two rounds up: 3.5 stars are 4."""
    level = 0
    while level + 1 < len(levels) and 2 * rating >= levels[level] + levels[level + 1]:
        level += 1
    return level


@kernel(lean=True)
def round_to_levels(ratings: Floats, levels: Floats) -> None:
    """Replace each of `ratings` [B] by its nearest level."""
    for row in range(len(ratings)):
        ratings[row] = levels[nearest_level(levels, ratings[row])]
