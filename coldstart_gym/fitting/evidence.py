"""What, in a model with tastes, still counts as evidence of the group."""

from typing import Any, cast

import numpy as np
from scipy.special import ndtri

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.fitting.groups.estimates import tilted
from coldstart_gym.models.groups.model import GroupModel


def softened(model: GroupModel, spread: float, seen: float) -> GroupModel:
    """`model` with these shares left of the groups' differences in spread and in seen-rates. The means stay.

    Groups are made by mean ratings. How widely somebody rates, and how much they have seen, are largely personal
    habits, and a belief that reads the group into every such answer grows too sure.
    """
    population, rates = model.population, cast(Floats, model.seen)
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


def within_groups(model: GroupModel, loadings: Floats32) -> Floats:
    """[R, R] the taste's covariance, less that of the tastes which best explain the groups' own tables."""
    population, probits = model.population, ndtri(cast(Floats, model.seen).clip(1e-9, 1 - 1e-9))
    gaps = np.hstack([probits - model.prior @ probits, (model.mean - population.mean) / np.sqrt(population.variance)])
    seen = cast(Floats, population.seen)[0]
    flat, identity = loadings.reshape(2 * model.items, -1), np.eye(loadings.shape[2])
    weighted = flat.T * np.r_[4 * seen * (1 - seen), seen]
    centres = np.linalg.solve(weighted @ flat + 1e-3 * identity, weighted @ gaps.T)
    sizes, axes = np.linalg.eigh(identity - centres * model.prior @ centres.T)
    return np.asarray(axes * sizes.clip(0.01) @ axes.T)
