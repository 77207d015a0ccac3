import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from coldstart_gym import GroupModel, InputError
from coldstart_gym.agents.learned.external import External
from coldstart_gym.experiments import evaluate
from coldstart_gym.sb3 import ColdStartVecEnv

MODEL = GroupModel(np.random.default_rng(0).uniform(1, 5, (3, 12)), np.ones((3, 12)))
QUICK = {"n_steps": 8, "batch_size": 64, "n_epochs": 1, "seed": 0, "device": "cpu"}


def environments(**options):
    return ColdStartVecEnv(num_envs=16, model=MODEL, budget=4, **options)


@pytest.mark.parametrize(
    ("algorithm", "layout", "normalised"),
    [(PPO, "full", True), (MaskablePPO, "belief", True), (RecurrentPPO, "answers", False), (DQN, "answers", False)],
)
def test_a_model_asks_what_it_would_ask_in_its_own_environment(algorithm, layout, normalised):
    raw = environments(observation=layout)
    envs = VecNormalize(raw) if normalised else raw
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    learned = algorithm(policy, envs, **({"seed": 0, "buffer_size": 256} if algorithm is DQN else QUICK)).learn(128)
    agent, envs.training, seen = External(MODEL, 4, learned), False, set()
    for _ in range(2):
        observations, memory = envs.reset(), None
        for _ in range(4):
            masks = {"action_masks": raw.action_masks()} if algorithm is MaskablePPO else {}
            actions, memory = learned.predict(observations, memory, deterministic=True, **masks)
            np.testing.assert_equal(agent.act(raw.simulator.episodes.state(np.arange(16))), actions)
            observations, seen = envs.step(actions)[0], seen | set(actions)
    assert len(seen) > 1


def test_evaluating_leaves_the_normalisation_alone_and_a_lost_one_is_noticed(tmp_path):
    envs = VecNormalize(environments())
    learned = PPO("MlpPolicy", envs, **QUICK).learn(128)
    count = envs.obs_rms.count
    questions = evaluate(MODEL, {"ppo": learned}, budget=4, users=60)["ppo"].questions
    assert envs.obs_rms.count == count
    learned.save(tmp_path / "ppo.zip")
    envs.save(tmp_path / "statistics.pkl")
    for plain in (None, environments()):
        with pytest.raises(InputError, match="normalised observations"):
            evaluate(MODEL, {"ppo": PPO.load(tmp_path / "ppo.zip", env=plain)}, budget=4)
    loaded = PPO.load(tmp_path / "ppo.zip", env=VecNormalize.load(tmp_path / "statistics.pkl", environments()))
    np.testing.assert_equal(evaluate(MODEL, {"ppo": loaded}, budget=4, users=60)["ppo"].questions, questions)


@pytest.mark.parametrize("algorithm", [PPO, DQN, MaskablePPO, RecurrentPPO])
@pytest.mark.parametrize("wrapper", ["none", "rewards", "observations"])
def test_a_saved_model_plays_as_it_was_trained_or_is_refused(algorithm, wrapper, tmp_path):
    envs = environments() if wrapper == "none" else VecNormalize(environments(), norm_obs=wrapper == "observations")
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    learned = algorithm(policy, envs, **({"seed": 0, "buffer_size": 256} if algorithm is DQN else QUICK)).learn(128)
    path = tmp_path / "model.zip"
    learned.save(path)

    def questions(agent):
        return evaluate(MODEL, {"it": agent}, budget=4, users=60)["it"].questions

    expected = questions(learned)
    accepted = [path, algorithm.load(path)]
    refused = [algorithm.load(path, env=environments())]
    if wrapper == "none":
        accepted.append(refused.pop())
    else:
        envs.save(tmp_path / "statistics.pkl")
        if wrapper == "observations":
            refused += accepted
            accepted = []
        accepted.append(f"{path}:statistics={tmp_path / 'statistics.pkl'}")
    for agent in accepted:
        np.testing.assert_equal(questions(agent), expected)
    for agent in refused:
        with pytest.raises(InputError, match="normalised observations"):
            questions(agent)


def test_a_saved_model_needs_no_environment_but_must_fit_the_model(tmp_path):
    learned = PPO("MlpPolicy", environments(observation="answers"), **QUICK).learn(128)
    learned.save(tmp_path / "ppo.zip")
    agents = {"live": learned, "saved": PPO.load(tmp_path / "ppo.zip"), "bare": learned.policy}
    live, saved, bare = evaluate(MODEL, agents, budget=4, users=60).values()
    np.testing.assert_equal([saved.questions, bare.questions], [live.questions] * 2)
    with pytest.raises(InputError, match="not those of netflix-4"):
        evaluate("netflix-4", {"ppo": learned})
