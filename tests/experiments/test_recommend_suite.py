import json
import shlex

import gymnasium as gym
import numpy as np
import pytest

from coldstart_gym import InputError, load_model
from coldstart_gym.agents import Agent, make_agent
from coldstart_gym.experiments.suite import SuiteTask, run_recommend_suite
from coldstart_gym.experiments.suite.recommend import TASKS
from coldstart_gym.experiments.suite.scores import TaskScores, interquartile_mean, mean_score
from coldstart_gym.experiments.suite.standings import Standings

QUICK = {"seeds": 1, "users": 60, "populations": ["simulated"], "workers": 1}


class FirstOpen(Agent):
    def act(self, state):
        return state.mask.argmax(1)


def task_scores(gains, same_users=True):
    """Runs in which the floor is 0.2 and the ceiling 0.7."""
    floor = np.full(np.shape(gains), 0.2)
    return TaskScores(floor + 0.5 * np.array(gains), floor, floor + 0.5, "one", same_users)


def test_the_interquartile_mean_drops_the_best_and_worst_quarter_of_the_runs():
    tasks = [task_scores([[-3, -3], [0.2, 0.2]]), task_scores([[0.4, 0.4], [9, 9]])]
    assert interquartile_mean(tasks).mean == pytest.approx(0.3)


def test_failing_one_task_lowers_the_headline():
    scores = {
        (agent, "real"): {name: task_scores(np.full((5, 2), gain)) for name, gain in zip(TASKS, gains, strict=True)}
        for agent, gains in {"steady": [0.6] * 6, "failing": [0.6] * 5 + [0]}.items()
    }
    standings = Standings(["steady", "failing"], ["real"], scores, {}, {"tasks": TASKS})
    assert standings.score("failing", "real").mean == pytest.approx(0.5)
    assert standings.difference("steady", "failing", "real") == pytest.approx((0.1, 0.1, 0.1))
    assert standings.score("failing", "real", "shop-patience").mean == 0


def test_the_published_agent_is_the_one_that_the_docs_make():
    def as_documented(task, seed):
        return make_agent("taste", gym.make(task.env_id, **task.keywords).unwrapped.model, task.keywords["budget"])

    standings = run_recommend_suite({"published": "taste", "own": as_documented}, tasks=["books-screens"], **QUICK)
    assert standings.difference("published", "own") == (0, 0, 0)


def test_no_number_names_a_simulated_user_in_two_tasks():
    numbers = {}

    class Spy(FirstOpen):
        def act(self, state):
            if len(state.users) > 1:
                numbers[state.patience is None] = set(state.users)
            return super().act(state)

    run_recommend_suite({"spy": Spy}, tasks=["books-questions", "books-patience"], **QUICK)
    assert not numbers[True] & numbers[False]


def test_identical_runs_on_the_same_users_are_as_uncertain_as_those_users():
    gains = np.random.default_rng(0).normal(0.5, 1, 400)
    score = mean_score([task_scores([gains] * 5)] * 3)
    assert score.margin == pytest.approx(1.96 * gains.std() / 20, rel=0.15)


def test_a_class_a_factory_and_a_function_of_the_task_enter_every_task():
    calls = []

    def by_task(task, seed):
        calls.append((task.name, seed))
        return FirstOpen

    agents = {"class": FirstOpen, "factory": lambda model, budget: make_agent("random", model, budget), "own": by_task}
    standings = run_recommend_suite(agents, **QUICK)
    assert calls == [(name, 0) for name in TASKS]
    assert standings.score("factory") == (0, 0, 0)
    assert standings.score("class") == standings.score("own")
    assert 0 < standings.score("class").mean < 1
    assert standings.to_dict()["command"] is None


def test_the_command_in_the_results_gives_them_again(command, tmp_path):
    options = ["--agents=taste", "--tasks=shop-screens", "--seeds=2", "--users=40", "--populations=simulated"]
    assert "in part" in command("suite", *options, "--out", tmp_path)
    saved = json.loads((tmp_path / "suite.json").read_text())
    assert json.loads(command(*shlex.split(saved["command"])[1:], "--json")) == saved


def test_a_custom_task_runs_on_the_validation_split_with_its_own_ceiling(capsys):
    few_judged = load_model("shop").item_ids[:300].tolist()
    own = SuiteTask("own", "ColdStart-Shop-v0", {"budget": 2, "held_back": few_judged})
    agents = ["most-rated", "helf"]
    standings = run_recommend_suite(agents, tasks=["shop-screens", own], split="validation", **QUICK)
    scores = standings.scores["helf", "simulated"]
    on_test = run_recommend_suite(["helf"], tasks=["shop-screens"], **QUICK).scores["helf", "simulated"]
    assert (scores["own"].ceiling != scores["shop-screens"].ceiling).any()
    assert (on_test["shop-screens"].ceiling != scores["shop-screens"].ceiling).any()
    (pair,) = standings.to_dict()["pairs"]
    assert pair["tasks"]["own"]["difference"] == standings.difference(*agents, task="own").mean
    standings.print(against="helf")
    assert "paired differences from helf" in capsys.readouterr().out


def test_sb3_files_enter_by_task_and_seed(tmp_path):
    pytest.importorskip("sb3_contrib")
    from coldstart_gym.experiments.suite.headroom import main as train_stock_ppo

    train_stock_ppo(tmp_path, ["shop-screens"], seeds=1, seconds=0)
    stem = tmp_path / "{task}-{seed}"
    agents = {"ppo": f"{stem}.zip:statistics={stem}.pkl"}
    standings = run_recommend_suite(agents, tasks=["shop-screens", "shop-patience"], **QUICK)
    assert standings.score("ppo", task="shop-screens") is not None
    assert standings.score("ppo") is None
    assert "shop-patience-0.zip" in standings.refusals["ppo"]["shop-patience"]


def test_real_users_get_a_column_of_their_own(shared_data):
    agents = ["random", "most-rated", "helf", "entropy0"]
    standings = run_recommend_suite(agents, tasks=["books-questions"], seeds=1, users=60, workers=1)
    assert standings.score("most-rated", "real").low > 0
    assert -1 <= standings.sim_to_real() <= 1


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"tasks": ["films"]}, "books-questions"), ({"tasks": []}, "at least one"), ({"seeds": 0}, "seeds"), ({}, "none")],
)
def test_a_mistake_names_its_cause(keywords, cause):
    with pytest.raises(InputError, match=cause):
        run_recommend_suite(["greedy"], **QUICK | {"tasks": ["books-questions"]} | keywords)
