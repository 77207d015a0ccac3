"""Sampling users ahead, and keeping views of the single environment's row, change no episode."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from coldstart_gym._util.randomness import fold_each
from coldstart_gym.envs.newcomers import MOST_USERS_AHEAD, Newcomers
from coldstart_gym.interfaces import Users


class Keyholders(Users):
    def __init__(self):
        self.sampled = 0

    def sample(self, keys):
        self.sampled += len(keys)
        return np.stack([keys, ~keys], axis=1)

    def answer(self, cohort, questions):
        return np.zeros(len(cohort))


@pytest.mark.parametrize("size", [1, 3, MOST_USERS_AHEAD])
def test_a_user_follows_from_the_seed_and_the_episodes_number_whatever_came_between(size):
    usual, others = Keyholders(), Keyholders()
    newcomers = Newcomers(usual, size, seed=7)
    seeds, episodes = 7 + np.arange(size), np.zeros(size, int)
    for call in range(600):
        rows = np.arange(size)[: 1 if call in (20, 21, 300) else size]
        if call in (40, 300):
            newcomers.seed(call, rows)
            seeds[rows], episodes[rows] = call + rows, 0
        cohort, keys = newcomers.meet(others if call == 10 else usual, rows)
        assert keys.tolist() == [fold_each(np.uint64(seeds[row]), episodes[[row]]).item() for row in rows]
        assert np.array_equal(cohort, Keyholders().sample(keys))
        episodes[rows] += 1
    assert others.sampled == size


def test_nobody_is_sampled_in_vain_where_every_reset_has_a_seed():
    users = Keyholders()
    newcomers = Newcomers(users, 1, seed=0)
    for seed in range(10):
        newcomers.seed(seed, np.arange(1))
        newcomers.meet(users, np.arange(1))
    assert users.sampled == 10


@pytest.mark.parametrize("observation", ["full", "answers", "history"])
def test_a_copy_made_within_an_episode_goes_on_alike(observation):
    def go_on(env):
        return [env.step(2), env.step(1), env.reset(), env.step(5)]

    env = gym.make("ColdStart-Netflix-v0", budget=3, observation=observation)
    for seed in (0, None, None, None):
        env.reset(seed=seed)
    env.step(1)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    following = go_on(env)
    assert following[1][-1]["repeated"]
    assert all(data_equivalence(go_on(twin), following, exact=True) for twin in twins)
