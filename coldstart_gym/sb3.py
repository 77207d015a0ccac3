"""The native Stable-Baselines3 vector environment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.errors import InputError, one_of, require
from coldstart_gym.envs.registration import FAMILIES
from coldstart_gym.envs.render import checked_render_mode, render
from coldstart_gym.envs.simulator import Simulator

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices
else:
    VecEnv = require("stable_baselines3.common.vec_env", "train").VecEnv

Infos = list[dict[str, Any]]
_SHARED = ("model", "budget", "observation_space", "action_space", "render_mode", "action_masks")


class ColdStartVecEnv(VecEnv):
    """`num_envs` copies of `ColdStartEnv` in one batch. It gives what `DummyVecEnv` gives, seed for seed.

    Args:
        env_id: a registered id. By default `ColdStart-Netflix-v0`, or `ColdStart-v0` if `model` is given.
        seed: of the first reset. Environment i gets `seed + i`.
        options: the keywords of `gym.make`, which `Simulator` lists.
    """

    def __init__(
        self,
        env_id: str | None = None,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        env_id = env_id or ("ColdStart-v0" if "model" in options else "ColdStart-Netflix-v0")
        family = FAMILIES[one_of("env_id", str(env_id).removeprefix("coldstart_gym:"), FAMILIES)]
        self.simulator = simulator = Simulator(num_envs, family=family, **options)
        self.model, self.budget = simulator.model, simulator.episodes.budget
        self.num_envs, self.render_mode = num_envs, checked_render_mode(render_mode)
        super().__init__(num_envs, simulator.observer.space, simulator.action_space)
        self._begun = False
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Floats32:
        """Meet new users, under the seeds and options that were set since the last reset."""
        simulator = self.simulator
        if len(self._options) != self.num_envs:
            raise InputError(f"there are {len(self._options)} sets of options for {self.num_envs} environments")
        starts = [simulator.start_from(options) for options in self._options] if any(self._options) else []
        simulator.seed(self._seeds)
        for row, start in enumerate(starts):
            simulator.reset(simulator.rows[row : row + 1], start)
        if not starts:
            simulator.reset(simulator.rows)
        self._reset_seeds()
        self._reset_options()
        self._begun, self.reset_infos = True, self._infos()
        return simulator.observe()

    def step_async(self, actions: np.ndarray) -> None:
        if not self._begun:
            raise ResetNeeded("no episode has begun: call reset() before step()")
        self._questions = self.simulator.episodes.checked(actions)

    def step_wait(self) -> tuple[Floats32, Floats32, Flags, Infos]:
        """Ask one question in each environment. All episodes end together, and restart in the same step."""
        simulator = self.simulator
        simulator.step(self._questions)
        rewards, ended, infos = simulator.rewards.astype(np.float32), simulator.ended.copy(), self._infos()
        for info in infos:
            info["TimeLimit.truncated"] = False
        if ended[0]:
            outcomes = zip(simulator.groups.tolist(), simulator.identified.tolist(), simulator.observe(), strict=True)
            for info, outcome in zip(infos, outcomes, strict=True):
                info["group"], info["is_success"], info["terminal_observation"] = outcome
            simulator.reset(simulator.rows)
            self.reset_infos = self._infos()
        return simulator.observe(), rewards, ended, infos

    def action_masks(self) -> Flags:
        """[B, Q] true for a question that has not been asked."""
        return self.simulator.action_masks()

    def get_images(self) -> Sequence[Any]:
        return self.env_method("render")

    def env_method(self, method_name: str, *args: Any, indices: "VecEnvIndices" = None, **kwargs: Any) -> list[Any]:
        """Each environment's `action_masks()` or `render()`."""
        rows = self._get_indices(indices)
        if method_name == "action_masks":
            return list(self.action_masks() if indices is None else self.action_masks()[list(rows)])
        if method_name == "render":
            return [render(self.simulator.episodes, row, self.render_mode) for row in rows]
        raise AttributeError(f"the environments have no method {method_name!r}, only action_masks and render")

    def get_attr(self, attr_name: str, indices: "VecEnvIndices" = None) -> list[Any]:
        """An attribute that all the environments share, once for each."""
        if attr_name not in _SHARED:
            raise AttributeError(f"the environments have no attribute {attr_name!r}, only {', '.join(_SHARED)}")
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: "VecEnvIndices" = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the environments' options are fixed when they are made")

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _infos(self) -> Infos:
        episodes = self.simulator.episodes
        turns = zip(episodes.mask.copy(), episodes.repeated.tolist(), strict=True)
        return [{"action_mask": mask, "repeated": repeated} for mask, repeated in turns]
