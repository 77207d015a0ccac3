from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from coldstart_gym import InputError
from coldstart_gym.experiments import evaluate_setting
from coldstart_gym.sb3 import ColdStartVecEnv


@pytest.mark.parametrize(
    "options",
    [{}, {"groups": 4, "budget": 1}, {"observation": "answers", "answers": "stars", "reward": "confidence"}],
)
def test_it_gives_what_dummy_vec_env_gives(options):
    ours = ColdStartVecEnv("ColdStart-Netflix-v0", 3, **options)
    theirs = DummyVecEnv([lambda: gym.make("ColdStart-Netflix-v0", **options)] * 3)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    rng = np.random.default_rng(0)
    for reset_options in (None, {"group": 2}, [{}, {"group": 1}, {}]):
        for envs in (ours, theirs):
            envs.set_options(reset_options)
            if reset_options != {"group": 2}:
                envs.seed(7)
        np.testing.assert_equal(ours.reset(), theirs.reset())
        for actions in rng.integers(4, size=(12, 3)):  # few actions, so that some repeat
            steps = ours.step(actions), theirs.step(actions)
            np.testing.assert_equal(*steps)
            assert [part.dtype for part in steps[0][:3]] == [part.dtype for part in steps[1][:3]]
            np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
            np.testing.assert_equal(get_action_masks(ours), get_action_masks(theirs))


def test_an_id_and_a_model_name_the_same_environments():
    made = [
        ColdStartVecEnv(num_envs=2, seed=1),
        ColdStartVecEnv(num_envs=2, seed=1, model="netflix-8"),
        ColdStartVecEnv("coldstart_gym:ColdStart-Netflix-v0", 2, seed=1),
    ]
    seen = [(envs.reset(), envs.step(np.array([0, 1]))[0]) for envs in made]
    np.testing.assert_equal(seen[1:], seen[:2])


def test_masks_and_episode_statistics_pass_through_wrappers():
    envs = VecNormalize(VecMonitor(ColdStartVecEnv(num_envs=2, budget=2)))
    envs.reset()
    first_infos = envs.step(np.array([3, 5]))[3]
    assert is_masking_supported(envs)
    assert np.flatnonzero(~envs.env_method("action_masks", indices=1)[0]).tolist() == [5]
    infos = envs.step(np.array([4, 4]))[3]
    assert [(info["episode"]["l"], info["episode"]["r"]) for info in infos] == [(2, i["is_success"]) for i in infos]
    assert first_infos[0]["action_mask"][3:5].tolist() == [0, 1]


def test_it_renders_a_tile_for_each_environment():
    envs = ColdStartVecEnv(num_envs=2, render_mode="rgb_array")
    envs.reset()
    assert envs.render().size == 2 * envs.get_images()[0].size


def test_mistakes_are_named():
    with pytest.raises(InputError, match="env_id must be one of"):
        ColdStartVecEnv("CartPole-v1")
    envs = ColdStartVecEnv(num_envs=2)
    with pytest.raises(ResetNeeded):
        envs.step(np.array([0, 0]))
    envs.reset()
    for actions in ([0, -1], [0, 10**6], [0], [0.5, 1]):
        with pytest.raises(InputError, match="action"):
            envs.step(np.array(actions))
    assert not envs.has_attr("gravity")
    with pytest.raises(AttributeError, match="fixed"):
        envs.set_attr("budget", 3)
    with pytest.raises(AttributeError, match="no attribute 'jump'"):
        envs.env_method("jump")
    envs.set_options([{"group": 0}] * 3)
    with pytest.raises(InputError, match="3 sets of options for 2"):
        envs.reset()


def test_worker_processes_find_the_id_by_its_package():
    envs = make_vec_env("coldstart_gym:ColdStart-Netflix-v0", 2, env_kwargs={"groups": 4}, vec_env_cls=SubprocVecEnv)
    with closing(envs):
        learned = MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=2, seed=0).learn(64)
    assert [episode["l"] for episode in learned.ep_info_buffer] == [5] * 12


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
@pytest.mark.parametrize("rules", [{"screen": 3}, {"screen": 1, "observation": "belief"}])
def test_stock_ppo_trains_on_a_feed_and_is_scored_as_it_plays(algorithm, rules):
    envs = ColdStartVecEnv("ColdStart-Feed-v0", 8, groups=2, **rules)
    model = algorithm("MlpPolicy", envs, n_steps=6, batch_size=48, n_epochs=1, seed=0, device="cpu").learn(96)
    result = evaluate_setting(envs.simulator.setting, {"model": model}, sample=16)["model"]
    opening, _ = model.predict(envs.reset()[0], deterministic=True)
    assert (result.questions[:, : rules["screen"]] == opening).all()
    if algorithm is MaskablePPO:  # the masks hold between turns; within a screen it draws each tile by itself
        turns = result.questions.reshape(16, 6, -1)
        assert not any(np.isin(user[-1], user[:-1]).any() for user in turns)
