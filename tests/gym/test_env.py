import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.env_checker import check_env as check_sb3

from coldstart_gym import InputError
from coldstart_gym.data.datasets import paper
from coldstart_gym.envs.observations import OBSERVATIONS
from coldstart_gym.envs.registration import FAMILIES
from coldstart_gym.tasks import IdentifyGroup


def check(env_id, **options):
    check_env(gym.make(env_id, **options).unwrapped)
    check_sb3(gym.make(env_id, **options).unwrapped)


@pytest.mark.parametrize("env_id", FAMILIES)
def test_every_id_passes_both_checkers(env_id, small, monkeypatch, tmp_path):
    monkeypatch.setattr(paper, "load_table", lambda name: small)
    small.save(tmp_path / "small.npz")
    sources = [{"groups": g} for g in (4, 8, 16, 32)] if FAMILIES[env_id] else [{"model": str(tmp_path / "small.npz")}]
    for source, observation, reward in itertools.product(sources, OBSERVATIONS, IdentifyGroup.rewards):
        check(env_id, **source, observation=observation, reward=reward)


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_every_kind_of_answer_passes_both_checkers(any_kind, observation):
    check("ColdStart-v0", model=any_kind, observation=observation, budget=3)


def test_an_episode_step_by_step(small):
    env = gym.make("ColdStart-v0", model=small, budget=3)
    observation, info = env.reset(seed=0, options={"group": 2})
    np.testing.assert_allclose(observation, [0.4, 0.3, 0.2, 0.1, 1] + [0] * 24)

    first, reward, terminated, truncated, info = env.step(7)
    assert (reward, terminated, truncated, sorted(info)) == (0, False, False, ["action_mask", "repeated"])
    assert first[4] == pytest.approx(2 / 3) and np.flatnonzero(first[5:]).tolist() == [7]
    assert np.flatnonzero(info["action_mask"] == 0).tolist() == [7]
    assert (env.unwrapped.action_masks() == info["action_mask"]).all()

    again, _, _, _, info = env.step(7)
    assert info["repeated"] and (again[:4] == first[:4]).all() and again[4] == pytest.approx(1 / 3)

    last, reward, terminated, _, info = env.step(np.int32(8))
    assert terminated and info["group"] == 2 and reward == info["is_success"] == (last[:4].argmax() == 2)


def test_confidence_rewards_add_up_to_the_gain_in_the_top_probability(small):
    env = gym.make("ColdStart-v0", model=small, reward="confidence", observation="belief")
    env.reset(seed=1)
    steps = [env.step(action) for action in range(5)]
    assert sum(step[1] for step in steps) == pytest.approx(steps[-1][0][:4].max() - 0.4, abs=1e-6)


def test_the_answers_layout_shows_answers_and_unseen_items(small):
    env = gym.make("ColdStart-v0", model=small, observation="answers", unseen=True, budget=20)
    env.reset(seed=0)
    observation = [env.step(action) for action in range(20)][-1][0]
    answers = env.unwrapped.simulator.episodes.answers[0]
    np.testing.assert_allclose(observation[:20], np.where(np.isfinite(answers), answers, 0), rtol=1e-6)
    assert (
        observation[25:49].sum() == 20 and (observation[49:69] == np.isinf(answers)).all() and np.isinf(answers).any()
    )


def test_a_context_sets_the_belief_and_the_users(small):
    envs = gym.make_vec("ColdStart-v0", 2000, model=small, budget=1)
    observations, _ = envs.reset(seed=0, options={"context": "south"})
    np.testing.assert_allclose(observations[0, :4], small.contexts["south"])
    assert (envs.step(np.zeros(2000, int))[4]["group"] == 3).mean() == pytest.approx(0.9, abs=0.03)


def test_a_mistake_names_its_cause_and_leaves_the_episode(small):
    env, twin = (gym.make("ColdStart-v0", model=small, budget=2).unwrapped for _ in range(2))
    for each in (env, twin):
        each.reset(seed=0)
        each.step(0)
    for action in (-1, 24, 1.5, None, np.nan, [1, 2]):
        with pytest.raises(InputError, match="from 0 to 23"):
            env.step(action)
    for options, cause in (({"group": 4}, "group"), ({"grup": 1}, "grup"), ({"context": "east"}, "north, south")):
        with pytest.raises(InputError, match=cause):
            env.reset(seed=5, options=options)
    assert data_equivalence(env.step(1), twin.step(1), exact=True)
    with pytest.raises(ResetNeeded, match="over"):
        env.step(2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": 379}, "more than the 378 items"),
        ({"budget": 0}, "budget"),
        ({"groups": 5}, "4, 8, 16 or 32"),
        ({"model": "jester-8"}, "ColdStart-v0 needs model="),
        ({"observation": "pixels"}, "observation"),
        ({"reward": "money"}, "reward"),
    ],
)
def test_a_bad_option_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("ColdStart-Netflix-v0", **options)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_exactly(clone):
    env = gym.make("ColdStart-Netflix-v0", budget=2)
    env.reset()
    env.step(3)
    twin = clone(env)
    ours, theirs = ([each.step(4), each.reset(), each.step(5)] for each in (env, twin))
    assert data_equivalence(ours, theirs, exact=True)


def test_rendering_shows_the_belief_and_the_answers_as_text(small):
    model = small.replace(titles=["[red]\x1b[2J$x$ 映画"] * 30)
    text, image = (gym.make("ColdStart-v0", model=model, render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(seed=0), image.reset(seed=0)
    assert "40.0%" in text.render()
    before = image.render()
    text.step(0), image.step(0)
    assert "1. [red] [2J$x$ 映画: " in text.render()
    changed = (image.render() != before)[30:]
    assert changed[:, :340].any() and changed[:, 350:].any()


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for name in ours:
            where = ours.get(f"_{name}", slice(None))
            assert_same(*(side[name] if isinstance(side[name], dict) else side[name][where] for side in (ours, theirs)))
    else:
        assert data_equivalence(*(np.stack(side) if side.dtype == object else side for side in (ours, theirs)), True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("options", [{}, {"observation": "answers", "reward": "confidence", "unseen": True}])
def test_the_native_vector_environment_is_sync_vector_env(small, mode, options):
    options = {"model": small, "budget": 3} | options
    ours = gym.make_vec("ColdStart-v0", 5, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: gym.make("ColdStart-v0", **options)] * 5, autoreset_mode=mode)
    rng = np.random.default_rng(0)
    assert ours.metadata["autoreset_mode"] is mode and ours.observation_space == theirs.observation_space

    def both(call):
        results = call(ours), call(theirs)
        for mine, other in zip(*results, strict=True):
            assert_same(mine, other)
        return results[0]

    both(lambda envs: envs.reset(seed=2**63 + 7))
    for step in range(30):
        actions = rng.integers(4, size=5)
        again = both(lambda envs, actions=actions: envs.step(actions))[2] & (mode is AutoresetMode.DISABLED)
        again[step % 5] |= step % 7 == 6  # puts the episodes out of step
        seeds = [None, 3, None, 4, 5] if step == 13 else None
        if again.any():
            both(lambda envs, again=again, seeds=seeds: envs.reset(seed=seeds, options={"reset_mask": again}))


def test_the_vector_environment_refuses_bad_steps(small):
    envs = gym.make_vec("ColdStart-v0", 2, model=small, budget=1, autoreset_mode="Disabled")
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=0)
    for actions, cause in (
        ([0, 24], "24 is out"),
        ([-1, 0], "-1 is out"),
        ([0.5, 1], "0.5 is out"),
        ([0], "2 actions"),
    ):
        with pytest.raises(InputError, match=cause):
            envs.step(actions)
    assert envs.action_masks().all() and envs.step([0, 0])[2].all()
    with pytest.raises(ResetNeeded):
        envs.step([1, 1])


def test_imports_stay_light(fresh_python):
    loaded = "print([name for name in ('numba', 'torch', 'matplotlib', 'sklearn', 'duckdb') if name in sys.modules])"
    code = f"""
import sys, gymnasium, coldstart_gym, coldstart_gym.experiments.cli.main
{loaded}
gymnasium.make("ColdStart-Netflix-v0").reset()
{loaded}"""
    assert fresh_python(code).splitlines() == ["[]", "['numba']"]
