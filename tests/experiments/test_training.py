import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from distributed import LocalCluster
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from coldstart_gym import GroupModel, InputError
from coldstart_gym._util.archive import read_archive, write_archive
from coldstart_gym.agents import make_agent
from coldstart_gym.agents.learned.group_network import GroupNetwork, group_input_width, group_inputs
from coldstart_gym.agents.learned.network import Perceptron
from coldstart_gym.envs.setting import make_setting
from coldstart_gym.experiments import evaluate
from coldstart_gym.experiments.bench.sb3 import sb3_rates
from coldstart_gym.experiments.cli.main import app
from coldstart_gym.experiments.training import distill, policy_gradient, runs, train_ppo
from coldstart_gym.experiments.training.checkpoints import restore_checkpoint
from coldstart_gym.experiments.training.distillation import Student
from coldstart_gym.experiments.training.group_design import GroupDesign
from coldstart_gym.experiments.training.layers import linear_layers, log_probability, to_perceptron
from coldstart_gym.experiments.training.length import Position
from coldstart_gym.experiments.training.ppo import PPO
from coldstart_gym.experiments.training.practice import Practice, Shard, draw_shards, sample

STORED = Path(__file__).parents[1] / "formats" / "checkpoint-1.npz"
# Only the first six of the 30 items tell much, so a few rounds of training are enough to beat chance.
SPREAD = np.where(np.arange(30) < 6, 1.5, 0.2)
MODEL = GroupModel(3 + SPREAD * np.random.default_rng(0).normal(size=(4, 30)), np.ones((4, 30)))
QUICK = {"teacher": "uct:turns=200", "budget": 3}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.npz")


def command(arguments):
    return CliRunner().invoke(app, ["train", *arguments.split()], catch_exceptions=False)


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


def interrupt(monkeypatch, learner, at):
    """Press Ctrl-C once, at the end of the first round that starts past `at` of the run."""
    learn = learner.learn

    def interrupted(self, rng, progress):
        done = learn(self, rng, progress)
        if progress >= at:
            monkeypatch.setattr(learner, "learn", learn)
            raise KeyboardInterrupt
        return done

    monkeypatch.setattr(learner, "learn", interrupted)
    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", 0)


@pytest.mark.parametrize(
    "arguments",
    [
        "distill --teacher greedy --steps 20000",
        "distill --teacher uct --steps 1000 --finetune 0",
        "distill --teacher lookahead:effort=50 --steps 1000 --finetune 0",
        "ppo --teacher uct --steps 30000",
    ],
)
@pytest.mark.slow
def test_seconds_of_training_beat_random_at_every_budget(arguments):
    row = json.loads(command(f"{arguments} model.npz --budget 3 --out policy.npz --json").stdout)
    for budget in (1, 2, 3):
        results = evaluate(MODEL, ["policy.npz", "random"], budget, users=1000)
        assert results.difference("policy.npz", "random").low > 0.1
    ours, theirs = scalars("policy.npz.logs/policy"), scalars("policy.npz.logs/teacher")
    assert {"loss", "accuracy", "steps_per_second"} <= set(ours)
    assert ours["accuracy"][row["steps"]] == pytest.approx(row["accuracy"])
    assert theirs["accuracy"] == pytest.approx(dict.fromkeys(ours["accuracy"], row["teacher_accuracy"]))
    assert not Path("policy.npz.checkpoint").exists()


def test_policy_gradient_improves_on_a_poor_teacher(monkeypatch):
    monkeypatch.setattr(GroupDesign, "finetuning_rate", 3e-3)
    outcome = distill(MODEL, "policy.npz", teacher="uct:turns=1", budget=2, steps=100_000, finetune=0.999)
    assert outcome.policy.accuracy.low > outcome.teacher.accuracy.high + 0.2


@pytest.mark.parametrize(
    ("train", "learner", "length", "at"),
    [
        (distill, Student, {"steps": 10_000, "finetune": 0.9}, 0.05),
        (distill, Student, {"steps": 10_000, "finetune": 0.9}, 0.4),
        (train_ppo, PPO, {"steps": 15_000}, 0.3),
    ],
)
@pytest.mark.slow
def test_a_resumed_run_on_other_workers_writes_the_same_policy(monkeypatch, train, learner, length, at):
    whole = train(MODEL, "whole.npz", workers=1, **QUICK, **length)
    interrupt(monkeypatch, learner, at)
    with pytest.raises(KeyboardInterrupt):
        train(MODEL, "parts.npz", workers=2, **QUICK, **length)
    assert not Path("parts.npz").exists()
    with pytest.raises(InputError, match="unfinished run with seed 0"):
        train(MODEL, "parts.npz", seed=1, **QUICK, **length)
    parts = train(MODEL, "parts.npz", workers=2, **QUICK, **length)
    assert whole.resumed_at == 0 < parts.resumed_at < parts.steps == whole.steps
    np.testing.assert_equal(*(read_archive(name, "policy", 1) for name in ("whole.npz", "parts.npz")))
    assert scalars(parts.logs / "policy")["accuracy"] == scalars(whole.logs / "policy")["accuracy"]


@pytest.mark.slow
def test_labels_from_a_cluster_give_the_same_policy():
    options = {"steps": 1000, "finetune": 0, "shards": 4, **QUICK}
    with LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        distill(MODEL, "there.npz", scheduler=cluster.scheduler_address, **options)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 1000 / (8 * 3)
    distill(MODEL, "here.npz", **options)
    np.testing.assert_equal(*(read_archive(name, "policy", 1) for name in ("here.npz", "there.npz")))


def test_every_kind_of_answer_can_be_learned(any_kind):
    distill(any_kind, "policy.npz", budget=2, steps=8000, shards=8, finetune=0.2)
    results = evaluate(any_kind, ["policy.npz", "random"], budget=2, users=2000)
    assert results.difference("policy.npz", "random", "confidence").low > 0


def test_ctrl_c_keeps_the_old_policy_and_says_how_to_go_on(monkeypatch):
    arguments = "distill model.npz --teacher uct:turns=200 --out policy.npz"
    assert "wrote policy.npz" in command(f"{arguments} --minutes 0.001").stdout
    old = Path("policy.npz").read_bytes()
    with pytest.raises(InputError, match="holds the policy of another run"):
        command(f"{arguments} --steps 2000")
    arguments += " --force"
    interrupt(monkeypatch, Student, 0.01)
    result = command(f"{arguments} --steps 2000")
    assert result.exit_code == 130 and "same command" in result.stderr
    assert Path("policy.npz").read_bytes() == old
    assert "resuming at step" in command(f"{arguments} --steps 2000").stderr
    assert "wrote policy.npz" in command(f"{arguments.removesuffix(' --force')} --steps 2000").stdout  # the same run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 10, "minutes": 1}, "not both"),
        ({"steps": 0}, "steps must be"),
        ({"minutes": float("nan")}, "minutes must be"),
        ({"finetune": 1}, "finetune is a share"),
        ({"device": "cuda:99"}, "--device cpu"),
        ({"device": "meta"}, "--device cpu"),
        ({"teacher": "nobody"}, "neither a policy file nor an agent"),
        ({"teacher": "numpy:argmax"}, "cannot teach"),
        ({"task": "win"}, "task must be one of"),
        ({"task": "identify", "screen": 2}, "options of the task recommend"),
        ({"users": "real"}, "real users need ratings"),
        ({"users": "simulated", "ratings": "ratings.csv"}, "leave out one of the two"),
        ({"task": "identify", "ratings": "ratings.csv"}, "learnt from simulated users"),
        ({"width": 0}, "width must be"),
        ({"budget": 31}, "more than the 30"),
        ({"out": "model.npz"}, "not a policy file"),
        ({"out": "."}, "not a policy file"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(options, message):
    with pytest.raises(InputError, match=message):
        distill(MODEL, **{"out": "policy.npz", **QUICK, **options})
    assert [path.name for path in Path().iterdir()] == ["model.npz"]


def test_the_numpy_network_equals_the_torch_one():
    layers = linear_layers([group_input_width(4), 8, 8, 30])
    inputs = group_inputs(np.array([[0.1, 0.2, 0.3, 0.4]]), 2)
    np.testing.assert_allclose(to_perceptron(layers)(inputs), layers(torch.tensor(inputs)).detach(), atol=1e-6)


def test_sampling_follows_the_softmax_over_open_questions():
    logits, mask = np.tile(np.log(np.float32([1, 1e30, 3, 1])), (100, 1)), np.tile(np.int8([1, 0, 1, 0]), (100, 1))
    first, second = sample(logits, mask, np.tile(np.linspace(0, 1, 100), (2, 1))).T
    assert np.bincount(first, minlength=4).tolist() == [25, 0, 75, 0]
    assert (first + second == 2).all()  # the second draw is the other open question


def test_the_probability_of_a_screen_worked_by_hand():
    logits = torch.tensor([[1.0, 2.0, 3.0, 4.0]]).log()
    assert log_probability(logits, torch.tensor([[2]])).exp().item() == pytest.approx(3 / 10)
    assert log_probability(logits, torch.tensor([[2, 0, 3]])).exp().item() == pytest.approx(3 / 10 * 1 / 7 * 4 / 6)


def test_labels_are_the_teachers_scores_where_the_student_went():
    layer = Perceptron((np.zeros((group_input_width(4), 30), np.float32),), (np.arange(30, dtype=np.float32) * 50,))
    practice = Practice(make_setting(model=MODEL, budget=3), GroupNetwork(layer), make_agent("uct", MODEL, 3))
    shard = practice(Shard(users=5, budget=3, seed=0))
    assert shard["asked"].reshape(3, 5).T.tolist() == [[29, 28, 27]] * 5
    np.testing.assert_allclose(shard["shares"].sum(1), 1, rtol=1e-5)
    assert not shard["shares"][10:][shard["favourites"][10:] >= 28].any()
    assert shard["favourites"][0, shard["shares"][0].argmax()] < 6


def test_shorter_budgets_get_equal_numbers_of_steps():
    shards = draw_shards(np.random.default_rng(0), 4000, 1, make_setting(model=MODEL, budget=4))
    budgets = np.array([shard.budget for shard in shards])
    np.testing.assert_allclose(np.bincount(budgets, budgets)[1:] / budgets.sum(), np.array([1, 1, 1, 3]) / 6, atol=0.01)


def test_advantages_worked_by_hand():
    values, progress = np.array([[0.5], [0.75], [0.25]]), np.array([[0], [0.125], [0.25]])
    gains = policy_gradient.advantages(values, progress, discount=1)
    assert gains[:, 0].tolist() == [0.25 - 0.5 * policy_gradient.GAE_LAMBDA, -0.5]
    # Without a future, an advantage is the turn's reward less the reward that the critic expected.
    assert policy_gradient.advantages(values, progress, discount=0)[:, 0].tolist() == [0.125 - 0.5, 0.125 - 0.625]


@pytest.mark.parametrize(("train", "method", "options"), [(distill, "distill", {"shards": 1}), (train_ppo, "ppo", {})])
def test_an_interrupted_run_of_the_first_release_resumes(train, method, options):
    # The samples are kept compressed, because most of a young run's memory is still zeros.
    with np.load(STORED.with_name(f"checkpoint-1-{method}.compressed.npz")) as stored:
        np.savez("unpacked.npz", **stored)
    Path("unpacked.npz").rename("old.npz.checkpoint")
    outcome = train("jester-4", "old.npz", budget=2, steps=12_000, width=4, **options)
    assert 0 < outcome.resumed_at < 12_000 <= outcome.steps


def test_a_stored_checkpoint_opens_and_a_mangled_one_gets_a_clear_error():
    tensors, settings, path = [torch.zeros(2, 2), torch.zeros(1, dtype=torch.int64)], {"seed": 3}, Path("checkpoint")
    assert restore_checkpoint(STORED, settings, tensors) == Position(rounds=2, steps=100, milliseconds=1500)
    assert [tensor.tolist() for tensor in tensors] == [[[1, 0], [0, 1]], [7]]
    rng, odd_values = np.random.default_rng(0), [None, "x", -1, 0.5, [], {}]
    odd_arrays = [np.ones(2), np.array(["a"]), np.full((2, 2), np.nan, np.float32)]
    for _ in range(60):
        meta, arrays = read_archive(STORED, "checkpoint", 1)
        del meta["kind"], meta["version"]
        entries, odd = ((meta, odd_values), (meta["position"], odd_values), (arrays, odd_arrays))[rng.integers(3)]
        entries[rng.choice(list(entries))] = odd[rng.integers(len(odd))]
        write_archive(path, "checkpoint", 1, meta, arrays)
        with pytest.raises(InputError, match="delete it to start again"):
            restore_checkpoint(path, settings, tensors)


def test_the_adapter_benchmark_divides_steps_by_their_time(monkeypatch):
    now = [0.0]

    def takes(seconds):
        return lambda *_: now.append(now[-1] + seconds)

    monkeypatch.setattr("coldstart_gym.experiments.bench.sb3.time", SimpleNamespace(perf_counter=lambda: now[-1]))
    monkeypatch.setattr("coldstart_gym.sb3.ColdStartVecEnv.step", takes(1))
    monkeypatch.setattr("stable_baselines3.common.vec_env.DummyVecEnv.step", takes(4))
    monkeypatch.setattr("sb3_contrib.common.maskable.utils.get_action_masks", takes(1))
    assert sb3_rates(MODEL, num_envs=4, seconds=0) == [
        {"masks": False, "num_envs": 4, "adapter": 4, "dummy": 1, "ratio": 4},
        {"masks": True, "num_envs": 4, "adapter": 2, "dummy": 0.8, "ratio": 2.5},
    ]


def test_a_full_disk_under_tensorboard_gets_one_line(command, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    failures = []
    monkeypatch.setattr("threading.excepthook", failures.append)
    monkeypatch.setattr("tensorboard.summary.writer.record_writer.RecordWriter.write", full)
    with pytest.raises(SystemExit, match="No space left"):
        command("train", "distill", "jester-4", "--steps", 100, "--out", tmp_path / "policy.npz")
    assert not failures
