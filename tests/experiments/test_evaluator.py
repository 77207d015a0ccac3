import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from distributed import LocalCluster

from coldstart_gym import GroupModel, InputError, __version__
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.experiments import evaluate
from coldstart_gym.experiments.evaluation.evaluator import Interviews
from coldstart_gym.experiments.reporting.intervals import mean_interval


def first_open(observations, masks):
    return masks.argmax(1)


def figures(results):
    return [{name: value for name, value in row.items() if "seconds" not in name} for row in results.rows()]


def test_intervals_by_hand():
    assert mean_interval([1.0, 2, 3]) == pytest.approx((2, 2 - 1.96 / 3**0.5, 2 + 1.96 / 3**0.5), abs=1e-4)
    assert mean_interval(np.ones(10, bool)) == pytest.approx((1, 0.7225, 1), abs=1e-4)  # Wilson's
    assert mean_interval([0.0, 1], [1, 3]).mean == 0.75


def test_accuracy_and_regret_match_their_formulas():
    # One item with means 2 apart and a prior of 3 to 1: the threshold is 1 + ln(3) / 2.
    model = GroupModel([[0, 5], [2, 5]], np.ones((2, 2)), prior=[3, 1])
    results = evaluate(model, {"mine": first_open}, 1, 40_000)
    (row,) = results.rows()
    assert row["accuracy_by_group"] == pytest.approx([0.9393, 0.6739], abs=0.01)
    assert row["accuracy_by_question"] == pytest.approx([0.75, 0.873], abs=0.005)
    assert row["claimed_accuracy"] == pytest.approx(0.873, abs=0.002)
    assert row["regret"] == pytest.approx(0.75 * 5 + 0.25 * 3)
    assert (row["model_hash"], row["version"], row["seed"]) == (model.fingerprint, __version__, 0)


def test_the_evaluator_and_the_interview_agree(small):
    agent, people = make_agent("random", small, 5, seed=4), small.simulated_users()
    result, (cohort, _) = evaluate(small, {"it": agent}, 5, 8, seed=2)["it"], people.panel(8, 2)
    interview = Interview(agent, key=6)
    for question in result.questions[6]:
        assert interview.ask() == small.item_ids[small.askable[question]]
        interview.answer(interview.ask(), people.answer(cohort[6:7], np.array([question], int))[0])
    assert interview.belief.max() == result.confidence[6, -1]


def test_agents_meet_the_same_users_whatever_the_order_of_questions(small):
    def backwards(observations, masks):
        return 2 - masks[:, 2::-1].argmax(1)

    results = evaluate(small, {"forwards": first_open, "backwards": backwards}, 3, 200)
    np.testing.assert_allclose(*(result.confidence[:, -1] for result in results.values()))


def test_a_policy_with_memory_is_reset_for_each_block(small):
    class Counter:
        observation = "belief"

        def reset(self, size):
            self.turn = np.full(size, -1)

        def __call__(self, observations, masks):
            self.turn += 1
            np.testing.assert_allclose(observations[:, 4], 1 - self.turn / 3, rtol=1e-6)
            return self.turn

    assert (evaluate(small, {"mine": Counter()}, 3, 2500, workers=2)["mine"].questions == [0, 1, 2]).all()


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda observations, masks: np.full(len(masks), 24), "out of range"),
        (lambda observations, masks: 0, "one for each user"),
        ("no_such_module:policy", "cannot load"),
        ("uct:turns=many", "numbers"),
        (3, "not an agent"),
    ],
)
def test_a_faulty_agent_names_its_cause(small, agent, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(small, {"mine": agent}, 2, 8)


def test_an_agent_for_another_task_is_refused(small):
    with pytest.raises(InputError, match="another model"):
        evaluate("netflix-4", {"it": make_agent("random", small)})
    with pytest.raises(InputError, match="budget of 2"):
        evaluate(small, {"it": make_agent("random", small, 2)}, 3)


def test_the_figures_depend_on_the_seed_and_not_on_the_workers(small):
    one, three, other = (
        figures(evaluate(small, ["random", "uct:turns=50", "greedy"], 3, 1100, seed, workers=workers))
        for seed, workers in ((1, 1), (1, 3), (2, 1))
    )
    assert one == three and one[0]["accuracy"] != other[0]["accuracy"]


def test_an_informative_context_raises_accuracy(small):
    known, unknown = small.replace(prior=small.contexts["south"]), evaluate(small, ["greedy"], 3, 8000)["greedy"]
    among_southerners = small.contexts["south"] @ [rate.mean for rate in unknown.by_group(unknown.correct[:, -1], 4)]
    assert evaluate(known, ["greedy"], 3, 8000)["greedy"].accuracy.low > among_southerners + 0.05


def test_only_shards_of_the_same_settings_are_reused(small, tmp_path, monkeypatch):
    first = figures(evaluate(small, ["uct:turns=50"], 3, 32, store=tmp_path))
    next(tmp_path.rglob("*.npz")).write_bytes(b"damaged")
    calls, run = [], Interviews.__call__
    monkeypatch.setattr(Interviews, "__call__", lambda job, block: calls.append(block) or run(job, block))
    assert figures(evaluate(small, ["uct:turns=50"], 3, 32, store=tmp_path)) == first and len(calls) == 1
    evaluate(small, ["uct:turns=51"], 3, 32, store=tmp_path)
    evaluate(small, ["uct:turns=50"], 3, 32, seed=1, store=tmp_path)
    evaluate(small.replace(answers="likes"), ["uct:turns=50"], 3, 32, store=tmp_path)
    assert len(calls) == 1 + 3 * 4


SWEEP = ["compare", "jester-8", "--agents", "uct:turns=3000", "--users", "800", "--json"]


def without_times(output):
    return [{name: value for name, value in row.items() if "seconds" not in name} for row in json.loads(output)]


def wait_for_shards(folder):
    deadline = time.monotonic() + 60
    while len(list(folder.rglob("*.npz"))) < 10:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start(*arguments):
    program = "from coldstart_gym.experiments.cli.main import main; main()"
    return subprocess.Popen([sys.executable, "-c", program, *SWEEP, *map(str, arguments)], stdout=subprocess.PIPE)


@pytest.mark.slow
def test_a_killed_sweep_resumes_to_the_same_figures(command, tmp_path):
    plain = without_times(command(*SWEEP))
    with start("--out", tmp_path, "--workers", 1) as sweep:
        wait_for_shards(tmp_path)
        sweep.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    assert without_times(command(*SWEEP, "--out", tmp_path)) == plain
    assert len(kept) < len(list(tmp_path.rglob("*.npz"))) == 100
    assert all(path.stat().st_mtime_ns == modified for path, modified in kept.items())


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:Port 8787")
@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_figures(command, tmp_path):
    plain = without_times(command(*SWEEP))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        start("--out", tmp_path, "--scheduler", cluster.scheduler_address) as sweep,
    ):
        wait_for_shards(tmp_path)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert len(list(tmp_path.rglob("*.npz"))) < 100
        assert without_times(sweep.communicate(timeout=120)[0]) == plain


def test_a_lone_agent_needs_no_list(small):
    assert len(evaluate(small, make_agent("random", small), users=4)) == 1
