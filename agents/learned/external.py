"""A user's own policy as an agent."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.learned.stable_baselines import adapt_sb3_model
from coldstart_gym.envs.observations import Observer
from coldstart_gym.envs.text import TEXT, TextObserver
from coldstart_gym.interfaces import UserModel

PolicyFunction = Callable[[Any, Flags], ArrayLike]


class External(Agent):
    """Wraps `policy(observations [B, width], masks [B, Q]) -> actions`: questions [B], or screens [B, screen].

    A policy with memory also has `reset(batch_size)`, which is called before each batch's first question. Within a
    batch, a row stays with its user. A policy's `observation` attribute overrides the layout given here,
    and under `text` its observations are B strings.
    A Stable-Baselines3 model is taken as it is.
    """

    stateless = False

    def __init__(
        self, model: UserModel, budget: int, policy: PolicyFunction, observation: str = "full", screen: int = 1
    ) -> None:
        super().__init__(model, budget)
        if hasattr(policy, "predict") and hasattr(policy, "observation_space"):
            policy = adapt_sb3_model(policy, model, budget, observation, screen)
        _check_policy(policy)
        self.policy = policy
        layout = getattr(policy, "observation", observation)
        self.observer = (
            TextObserver(model, budget, screen) if layout == TEXT else Observer(model, budget, layout, screen)
        )

    def act(self, state: State) -> Ints:
        first_question = state.questions.size == 0
        if first_question and hasattr(self.policy, "reset"):
            self.policy.reset(len(state.mask))
        return np.asarray(self.policy(self.observer.of_state(state), state.mask == 1))

    def screen(self, state: State, size: int) -> Ints:
        """The policy's own screens, where the episode has them."""
        return self.act(state) if state.screen == size else super().screen(state, size)


def accepts(function: Callable[..., Any], *arguments: object, **keywords: object) -> bool:
    """Whether `function` can be called with these arguments, as far as its signature tells."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # a compiled function may have no signature to read
        return True
    return True


def _check_policy(policy: Any) -> None:
    if not callable(policy):
        raise InputError(f"{policy!r} is not an agent: give a function from observations and masks to actions")
    name = getattr(policy, "__name__", type(policy).__name__)
    call = getattr(policy, "forward", policy)  # a torch module takes any arguments, and passes them to `forward`
    if not accepts(call, "observations", "masks"):
        raise InputError(
            f"the agent {name} takes {inspect.signature(call)}: make it take (observations, masks) and return "
            "actions, or take (model, budget, seed) and return an agent"
        )
    if hasattr(policy, "reset") and not accepts(policy.reset, "batch_size"):
        raise InputError(f"{name}.reset takes {inspect.signature(policy.reset)}: write reset(self, batch_size)")
