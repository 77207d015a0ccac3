import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from typer.testing import CliRunner

from coldstart_gym import InputError
from coldstart_gym.agents.browse import Recommender, all_agents
from coldstart_gym.browse import Site, Visits, news_site, read_site, read_visits
from coldstart_gym.experiments.browse import compare
from coldstart_gym.experiments.browse.metrics import METRICS, tally
from coldstart_gym.experiments.cli.browse import app
from coldstart_gym.experiments.cli.routes_file import update_routes


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_metrics_worked_by_hand():
    a, b, _, d, e = range(5)
    visits = Visits.from_paths([list("abacd"), list("ea")])
    lists = np.array([[b, d], [d, e], [e, -1], [a, b]])  # before b, c and d; then before a
    counts = tally(visits, lists, is_new=np.arange(5) == d, is_young=visits.page == b)
    assert dict(zip(METRICS, counts.sum(axis=-1).tolist(), strict=True)) == {
        "hit_rate": [2, 4],
        "precision": [2 + 1 + 0 + 1, 7],
        "coverage": [4, 3 + 2 + 1 + 1],
        "novelty": [2 + 1 + 0 + 2, 7],
        "new_hit_rate": [0, 1],
        "new_precision": [2, 2],
        "new_coverage": [2, 3],
        "new_novelty": [1, 2],
        "young_hit_rate": [1, 1],
    }


def test_agents_learn_only_visits_that_ended_before_the_period():
    visits = Visits.from_paths([list("ab"), list("cd"), list("ef"), list("gh")])
    visits = replace(visits, time=np.array([0, 1, 2, 15, 10, 11, 20, 21]))
    known = []

    def spy(knowledge):
        known.append("".join(page for page in visits.pages if knowledge.positions(page)[0] >= 0))
        return all_agents()["popular"](knowledge)

    compare(visits, agents={"spy": spy}, periods=2)
    assert known == ["ab", "abcdef"]


def test_settings_are_chosen_on_the_warm_up_alone():
    class Constant:
        GRID: ClassVar = {"page": ("b", "c", "d")}

        def __init__(self, knowledge, page="d"):
            self.position = knowledge.positions(page)[0]

        def rank(self, paths, count):
            return np.full((len(paths), count), self.position)

    visits = Visits.from_paths([list(path) for path in ["ab", "ab", "ac", "ad"] * 10 + ["ac"] * 40])
    results = compare(visits, agents={"constant": Constant}, count=1, periods=2)
    assert results.settings == {"constant": {"page": "b"}}
    assert results.estimate("constant").mean == 0


def test_a_page_is_young_for_an_hour_after_its_first_click():
    visits = Visits.from_paths([list("ab")] * 4 + [list("ac")] * 4)
    minutes = np.repeat([0, 1, 2, 3, 100, 130, 159, 161], 2)
    results = compare(replace(visits, time=1_700_000_000_000 + 60_000 * minutes), agents="popular", periods=1)
    assert results.rows()[0]["young_steps"] == 3


def test_no_credit_is_given_for_a_private_page():
    class Leaky:
        def __init__(self, knowledge):
            self.position = knowledge.positions(["b"])[0]

        def rank(self, paths, count):
            return np.full((len(paths), count), self.position)

    def hit_rate(visitors):
        visits = Visits.from_paths([list("ab")] * 8, visitors=visitors)
        return compare(visits, agents={"leaky": Leaky}, count=1, periods=1).estimate("leaky").mean

    assert (hit_rate("12345678"), hit_rate("11111111")) == (1, 0)


def test_every_agent_runs_on_the_synthetic_site_and_blend_leads(tmp_path):
    results = compare(*news_site(1500), periods=2)
    assert list(results.tallies) == list(all_agents())
    assert all(results.lead("blend", other).low > 0 for other in results.tallies if other != "blend")
    results.plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_hidden_wikispeedia_pages_are_reached_through_links(shared_data):
    folder = shared_data / "clicks/wikispeedia"
    visits = read_visits(folder / "paths_unfinished.tsv")
    visits = visits.select(np.arange(len(visits)) < 4000)
    site = read_site(folder / "links.tsv")
    results = compare(visits, site, ["blend", "node", "markov"], periods=1, warmup=0.8, hide=0.1)
    assert results.estimate("markov", "new_hit_rate").mean == 0
    assert min(results.estimate(agent, "new_hit_rate").low for agent in ("blend", "node")) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [({"periods": 50}, "too few"), ({"warmup": 1}, "warmup"), ({"hide": 1}, "hide"), ({"agents": ["best"]}, "blend")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(Visits.from_paths([["a", "b"]] * 30), **options)


@pytest.fixture
def log(tmp_path):
    def write(name, day, pages):
        lines = [
            f'192.0.2.{host} - ann{host} [{day:02}/Mar/2024:10:{host:02}:{at:02} +0000] "GET {page} HTTP/1.1" 200 5'
            for host in range(40)
            for at, page in enumerate(pages)
        ]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


def test_fit_update_and_recommend_store_nothing_personal(log, tmp_path):
    routes = tmp_path / "routes.npz"
    first, second = log("1.log", 1, ["/a?token=hunter2", "/b"]), log("2.log", 2, ["/b", "/c"])
    run("fit", first, "--out", routes)
    assert json.loads(run("fit", second, "--out", routes, "--update", "--json").stdout)["clicks"] == 160
    assert "skipped 80 clicks" in run("fit", second, "--out", routes, "--update").stderr
    assert json.loads(run("recommend", routes, "/a", "--json").stdout)[0] == {
        "page": "/b",
        "score": pytest.approx(1, abs=0.2),
        "new": False,
        "fallback": False,
    }
    assert json.loads(run("recommend", routes, "/b", "--json").stdout)[0]["page"] == "/c"
    stored = routes.read_bytes()
    assert b"/a" in stored
    assert not any(secret in stored for secret in (b"192.0.2", b"ann1", b"token", b"hunter2"))

    with pytest.raises(InputError, match="--update"):
        run("fit", second, "--out", routes)
    with pytest.raises(InputError, match="input"):
        run("fit", first, "--out", first)
    assert routes.read_bytes() == stored


def test_routes_are_replaced_only_by_inputs_that_rebuild_them_or_by_force(log, tmp_path):
    routes = tmp_path / "routes.npz"
    monday, tuesday, wednesday = (log(f"{day}.log", day, ["/a", "/b"]) for day in (1, 2, 3))
    links = tmp_path / "links.csv"
    links.write_text("source,target\n/a,/new\n")
    run("fit", monday, tuesday, "--links", links, "--out", routes)
    stored = routes.read_bytes()
    for inputs in [], [wednesday, "--links", links], [monday, "--links", links], [monday, tuesday]:
        with pytest.raises(InputError, match="--force"):
            run("fit", *inputs, "--out", routes)
    assert routes.read_bytes() == stored

    run("fit", monday, tuesday, wednesday, "--links", links, "--out", routes)
    assert Recommender.load(routes).knowledge.traffic.clicks == 240
    run("fit", monday, "--out", routes, "--force")
    assert Recommender.load(routes).knowledge.traffic.clicks == 80


def test_updates_that_run_at_once_all_count(log, tmp_path):
    routes = tmp_path / "routes.npz"
    first, *others = (log(f"{day}.log", day, ["/a", "/b"]) for day in range(1, 6))
    run("fit", first, "--out", routes)

    def update(path):
        update_routes(routes, read_visits(path), Site(), seed=0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, others))
    assert Recommender.load(routes).knowledge.traffic.clicks == 5 * 80


def test_a_report_on_another_log_is_replaced_only_by_force(log, tmp_path):
    first, second = (log(f"{day}.log", day, ["/a", "/b"]) for day in (1, 2))
    options = "--agents", "node", "--periods", 1, "--out", tmp_path / "report"
    run("compare", first, *options)
    with pytest.raises(InputError, match="--force"):
        run("compare", second, *options)
    run("compare", second, *options, "--force")
    assert json.loads((tmp_path / "report" / "browse.json").read_text())[0]["origin"] == "2.log"


def test_compare_says_why_an_agent_was_not_run(log):
    path = log("access.log", 1, ["/a", "/b"])
    rows = {row["agent"]: row for row in json.loads(run("compare", path, "--periods", 2, "--json").stdout)}
    assert (rows["markov"]["hit_rate"], rows["markov"]["steps"], rows["triadic"]["hit_rate"]) == (1, 20, None)
    assert "--demographics" in rows["triadic"]["not_run"]
    assert "stereotypes was not run: it needs the pages' categories" in run("compare", path, "--periods", 2).stdout
