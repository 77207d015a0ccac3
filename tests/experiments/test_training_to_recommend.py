from pathlib import Path

import numpy as np
import pytest
import torch

from coldstart_gym import InputError, fit
from coldstart_gym._util.archive import read_archive
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.learned.item_network import inputs_from_state
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.experiments import evaluate_setting
from coldstart_gym.experiments.training import distill, runs, train_ppo
from coldstart_gym.experiments.training.designs import ItemDesign
from coldstart_gym.experiments.training.practice import Practice, Shard, begin_shard

RULES = [{"budget": 3}, {"budget": 2, "screen": 3}, {"budget": 6, "patience": 2}]
each_kind_of_rules = pytest.mark.parametrize("rules", RULES, ids=["questions", "screens", "patience"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ItemDesign, "logged_points", 1)
    monkeypatch.setattr(ItemDesign, "watched_users", 64)


@each_kind_of_rules
@pytest.mark.parametrize(("train", "steps"), [(distill, 8000), (train_ppo, 60_000)])
@pytest.mark.slow
def test_seconds_of_training_beat_random(with_tastes, train, steps, rules):
    train(with_tastes, "policy.npz", task="recommend", steps=steps, width=32, **rules)
    setting = setting_for("ColdStart-Recommend-v0", model=with_tastes, split="test", **rules)
    results = evaluate_setting(setting, ["policy.npz", "random"], sample=4000)
    assert results.difference("policy.npz", "random").low > 0
    assert results["policy.npz"].repeated == 0


@each_kind_of_rules
def test_torch_and_numpy_give_the_same_logits_from_observations_and_from_states(with_tastes, rules):
    setting = setting_for("ColdStart-Recommend-v0", model=with_tastes, **rules)
    design = ItemDesign(setting, 16)
    layers = design.layers()
    simulator = Simulator(setting, 16)
    simulator.seed(0)
    simulator.reset(simulator.rows)
    simulator.step(make_agent("random", setting.model).turn(simulator.episodes.state(simulator.rows)))
    state = simulator.episodes.state(simulator.rows)
    inputs = design.inputs_from(simulator.observe())
    np.testing.assert_allclose(inputs, inputs_from_state(state, setting.model), atol=1e-6)
    in_torch = layers(torch.tensor(design.scaled(inputs))).detach()
    np.testing.assert_allclose(design.network(list(layers)).logits(state), in_torch, atol=1e-4)


def test_practice_ends_on_the_score_of_each_user_who_left(with_tastes):
    setting = setting_for("ColdStart-Recommend-v0", model=with_tastes, budget=6, patience=2)
    design = ItemDesign(setting, 8)
    shard = Shard(users=32, budget=6, seed=1)
    practised = Practice(setting, design.network(list(design.layers())))(shard)
    questions = np.zeros(practised["taken"].shape, np.int64)
    questions[practised["taken"]] = practised["asked"][:, 0]
    episodes, cohort, _ = begin_shard(setting, shard)
    for turn in questions:
        episodes.ask(turn, setting.users, cohort)
    assert practised["taken"].sum(0).tolist() == episodes.turns.tolist() and len(set(episodes.turns)) > 2
    np.testing.assert_allclose(practised["progress"][-1], setting.task.score(episodes.beliefs, cohort))


def test_real_users_train_a_policy_that_serves_the_fitted_file(film_ratings, command):
    cells = film_ratings.tocoo()
    rows = [f"u{user},film{item},{rating}" for user, item, rating in zip(*cells.coords, cells.data, strict=True)]
    Path("early.csv").write_text("\n".join(["user,item,rating", *rows[: len(rows) // 2]]))
    Path("all.csv").write_text("\n".join(["user,item,rating", *rows]))
    fit("early.csv", 2).save("model.npz")
    arguments = "train distill model.npz --ratings all.csv --budget 3 --steps 9000 --out policy.npz"
    printed = command(*arguments.split())
    assert "real, validation split" in printed
    assert read_archive("policy.npz", "policy", 2)[0]["training"]["users"] == "real, train split"

    arguments = "train distill model.npz --ratings early.csv --budget 3 --steps 1 --out early.npz"
    with pytest.raises(SystemExit, match="--new-users"):
        command(*arguments.split())
    assert "wrote early.npz" in command(*arguments.split(), "--new-users")

    # The file may ask about the items that were held back in training too, and for longer.
    interview = Interview(make_agent("policy.npz", "model.npz", budget=40))
    asked = set(interview.ask_many(4))
    while not interview.done:
        question = interview.ask()
        asked.add(question)
        interview.answer(question, 4)
    assert len(asked) >= 40


def test_real_users_teach_what_a_poor_teacher_does_not(film_ratings):
    model = fit(film_ratings[:300], 2)
    cells = film_ratings[300:].tocoo()
    rows = [f"u{user},{item},{rating}" for user, item, rating in zip(*cells.coords, cells.data, strict=True)]
    Path("later.csv").write_text("\n".join(["user,item,rating", *rows]))
    options = {"ratings": "later.csv", "budget": 2, "teacher": "random", "width": 8, "shards": 2}
    distill(model, "imitated.npz", steps=1, finetune=0, **options)
    distill(model, "tuned.npz", steps=40_000, finetune=0.9999, **options)
    setting = setting_for("ColdStart-Recommend-v0", model=model, ratings="later.csv", users="real", budget=2)
    assert evaluate_setting(setting, ["tuned.npz", "imitated.npz"]).difference("tuned.npz", "imitated.npz").low > 0


def test_a_model_without_tastes_can_be_trained_to_recommend(small):
    outcome = distill(small, "policy.npz", task="recommend", budget=2, steps=2000, width=8)
    assert outcome.teacher.agent == "greedy"
    with pytest.raises(InputError, match="trained on another model"):
        make_agent("policy.npz", small.replace(answers="likes"))


@pytest.mark.parametrize("train", [distill, train_ppo])
def test_a_resumed_run_writes_the_same_policy(with_tastes, monkeypatch, train):
    options = {"budget": 4, "patience": 2, "steps": 12_000, "width": 8}
    if train is distill:
        options["finetune"] = 0.9
    train(with_tastes, "whole.npz", **options)
    save = runs.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        monkeypatch.setattr(runs, "save_checkpoint", save)
        raise KeyboardInterrupt

    monkeypatch.setattr(runs, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(with_tastes, "parts.npz", **options)
    with pytest.raises(InputError, match="unfinished run with patience 2"):
        train(with_tastes, "parts.npz", **options | {"patience": 3})
    assert train(with_tastes, "parts.npz", **options).resumed_at > 0
    np.testing.assert_equal(*(read_archive(name, "policy", 2) for name in ("whole.npz", "parts.npz")))
