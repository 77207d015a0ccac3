"""Differences between groups that say less about a user than they seem to."""

from typing import Any, NamedTuple

import numpy as np

from coldstart_gym.fitting.groups.estimates import tilted
from coldstart_gym.models.groups.model import GroupModel


class Kept(NamedTuple):
    """The shares that stay of the groups' differences in the spread of their ratings, and in their seen-rates."""

    spread: float = 1.0
    seen: float = 1.0


def softened(model: GroupModel, kept: Kept) -> GroupModel:
    """`model` with its groups more alike in spread and in seen-rates. The means stay.

    Groups are made by mean ratings. How widely somebody rates, and how much they have seen, are largely personal
    habits, and a belief that reads the group into every such answer grows too sure.
    """
    if kept == Kept():
        return model
    population = model.population
    assert model.seen is not None
    assert population.seen is not None
    common_variance = np.average(model.variance, 0, model.prior[:, None] * model.seen)
    changes: dict[str, Any] = {
        "variance": kept.spread * model.variance + (1 - kept.spread) * common_variance,
        "seen": kept.seen * model.seen + (1 - kept.seen) * population.seen,
    }
    if model.histogram is not None and population.histogram is not None and kept.spread < 1:
        grid = np.linspace(0, 1, model.histogram.shape[2])
        common = np.stack([tilted(population.histogram[0], grid, own @ grid) for own in model.histogram])
        changes["histogram"] = kept.spread * model.histogram + (1 - kept.spread) * common
    return model.replace(**changes)
