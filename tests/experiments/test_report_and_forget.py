"""`coldstart report` and `coldstart forget`, on records that are written here and on the samples of each format."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym.data.record.answer_records import RecordedAnswer, Revision, read_interviews, write_entries
from coldstart_gym.data.record.visits import MAX_PAGE_OUTCOMES, Outcome, Plan, PlannedArm, Shown, Visit
from coldstart_gym.experiments.reporting.intervals import difference_interval, mean_interval, median_interval
from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import UNSEEN

FORMATS = Path(__file__).parents[1] / "formats"
MARKUP = "<script>alert(1)</script>"
PLAN = Plan("welcome", [PlannedArm("control", 0.5, ""), PlannedArm(MARKUP, 0.5, "")])


@pytest.fixture
def record(tmp_path):
    return tmp_path / "answers.sqlite"


def interview(name, arm="control", answers=(), user=None, **fields):
    turns = [[RecordedAnswer(f"item {turn}", "", Arrival.ASKED, value)] for turn, value in enumerate(answers)]
    return Revision(name, "", "stars", turns, [], visit=Visit("welcome", arm, user), **fields)


def execute(record, statement):
    with closing(sqlite3.connect(record)) as connection, connection:
        return connection.execute(statement).fetchall()


def studies(command, record):
    return json.loads(command("report", record, "--json"))["studies"]


def estimates(study, arm):
    return {key: one["arms"][arm]["estimate"] for key, one in study["measures"].items() if arm in one["arms"]}


def test_each_user_counts_once_however_often_they_come(command, record, monkeypatch):
    monkeypatch.setattr("coldstart_gym.data.record.tallies.INTERVIEWS_AT_A_TIME", 2)
    entries = [
        interview("1", user="ada"),
        interview("2", answers=[5, 4, UNSEEN], user="ada", completed=True),
        interview("3", answers=[UNSEEN]),
        interview("4"),
        interview("5", answers=[3], finished=True),
        Outcome("purchase", "operator", "1", value=10),
        Outcome("purchase", "operator", user="ada", value=30),
        Outcome("purchase", "page", "4", value=1e9),
    ]
    write_entries(record, [PLAN, *entries])
    execute(record, "UPDATE interviews SET finished = started + 10 * id WHERE finished")
    (study,) = studies(command, record)
    assert [(arm["users"], arm["interviews"]) for arm in study["arms"]] == [(4, 5), (0, 0)]
    expected = {
        "operator.purchase.users": 1 / 4,
        "operator.purchase.count": 2 / 4,
        "operator.purchase.value": 40 / 4,
        "finished": 2 / 4,
        "completed": 1 / 4,
        "seconds": 35,
        "left.start": 1 / 4,
        "left.1": 1 / 4,
        "answered": 3 / 5,
        "unseen": 2 / 5,
        "said_anything": 2 / 4,
    }
    found = estimates(study, "control")
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert "left.2" not in found and "tapped" not in found


def test_a_difference_is_found_and_names_stay_text(command, record, tmp_path):
    entries = [PLAN]
    for arm, users, buyers in [("control", 80, 48), (MARKUP, 70, 56)]:
        entries += [interview(f"{arm} {user}", arm) for user in range(users)]
        entries += [Outcome("<b>buy\x1b[2J", "operator", f"{arm} {user}") for user in range(buyers)]
    write_entries(record, entries)
    (study,) = studies(command, record)
    difference = study["measures"]["operator.<b>buy\x1b[2J.users"]["arms"][MARKUP]["difference"]
    # Newcombe (1998) gives this interval for 56/70 less 48/80.
    assert difference == pytest.approx({"estimate": 0.2, "low": 0.0524, "high": 0.3339, "clear": True}, abs=1e-4)

    printed = command("report", record, "--out", tmp_path / "report.html")
    assert (
        f"80.0% in {MARKUP}, against 60.0% in control" in printed and "\x1b" not in printed and "warning" not in printed
    )
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>" not in page


def test_the_headline_keeps_to_one_outcome(command, record):
    people = [interview(str(user), MARKUP if user % 2 else "control") for user in range(100)]
    purchases = [Outcome("purchase", "operator", str(user)) for user in range(20)]
    clicks = [Outcome("click", "page", str(user)) for user in range(1, 100, 2)]
    write_entries(record, [PLAN, *people, *purchases, *clicks])
    assert command("report", record).startswith("Users with “purchase”: no arm differs clearly")
    assert command("report", record, "--outcome", "click").startswith("Users with “click” (from the page): 100.0%")
    with pytest.raises(SystemExit, match="one of purchase, click"):
        command("report", record, "--outcome", "sale")


def test_the_headline_stays_with_the_experiment_when_other_users_come_later(command, record):
    visits = [Visit(arm="full"), Visit("welcome", "control", simulated=True)]
    later = [interview(f"later {number}")._replace(visit=visit) for number, visit in enumerate(visits)]
    write_entries(record, [PLAN, interview("1"), interview("2", MARKUP), Outcome("purchase", "operator", "1"), *later])
    assert command("report", record).startswith(
        "Users with “purchase”: too few users to compare the arms yet (2 users)"
    )


def test_an_order_counts_once_ever_and_a_page_s_event_once_in_each_experiment(record):
    for name, experiment in [("1", "spring"), ("2", "autumn"), ("3", "autumn")]:
        events = [Outcome("continue", "page", name, event="continue"), Outcome("buy", "operator", name, event="1001")]
        write_entries(record, [interview(name)._replace(visit=Visit(experiment, "control", "ada")), *events])
    assert execute(record, "SELECT interview, name FROM outcomes") == [
        ("1", "buy"),
        ("1", "continue"),
        ("2", "continue"),
    ]


def test_a_simulated_interview_does_not_draw_off_a_real_user_s_outcomes(record):
    simulated = interview("2")._replace(visit=Visit("welcome", "control", "ada", simulated=True))
    write_entries(record, [PLAN, interview("1", user="ada"), simulated, Outcome("buy", "operator", user="ada")])
    assert execute(record, "SELECT interview FROM outcomes") == [("1",)]


def test_a_few_users_give_no_certainty_and_no_negative_count(command, record):
    people = [interview(str(user), answers=[5]) for user in range(3)]
    write_entries(record, [PLAN, *people, Outcome("buy", "operator", "0")])
    figures = {key: one["arms"]["control"] for key, one in studies(command, record)[0]["measures"].items()}
    assert figures["operator.buy.count"]["low"] == 0
    assert (figures["answered"]["low"], figures["skipped"]["high"]) == pytest.approx((0.4385, 0.5615), abs=1e-4)


def test_sizes_that_are_off_are_the_headline(command, record):
    write_entries(record, [PLAN, *(interview(str(user), MARKUP if user < 60 else "control") for user in range(200))])
    assert command("report", record).startswith("The arms' sizes are off")


@pytest.mark.parametrize(("control", "canary", "are_off"), [(0, 1, False), (4, 1, False), (1, 0, False), (30, 6, True)])
def test_an_early_user_in_a_small_arm_is_no_alarm(command, record, control, canary, are_off):
    plan = Plan("welcome", [PlannedArm("control", 0.99, ""), PlannedArm("canary", 0.01, "")])
    arms = ["control"] * control + ["canary"] * canary
    write_entries(record, [plan, *(interview(str(user), arm) for user, arm in enumerate(arms))])
    (study,) = studies(command, record)
    assert study["sizes_are_off"] == are_off and 0 < study["sample_ratio_p"] <= 1


def test_a_report_replaces_only_its_like(command, record, tmp_path):
    write_entries(record, [])
    for _ in range(2):
        assert "Nobody" in command("report", record, "--out", tmp_path / "report.json")
    (tmp_path / "index.html").write_text("mine")
    for out in (tmp_path / "index.html", record):
        with pytest.raises(SystemExit, match="--out"):
            command("report", record, "--out", out)


def test_intervals_of_medians_and_their_differences_cover_the_truth():
    samples = np.random.default_rng(0).lognormal(size=(1000, 2, 200))
    medians = [[median_interval(sample) for sample in pair] for pair in samples]
    differences = [difference_interval(*pair) for pair in medians]
    assert 0.93 < np.mean([first.low <= 1 <= first.high for first, _ in medians]) < 0.98
    assert 0.93 < np.mean([difference.low <= 0 <= difference.high for difference in differences]) < 0.98
    assert np.isnan(difference_interval(median_interval([1, 2]), mean_interval([1, 2])).low)


def test_what_a_page_can_add_is_bounded(record):
    clicks = [Outcome("click", "page", "1")] * (MAX_PAGE_OUTCOMES + 5)
    assert sum(write_entries(record, [interview("1"), *clicks])[1:]) == MAX_PAGE_OUTCOMES


def test_format_1_is_reported_as_it_is_and_upgraded_whole_by_a_write(command, tmp_path):
    record = Path(shutil.copy(FORMATS / "answers-1.sqlite", tmp_path))
    before = record.read_bytes()
    old_rows = [execute(record, f"SELECT * FROM {table}") for table in ("interviews", "answers")]
    (old,) = studies(command, record)
    assert record.read_bytes() == before
    assert estimates(old, "")["tapped"] == 1 / 2 and "finished" not in old["measures"]

    write_entries(record, [])
    assert execute(record, "PRAGMA user_version") == [(2,)]
    for table, rows in zip(("interviews", "answers"), old_rows, strict=True):
        assert [row[: len(rows[0])] for row in execute(record, f"SELECT * FROM {table}")] == rows
    (first,) = read_interviews(record)
    more = [RecordedAnswer("11", "", Arrival.ASKED, 2)]
    write_entries(
        record, [PLAN, Revision(first.id, "", "stars", [*first.turns, more], []), interview("new", answers=[5])]
    )
    assert [len(one.turns) for one in read_interviews(record)] == [len(first.turns) + 1, 1]
    assert [study["experiment"] for study in studies(command, record)] == ["welcome", None]


def test_the_sample_of_format_2_opens_whole(command, tmp_path):
    record = shutil.copy(FORMATS / "answers-2.sqlite", tmp_path)
    (answered,) = read_interviews(record)
    assert answered.turns == [[("4", "", "volunteered", 5)], [("6", "", "screen", 1), ("7", "", "screen", 0)]]
    (study,) = studies(command, record)
    assert [(arm["name"], arm["share"], arm["users"]) for arm in study["arms"]] == [
        ("control", 0.25, 1),
        ("full", 0.75, 1),
    ]
    assert estimates(study, "full").items() >= {"operator.purchase.value": 9.5, "rejected": 1, "finished": 1}.items()
    assert execute(record, "SELECT kind, items FROM shown") == [("screen", '["6","7"]'), ("list", '["8","9"]')]
    late = [Outcome("click", "operator", user="ada"), interview("c" * 32)]
    assert write_entries(record, late) == [True, False]  # the second was forgotten


def test_forgetting_leaves_no_copy_in_pages_that_were_split_or_freed(command, record):
    names = [f"interview-{number:04}" for number in np.random.default_rng(0).permutation(400)]
    write_entries(record, [interview(name, answers=[5] * 5, user=f"user-{name}") for name in names])
    write_entries(record, [Shown(name, "list", [f"shown-{name}"] * 300) for name in names[:3]])
    with closing(sqlite3.connect(record)) as connection, connection:  # as an earlier release deleted
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("DELETE FROM answers WHERE item = 'item 4'")
    gone = names[::2]
    arguments = [part for name in gone[1:] for part in ("--user", f"user-{name}")]
    assert command("forget", record, "--interview", gone[0], *arguments) == "erased 200 interviews\n"
    content = record.read_bytes()
    assert [name for name in names if name.encode() in content] == names[1::2]
    assert len(read_interviews(record)) == 200


def test_an_age_takes_old_interviews_of_either_format_and_leaves_the_user_s_newer_ones(command, tmp_path):
    record = Path(shutil.copy(FORMATS / "answers-1.sqlite", tmp_path))
    execute(record, "UPDATE interviews SET day = '2020-01-01'")
    old, new = (interview(name, answers=[5], user="ada") for name in ("last year's", "today's"))
    write_entries(record, [old, new])
    execute(record, "UPDATE interviews SET started = started - 91 * 86400 WHERE id LIKE 'last%'")
    assert command("forget", record, "--older-than", "20 years") == "erased 0 interviews\n"
    assert command("forget", record, "--older-than", "90d") == "erased 2 interviews\n"
    assert write_entries(record, [old, new]) == [False, True]
    assert b"last year" not in record.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say what to forget"),
        (["--older-than", "6m"], "hours, days"),
        (["--older-than", "90"], "hours, days"),
        (["--user", "bob"], "nothing under 'bob'"),
        (["--simulated", "--older-than", "0h"], "a command of its own"),
        (["--user", "ada", "--older-than", "90d"], "a command of its own"),
    ],
)
def test_an_unclear_request_erases_nothing(command, record, arguments, message):
    write_entries(record, [interview("1", answers=[5], user="ada")])
    with pytest.raises(SystemExit, match=message):
        command("forget", record, *arguments)
    assert len(read_interviews(record)) == 1


@pytest.mark.parametrize("arguments", [["report"], ["forget", "--simulated"]])
def test_neither_command_makes_a_record(command, record, arguments):
    with pytest.raises(SystemExit, match="there is no file"):
        command(*arguments, record)
    assert not record.exists()
