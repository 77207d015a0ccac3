"""Stable-Baselines3 and sb3-contrib models, live or saved, as policy functions."""

import inspect
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.errors import InputError, require
from coldstart_gym.envs.observations import OBSERVATIONS, Observer
from coldstart_gym.envs.spaces import action_space
from coldstart_gym.interfaces import UserModel


class SB3Policy:
    """Acts deterministically. The network gets masks if it takes them, and its memory if it is recurrent.

    Args:
        learned: an algorithm or its policy. Its observation space tells the layout that it was trained on.
        normaliser: the `VecNormalize` that it was trained under, whose statistics stay as they are.
        observation: the layout to choose if several have that space.
    """

    def __init__(
        self, learned: Any, normaliser: Any, model: UserModel, budget: int, observation: str, screen: int = 1
    ) -> None:
        layouts = [
            layout
            for layout in (observation, *OBSERVATIONS)
            if Observer(model, budget, layout, screen).space == learned.observation_space
        ]
        if not layouts or learned.action_space != action_space(len(model.questions), screen):
            raise InputError(
                f"the {type(learned).__name__} model's spaces are not those of {model.name} in any layout: give the "
                "model that it was trained on or, if a wrapper changed its observations, a function that does the same"
            )
        self.learned = learned
        self.normaliser = normaliser
        self.observation = layouts[0]
        self.screen = screen
        self.takes_masks = "action_masks" in inspect.signature(learned.predict).parameters
        self.memory = None

    def reset(self, batch_size: int) -> None:
        """Forget the last batch of users."""
        self.memory = None

    def __call__(self, observations: Floats32, masks: Flags) -> ArrayLike:
        if self.normaliser is not None:
            observations = self.normaliser.normalize_obs(observations)
        masking = {"action_masks": np.tile(masks, self.screen)} if self.takes_masks else {}
        actions, self.memory = self.learned.predict(observations, self.memory, deterministic=True, **masking)
        return np.asarray(actions)


def adapt_sb3_model(learned: Any, model: UserModel, budget: int, observation: str, screen: int = 1) -> SB3Policy:
    """A model in memory, with its environment's `VecNormalize`. One that has lost that is refused."""
    normaliser = learned.get_vec_normalize_env() if hasattr(learned, "get_vec_normalize_env") else None
    policy = SB3Policy(learned, normaliser, model, budget, observation, screen)
    attributes = vars(learned)
    if normaliser is not None or attributes.get("_last_original_obs") is None:
        return policy

    name = type(learned).__name__
    with_statistics = "load it with env=VecNormalize.load(FILE, ColdStartVecEnv(...))"
    if learned._last_obs is not None:
        if _saw_normalised_observations(attributes):
            raise InputError(f"the {name} model was trained on normalised observations: {with_statistics}")
    elif not _ran_without_vec_normalize(learned, model, budget, policy.observation):
        raise InputError(
            f"the {name} model may have been trained on normalised observations, and giving it an environment has "
            f"erased the record of that: load it without env=, or {with_statistics}"
        )
    return policy


def is_sb3_file(path: str) -> bool:
    """Whether the file is one that a Stable-Baselines3 model's `save` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"data", "policy.pth"} <= set(archive.namelist())
    except (OSError, ValueError, zipfile.BadZipFile):
        return False


def load_sb3_policy(
    path: str, statistics: str | None, model: UserModel, budget: int, observation: str, screen: int = 1
) -> SB3Policy:
    """The policy in a saved model, whatever algorithm trained it. `statistics` is the file of its `VecNormalize`.

    Both files hold pickles, which can run any code.
    """
    save_util = require("stable_baselines3.common.save_util", "train")
    try:
        attributes, weights, _ = save_util.load_from_zip_file(path, device="cpu")
        spaces = (attributes["observation_space"], attributes["action_space"])
        network = attributes["policy_class"](*spaces, lr_schedule=lambda _: 0.0, **attributes["policy_kwargs"])
        network.load_state_dict(weights["policy"])
    except Exception as error:  # unpickling raises whatever the stored classes do
        raise InputError(
            f"cannot load the Stable-Baselines3 model {path} ({error}): load it in Python, and pass it to evaluate"
        ) from error

    normaliser = None if statistics is None else _load_normaliser(statistics, network)
    policy = SB3Policy(network, normaliser, model, budget, observation, screen)
    if normaliser is None and attributes.get("_last_original_obs") is not None:
        if attributes.get("_last_obs") is None:
            raise InputError(
                f"{path} was saved again after loading, which erased whether it saw normalised observations: give "
                f"the file that was saved after training, or its VecNormalize as {path}:statistics=FILE"
            )
        if _saw_normalised_observations(attributes):
            raise InputError(
                f"{path} was trained on normalised observations: add the file that VecNormalize.save wrote, as "
                f"{path}:statistics=FILE"
            )
    return policy


def _load_normaliser(path: str, network: Any) -> Any:
    stored = Path(path).read_bytes()
    try:
        normaliser = pickle.loads(stored)
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a file that VecNormalize.save wrote ({error})") from error
    if not hasattr(normaliser, "normalize_obs") or normaliser.observation_space != network.observation_space:
        raise InputError(f"{path} is not this model's VecNormalize: give the one that it was trained under")
    return normaliser


def _saw_normalised_observations(attributes: Mapping[str, Any]) -> bool:
    """A model keeps its last observations. Normalising makes some entries negative, where the space allows none."""
    return not all(row in attributes["observation_space"] for row in attributes["_last_obs"])


def _ran_without_vec_normalize(learned: Any, model: UserModel, budget: int, layout: str) -> bool:
    """Read from `_last_original_obs`, the only trace that is left once a model has been given a new environment.

    An on-policy algorithm sets that only under `VecNormalize`. An off-policy one always does: under `VecNormalize` to
    the observations after its last step, and otherwise to those before it.
    """
    if not hasattr(learned, "replay_buffer_class"):
        return False
    observations = learned._last_original_obs
    steps = learned.num_timesteps // len(observations)
    if budget == 1 or learned._episode_num != len(observations) * (steps // budget):
        return False  # every turn looks alike, or the episodes had another length
    turn_before_last_step = (steps - 1) % budget
    budget_column = Observer(model, 1, layout).left_offset
    return bool(np.allclose(observations[:, budget_column], 1 - turn_before_last_step / budget))
