"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.envs.render import RENDER_METADATA, checked_render_mode, render
from coldstart_gym.envs.simulator import Simulator


class ColdStartVectorEnv(VectorEnv[Floats32, Any, Any]):
    """`num_envs` copies of `ColdStartEnv` in one batch. It gives what `SyncVectorEnv` gives, seed for seed."""

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = RENDER_METADATA | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        self.simulator = simulator = Simulator(num_envs, **options)
        self.num_envs, self.model, self.budget = num_envs, simulator.model, simulator.episodes.budget
        self.single_observation_space, self.single_action_space = simulator.observer.space, simulator.action_space
        self.observation_space = batch_space(simulator.observer.space, num_envs)
        self.action_space = batch_space(simulator.action_space, num_envs)
        self._begun, self._everywhere = False, np.ones(num_envs, np.bool_)
        self._waiting = simulator.rows[:0]  # the environments whose episodes have ended

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        """Meet new users, everywhere or where `options["reset_mask"]` is true. Other options are `ColdStartEnv`'s."""
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", self._everywhere))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_ or not (self._begun or chosen.all()):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, and all true at the first reset")
        rows, start = np.flatnonzero(chosen), self.simulator.start_from(options)
        if isinstance(seed, int):
            super().reset(seed=seed)
        if seed is not None:
            self.simulator.seed(seed, rows)
        self.simulator.reset(rows, start)
        self._begun, self._waiting = True, self._waiting[~chosen[self._waiting]]
        return self.simulator.observe(), self._info(chosen)

    def step(self, actions: ArrayLike) -> tuple[Floats32, Floats, Flags, Flags, dict[str, Any]]:
        """Ask one question in each environment."""
        simulator, waiting = self.simulator, self._waiting
        if not self._begun or (len(waiting) and self.autoreset_mode is AutoresetMode.DISABLED):
            raise ResetNeeded("an episode is over or has not begun: call reset() before step()")
        questions = simulator.episodes.checked(actions)
        if len(waiting) < self.num_envs:
            simulator.step(questions)
        rewards, ended = simulator.rewards.copy(), simulator.ended.copy()
        if len(waiting):
            rewards[waiting], ended[waiting] = 0.0, False
            simulator.reset(waiting)
        self._waiting = ended.nonzero()[0]
        if not len(self._waiting):
            info = self._info(self._everywhere)
        elif self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._restart(ended)
        else:
            info = self._info(self._everywhere) | self._outcome(ended)
        return simulator.observe(), rewards, ended, np.zeros(self.num_envs, np.bool_), info

    def action_masks(self) -> Flags:
        """[B, Q] true for a question that has not been asked."""
        return self.simulator.action_masks()

    def render(self) -> tuple[Any, ...]:
        """A frame for each environment."""
        return tuple(render(self.simulator.episodes, row, self.render_mode) for row in range(self.num_envs))

    def _info(self, where: Flags) -> dict[str, Any]:
        episodes = self.simulator.episodes
        return _with_masks(where, action_mask=episodes.mask.copy(), repeated=episodes.repeated.copy())

    def _outcome(self, ended: Flags) -> dict[str, Any]:
        return _with_masks(ended, group=self.simulator.groups * ended, is_success=self.simulator.identified & ended)

    def _restart(self, ended: Flags) -> dict[str, Any]:
        """Reset the ended episodes at once, and return the info that keeps their last step."""
        last = np.fromiter(self.simulator.observe(), object, self.num_envs)
        last[~ended] = None
        final = _with_masks(ended, final_obs=last, final_info=self._info(ended) | self._outcome(ended))
        self.simulator.reset(self._waiting)
        self._waiting = self._waiting[:0]
        return self._info(self._everywhere) | final


def _with_masks(where: Flags, **values: Any) -> dict[str, Any]:
    """Gymnasium's vector info: beside each key stands `_key`, which says for whom it holds."""
    for name in list(values):
        values["_" + name] = where.copy()
    return values
