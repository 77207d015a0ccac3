"""What the environments tell about themselves. Those of a vector environment exist only as rows of a batch."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.envs.render import render
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.interfaces import UserModel, Users


class SimulatorFace:
    """The attributes that the single, the vector and the Stable-Baselines3 environment share."""

    simulator: Simulator

    @property
    def setting(self) -> Setting:
        """The model, the users, the task and the rules: what `evaluate_setting` takes."""
        return self.simulator.setting

    @property
    def model(self) -> UserModel:
        """What agents for this environment are made with. It tells them the judged items and the rules."""
        return self.setting.model

    @property
    def users(self) -> Users:
        """Who answers."""
        return self.setting.users

    @property
    def budget(self) -> int:
        """The turns in an episode."""
        return self.setting.budget

    @property
    def instructions(self) -> str:
        """For a language model: the goal, the rules, and every action with its number and title."""
        return self.simulator.text_observer.instructions

    @property
    def item_features(self) -> Floats32:
        """[Q, F] a vector for each action, for policies that score actions."""
        return self.simulator.item_features


def attribute_of_each(simulator: Simulator, render_mode: str | None, name: str, rows: Iterable[int]) -> list[Any]:
    """What the attribute `name` of a `ColdStartEnv` would be for each of `rows`."""
    shared = {
        "model": simulator.setting.model,
        "budget": simulator.setting.budget,
        "setting": simulator.setting,
        "users": simulator.setting.users,
        "observation_space": simulator.observation_space,
        "action_space": simulator.action_space,
        "render_mode": render_mode,
    }
    if name in shared:
        return [shared[name] for _ in rows]
    if name == "item_features":
        return [simulator.item_features for _ in rows]
    if name == "action_masks":
        return [partial(_action_mask, simulator, row) for row in rows]
    if name == "render":
        return [partial(render, simulator, row, render_mode) for row in rows]
    known = ", ".join([*shared, "item_features", "action_masks", "render"])
    raise AttributeError(f"the environments have no attribute {name!r}, only {known}")


def cannot_set(name: str) -> AttributeError:
    """The error for any attempt to set an attribute."""
    return AttributeError(f"cannot set {name!r}: the environments' options are fixed when they are made")


def _action_mask(simulator: Simulator, row: int) -> Any:
    return np.tile(simulator.episodes.mask[row] == 1, simulator.setting.screen)
