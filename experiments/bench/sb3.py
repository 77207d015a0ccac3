"""How fast the Stable-Baselines3 adapter steps, beside SB3's own `DummyVecEnv`."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

from coldstart_gym._util.errors import require
from coldstart_gym.data.models import ModelLike, load_model


def sb3_rates(model: ModelLike = "netflix-8", num_envs: int = 256, seconds: float = 0.5) -> list[dict[str, Any]]:
    """Steps a second, resets included: a row for stepping alone, and one with `get_action_masks` before each step.

    Each row has `masks`, `num_envs`, `adapter`, `dummy` and their `ratio`. Each rate is timed for about `seconds`.
    """
    from coldstart_gym.sb3 import ColdStartVecEnv

    dummy_class = require("stable_baselines3.common.vec_env", "train").DummyVecEnv
    model = load_model(model)
    faces = (
        ColdStartVecEnv(num_envs=num_envs, model=model),
        dummy_class([lambda: gym.make("ColdStart-v0", model=model)] * num_envs),
    )
    rows = []
    for masks in (False, True):
        adapter, dummy = (_rate(envs, masks, seconds) for envs in faces)
        rows.append(
            {"masks": masks, "num_envs": num_envs, "adapter": adapter, "dummy": dummy, "ratio": adapter / dummy}
        )
    return rows


def _rate(envs: Any, masks: bool, seconds: float) -> float:
    """The median over whole episodes, which leaves out the first one's compiling."""
    get_action_masks = require("sb3_contrib.common.maskable.utils", "train").get_action_masks
    budget, everything = envs.get_attr("budget")[0], np.tile(np.arange(envs.action_space.n), (envs.num_envs, 1))
    actions = np.random.default_rng(0).permuted(everything, axis=1).T[:budget].copy()
    envs.seed(0)
    envs.reset()
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        for turn in actions:
            if masks:
                get_action_masks(envs)
            envs.step(turn)
        times.append(time.perf_counter() - start)
    return float(actions.size / np.median(times))
