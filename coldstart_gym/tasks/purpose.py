"""What an environment's model tells the agents that are made with it.

An agent's questions depend on which items will be judged, and on the rules. Both are public, and both travel with the
model, so `make_agent(name, env.unwrapped.model, budget)` gives the very agent that the evaluator makes of that name.
"""

import copy
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.interfaces import Task, UserModel
from coldstart_gym.models.stored import StoredModel
from coldstart_gym.tasks.recommend import Recommend

ATTRIBUTE = "_purpose"


class Purpose(NamedTuple):
    """What the questions are for, and how they are put.

    Attributes:
        items: the positions of the items that will be recommended from.
        budget: the turns of an episode, or None outside an environment.
        screen, patience: as in `Episodes`.
    """

    items: Ints
    budget: int | None = None
    screen: int = 1
    patience: float | None = None


def with_purpose(
    model: UserModel, task: Task, budget: int, screen: int = 1, patience: float | None = None
) -> UserModel:
    """The same model, fingerprint and tables, for agents that will be judged by `task` under these rules.

    A model of your own class is returned as it is, because it may change while a copy would not.
    """
    if not isinstance(model, StoredModel):
        return model
    purpose = Purpose(task.items, budget, screen, patience) if isinstance(task, Recommend) else None
    if purpose is None and ATTRIBUTE not in vars(model):
        return model
    told = copy.copy(model)
    vars(told)[ATTRIBUTE] = purpose
    return told


def purpose_of(model: UserModel) -> Purpose:
    """That of an environment's model. Any other model recommends from all its items, and asks one at a time."""
    return vars(model).get(ATTRIBUTE) or Purpose(np.arange(model.items))
