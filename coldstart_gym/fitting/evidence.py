"""How far a group's own spread of ratings, and its own seen-rates, count as evidence of that group.

Groups are made by mean ratings. How widely somebody rates, and how much they have seen, are largely personal habits,
and a belief that reads the group into every such answer grows too sure. Validation users decide how much stays.
"""

from functools import cache
from typing import Any, cast

import numpy as np

from coldstart_gym.arrays import Floats
from coldstart_gym.fitting.estimates import tilted
from coldstart_gym.fitting.validators import Validators
from coldstart_gym.model import GroupModel
from coldstart_gym.taste_tables import pooled

KEPT = (1.0, 0.6, 0.3, 0.15, 0.0)


def softened(model: GroupModel, spread: float, seen: float) -> GroupModel:
    """`model` with these shares left of the groups' differences in spread and in seen-rates. The means stay."""
    population, rates = pooled(model), cast(Floats, model.seen)
    common = np.average(model.variance, 0, model.prior[:, None] * rates)
    changes: dict[str, Any] = {
        "variance": spread * model.variance + (1 - spread) * common,
        "seen": seen * rates + (1 - seen) * cast(Floats, population.seen),
    }
    if model.histogram is not None and population.histogram is not None and spread < 1:
        grid, changes["histogram"] = np.linspace(0, 1, model.histogram.shape[2]), spread * model.histogram
        for own, blend in zip(model.histogram, changes["histogram"], strict=True):
            blend += (1 - spread) * tilted(population.histogram[0], grid, own @ grid)
    return model.replace(**changes)


def choose_softening(model: GroupModel, validators: Validators) -> tuple[float, float]:
    """The shares for `softened` under which `model`, fitted without the validators, best foresees their groups."""

    @cache
    def surprise(spread: float, seen: float) -> float:
        turns = validators.interview(softened(model, spread, seen))
        chances = [beliefs.probabilities[validators.rows, validators.labels] for beliefs in turns]
        return -float(np.log(np.add(chances, 1e-9)).sum())

    spread = min(KEPT, key=lambda spread: surprise(spread, 1.0))
    return spread, min(KEPT, key=lambda seen: surprise(spread, seen))
