import json
import shlex

import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym.experiments.suite import SuiteTask, run_feed_suite
from coldstart_gym.experiments.suite.entries import SPLITS
from coldstart_gym.experiments.suite.feed import TASKS
from coldstart_gym.experiments.suite.feed_baselines import BASELINES, kept_hits

FEED = "ColdStart-Feed-v0"
SMALL = SuiteTask("small", FEED, {"groups": 8, "budget": 3, "screen": 2})
QUICK = {"seeds": 1, "workers": 1}
UNTUNED_ON_AMAZON = "farsighted:price=2.5:curiosity=0:k=4:exploration=0:ridge=0.02"
UNTUNED_FARSIGHTED = "farsighted:price=1:curiosity=1:k=3:exploration=0.1:ridge=0.02"


def first_open(observations, masks):
    return np.argsort(~masks, axis=1, kind="stable")[:, :2]


@pytest.mark.parametrize("split", SPLITS)
def test_the_kept_results_are_what_the_baselines_earn_today(split):
    agents = {"again": UNTUNED_FARSIGHTED, "myopic again": "myopic"}
    standings = run_feed_suite(agents, tasks=["made-up"], split=split, seeds=2, workers=1)
    assert standings.agents == [*agents, *BASELINES]
    assert standings.ratio("myopic again", "myopic", "made-up") == (1, 1, 1)
    # Rounding decides between topics of equal value, and differs between processors.
    assert standings.ratio("again", "farsighted", "made-up").mean == pytest.approx(1, abs=0.02)


def test_results_are_kept_for_every_real_user(shared_data):
    for name in ("toys", "sports", "papers", "shop"):
        for split in SPLITS:
            setting = TASKS[name].setting(split=split)
            kept = kept_hits(name, split, 4, setting.model.fingerprint)
            assert [len(hits) for hits in kept.values()] == [setting.users.count] * len(BASELINES)
    assert kept_hits("toys", "test", 0, "another model") == {}


def test_asking_earns_a_quarter_more_than_never_asking_on_toys_and_sports(shared_data):
    standings = run_feed_suite({"again": UNTUNED_ON_AMAZON}, tasks=["toys", "sports"], **QUICK)
    for task in standings.tasks:
        assert standings.ratio("again", "farsighted", task).mean == pytest.approx(1, abs=0.02)
        for rival in ("myopic", "linucb", "thompson"):
            assert standings.ratio("again", rival, task).low > 1.25


def test_the_clairvoyant_bound_is_what_showing_everything_earns(cinema):
    keywords = {"ratings": cinema[0], "items": cinema[1], "screen": 2}
    tasks = [
        SuiteTask(name, FEED, keywords | {"budget": budget}) for name, budget in {"all items": 39, "one": 1}.items()
    ]
    standings = run_feed_suite(["popular"], tasks=tasks, baselines=False, **QUICK)
    everything = standings.tasks["all items"].hits["popular"]
    assert standings.score("popular", "all items") == (1, 1, 1)
    assert (standings.tasks["one"].clairvoyant == np.minimum(everything, 2)).all()
    assert standings.to_dict()["tasks"]["one"]["keywords"]["ratings"] == "<DataFrame>"
    assert standings.to_dict()["command"] is None


def test_differences_are_paired_by_user():
    agents = {"asks": "ask-k:k=1:ridge=0.02", "twin": "ask-k:k=1:ridge=0.02", "function": first_open}
    standings = run_feed_suite(agents, tasks=[SMALL], baselines=False, **QUICK)
    assert standings.score("asks").margin > 0.005
    assert standings.difference("asks", "twin") == (0, 0, 0)
    assert standings.ratio("asks", "twin", "small") == (1, 1, 1)
    assert standings.hits("function", "small").mean == 0  # it shows six topics
    assert standings.ratio("asks", "function", "small") is None


def test_a_language_model_gets_text():
    class Reader:
        observation = "text"

        def __call__(self, texts, masks):
            turns = [3 - int(text.rpartition("Turns left: ")[2][0]) for text in texts]
            return [[7 + 2 * turn, 8 + 2 * turn] for turn in turns]

    standings = run_feed_suite({"reader": Reader(), "popular": "popular"}, tasks=[SMALL], baselines=False, **QUICK)
    assert standings.difference("reader", "popular") == (0, 0, 0)


def test_the_command_takes_a_file_of_tasks_and_its_results_repeat(command, tmp_path):
    tasks = tmp_path / "tasks.json"
    tasks.write_text(json.dumps([SuiteTask("tiny", FEED, {"groups": 5, "budget": 2, "screen": 1})._asdict()]))
    options = ["--agents=random", f"--tasks={tasks}", "--seeds=2", "--split=validation", "--against=popular"]
    printed = command("suite", "feed", *options, "--out", tmp_path / "out")
    assert all(words in printed for words in ("validation split", "clairvoyant bound", "paired with popular"))
    saved = json.loads((tmp_path / "out" / "suite.json").read_text())
    assert len(saved["pairs"]) == 7 * 6 // 2
    assert json.loads(command(*shlex.split(saved["command"])[1:], "--json")) == saved


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"tasks": ["films"]}, "toys, sports"),
        ({"tasks": [SMALL._replace(name="toys")]}, "another task called toys"),
        ({"tasks": [SMALL._replace(env_id="ColdStart-Books-v0")]}, "env_id of the task small"),
        ({"tasks": [SMALL._replace(keywords={"split": "train"})]}, "keyword of the task small"),
        ({"split": "train"}, "test, validation"),
        ({"agents": ["taste"]}, "can play none"),
        ({"agents": []}, "no agent"),
    ],
)
def test_a_mistake_names_its_cause(keywords, cause):
    with pytest.raises(InputError, match=cause):
        run_feed_suite(**QUICK | {"agents": ["random"], "tasks": [SMALL], "baselines": False} | keywords)


@pytest.mark.parametrize("misspelt", ["farsigted", "runs/{task}-{seed}.onnx", "no_such_module:Agent"])
def test_a_misspelt_agent_is_refused_before_another_is_run(misspelt):
    def never_made(task, seed):
        pytest.fail("an agent was made")

    with pytest.raises(InputError, match="can play none"):
        run_feed_suite({"mine": never_made, "other": misspelt}, tasks=[SMALL], baselines=False)


@pytest.mark.parametrize("content", [b"{", b'{"name": "x"}', b'[{"name": "x"}]', b"\xff\xfe["])
def test_a_bad_file_of_tasks_shows_what_it_should_hold(tmp_path, content):
    (tmp_path / "tasks.json").write_bytes(content)
    with pytest.raises(InputError, match="must hold a list such as"):
        run_feed_suite(tasks=[tmp_path / "tasks.json"])
