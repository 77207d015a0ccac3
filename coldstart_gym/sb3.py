"""The native Stable-Baselines3 vector environment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.errors import InputError, require
from coldstart_gym.envs.copies import SimulatorFace, attribute_of_each, cannot_set
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.render import checked_render_mode
from coldstart_gym.envs.simulator import Simulator

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices
else:
    VecEnv = require("stable_baselines3.common.vec_env", "train").VecEnv

Infos = list[dict[str, Any]]


class ColdStartVecEnv(SimulatorFace, VecEnv):
    """`num_envs` copies of `ColdStartEnv` in one batch. It gives what `DummyVecEnv` gives, seed for seed.

    Real users are the exception: the environments share each pass over a split.

    Args:
        env_id: a registered id. By default `ColdStart-Recommend-v0` if `ratings` are given, `ColdStart-v0` if only a
            `model` is, and otherwise `ColdStart-Netflix-v0`.
        seed: of the first reset. Environment i gets `seed + i`.
        keywords: those that `gym.make` takes with that id.
    """

    def __init__(
        self,
        env_id: str | None = None,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        if env_id is None and "ratings" in keywords:
            env_id = "ColdStart-Recommend-v0"
        elif env_id is None:
            env_id = "ColdStart-v0" if "model" in keywords else "ColdStart-Netflix-v0"
        self.simulator = Simulator(setting_for(env_id, **keywords), num_envs)
        if self.simulator.observes_text:
            raise InputError("Stable-Baselines3 cannot read text: choose another observation")
        self.num_envs = num_envs
        self.render_mode = checked_render_mode(render_mode)
        super().__init__(num_envs, self.simulator.observer.space, self.simulator.action_space)
        self._begun = False
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Floats32:
        """Meet new users, under the seeds and options that were set since the last reset."""
        simulator = self.simulator
        if len(self._options) != self.num_envs:
            raise InputError(f"there are {len(self._options)} sets of options for {self.num_envs} environments")
        starts = [simulator.start_from(options) for options in self._options]
        simulator.seed(self._seeds)
        if any(self._options):
            for row, start in enumerate(starts):
                simulator.reset(simulator.rows[row : row + 1], start)
        else:
            simulator.reset(simulator.rows)
        self._reset_seeds()
        self._reset_options()
        self._begun = True
        self.reset_infos = self._infos()
        return np.asarray(simulator.observe())

    def step_async(self, actions: np.ndarray) -> None:
        if not self._begun:
            raise ResetNeeded("no episode has begun: call reset() before step()")
        self._questions = self.simulator.episodes.checked(actions)

    def step_wait(self) -> tuple[Floats32, Floats32, Flags, Infos]:
        """Ask one question in each environment. An episode that ends restarts in the same step."""
        simulator = self.simulator
        rewards, ended_count = simulator.step(self._questions)
        ended = simulator.episodes.ended.copy()
        infos = self._infos()
        for info in infos:
            info["TimeLimit.truncated"] = False
        if ended_count:
            rows = np.flatnonzero(ended)
            ended_infos = [infos[row] for row in rows.tolist()]
            for name, values in (simulator.outcome() | {"terminal_observation": simulator.observe()}).items():
                for info, value in zip(ended_infos, values[rows], strict=True):
                    info[name] = value
            simulator.reset(rows)
            self.reset_infos = self._infos()
        return simulator.observe(), rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Flags:
        """[B, screen * Q] true for a question that has not been asked."""
        return self.simulator.action_masks()

    def get_images(self) -> Sequence[Any]:
        return self.env_method("render")

    def env_method(self, method_name: str, *args: Any, indices: "VecEnvIndices" = None, **kwargs: Any) -> list[Any]:
        """Each environment's `action_masks()` or `render()`."""
        if method_name == "action_masks" and indices is None:  # sb3-contrib asks at every step
            return list(self.action_masks())
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def get_attr(self, attr_name: str, indices: "VecEnvIndices" = None) -> list[Any]:
        """Each environment's attribute of that name."""
        return attribute_of_each(self.simulator, self.render_mode, attr_name, self._get_indices(indices))

    def has_attr(self, attr_name: str) -> bool:
        try:
            self.get_attr(attr_name, 0)
        except AttributeError:
            return False
        return True

    def set_attr(self, attr_name: str, value: Any, indices: "VecEnvIndices" = None) -> None:
        raise cannot_set(attr_name)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _infos(self) -> Infos:
        episodes = self.simulator.episodes
        turns = zip(episodes.mask.copy(), episodes.repeated.tolist(), strict=True)
        return [{"action_mask": mask, "repeated": repeated} for mask, repeated in turns]
