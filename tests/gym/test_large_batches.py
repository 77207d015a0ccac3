"""A vector environment gives the same steps whether it is cut into blocks or not, and with or without `copy`."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from coldstart_gym._util import threads
from coldstart_gym.envs import observations, simulator
from coldstart_gym.tasks import recommend

ENVS = 23
GROUPS = "ColdStart-Netflix-v0"
SETTINGS = [
    (GROUPS, {}),
    (GROUPS, {"observation": "answers", "answers": "stars", "reward": "confidence"}),
    (GROUPS, {"observation": "history", "autoreset_mode": "SameStep", "max_episode_steps": 2}),
    ("ColdStart-Jester-v0", {"autoreset_mode": "SameStep"}),
    ("ColdStart-Books-v0", {}),
    ("ColdStart-Books-v0", {"screen": 2, "patience": 2, "reward": "dense"}),
]


def steps(env_id, **keywords):
    """Copies of all that some episodes return, with a reset of every third environment on the way."""
    envs = gym.make_vec(env_id, ENVS, budget=3, **keywords)
    envs.action_space.seed(0)
    returned = [copy.deepcopy(envs.reset(seed=0))]
    for step in range(10):
        returned.append(copy.deepcopy((*envs.step(envs.action_space.sample()), envs.action_masks())))
        if step == 4:
            returned.append(copy.deepcopy(envs.reset(options={"reset_mask": np.arange(ENVS) % 3 == 0})))
    for *_, info in [parts[:5] for parts in returned]:
        if "final_obs" in info:
            info["final_obs"] = list(info["final_obs"])
    return returned


@pytest.mark.parametrize(("env_id", "keywords"), SETTINGS)
@pytest.mark.parametrize("cores", [1, 2])
def test_blocks_change_no_step(env_id, keywords, cores, monkeypatch):
    whole = steps(env_id, **keywords)
    monkeypatch.setattr(threads, "_cores", lambda: cores)
    monkeypatch.setattr(threads, "BYTES_PER_BLOCK", 1000)
    monkeypatch.setattr(simulator, "ENVS_PER_BLOCK", 5)
    monkeypatch.setattr(observations, "ROWS_PER_BLOCK", 7)
    monkeypatch.setattr(recommend, "USERS_PER_BLOCK", 12)
    np.testing.assert_equal(steps(env_id, **keywords), whole)
    np.testing.assert_equal(steps(env_id, copy=False, **keywords), whole)


@pytest.mark.parametrize(("env_id", "keywords"), SETTINGS)
def test_arrays_that_are_not_copied_hold_the_same_steps(env_id, keywords):
    np.testing.assert_equal(steps(env_id, copy=False, **keywords), steps(env_id, **keywords))


def test_arrays_that_are_not_copied_cannot_be_written():
    observation, info = gym.make_vec(GROUPS, 2, copy=False).reset(seed=0)
    for array in (observation, info["action_mask"]):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 1


def test_a_pickled_environment_goes_on_without_copies():
    envs = gym.make_vec(GROUPS, 2, copy=False)
    envs.reset(seed=0)
    envs.step([0, 1])
    twin = pickle.loads(pickle.dumps(envs))
    np.testing.assert_equal(twin.step([2, 3]), envs.step([2, 3]))


@pytest.mark.parametrize(("rows", "expected"), [(0, 8), (5, 5), (8, 8), (9, 5), (17, 6)])
def test_even_blocks(rows, expected):
    assert threads.even_block_size(rows, 8) == expected
