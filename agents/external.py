"""A user's own policy as an agent."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym.agents.base import Agent, State
from coldstart_gym.arrays import Flags, Floats32, Ints
from coldstart_gym.errors import InputError
from coldstart_gym.model import GroupModel
from coldstart_gym.observations import Observer

PolicyFunction = Callable[[Floats32, Flags], ArrayLike]


class External(Agent):
    """Wraps `policy(observations [B, width], masks [B, Q]) -> actions [B]`.

    A policy with memory also has `reset(batch_size)`, which is called before each batch's first question. Within a
    batch, a row stays with its user. A policy's `observation` attribute overrides the layout given here.
    """

    stateless = False

    def __init__(self, model: GroupModel, budget: int, policy: PolicyFunction, observation: str = "full") -> None:
        super().__init__(model, budget)
        if not callable(policy):
            raise InputError(f"{policy!r} is not an agent: give a function from observations and masks to actions")
        self.policy, self.observer = policy, Observer(model, budget, getattr(policy, "observation", observation))

    def act(self, state: State) -> Ints:
        if not state.questions.size and hasattr(self.policy, "reset"):
            self.policy.reset(len(state.mask))
        return np.asarray(self.policy(self.observer.of_state(state), state.mask == 1))


def import_policy(name: str) -> Any:
    """What `module:name` names, from the current folder or any installed package. A class is instantiated."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the agent {name} ({error}): write it as module:function") from error
    return found() if inspect.isclass(found) else found
