"""The corners of Gymnasium's contract that its checker does not reach."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.wrappers import TimeAwareObservation, TimeLimit
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

from coldstart_gym import InputError
from coldstart_gym.experiments import evaluate

ID = "ColdStart-Netflix-v0"


def single():
    return gym.make(ID).unwrapped


def vector():
    return gym.make_vec(ID, 3)


def first_answers(env, seed=None):
    """The observation after one question, in each of two episodes."""
    observations = []
    for episode in range(2):
        env.reset(seed=None if episode else seed)
        observations.append(env.step(np.zeros(env.action_space.shape, int))[0])
    return np.array(observations)


@pytest.mark.parametrize("make", [single, vector])
def test_np_random_seed_reproduces_unseeded_episodes(make):
    env = make()
    unseeded = first_answers(env)
    assert (first_answers(make(), env.np_random_seed) == unseeded).all()
    assert (first_answers(make()) != unseeded).any()


@pytest.mark.parametrize("make", [single, vector])
def test_an_assigned_generator_decides_the_episodes(make):
    env = make()
    runs = []
    for seed in (7, 7, 8):
        env.np_random = np.random.default_rng(seed)
        runs.append(first_answers(env))
    assert (runs[0] == runs[1]).all() and (runs[0] != runs[2]).any()
    assert (runs[0][0] != runs[0][1]).any()


def test_the_action_of_a_resetting_environment_is_ignored():
    envs = gym.make_vec(ID, 2, budget=2)
    envs.reset(seed=0)
    envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([False, True])})
    assert envs.step([1, 1])[2].tolist() == [True, False]
    with pytest.raises(InputError, match="out of range"):
        envs.step([0, -1])
    assert envs.step([-1, 2])[2].tolist() == [False, True]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", [3, 5])
def test_a_step_limit_truncates_as_the_wrapper_does(mode, limit):
    ours = gym.make_vec(ID, 2, max_episode_steps=limit, autoreset_mode=mode)
    theirs = gym.make_vec(ID, 2, "sync", {"autoreset_mode": mode}, max_episode_steps=limit)
    np.testing.assert_array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    for question in range(12):
        np.testing.assert_equal(ours.step([question] * 2)[:4], theirs.step([question] * 2)[:4])


@pytest.mark.parametrize("env_id", [ID, "ColdStart-Shop-v0"])
@pytest.mark.parametrize("budget", [1, 30])
def test_the_declared_step_limit_follows_the_budget_and_truncates_nothing(env_id, budget):
    env, envs = gym.make(env_id, budget=budget), gym.make_vec(env_id, 2, budget=budget)
    assert env.spec.max_episode_steps == envs.spec.max_episode_steps == budget + 1
    as_d3rlpy_wraps_it = TimeLimit(env.unwrapped, env.spec.max_episode_steps)
    for made in (env, TimeAwareObservation(env), as_d3rlpy_wraps_it, gym.make(env.spec), envs, gym.make_vec(envs.spec)):
        made.reset(seed=0)
        for turn in range(1, budget + 1):
            observation, _, terminated, truncated, _ = made.step(np.full(made.action_space.shape, turn))
            assert observation in made.observation_space
            assert np.all(terminated == (turn == budget))
            assert not np.any(truncated)


def test_a_spec_with_a_larger_budget_is_not_cut_short_by_its_old_limit():
    remade_vector = gym.make_vec(vector().spec, budget=9)
    assert remade_vector.spec.max_episode_steps == 10
    for made in (gym.make(single().spec, budget=9), remade_vector):
        made.reset(seed=0)
        ends = [np.any(made.step(np.full(made.action_space.shape, turn))[2:4]) for turn in range(9)]
        assert ends == [False] * 8 + [True]


def test_a_limit_of_your_own_outlives_a_change_of_budget():
    for made in (
        gym.make(gym.make(ID, max_episode_steps=1).spec, budget=9),
        gym.make_vec(gym.make_vec(ID, 3, max_episode_steps=1).spec, budget=9),
    ):
        made.reset(seed=0)
        assert np.all(made.step(np.zeros(made.action_space.shape, int))[3])


def test_stepping_or_rendering_before_a_reset_is_refused():
    env = gym.make(ID, render_mode="ansi")
    for call in (env.render, lambda: env.step(0)):
        with pytest.raises(ResetNeeded):
            call()


def test_the_vector_environment_speaks_for_each_of_its_environments():
    envs = vector()
    envs.reset(seed=0)
    envs.step([0, 1, 2])
    assert [mask.argmin() for mask in envs.call("action_masks")] == [0, 1, 2]
    assert envs.get_attr("budget") == (5, 5, 5)
    with pytest.raises(AttributeError):
        envs.get_attr("simulator")


def test_every_value_in_an_info_has_a_dtype():
    env = gym.make(ID, budget=1)
    infos = env.reset(seed=0)[1], env.step(0)[4]
    assert [{name: str(value.dtype) for name, value in info.items()} for info in infos] == [
        {"action_mask": "int8", "repeated": "bool"},
        {"action_mask": "int8", "repeated": "bool", "group": "int64", "is_success": "bool"},
    ]


def test_sizes_that_cannot_fit_in_memory_are_refused_at_once():
    with pytest.raises(InputError, match="num_envs must be"):
        gym.make_vec(ID, 10**8)
    with pytest.raises(InputError, match="past the limit"):
        evaluate("netflix-8", ["lookahead"], budget=378, users=20_000_000)


def test_the_vector_wrappers_report_the_same_episodes_natively_and_from_worker_processes():
    reports = []
    for mode in "vector_entry_point", "async":
        envs = gym.make_vec("coldstart_gym:ColdStart-Netflix-v0", num_envs=2, vectorization_mode=mode, groups=4)
        with closing(NormalizeObservation(RecordEpisodeStatistics(envs))) as wrapped:
            wrapped.reset(seed=0)
            for question in range(5):
                observations, *_, info = wrapped.step(np.full(2, question))
        np.testing.assert_array_equal(info["episode"]["r"], info["is_success"])
        reports.append(observations)
    np.testing.assert_allclose(*reports, atol=1e-5)
