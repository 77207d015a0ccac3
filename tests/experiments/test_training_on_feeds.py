from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from coldstart_gym import InputError
from coldstart_gym._util.archive import read_archive, write_archive
from coldstart_gym.agents import make_agent
from coldstart_gym.agents.learned.policy_file import save_network
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.experiments import evaluate_setting
from coldstart_gym.experiments.suite.entries import SuiteTask
from coldstart_gym.experiments.suite.feed import run_feed_suite
from coldstart_gym.experiments.training import distill, export_onnx, runs, train_ppo
from coldstart_gym.experiments.training.feed_design import FeedDesign

FEED = "ColdStart-Feed-v0"
SMALL = {"groups": 8, "budget": 3, "screen": 4}
FARSIGHTED = "farsighted:exploration=0"
STORED = Path(__file__).parents[1] / "formats" / "policy-3.npz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(FeedDesign, "logged_points", 1)
    monkeypatch.setattr(FeedDesign, "watched_users", 32)


@pytest.fixture(params=["made up", "one tile", "real", "no topics", "every item shown"])
def keywords(request, cinema):
    ratings, items = cinema
    return {
        "made up": SMALL,
        "one tile": {"groups": 4, "screen": 1, "patience": 2},
        "real": {"ratings": ratings, "items": items},
        "no topics": {"ratings": ratings, "budget": 2},
        "every item shown": {"groups": 2, "budget": 3, "screen": 27},
    }[request.param]


def played(*agents):
    return evaluate_setting(setting_for(FEED, split="test", **SMALL), agents, sample=500, workers=1)


def topics_shown(results, agent):
    return (results[agent].questions < results.model.topic_count).sum(axis=1).mean()


@pytest.mark.slow
def test_ppo_learns_to_ask_with_a_discount_of_1_and_to_be_myopic_with_0():
    for discount in (0, 1):
        train_ppo(FEED, f"{discount}.npz", discount=discount, steps=15_000, teacher="myopic", **SMALL)
    results = played("0.npz", "1.npz", "myopic")
    assert topics_shown(results, "0.npz") == 0
    assert results["0.npz"].score.mean > 0.9 * results["myopic"].score.mean
    assert topics_shown(results, "1.npz") > 1
    assert results["1.npz"].score.mean > 1.5 * results["myopic"].score.mean
    assert results["1.npz"].repeated == 0


def test_a_student_earns_what_its_teacher_does():
    assert distill(FEED, "policy.npz", steps=18_000, shards=2, workers=1, **SMALL).teacher.agent == FARSIGHTED
    results = played("policy.npz", FARSIGHTED, "myopic")
    assert results["policy.npz"].score.mean > 0.9 * results[FARSIGHTED].score.mean > results["myopic"].score.mean


def test_fine_tuning_with_a_discount_of_0_unlearns_the_teachers_questions(monkeypatch):
    monkeypatch.setattr(FeedDesign, "finetuning_rate", 0.01)
    options = {"steps": 24_000, "finetune": 0.8, "shards": 2, "workers": 1, **SMALL}
    for discount in (0, 1):
        distill(FEED, f"{discount}.npz", discount=discount, **options)
    results = played("0.npz", "1.npz")
    assert topics_shown(results, "0.npz") == 0
    assert results["1.npz"].score.mean > 1.5 * results["0.npz"].score.mean


def test_torch_numpy_and_onnx_agree_and_no_tile_is_shown_twice(keywords):
    pytest.importorskip("onnxruntime")
    setting = setting_for(FEED, observation="full", **keywords)
    design = FeedDesign(setting, 8)
    layers = design.layers()
    torch.nn.init.normal_(layers[0].scorer.topic_biases)
    network = design.network(list(layers))
    simulator = Simulator(setting, 16)
    simulator.seed(0)
    simulator.reset(simulator.rows)
    simulator.step(make_agent("random", setting.model).turn(simulator.episodes.state(simulator.rows)))
    in_torch = layers(torch.tensor(design.inputs_from(simulator.observe()))).detach()
    np.testing.assert_allclose(network.logits(simulator.episodes.state(simulator.rows)), in_torch, atol=1e-4)

    save_network("policy.npz", network, setting.model, setting.budget * setting.screen, {})
    assert export_onnx("policy.npz", FEED, "policy.onnx", **keywords)["observation"] == "full"  # it compares the logits
    assert evaluate_setting(setting, ["policy.npz"], sample=32, workers=1)["policy.npz"].repeated == 0


def test_ppo_trains_under_any_rules(keywords):
    outcome = train_ppo(FEED, "policy.npz", steps=1, teacher="myopic", workers=1, **keywords)
    assert outcome.policy.repeated == 0
    assert outcome.setting.screen == keywords.get("screen", 8)


def test_the_reward_in_training_is_in_proportion_to_the_expected_hits():
    env = gym.make(FEED, observation="full", **SMALL).unwrapped
    design = FeedDesign(env.setting, 8)
    inputs = design.inputs_from(env.reset(seed=0)[0][None]).repeat(3, axis=0)
    topics = np.arange(4)
    bestsellers = env.model.topic_count + topics
    screens = np.array([topics, [*topics[:3], bestsellers[0]], bestsellers])
    np.testing.assert_allclose(design.expected_hits(inputs, screens), [0, 0.25, 1], atol=1e-6)


def test_the_commands_train_and_export_on_ones_own_files(cinema, command):
    pytest.importorskip("onnxruntime")
    for table, name in zip(cinema, ("ratings.csv", "films.csv"), strict=True):
        table.to_csv(name, index=False)
    files = ["--ratings", "ratings.csv", "--items", "films.csv"]
    printed = command(
        "train", "ppo", FEED, *files, *["--steps", 1, "--discount", 0.5, "--teacher", "myopic", "--out", "p.npz"]
    )
    assert "hits after 6 screens of 8" in printed and "real, validation split" in printed
    assert read_archive("p.npz", "policy", 3)[0]["training"]["discount"] == 0.5
    assert "budget=6 and screen=8" in command("export", "p.npz", FEED, *files, "--out", "p.onnx")
    for other in (FEED, "netflix-4"):
        with pytest.raises(SystemExit, match="trained on another model"):
            command("export", "p.npz", other, "--out", "p.onnx")


@pytest.mark.parametrize(("train", "options"), [(train_ppo, {}), (distill, {"finetune": 0.7, "shards": 2})])
def test_a_resumed_run_writes_the_same_policy(monkeypatch, train, options):
    options = {"steps": 3000, "teacher": "myopic", "discount": 0.9, "workers": 1, **SMALL, **options}
    train(FEED, "whole.npz", **options)
    save = runs.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runs, "save_checkpoint", save_and_stop)
        train(FEED, "parts.npz", **options)
    with pytest.raises(InputError, match=r"unfinished run with discount 0\.9"):
        train(FEED, "parts.npz", **options | {"discount": 1})
    assert train(FEED, "parts.npz", **options).resumed_at > 0
    np.testing.assert_equal(*(read_archive(name, "policy", 3) for name in ("whole.npz", "parts.npz")))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (FEED, {"discount": 1.5}, "discount"),
        (FEED, {"discount": float("nan")}, "discount"),
        (FEED, {"discount": 0, "finetune": 0, "teacher": "myopic"}, "only imitates"),
        (FEED, {"task": "recommend"}, "leave out the task"),
        ("ColdStart-Toys-v0", {"data_set": "shop"}, "has its own data set"),
        ("netflix-4", {"groups": 8}, "groups is an option of ColdStart-Feed-v0"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        distill(model, "policy.npz", steps=1, **options)


@pytest.mark.parametrize("observation", ["history", "full"])
def test_a_policy_of_format_3_asks_and_then_recommends_in_an_environment(observation):
    env = gym.make(FEED, observation=observation, **SMALL)
    agent = make_agent(STORED, env.unwrapped.model, budget=3)
    hits = 0
    for seed in range(100):
        observed, _ = env.reset(seed=seed)
        for turn in range(3):
            screen, _ = agent.predict(observed)
            assert turn == 1 or (screen < env.unwrapped.model.topic_count).any() == (turn == 0)
            observed, reward, *_ = env.step(screen)
            hits += reward
    assert hits / 100 > 4.5  # bestsellers would earn 2.4


def test_an_exported_policy_earns_what_the_policy_does_in_the_suite():
    pytest.importorskip("onnxruntime")
    export_onnx(STORED, FEED, "policy.onnx", **SMALL)
    task = SuiteTask("small", FEED, SMALL)
    standings = run_feed_suite(
        {"file": STORED, "graph": "policy.onnx"}, seeds=1, tasks=[task], baselines=False, workers=1
    )
    hits = standings.tasks["small"].hits
    # The two may break ties between equal items in different ways.
    assert hits["graph"].mean() == pytest.approx(hits["file"].mean(), rel=0.05) and hits["file"].mean() > 4.5


def test_a_damaged_policy_is_refused():
    meta, arrays = read_archive(STORED, "policy", 3)
    write_archive("damaged.npz", "policy", 3, meta, arrays | {"topic_biases": arrays["topic_biases"][1:]})
    with pytest.raises(InputError, match="damaged policy file"):
        make_agent("damaged.npz", setting_for(FEED, **SMALL).model)
