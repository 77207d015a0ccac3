"""Every agent acts on an environment's observations as it does in the evaluator."""

import gymnasium as gym
import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym.agents import make_agent
from coldstart_gym.agents.registry import AGENTS, parse_agent
from coldstart_gym.experiments import evaluate_setting

ON_SUMMARY = ["random", "fixed", "greedy", "lookahead:effort=200", "uct:turns=200", "most-rated"]
ON_ANSWERS = ["tree:users_per_group=100", "cbb", "golbandi", "likeliest"]
RECOMMENDERS = ["random", "taste", "most-rated", "entropy0", "helf", "rmva", "best-list", "tuned-list", "golbandi"]


def agent_for(text, env):
    name, options = parse_agent(text)
    setting = env.unwrapped.setting
    return make_agent(name, setting.model, setting.budget * setting.screen, **options)


def questions_asked(agent, env, episodes, masks=False):
    asked = []
    state = None
    for episode in range(episodes):
        observation, info = env.reset(seed=None if episode else 0)
        terminated = False
        while not terminated:
            mask = info["action_mask"] if masks else None
            action, state = agent.predict(observation, state, deterministic=True, action_masks=mask)
            assert action in env.action_space
            observation, _, terminated, _, info = env.step(action)
            asked += np.ravel(action).tolist()
    return asked


def test_every_agent_is_listed_here():
    listed = {parse_agent(text)[0] for text in [*ON_SUMMARY, *ON_ANSWERS, *RECOMMENDERS, "distilled", "vector"]}
    assert listed >= set(AGENTS)


@pytest.mark.parametrize("name", RECOMMENDERS)
@pytest.mark.parametrize("rules", [{"patience": 3}, {"screen": 3}], ids=str)
def test_predict_asks_what_the_evaluator_asks(name, rules, with_tastes):
    env = gym.make("ColdStart-Recommend-v0", model=with_tastes, budget=5, **rules)
    agent = agent_for(name, env)
    evaluated = evaluate_setting(env.unwrapped.setting, {name: agent}, sample=6)[name].questions
    assert questions_asked(agent, env, 6) == evaluated[evaluated >= 0].tolist()


def test_the_vector_agent_predicts_what_the_evaluator_asks(with_vectors, film_ratings):
    env = gym.make("ColdStart-Recommend-v0", model=with_vectors, ratings=film_ratings, users="real", new_users=True)
    agent = agent_for("vector", env)
    evaluated = evaluate_setting(env.unwrapped.setting, {"vector": agent})["vector"].questions.tolist()
    assert all(asked in evaluated for asked in np.reshape(questions_asked(agent, env, 6), (6, -1)).tolist())


@pytest.mark.parametrize("name", ON_SUMMARY + ON_ANSWERS)
def test_every_layout_that_tells_enough_gives_the_same_questions(name, small):
    envs = {
        layout: gym.make("ColdStart-v0", model=small, observation=layout, answers="stars", unseen=True)
        for layout in ("history", "answers", "full", "belief")
    }
    agent = agent_for(name, envs["full"])
    expected = questions_asked(agent, envs["history"], 4)
    assert questions_asked(agent, envs["answers"], 4) == expected
    if name in ON_SUMMARY:
        assert questions_asked(agent, envs["full"], 4) == expected
        assert questions_asked(agent, envs["belief"], 4, masks=True) == expected
    else:
        with pytest.raises(InputError, match='observation="history"'):
            questions_asked(agent, envs["full"], 1)


def test_a_batch_may_hold_episodes_at_different_turns():
    envs = gym.make_vec("ColdStart-Books-v0", 12, patience=2)
    agent = agent_for("taste", envs)
    observations, _ = envs.reset(seed=0)
    for _ in range(12):
        actions, _ = agent.predict(observations)
        assert actions.tolist() == [agent.predict(row)[0] for row in observations]
        observations, *_, info = envs.step(actions)
        assert not info["repeated"].any()


def test_sb3_can_evaluate_a_built_in_agent():
    evaluation = pytest.importorskip("stable_baselines3.common.evaluation")
    from coldstart_gym.sb3 import ColdStartVecEnv

    envs = ColdStartVecEnv("ColdStart-Netflix-v0", 100, seed=0)
    assert evaluation.evaluate_policy(agent_for("distilled", envs), envs, 200, warn=False)[0] > 0.85


def test_an_observation_of_something_else_is_refused():
    env = gym.make("ColdStart-Books-v0")
    observation = env.reset(seed=0)[0]
    for wrong in (observation[:-1], observation - 3, observation * np.nan, [], "text", [[observation]]):
        with pytest.raises(InputError, match="observation"):
            agent_for("random", env).predict(wrong)
