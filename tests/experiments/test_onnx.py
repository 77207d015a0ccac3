from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest

from coldstart_gym import InputError
from coldstart_gym.agents import make_agent
from coldstart_gym.experiments.training import distill, export_onnx, onnx_graph


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_it_plays_as_the_policy(policy, env, screen=1):
    session = onnxruntime.InferenceSession("policy.onnx")
    agent = make_agent(policy, env.unwrapped.model, env.unwrapped.budget * screen)
    for seed in range(10):
        observation, _ = env.reset(seed=seed)
        ended = False
        while not ended:
            (actions,) = session.run(["action"], {"observation": observation[None]})
            np.testing.assert_equal(actions[0], agent.predict(observation)[0])
            observation, _, ended, _, info = env.step(actions[0])
            assert not info["repeated"]


def test_a_policy_that_names_the_group(command):
    env = gym.make("ColdStart-Jester-v0", budget=7)
    printed = command("export", "distilled", "jester-8", "--budget", 7, "--out", "policy.onnx")
    assert f"observation [batch, {env.observation_space.shape[0]}]" in printed
    assert_it_plays_as_the_policy("distilled", env)


@pytest.mark.parametrize("rules", [{"budget": 4}, {"budget": 2, "screen": 3}, {"budget": 6, "patience": 2}])
def test_a_policy_that_scores_items(with_tastes, rules):
    distill(with_tastes, "policy.npz", task="recommend", steps=500, shards=2, width=8, **rules)
    export_onnx("policy.npz", with_tastes, "policy.onnx", **rules)
    env = gym.make("ColdStart-Recommend-v0", model=with_tastes, **rules)
    assert_it_plays_as_the_policy("policy.npz", env, rules.get("screen", 1))


def test_a_graph_that_disagrees_is_not_written(monkeypatch):
    apply = onnx_graph._apply
    monkeypatch.setattr(onnx_graph, "_apply", lambda graph, *rest: graph.add("Add", apply(graph, *rest), 1.0))
    with pytest.raises(RuntimeError, match="nothing was written"):
        export_onnx("distilled", "jester-8", "policy.onnx")
    assert not Path("policy.onnx").exists()


def test_it_replaces_only_onnx_files_and_exports_only_networks():
    export_onnx("distilled", "jester-8", "policy.onnx")
    assert export_onnx("distilled", "jester-4", "policy.onnx")["model"] == "jester-4"
    Path("notes.txt").write_text("keep me")
    with pytest.raises(InputError, match="is not an ONNX file"):
        export_onnx("distilled", "jester-8", "notes.txt")
    with pytest.raises(InputError, match="random is not a network"):
        export_onnx("random", "jester-8", "other.onnx")
