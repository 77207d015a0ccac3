"""The generator behind the embedded `netflix-G` models. None of their numbers is Netflix's.

The recipes match the difficulty of the authors' tables, and not their cells. Below is the accuracy after 5, 10 and 25
questions, as synthetic / authors' table: the low-variance estimate on 8,000 users of seed 0, each within 0.007. The
plain rule asks the question with the least `sum of sqrt(p_g p_h) * overlap`, without `greedy`'s refinements.

| groups | `random`, 5 | 10 | 25 | plain rule, 5 | 10 | 25 |
|---|---|---|---|---|---|---|
| 4 | 0.782 / 0.789 | 0.917 / 0.928 | 0.993 / 0.996 | 0.988 / 0.981 | 0.999 / 0.999 | 1.000 / 1.000 |
| 8 | 0.604 / 0.592 | 0.794 / 0.794 | 0.958 / 0.968 | 0.908 / 0.897 | 0.984 / 0.992 | 0.999 / 1.000 |
| 16 | 0.390 / 0.387 | 0.597 / 0.598 | 0.869 / 0.871 | 0.748 / 0.735 | 0.930 / 0.928 | 0.995 / 0.996 |
| 32 | 0.245 / 0.244 | 0.417 / 0.417 | 0.705 / 0.718 | 0.489 / 0.505 | 0.731 / 0.719 | 0.919 / 0.925 |
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from coldstart_gym.models.groups.model import GroupModel

QUALITY = 0.6  # these two are standard deviations, on the logit scale of a rating
QUIRK = 0.15
NOISE_SPREAD = 0.2  # of a cell's log-variance
RANK = 8


class Recipe(NamedTuple):
    """One model's settings. The last four were set so that it is as hard as the paper's table of that size."""

    items: int
    taste: float  # the standard deviation of a group's taste for an item
    generosity: float  # that of a group's offset
    mainstream: float  # 0 if all groups have tastes as strong; near 1 if some have hardly any
    decay: float  # the weight of each taste dimension against the one before


RECIPES = {
    4: Recipe(130, 0.78, 0.63, 0.64, 0.79),
    8: Recipe(378, 0.83, 0.73, 0.53, 0.61),
    16: Recipe(682, 0.77, 0.80, 0.46, 0.71),
    32: Recipe(624, 0.72, 0.41, 1.00, 0.80),
}


def synthetic_netflix(groups: int, recipe: Recipe | None = None) -> GroupModel:
    """Ratings from 1 to 5: an item's quality, plus a group's generosity, plus its low-rank taste for the item."""
    items, taste, generosity, mainstream, decay = recipe or RECIPES[groups]
    rng = np.random.default_rng(groups)
    ranks = (np.arange(groups) + 0.5) / groups
    weights = decay ** np.arange(RANK)
    tastes = rng.standard_normal((groups, RANK)) * weights / np.linalg.norm(weights)
    leaning = taste * tastes @ rng.standard_normal((RANK, items)) + QUIRK * rng.standard_normal((groups, items))
    leaning *= 1 + mainstream * (2 * rng.permutation(ranks)[:, None] - 1)
    liking = expit(rng.normal(0.2, QUALITY, items) + generosity * ndtri(ranks)[:, None] + leaning)
    # As with real stars, people agree most at the two ends of the scale.
    variance = (0.15 + 4 * liking * (1 - liking)) * rng.lognormal(0, NOISE_SPREAD, (groups, items))
    return GroupModel(
        (1 + 4 * liking).round(4),
        variance.round(4),
        scale=(1, 5),
        name=f"netflix-{groups}",
        origin="synthetic, as hard as the paper's Netflix table; not Netflix's data",
    )
