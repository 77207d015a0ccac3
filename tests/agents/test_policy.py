import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import GroupModel, InputError, load_model
from coldstart_gym._util.archive import read_archive, write_archive
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.learned.group_network import group_inputs
from coldstart_gym.data.models import EMBEDDED_FOLDER
from coldstart_gym.experiments import evaluate

# For MODEL and up to three questions. Its logits are 0, 3, 2 and 1, and item 2 gains as much as 4 when group 0 leads.
STORED = Path(__file__).parents[1] / "formats" / "policy-1.npz"
MODEL = GroupModel([[1, 1, 1, 1], [5, 5, 5, 5]], np.ones((2, 4)), scale=(1, 5))
GROUP_MODELS = [f"{family}-{groups}" for family in ("netflix", "jester", "goodreads") for groups in (4, 8, 16, 32)]


def asked(agent, rating, **options):
    interview, items = Interview(agent, **options), []
    while not interview.done:
        items.append(interview.ask())
        interview.answer(items[-1], rating)
    return items


def test_a_stored_policy_asks_its_best_open_question():
    agent = make_agent(STORED, MODEL, budget=3)
    assert asked(agent, 5) == [1, 2, 3]
    assert asked(agent, 5, exclude=[1]) == [2, 3, 0]
    assert asked(agent, 1, prior=[0.99, 0.01]) == [2, 1, 3]


def test_features_worked_by_hand():
    inputs = group_inputs(np.array([[0.64, 0.32, 0.04, 0.0], [1.0, 0.0, 0.0, 0.0]]), 2)
    np.testing.assert_allclose((inputs[0, :4] + 1) / 4, [0.8, 0.32**0.5, 0.2, 0], atol=1e-6)
    np.testing.assert_allclose((inputs[:, 4:8] + 1) / 3, [[1, 1, 8**-0.5, 0], [1, 0, 0, 0]], atol=1e-6)
    assert inputs[0, 8:].tolist() == [0, 1, 1, 1, 1, 1]


def test_it_is_refused_for_another_model_or_a_longer_budget(tmp_path):
    for other in (MODEL.replace(mean=MODEL.mean + 0.1), MODEL.replace(answers="likes")):
        with pytest.raises(InputError, match="trained on another model"):
            make_agent(STORED, other, budget=3)
    with pytest.raises(InputError, match="budgets up to 3, not 4"):
        make_agent(STORED, MODEL, budget=4)
    MODEL.save(tmp_path / "model.npz")
    with pytest.raises(InputError, match="is a model file, but a policy file"):
        make_agent(tmp_path / "model.npz", MODEL, budget=3)


def test_a_mangled_file_gets_a_clear_error_or_still_plays_by_the_rules(tmp_path):
    rng, path, refused = np.random.default_rng(0), tmp_path / "policy.npz", 0
    odd_values = [None, "x", -1, 1e99, [], {}]
    odd_arrays = [np.zeros(0, np.float32), np.float32(1), np.ones(4, np.int64), np.array(["a"] * 4)]
    odd_arrays += [np.full(shape, value, np.float32) for shape in (4, (1, 4), (1, 5)) for value in (1, np.nan, 3e38)]
    for _ in range(200):
        meta, arrays = read_archive(STORED, "policy", 1)
        entries, odd = ((meta, odd_values), (arrays, odd_arrays))[rng.integers(2)]
        name = rng.choice([*entries, "weight.2"])
        entries[name] = odd[rng.integers(len(odd))]
        if rng.random() < 0.2:
            del entries[name]
        write_archive(path, "policy", 1, meta, arrays)
        if rng.random() < 0.2:
            path.write_bytes(path.read_bytes()[: rng.integers(path.stat().st_size)])
        try:
            assert len(set(asked(make_agent(path, MODEL, budget=3), 4))) == 3
        except InputError:
            refused += 1
    assert 100 < refused < 200


@pytest.mark.parametrize("name", GROUP_MODELS)
@pytest.mark.slow
def test_a_shipped_policy_is_small_and_keeps_up_with_greedy(name, monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.groups.greedy.OPENING_INTERVIEWS", 50_000)
    assert (EMBEDDED_FOLDER / f"{name}.policy.npz").stat().st_size < 1_000_000
    results = evaluate(name, ["distilled", "greedy"], budget=5, users=8192, seed=5)
    assert results.difference("distilled", "greedy", "confidence").mean > -0.01
    questions = evaluate(name, ["distilled"], budget=25, users=64)["distilled"].questions
    assert all(len(set(row)) == 25 for row in questions.tolist())


def test_distilled_says_what_it_does_not_cover():
    for model, budget in ((MODEL, 3), (load_model("netflix-8", answers="likes"), 5), ("netflix-8", 26)):
        with pytest.raises(InputError, match="coldstart train distill"):
            make_agent("distilled", model, budget)


def test_without_torch_a_policy_runs_and_training_names_its_extra():
    script = """
import sys
sys.modules["torch"] = None
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.experiments.cli.main import main
print("asked", Interview(make_agent("distilled", "netflix-8")).ask())
sys.argv[1:] = ["train", "distill", "--out", "unused.npz"]
main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("asked") and done.returncode == 1
    assert done.stderr.startswith("error: torch is not installed") and done.stderr.count("\n") == 1
