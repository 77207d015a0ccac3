"""The native Gymnasium vector environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, frozen
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.threads import copy_rows
from coldstart_gym.envs.copies import attribute_of_each, cannot_set
from coldstart_gym.envs.render import RENDER_METADATA, checked_render_mode
from coldstart_gym.envs.seeding import implied_seed
from coldstart_gym.envs.setting import Setting, make_setting
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.envs.spaces import batched_action_space
from coldstart_gym.envs.step_limit import DeclaredLimit, DeclaresStepLimit

Info = dict[str, Any]


class ColdStartVectorEnv(DeclaresStepLimit, VectorEnv[Floats32, Any, Any]):
    """`num_envs` copies of `ColdStartEnv` in one batch. It gives what `SyncVectorEnv` gives, seed for seed.

    Args:
        max_episode_steps: truncates each episode after so many steps, as the `TimeLimit` wrapper would.
        copy: whether each call returns new observations and masks. If not, they are read-only arrays that the next
            call overwrites, which is faster.
        keywords: those of the single environment.
    """

    _make_setting: Callable[..., Setting] = staticmethod(make_setting)

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        copy: bool = True,
        **keywords: Any,
    ) -> None:
        setting = self._make_setting(**keywords)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = RENDER_METADATA | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        if isinstance(max_episode_steps, DeclaredLimit):
            max_episode_steps = None
        if max_episode_steps is not None:
            whole_number("max_episode_steps", max_episode_steps, 1)
        self.max_episode_steps = max_episode_steps
        self.simulator = Simulator(setting, num_envs)
        self.num_envs = num_envs
        self.single_observation_space = self.simulator.observation_space
        self.single_action_space = self.simulator.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batched_action_space(len(setting.model.questions), setting.screen, num_envs)
        self.copy = bool(copy)
        self._observations = np.zeros((0 if copy else num_envs, self.simulator.observer.width), np.float32)
        self._begun = False
        self._everywhere = np.ones(num_envs, np.bool_)
        self._no_rows = self.simulator.rows[:0]
        self._waiting = self._no_rows  # the environments whose episodes are over

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, Info]:
        """Meet new users, everywhere or where `options["reset_mask"]` is true. Other options are `ColdStartEnv`'s."""
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", self._everywhere))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_ or not (self._begun or chosen.all()):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, and all true at the first reset")
        rows = np.flatnonzero(chosen)
        start = self.simulator.start_from(options)
        if seed is None:
            seed = implied_seed(self, first_reset=not self._begun)
        elif isinstance(seed, int):
            super().reset(seed=seed)
        if seed is not None:
            self.simulator.seed(seed, rows)
        self.simulator.reset(rows, start)
        self._begun = True
        self._waiting = self._waiting[~chosen[self._waiting]]
        return self._observe(), self._info(chosen)

    def step(self, actions: ArrayLike) -> tuple[Floats32, Floats, Flags, Flags, Info]:
        """Ask one question in each environment. One whose episode is over is reset instead, whatever its action."""
        simulator = self.simulator
        waiting = self._waiting
        if not self._begun or (len(waiting) and self.autoreset_mode is AutoresetMode.DISABLED):
            raise ResetNeeded("an episode is over or has not begun: call reset() before step()")
        if len(waiting) == self.num_envs:
            rewards = np.zeros(self.num_envs)
        else:
            rewards = simulator.step(self._questions(actions))[0].copy()
        if len(waiting):
            rewards[waiting] = 0.0
            simulator.reset(waiting)

        terminated = simulator.episodes.ended.copy()
        if self.max_episode_steps is None:
            truncated = np.zeros(self.num_envs, np.bool_)
            over = terminated
        else:
            truncated = simulator.episodes.turns >= self.max_episode_steps
            over = terminated | truncated
        self._waiting = over.nonzero()[0]
        if not len(self._waiting):
            info = self._info(self._everywhere)
        elif self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._restart(over, terminated)
        else:
            info = self._info(self._everywhere) | self._outcome(terminated)
        return self._observe(), rewards, terminated, truncated, info

    def action_masks(self) -> Flags:
        """[B, screen * Q] true for a question that has not been asked."""
        return self.simulator.action_masks()

    def render(self) -> tuple[Any, ...]:
        """A frame for each environment."""
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each environment's attribute `name`, or the result of calling it if it is a method."""
        attributes = attribute_of_each(self.simulator, self.render_mode, name, range(self.num_envs))
        return tuple(attribute(*args, **kwargs) if callable(attribute) else attribute for attribute in attributes)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each environment's attribute `name`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Nothing can be set."""
        raise cannot_set(name)

    def _questions(self, actions: ArrayLike) -> Ints:
        """The checked actions. Those of the waiting environments are ignored, and so may be anything."""
        if len(self._waiting) and np.shape(actions) == self.action_space.shape:
            usable = np.array(actions, dtype=None if isinstance(actions, np.ndarray) else object)
            usable[self._waiting] = 0
            actions = usable.tolist() if usable.dtype == object else usable
        return self.simulator.episodes.checked(actions)

    def _observe(self) -> Any:
        if self.copy or self.simulator.observes_text:
            return self.simulator.observe()
        self.simulator.observer.advance(self._observations, self.simulator.episodes)
        return frozen(self._observations.view())

    def _info(self, where: Flags) -> Info:
        episodes = self.simulator.episodes
        if where is not self._everywhere:
            return _only_for(where, {"action_mask": copy_rows(episodes.mask), "repeated": episodes.repeated.copy()})
        mask = copy_rows(episodes.mask) if self.copy else frozen(episodes.mask.view())
        return _with_masks(where, {"action_mask": mask, "repeated": episodes.repeated.copy()})

    def _outcome(self, terminated: Flags) -> Info:
        if not terminated.any():
            return {}
        return _only_for(terminated, self.simulator.outcome())

    def _restart(self, over: Flags, terminated: Flags) -> Info:
        """Reset the finished episodes at once, and return the info that keeps their last step."""
        last_observations = np.fromiter(self.simulator.observe(), object, self.num_envs)
        last_observations[~over] = None
        last_info = self._info(over) | self._outcome(terminated)
        self.simulator.reset(self._waiting)
        self._waiting = self._no_rows
        final = _with_masks(over, {"final_obs": last_observations, "final_info": last_info})
        return self._info(self._everywhere) | final


def _only_for(where: Flags, values: Info) -> Info:
    """`_with_masks`, with the other environments' rows of the arrays blanked."""
    if not where.all():
        for array in values.values():
            array[~where] = None if array.dtype == object else 0
    return _with_masks(where, values)


def _with_masks(where: Flags, values: Info) -> Info:
    """Gymnasium's vector info: beside each key stands `_key`, which says for whom it holds."""
    for name in list(values):
        values["_" + name] = where.copy()
    return values
