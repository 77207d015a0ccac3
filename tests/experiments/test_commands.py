import io
import json
import signal
import sys

import numpy as np
import pytest

from coldstart_gym._util.text import printable, spreadsheet_safe
from coldstart_gym.data.models import EMBEDDED_FOLDER
from coldstart_gym.experiments.bench import steps as benchmarks
from coldstart_gym.experiments.paper import printed
from coldstart_gym.experiments.paper.document import write_report
from coldstart_gym.experiments.paper.protocol import Cell, Scope
from coldstart_gym.experiments.paper.run import run_protocol


@pytest.fixture
def shop(small, tmp_path):
    titles = [f"[red]$x^$ =1+1 \x1b[2J{item}" for item in range(30)]
    small.replace(titles=titles, name="[bold]$\\nope$\x1b[31m").save(tmp_path / "shop.npz")
    return tmp_path / "shop.npz"


def test_compare_prints_a_row_an_agent_and_writes_plots(command, shop, tmp_path):
    rows = json.loads(command("compare", shop, "--budget", 3, "--users", 64, "--json", "--out", tmp_path / "out"))
    assert [row["agent"] for row in rows] == ["random", "tree", "cbb", "uct", "greedy"]
    assert all((row["budget"], row["users"]) == (3, 64) and row["seconds_per_question"] > 0 for row in rows)
    assert json.loads((tmp_path / "out" / "results.json").read_text()) == rows
    pytest.importorskip("matplotlib")
    assert {path.name for path in (tmp_path / "out").glob("*.png")} == {"accuracy.png", "groups.png"}


def test_compare_takes_a_function_and_shows_the_origin(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "my_agents.py").write_text("def first(observations, masks):\n    return masks.argmax(1)\n")
    output = command("compare", "--agents", "my_agents:first", "--users", 16)
    assert "my_agents:first" in output and "synthetic" in output


def test_replay_reads_a_file_as_fit_does_and_refuses_another_scale(command, shop, tmp_path):
    def replay(factor):
        rows = [f"Zoë {user};{item:03};{factor * (1 + (user + item) % 5)}\n" for user in range(9) for item in range(9)]
        (tmp_path / "export.csv").write_text("Kunde;Artikel;Note\n" + "".join(rows), "cp1252")
        reading = "--user", "Kunde", "--item", "Artikel", "--rating", "Note", "--encoding", "cp1252"
        return command("compare", shop, "--replay", tmp_path / "export.csv", "--agents", "random", *reading)

    assert "9 users (replayed)" in replay(1)
    with pytest.raises(SystemExit, match="run from 2 to 10"):
        replay(2)


def test_the_suite_scores_random_0_and_greedy_1(command):
    agents = f"random,cbb,greedy,{EMBEDDED_FOLDER / 'jester-8.policy.npz'}"
    rows = json.loads(command("compare", "--suite", "--agents", agents, "--users", 320, "--json"))
    random, cbb, greedy, for_one_model = (row["score"] for row in rows)
    assert (random, greedy, for_one_model) == (0, 1, None) and 0.2 < cbb < 1
    assert [len(row["tasks"]) for row in rows] == [6, 6, 6, 1]


def test_the_terminal_interview_skips_undoes_and_keeps_titles_as_text(command, shop, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("u\n9\n4,5\nu\ns\n\n2\n"))
    output = command("interview", shop, "--budget", 3, "--recommend", 4)
    assert [line[:5] for line in output.splitlines() if line[2:5] == "/3]"] == [f"[{n}/3]" for n in "1112123"]
    assert "no answer to undo" in output and "from 1 to 5" in output and "█" in output and "\x1b" not in output
    assert output.split("Recommended")[1].count("\n[red]$x^$ =1+1") == 4


@pytest.mark.parametrize(("answers", "replies"), [("pairs", "3\n1\n2\n"), ("likes", "maybe\nY\nn\n")])
def test_the_terminal_interview_takes_other_answers(command, shop, monkeypatch, answers, replies):
    monkeypatch.setattr("sys.stdin", io.StringIO(replies))
    output = command("interview", shop, "--budget", 2, "--answers", answers)
    assert (output.count("type "), output.count("group   0")) == (1, 2)


def test_text_stays_text():
    assert printable("a\x1b[2J\nb") == "a [2J b"
    assert [spreadsheet_safe(text) for text in ("=1+1", "\t@x", "1+1")] == ["'=1+1", "' @x", "1+1"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare netflix-9", "4, 8, 16 or 32"),
        ("compare --agents gredy", "choose from"),
        ("compare --budget 400", "378"),
        ("compare --users 0", "users"),
        ("compare --users many", "--users"),
        ("compare --bugdet 3", "--budget"),
        ("compare --user 500", "--users"),
        ("compare --seed -1", "seed"),
        ("compare --agents cbb --answers pairs", "cannot take pairs"),
        ("compare --suite --budget 3", "leave those options out"),
        ("compare jester-8 --replay nowhere.csv", "nowhere.csv"),
        ("interview --context mars", "no context"),
        ("reproduce --tables netflix-9", "netflix-8"),
        ("fit", "ratings"),
        ("compere", "compare"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, cause):
    with pytest.raises(SystemExit, match=f"(?i)^error: .*{cause}") as stopped:
        command(*arguments.split())
    assert "\n" not in str(stopped.value)


def test_ctrl_c_that_a_library_turns_into_its_own_error_gives_no_traceback(command, monkeypatch):
    def interrupted_query(*_, **__):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise RuntimeError("Query interrupted") from None  # as DuckDB does

    monkeypatch.setattr("coldstart_gym.data.models.load_model", interrupted_query)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
    try:
        with pytest.raises(SystemExit, match="130"):
            command("compare")
    finally:
        signal.signal(signal.SIGINT, before)


def test_bench_sets_each_rate_beside_its_baseline(command, shop, monkeypatch):
    pytest.importorskip("sb3_contrib")
    monkeypatch.setattr(benchmarks, "ROUNDS", 1)
    monkeypatch.setattr(benchmarks, "UCT_TURNS", 1000)
    rows = json.loads(command("bench", shop, "--envs", 8, "--json"))
    assert {row["baseline"] for row in rows} == {"CartPole-v1", "vector CartPole", "one core", "DummyVecEnv", "uct", ""}
    assert all(row["per_second"] > 0 for row in rows)


def test_the_reproduction_reports_what_it_ran_and_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("coldstart_gym.experiments.paper.protocol.GREEDY_USERS", 6400)
    monkeypatch.setattr("coldstart_gym.experiments.paper.protocol.USERS_PER_GROUP", 40)
    found = run_protocol(Scope(allowance=2_000_000, tables=("jester-8",), budgets=(5, 10), source=""))
    write_report(found, tmp_path)
    text, saved = (tmp_path / "report.md").read_text(), json.loads((tmp_path / "report.json").read_text())
    uct, greedy = (found.outcomes[Cell("jester-8", agent, 5)] for agent in ("uct", "greedy"))
    assert f"*0.542* / {uct.accuracy:.3f} ({uct.users})" in text and greedy.users == 800
    assert Cell("jester-8", "uct", 10) in found.left_out and "| jester-8 | uct | 10 |" in text
    errors = [1 - found.outcomes[Cell("jester-8", "greedy", budget)].accuracy.mean for budget in (5, 10)]
    assert saved["error_ratio"][0] == pytest.approx((0.458 * 0.299 / np.prod(errors)) ** 0.5)


def test_the_printed_tables_have_53_hard_cells_of_60():
    cells = np.array([rows["uct"] for rows in printed.ACCURACY.values()])
    assert (cells.size, (cells <= 0.99).sum()) == (60, 53)
