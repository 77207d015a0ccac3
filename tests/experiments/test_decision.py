"""The default backtest: its verdict, when it stops, and what it reports."""

import json
import shlex
import signal
import threading
import time
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from coldstart_gym import load_model
from coldstart_gym.agents.serving.flows import FLOWS
from coldstart_gym.experiments.backtest import Interrupted, Protocol, choose_flow, contenders, run_backtest
from coldstart_gym.experiments.backtest.contenders import Effort, flows_within, rivals_within
from coldstart_gym.experiments.backtest.curves import MethodCurves
from coldstart_gym.experiments.backtest.interruption import FinishedRounds
from coldstart_gym.experiments.backtest.sampling import planned_looks
from coldstart_gym.experiments.backtest.verdict import FlowFigures

MOST = Effort(3, 10, 3)
CONTENDERS = [*flows_within(MOST), rivals_within(MOST, [])[0]]
RIVAL = CONTENDERS[-1].name
SMALL = Protocol(folds=2, item_splits=2, test_users=30)


def figures_of(scores, looks=1):
    """From each contender's scores [rounds, users]."""
    curves = {
        name: MethodCurves({"ndcg": values.reshape(-1, 1)}, {"ndcg": values.mean(1, keepdims=True)})
        for name, values in scores.items()
    }
    return FlowFigures(CONTENDERS, curves, looks=looks)


def made_up_scores(gains, rng, rounds=8, users=400, noise=0.02):
    usual = rng.normal(0.3, 0.2, (rounds, users))
    return {
        one.name: usual
        + gains.get(one.name, 0)
        + rng.normal(0, noise, usual.shape)
        + rng.normal(0, noise / 20, (rounds, 1))
        for one in CONTENDERS
    }


@pytest.mark.parametrize(
    ("gains", "flow", "words"),
    [
        ({"questions": 0.1, "screens": 0.15, "full": 0.2}, "full", '"screens", is behind'),
        ({"screens": 0.195, "full": 0.2}, "screens", 'What "full" adds is too little'),
        ({"screens": 0.2, "topics": 0.205}, "topics", '"screens", is behind'),
        ({"favourites": 0.1, RIVAL: 0.2}, "favourites", "(most-rated+linear), is ahead"),
        ({"favourites": 0.1, RIVAL: 0.1}, "favourites", "(most-rated+linear), is level"),
        ({"full": -0.1}, "nothing", "Ask nothing"),
    ],
)
def test_the_verdict_is_the_quickest_flow_near_the_best(gains, flow, words):
    figures = figures_of(made_up_scores(gains, np.random.default_rng(0)))
    assert (figures.flow, figures.unsettled) == (flow, [])
    assert words in figures.verdict()


def test_a_gain_that_may_be_luck_is_not_served_and_the_verdict_says_so():
    figures = figures_of(made_up_scores({"full": 0.02}, np.random.default_rng(0), rounds=2, users=30, noise=0.3))
    assert figures.flow == "nothing"
    assert "full" in figures.unsettled
    assert "more users might show it" in figures.verdict()


def test_intervals_hold_at_whichever_look_ends_the_run():
    rng = np.random.default_rng(0)
    looks = planned_looks(20)
    assert looks == [4, 8, 16, 20]
    missed = promoted = 0
    for _ in range(200):
        scores = made_up_scores({}, rng, rounds=20, users=50, noise=0.2)
        seen = [figures_of({name: own[:look] for name, own in scores.items()}, len(looks)) for look in looks]
        missed += any(abs(gain.mean) > gain.margin for gain in (figures.gain("full") for figures in seen))
        promoted += any(figures.flow != "nothing" for figures in seen)
    assert missed <= 10 and promoted <= 10
    assert seen[0].gain("full").margin > 1.25 * replace(seen[0], looks=1).gain("full").margin


def test_it_stops_early_when_users_are_easy_to_tell_apart():
    rng = np.random.default_rng(0)
    buys = rng.random((600, 20)) < np.where(np.arange(600)[:, None] % 4 == np.arange(20) % 4, 0.8, 0.01)
    decision = choose_flow(csr_array(buys.astype(float)), Protocol(folds=2, item_splits=8), budget=1, workers=1)
    figures = decision.figures
    assert decision.commands()[1] == "coldstart serve model.npz --flow favourites"
    assert figures.rounds < 16 and not figures.unsettled
    assert figures.flows == ["nothing", "questions", "favourites", "full"]  # 14 open items are too few for a screen


def test_the_figures_do_not_depend_on_the_workers(film_ratings):
    protocol = Protocol(folds=20, item_splits=1, test_users=46)
    one, two = (choose_flow(film_ratings, protocol, workers=workers).as_json() for workers in (1, 2))
    assert one == two
    assert [row["name"] for row in one["flows"]] == list(FLOWS)


def test_the_flows_have_the_sizes_that_serve_has():
    from inspect import signature

    from coldstart_gym.experiments.cli.serve import serve

    defaults = [signature(serve).parameters[name].default for name in ("budget", "screens", "tiles")]
    assert defaults == [contenders.QUESTIONS, contenders.SCREENS, contenders.TILES]


@pytest.fixture
def files(film_ratings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entries = film_ratings.tocoo()
    pd.DataFrame({"who": entries.row, "what": entries.col, "stars": entries.data}).to_csv("my ratings.csv", index=False)
    titles = [f"<script>{item}</script>" for item in range(60)]
    pd.DataFrame({"item": range(60), "title": titles}).to_csv("films.csv", index=False)
    reading = "--user", "who", "--item", "what", "--rating", "stars", "--scale", "1,5", "--items", "films.csv"
    return "backtest", "my ratings.csv", *reading, "--test-users", 60


def test_the_command_ends_with_commands_that_work_and_writes_a_page(command, files, tmp_path):
    *table, fit, serve = command(*files, "--set", "rank=8", "--out", "report.html").splitlines()
    gains = {line.split()[0]: float(line.split("%")[1].split()[0]) for line in table if line.split("  ")[0] in FLOWS}
    flow = shlex.split(serve)[4]
    assert serve.startswith("coldstart serve model.npz --flow ") and gains.keys() == FLOWS.keys()
    assert gains[flow] - gains["nothing"] >= 0.94 * (max(gains.values()) - gains["nothing"]) > 0

    command(*shlex.split(fit)[1:], "--groups", 2)
    model = load_model("model.npz")
    assert (model.tastes.settings.rank, model.catalogue.title(0)) == (8, "<script>0</script>")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and serve in page


def test_a_folder_gets_the_files_that_it_always_got_and_a_page_of_the_users_own_is_kept(command, files, tmp_path):
    printed = json.loads(command(*files, "--json", "--out", "out"))
    assert json.loads((tmp_path / "out/backtest.json").read_text()) == printed
    assert len(pd.read_csv("out/best_list.csv")) == 10
    assert (tmp_path / "out/backtest.html").exists()
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SystemExit, match=r"index\.html exists"):
        command(*files, "--out", "index.html")


@pytest.fixture
def signal_after_one_round(monkeypatch):
    """Arranges for a signal to arrive once a round has been handed in. The work then waits for it to be heard."""

    def arrange(number):
        keep, rounds = FinishedRounds.keep, count()

        def keep_and_signal(self, fold, arrays):
            keep(self, fold, arrays)
            if next(rounds) == 0:
                signal.pthread_kill(threading.main_thread().ident, number)
                while not self.was_interrupted:
                    time.sleep(0.001)
                keep(self, fold, arrays)

        monkeypatch.setattr(FinishedRounds, "keep", keep_and_signal)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
    yield arrange
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_reports_what_it_has(
    command, files, signal_after_one_round, number, monkeypatch, capsys
):
    monkeypatch.setattr("coldstart_gym.experiments.cli.interrupts._exit_at_once", lambda: None)
    signal_after_one_round(number)
    with pytest.raises(SystemExit, match="130"):
        command(*files, "--workers", 1, "--out", "out")
    assert "was interrupted" in capsys.readouterr().out
    saved = pd.read_json("out/backtest.json", typ="series")
    assert (saved.interrupted, saved.rounds) == (True, 1)


def test_an_interrupted_study_holds_its_finished_rounds(film_ratings, signal_after_one_round, tmp_path):
    signal_after_one_round(signal.SIGINT)
    with pytest.raises(Interrupted) as interruption:
        run_backtest(film_ratings, SMALL, budget=2, methods=["taste"], screens=True, workers=1)
    found = interruption.value.result
    assert found.interrupted and found.users <= 30
    assert found.decision.figures.rounds == 1
    assert found.verdict() == found.decision.verdict()
    assert "was interrupted" in found.page().html()
    assert found.as_json()["histories"] == []
