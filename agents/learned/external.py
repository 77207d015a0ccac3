"""A user's own policy as an agent."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.envs.observations import OBSERVATIONS, Observer
from coldstart_gym.models.groups.model import GroupModel

PolicyFunction = Callable[[Floats32, Flags], ArrayLike]


class External(Agent):
    """Wraps `policy(observations [B, width], masks [B, Q]) -> actions [B]`.

    A policy with memory also has `reset(batch_size)`, which is called before each batch's first question. Within a
    batch, a row stays with its user. A policy's `observation` attribute overrides the layout given here.
    A Stable-Baselines3 model is taken as it is.
    """

    stateless = False

    def __init__(self, model: GroupModel, budget: int, policy: PolicyFunction, observation: str = "full") -> None:
        super().__init__(model, budget)
        if hasattr(policy, "predict") and hasattr(policy, "observation_space"):
            policy = SB3Policy(policy, model, budget, observation)
        if not callable(policy):
            raise InputError(f"{policy!r} is not an agent: give a function from observations and masks to actions")
        self.policy, self.observer = policy, Observer(model, budget, getattr(policy, "observation", observation))

    def act(self, state: State) -> Ints:
        if not state.questions.size and hasattr(self.policy, "reset"):
            self.policy.reset(len(state.mask))
        return np.asarray(self.policy(self.observer.of_state(state), state.mask == 1))


class SB3Policy:
    """A Stable-Baselines3 or sb3-contrib model as a policy function. It acts deterministically.

    The model's observation space tells its layout. It gets masks if it takes them, its memory if it is recurrent, and
    observations scaled by its environment's `VecNormalize`, whose statistics stay as they are.
    """

    def __init__(self, learned: Any, model: GroupModel, budget: int, observation: str) -> None:
        layouts = (observation, *OBSERVATIONS)  # where two have the same space, the caller's wins
        fitting = [name for name in layouts if Observer(model, budget, name).space == learned.observation_space]
        if not fitting or getattr(learned.action_space, "n", None) != model.feedback.questions:
            raise InputError(
                f"the {type(learned).__name__} model's spaces are not those of {model.name} in any layout: give the "
                "model that it was trained on or, if a wrapper changed its observations, a function that does the same"
            )
        self.learned, self.observation, self.memory = learned, fitting[0], None
        self.masked = "action_masks" in inspect.signature(learned.predict).parameters
        self.normaliser = learned.get_vec_normalize_env() if hasattr(learned, "get_vec_normalize_env") else None
        if self.normaliser is None and _was_normalised(learned):
            raise InputError(
                f"the {type(learned).__name__} model was trained on normalised observations: load it with "
                "env=VecNormalize.load(FILE, ColdStartVecEnv(...))"
            )

    def reset(self, users: int) -> None:
        self.memory = None

    def __call__(self, observations: Floats32, masks: Flags) -> ArrayLike:
        if self.normaliser is not None:
            observations = self.normaliser.normalize_obs(observations)
        masking = {"action_masks": masks} if self.masked else {}
        actions, self.memory = self.learned.predict(observations, self.memory, deterministic=True, **masking)
        return np.asarray(actions)


def _was_normalised(learned: Any) -> bool:
    """A saved model leaves its `VecNormalize` behind, but keeps traces of it in its last observations."""
    if getattr(learned, "_last_obs", None) is not None:
        return not all(row in learned.observation_space for row in learned._last_obs)
    # Loading it with an environment clears those. An on-policy model holds the raw ones only if it normalised.
    return hasattr(learned, "rollout_buffer") and learned._last_original_obs is not None


def import_policy(name: str) -> Any:
    """What `module:name` names, from the current folder or any installed package. A class is instantiated."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the agent {name} ({error}): write it as module:function") from error
    return found() if inspect.isclass(found) else found
