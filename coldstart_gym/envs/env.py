"""The Gymnasium environment."""

import operator
from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym.envs.render import RENDER_METADATA, checked_render_mode, render
from coldstart_gym.envs.simulator import Simulator


class ColdStartEnv(gym.Env[Floats32, Any]):
    """Find a new user's group by asking `budget` questions. `Simulator` lists the options.

    An action is a question. A repeated one costs the turn, reveals nothing, and sets `info["repeated"]`.
    The last step's info adds the true `group`, and `is_success`.
    """

    metadata = RENDER_METADATA

    def __init__(self, *, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.simulator = Simulator(1, **options)
        self.model, self.budget = self.simulator.model, self.simulator.episodes.budget
        self.observation_space, self.action_space = self.simulator.observer.space, self.simulator.action_space
        self._question = np.zeros(1, np.int64)
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        """Meet a new user. `options` may fix the true `group`, and give a `context` or a `prior`."""
        simulator = self.simulator
        start = simulator.start_from(options)
        if seed is not None:
            super().reset(seed=seed)
            simulator.seed(seed)
        simulator.reset(simulator.rows, start)
        self._running = True
        return simulator.observe()[0], {"action_mask": simulator.episodes.mask[0].copy(), "repeated": False}

    def step(self, action: SupportsIndex) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        """Ask one question."""
        simulator, episodes = self.simulator, self.simulator.episodes
        if not self._running:
            raise ResetNeeded("the episode is over or has not begun: call reset() before step()")
        try:
            question = operator.index(action)
        except TypeError:
            raise episodes.out_of_range(action) from None
        if not 0 <= question < episodes.mask.size:
            raise episodes.out_of_range(question)
        self._question[0] = question
        simulator.step(self._question)
        ended = simulator.ended.item()
        info = {"action_mask": episodes.mask[0].copy(), "repeated": episodes.repeated.item()}
        if ended:
            self._running = False
            info["group"], info["is_success"] = simulator.groups.item(), simulator.identified.item()
        return simulator.observe()[0], simulator.rewards.item(), ended, False, info

    def action_masks(self) -> Flags:
        """[Q] true for a question that has not been asked. sb3-contrib looks for this name."""
        return self.simulator.action_masks().ravel()

    def render(self) -> Any:
        """The belief and the answers so far, as text or as an image."""
        return render(self.simulator.episodes, 0, self.render_mode)
