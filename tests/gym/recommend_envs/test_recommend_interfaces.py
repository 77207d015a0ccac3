"""The recommendation environments under Gymnasium's and Stable-Baselines3's interfaces."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector.utils import batch_space

from coldstart_gym import InputError, load_model

BOOKS, SHOP, OWN = (f"ColdStart-{name}-v0" for name in ("Books", "Shop", "Recommend"))


@pytest.mark.parametrize("env_id", [BOOKS, SHOP, OWN])
def test_both_checkers_pass(env_id, rules, films):
    keywords = rules | (films if env_id == OWN else {})
    check_env(gym.make(env_id, **keywords).unwrapped)
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(gym.make(env_id, **keywords).unwrapped)


def test_the_embedded_ids_need_no_download_and_no_torch(fresh_python):
    code = """import os, sys, gymnasium
os.environ.pop("COLDSTART_DATA", None)
for name in ("Books", "Shop"):
    env = gymnasium.make(f"coldstart_gym:ColdStart-{name}-v0", budget=1)
    env.reset(seed=0)
    env.step(0)
print(sorted({"torch", "pooch", "duckdb"} & set(sys.modules)))"""
    assert fresh_python(code) == "[]"
    assert load_model("books").titles is None
    assert load_model("shop").titles is None


@pytest.mark.parametrize("screen", [1, 6])
def test_the_action_space_samples_open_questions_from_the_mask(films, screen):
    keywords = films | {"screen": screen, "budget": 30 // screen}  # every question is needed
    single, vector = gym.make(OWN, **keywords).unwrapped, gym.make_vec(OWN, 3, **keywords)
    assert vector.action_space == batch_space(single.action_space, 3)
    for env in (single, vector):
        info = env.reset(seed=0)[1]
        for _ in range(env.budget):
            action = env.action_space.sample(info["action_mask"])
            assert action in env.action_space
            info = env.step(action)[-1]
        assert not info["action_mask"].any()
    with pytest.raises(InputError, match="30 entries"):
        vector.action_space.sample(np.ones(30, np.int8))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_gives_what_single_ones_give(rules, mode):
    ours = gym.make_vec(BOOKS, 4, autoreset_mode=mode, **rules)
    theirs = gym.make_vec(BOOKS, 4, "sync", {"autoreset_mode": mode}, **rules)
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0))
    ours.action_space.seed(0)
    for _ in range(25):
        actions = ours.action_space.sample() % 40
        assert data_equivalence(ours.step(actions), theirs.step(actions))


def test_the_sb3_environment_gives_what_single_ones_give(rules):
    dummy = pytest.importorskip("stable_baselines3.common.vec_env").DummyVecEnv
    from coldstart_gym.sb3 import ColdStartVecEnv

    ours = ColdStartVecEnv(SHOP, 3, seed=4, **rules)
    theirs = dummy([lambda: gym.make(SHOP, **rules)] * 3)
    theirs.seed(4)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    ours.action_space.seed(0)
    for _ in range(25):
        actions = np.array([ours.action_space.sample() % 40 for _ in range(3)])
        np.testing.assert_equal(ours.step(actions), theirs.step(actions))
        np.testing.assert_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))


def test_a_copy_goes_on_with_the_same_episodes(films, play):
    env = gym.make(OWN, **films, patience=2).unwrapped
    play(env, seed=0)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    following = play(env)
    assert all(data_equivalence(play(twin), following, exact=True) for twin in twins)


def test_the_observation_does_not_grow_with_the_catalogue(films, small):
    books, own = gym.make(BOOKS).unwrapped, gym.make(OWN, **films).unwrapped
    assert own.observation_space.shape <= books.observation_space.shape < (150,)
    for env in (books, own, gym.make(OWN, model=small).unwrapped):
        assert len(np.unique(env.item_features, axis=0)) == env.action_space.n


def test_rendering_shows_the_list_and_the_turns(play):
    env = gym.make(BOOKS, screen=4, budget=2, render_mode="ansi")
    play(env, seed=0)
    assert "recommended:" in env.render()
    assert "2. of 4, tapped" in env.render()


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_users_look_alike_until_they_answer(mode):
    envs = gym.make_vec(BOOKS, 20, render_mode=mode)
    envs.reset(seed=0)
    first, *others = envs.render()
    assert all(np.array_equal(first, frame) for frame in others)
