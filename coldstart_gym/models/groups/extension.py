"""Items that join a group model after its fit. They say nothing about anybody's group."""

from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.models.groups.factors import Factors
from coldstart_gym.models.groups.model import GroupModel


def with_average_items(model: GroupModel, catalogue: Catalogue, popularity: Floats32) -> GroupModel:
    """`model` over a longer `catalogue`. Every group rates a new item like the average item.

    Args:
        popularity: [new items] the share of users who are expected to know each.
    """
    population = model.population
    added = len(popularity)

    def extended(table: Floats, new: Floats | Floats32) -> Floats:
        return np.concatenate([table, np.broadcast_to(new, (model.groups, added, *table.shape[2:]))], axis=1)

    implicit = model.questions.implicit
    changes: dict[str, Any] = {
        "mean": extended(model.mean, popularity if implicit else population.mean.mean(1)),
        "variance": extended(
            model.variance, popularity * (1 - popularity) if implicit else population.variance.mean(1)
        ),
    }
    if model.seen is not None:
        changes["seen"] = extended(model.seen, popularity)
    if model.histogram is not None and population.histogram is not None:
        changes["histogram"] = extended(model.histogram, population.histogram.mean(1))
    if model.factors is not None:
        loadings = np.pad(model.factors.loadings, ((0, 0), (0, added), (0, 0)))
        changes["factors"] = Factors(loadings, model.factors.covariance)
    return model.replace(catalogue=catalogue, **changes)
