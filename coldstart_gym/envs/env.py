"""The Gymnasium environment."""

import operator
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym.envs.render import RENDER_METADATA, checked_render_mode, render
from coldstart_gym.envs.seeding import implied_seed
from coldstart_gym.envs.setting import Keywords, Setting, make_setting
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.envs.step_limit import DeclaresStepLimit


class ColdStartEnv(DeclaresStepLimit, gym.Env[Floats32, Any]):
    """Ask a new user `budget` questions. `make_setting` describes the keywords.

    An action is a question. A repeated one costs the turn, reveals nothing, and sets `info["repeated"]`.
    The last step's info adds the task's outcome. Values in `info` are NumPy's, which is what TorchRL needs.
    Its flags are arrays without axes, because Gymnasium would batch NumPy's scalar booleans as objects.
    """

    metadata = RENDER_METADATA

    def __init__(self, *, render_mode: str | None = None, **keywords: Unpack[Keywords]) -> None:
        self._set_up(make_setting(**keywords), render_mode)

    def _set_up(self, setting: Setting, render_mode: str | None) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self._play(Simulator(setting, 1))
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        self._has_screens = setting.screen > 1
        self._begun = False
        self._running = False

    def _play(self, simulator: Simulator) -> None:
        """Take a batch of one, and keep views of its only row, which would be slow to make at each step."""
        self.simulator = simulator
        self._question = np.zeros(1, np.int64)
        self._observations = np.zeros((1, simulator.observer.width), np.float32)
        self._observation = self._observations[0]
        self._mask = simulator.episodes.mask[0]
        self._repeated = simulator.episodes.repeated.reshape(())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling and deep copying turn views into arrays of their own, so the views are made again."""
        vars(self).update(state)
        self._play(self.simulator)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        """Meet a new user. `options` may give a `context` or a `prior`, and fix the `group` or the `user`."""
        simulator = self.simulator
        start = simulator.start_from(options) if options else None
        if seed is None:
            seed = implied_seed(self, first_reset=not self._begun)
        else:
            super().reset(seed=seed)
        if seed is not None:
            simulator.seed(seed)
        simulator.reset(simulator.rows, start)
        self._begun = True
        self._running = True
        self._observation.fill(0)
        return self._observe()

    def step(self, action: Any) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        """Ask one question, or show one screen."""
        simulator = self.simulator
        if not self._running:
            raise ResetNeeded("the episode is over or has not begun: call reset() before step()")
        if self._has_screens:
            questions = simulator.episodes.checked([action])
        else:
            try:
                question = operator.index(action)
            except TypeError:
                raise simulator.episodes.out_of_range(action) from None
            if not 0 <= question < len(self._mask):
                raise simulator.episodes.out_of_range(question)
            questions = self._question
            questions[0] = question
        rewards, ended = simulator.step(questions)
        observation, info = self._observe()
        if ended:
            self._running = False
            for name, values in simulator.outcome().items():
                info[name] = values[0, ...] if values.dtype == bool else values[0]
        return observation, rewards.item(), ended > 0, False, info

    def action_masks(self) -> Flags:
        """[screen * Q] true for a question that has not been asked. sb3-contrib looks for this name."""
        return self.simulator.action_masks().ravel()

    def render(self) -> Any:
        """The belief and the answers so far, as text or as an image."""
        if not self._begun:
            raise ResetNeeded("no episode has begun: call reset() before render()")
        return render(self.simulator, 0, self.render_mode)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        """The observation and the info, in new arrays."""
        simulator = self.simulator
        info = {"action_mask": self._mask.copy(), "repeated": self._repeated.copy()}
        if simulator.observes_text:
            return simulator.observe()[0], info
        simulator.observer.write(self._observations, simulator.episodes)
        return self._observation.copy(), info
