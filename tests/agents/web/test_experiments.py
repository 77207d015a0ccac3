"""Flows, arms, tokens and outcomes, through the API and into the record."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from coldstart_gym import InputError
from coldstart_gym.agents.serving.web import create_app, visitor_token
from coldstart_gym.agents.serving.web.experiment import read_experiment
from coldstart_gym.agents.serving.web.tokens import Visitor

SECRET = "a secret that only the tests know"
OPERATOR = {"Authorization": f"Bearer {SECRET}"}
DESIGN = {"name": "welcome", "arms": {"control": {"flow": "nothing"}, "tiles": {"flow": "screens", "screens": 1}}}
USERS = {read_experiment(DESIGN).arm_of(Visitor("", user)): user for user in map(str, range(20))}


@pytest.fixture
def record(tmp_path):
    return tmp_path / "answers.sqlite"


@pytest.fixture
def site(serve, films, record):
    return serve(films, experiment=DESIGN, record=record, secret=SECRET)


def rows(record, query):
    with closing(sqlite3.connect(record)) as connection:
        return connection.execute(query).fetchall()


def start(site, arm, **body):
    return site.call("start", visitor=visitor_token(USERS[arm], SECRET), **body)


def edited(state, **served):
    saved = json.loads(state)
    return json.dumps({**saved, "served": {**saved["served"], **served}})


@pytest.mark.parametrize(
    ("flow", "by_default", "with_tiles", "has_topics"),
    [
        ("nothing", 0, 0, False),
        ("favourites", 0, 0, False),
        ("questions", 1, 1, False),
        ("screens", 12, 24, False),
        ("topics", 12, 24, True),
        ("full", 1, 24, True),
    ],
)
def test_the_flow_decides_what_is_asked(serve, films, flow, by_default, with_tiles, has_topics):
    api = serve(films, flow=flow)
    first = api.call("start")
    cards = api.call("start", tiles=24, topics=True)["questions"]
    assert (len(first["questions"]), len(cards)) == (by_default, with_tiles)
    assert any("examples" in card for card in cards) == has_topics
    assert first["progress"]["done"] == (flow == "nothing")
    named = api.call("answer", state=first["state"], favourites=["4", "5", "6"])
    assert named["progress"]["done"] == (flow in ("nothing", "favourites"))


@pytest.mark.parametrize("options", [{"flow": "topics", "topics": False}, {"flow": "screens", "screens": 0}])
def test_a_flow_that_would_become_another_is_refused(films, options):
    with pytest.raises(InputError, match="the flow"):
        create_app(films, **options)


def test_users_are_dealt_out_by_the_shares_and_anew_in_each_experiment():
    def arms(name):
        experiment = read_experiment({"name": name, "arms": {"a": {"share": 1}, "b": {"share": 3}}})
        return [experiment.arm_of(Visitor("", str(user))) for user in range(4000)]

    both = Counter(zip(arms("first"), arms("second"), strict=True))
    assert [both["a", "a"], both["a", "b"], both["b", "b"]] == pytest.approx([250, 750, 2250], abs=70)
    assert "".join(arms("first")[:12]) == "babbaabbaabb"  # an upgrade must not move anybody


def test_a_user_keeps_their_arm_and_its_model_in_another_process(serve, films, with_tastes, record):
    design = {**DESIGN, "arms": {**DESIGN["arms"], "tiles": {"flow": "screens", "model": with_tastes}}}
    first, second = (serve(films, experiment=design, record=record, secret=SECRET) for _ in range(2))
    stranger = first.call("assign")
    assert second.call("assign", visitor=stranger["visitor"]) == stranger
    assert second.call("start", visitor=stranger["visitor"])["arm"] == stranger["arm"]

    known = first.post("/v1/assign", json={"user": int(USERS["tiles"])}, headers=OPERATOR).json()
    turn = first.call("start", visitor=known["visitor"])
    assert (known["arm"], known["flow"], turn["arm"]) == ("tiles", "screens", "tiles")
    assert second.call("next", state=turn["state"])["questions"] == turn["questions"]
    assert second.get("/v1/model", params={"arm": "tiles"}).json()["fingerprint"] == with_tastes.fingerprint
    assert rows(record, "SELECT model FROM interviews WHERE user NOTNULL") == [(with_tastes.fingerprint,)]
    again = [second.call("start", replaces=turn["state"])["arm"] for _ in range(8)]
    assert again == ["tiles"] * 8 and rows(record, "SELECT count(*) FROM interviews") == [(2,)]


def test_an_edited_state_neither_changes_the_arm_nor_reaches_another_s_interview(site, record):
    own = start(site, "control")["state"]
    other = json.loads(start(site, "tiles")["state"])["served"]
    forgeries = [{"record": other["record"]}, {"ticket": other["ticket"]}, {"ticket": None}, {"ticket": "é"}]
    for served in [*forgeries, {"record": other["record"], "ticket": None}]:
        response = site.post("/v1/answer", json={"state": edited(own, **served), "favourites": ["4"]})
        assert (response.status_code, response.json()["field"]) == (422, "state")
        site.post("/v1/outcome", json={"state": edited(own, **served), "name": "click"})
        site.post("/v1/recommend", json={"state": edited(own, **served)})
    assert site.call("next", state=edited(own, arm="tiles"))["questions"] == []
    site.app.state.close()
    assert rows(record, "SELECT * FROM answers") == rows(record, "SELECT * FROM outcomes") == []
    assert rows(record, "SELECT count(*) FROM shown") == [(3,)]  # from the two starts


def test_only_the_operator_can_name_a_user(site, serve, films, record):
    start(site, "tiles")
    for route, body in [("assign", {}), ("outcome", {"name": "purchase"})]:
        for headers in [{}, {"Authorization": "Bearer guess"}]:
            assert site.post(f"/v1/{route}", json={**body, "user": USERS["tiles"]}, headers=headers).status_code == 401
    foreign = visitor_token(USERS["tiles"], SECRET.upper())
    assert site.post("/v1/start", json={"visitor": foreign}).json()["field"] == "visitor"
    without_secret = serve(films, record=record)
    assert without_secret.post("/v1/outcome", json={"name": "x", "user": "1"}, headers=OPERATOR).status_code == 401
    assert rows(record, "SELECT * FROM outcomes") == []


def test_outcomes_keep_their_source_and_an_event_counts_once(site, record):
    def report(**body):
        return site.post("/v1/outcome", json=body, headers=OPERATOR).json()["recorded"]

    purchase = {"name": "purchase", "user": USERS["tiles"], "value": 9.5, "event": "order 1"}
    assert not report(**purchase)
    for _ in range(2):
        state = start(site, "tiles")["state"]
        assert report(**purchase)
    site.call("outcome", name="purchase", state=state, value=1e9, item="4")
    assert rows(record, "SELECT source, value, item FROM outcomes ORDER BY 1") == [
        ("operator", 9.5, None),
        ("page", 1e9, "4"),
    ]


def test_the_record_has_what_was_shown_the_reactions_and_those_who_said_nothing(site, record):
    def ids(cards):
        return [card["id"] for card in cards]

    start(site, "control", count=0)
    turn = start(site, "tiles", count=0)
    tiles = ids(turn["questions"])
    state = site.call("answer", state=turn["state"], screen={"shown": tiles, "liked": tiles[:2]}, count=0)["state"]
    listed = [ids(site.call("recommend", state=state)["recommendations"]) for _ in range(2)][-1]
    for item, reaction in [(listed[0], "not_for_me"), (listed[1], "click"), (listed[1], None)]:
        state = site.call("react", state=state, reactions=[{"item": item, "reaction": reaction}], count=0)["state"]

    shown = [(kind, json.loads(items)) for kind, items in rows(record, "SELECT kind, items FROM shown ORDER BY number")]
    assert shown == [("screen", tiles), ("list", listed)]
    assert rows(record, "SELECT item, reaction FROM reactions") == [(listed[0], "not_for_me")]
    counts = "SELECT arm, turns, tiles, tapped, rejected, finished >= started FROM interviews ORDER BY arm"
    assert rows(record, counts) == [("control", 0, 0, 0, 0, 1), ("tiles", 1, 12, 2, 1, 1)]

    site.call("start", replaces=state, count=0, preview=True)
    assert [rows(record, f"SELECT * FROM {table}") for table in ("answers", "reactions", "shown")] == [[], [], []]


def test_a_state_from_before_the_experiment_still_gets_a_list(site, api):
    state = api.call("answer", state=api.call("start")["state"], favourites=["4"])["state"]
    assert site.call("recommend", state=state) == api.call("recommend", state=state)


def test_other_shares_or_flows_need_a_new_name_once_there_are_users(site, films, record):
    start(site, "control")
    other_shares = {name: {**arm, "share": len(name)} for name, arm in DESIGN["arms"].items()}
    for arms in other_shares, {**DESIGN["arms"], "control": {"flow": "questions"}}:
        with pytest.raises(InputError, match="give the experiment a new name"):
            create_app(films, experiment={"name": "welcome", "arms": arms}, record=record, secret=SECRET)


def test_text_that_cannot_be_stored_is_refused_or_mended(site, record):
    """It would otherwise fail a commit that other users' answers share."""
    state = start(site, "tiles")["state"]
    headers = {**OPERATOR, "Content-Type": "application/json"}
    for field in ("name", "user", "item", "event"):
        body = json.dumps({"name": "click", "user": "1", field: "\ud800"})
        assert site.post("/v1/outcome", content=body, headers=headers).status_code == 422
    state = site.call("answer", state=state, favourites=["4"])["state"].replace('"items":["4"]', '"items":["\\ud800"]')
    assert "ud800" in state
    site.call("save", state=state)


def test_an_experiment_needs_a_record_and_a_long_secret(films, record, monkeypatch):
    monkeypatch.delenv("COLDSTART_SECRET", raising=False)
    for options, message in [
        ({"secret": SECRET}, "--record"),
        ({"record": record}, "COLDSTART_SECRET"),
        ({"record": record, "secret": "password"}, "at least 32"),
    ]:
        with pytest.raises(InputError, match=message):
            create_app(films, experiment=DESIGN, **options)


def test_a_file_s_paths_start_at_its_folder(tmp_path):
    path = tmp_path / "welcome.toml"
    path.write_bytes(b'\xef\xbb\xbfname = "x"\r\n[arms.a]\r\nmodel = "new.npz"\r\n[arms.b]\r\nmodel = "books"\r\n')
    assert [arm.model for arm in read_experiment(path).arms.values()] == [str(tmp_path / "new.npz"), "books"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "x"\n[arms.a]', "from 2 to 20 arms"),
        ('name = "x"\n[arms.a]\n[arms.b]\nflwo = "nothing"', "arms.b.flwo: is none of share, model"),
        ('name = "x"\n[arms.a]\nshare = 0.1\n[arms.b]', "every arm a share"),
        ('name = "x"\n[arms.a]\nshare = 0\n[arms.b]\nshare = 1', "arms.a.share"),
        ('name = "x"\n[arms.a]\n[arms.a]', "TOML"),
        ("[arms.a]\n[arms.b]", "name"),
        ('name = "x"\n[arms.a]\nflow = "tiles"\n[arms.b]', "arm 'a': flow must be one of"),
    ],
)
def test_a_mistake_in_the_file_is_named(films, record, tmp_path, text, message):
    (tmp_path / "welcome.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        create_app(films, experiment=tmp_path / "welcome.toml", record=record, secret=SECRET)


def test_a_forgotten_user_leaves_no_byte_and_no_late_request_brings_them_back(site, record, command):
    token = visitor_token("ada@example.org", SECRET)
    states = [site.call("start", visitor=token)["state"] for _ in range(2)]
    for state in states:
        site.call("answer", state=state, favourites=["4"])
        site.call("outcome", state=state, name="click", item="telltale")
    site.call("answer", state=start(site, "tiles")["state"], favourites=["5"])
    traces = ["ada@example.org", "telltale", *(json.loads(state)["served"]["record"] for state in states)]
    assert all(trace.encode() in record.read_bytes() for trace in traces)

    assert command("forget", record, "--user", "ada@example.org") == "erased 2 interviews\n"
    site.call("answer", state=states[0], favourites=["6"])
    site.call("save", state=states[1], tapped=["7"])
    site.call("start", replaces=states[0])
    site.call("start", visitor=token)
    site.call("recommend", state=states[0])
    assert not site.call("outcome", state=states[0], name="click")["recorded"]
    site.app.state.close()
    assert list(record.parent.iterdir()) == [record]
    assert not any(trace.encode() in record.read_bytes() for trace in traces)
    assert rows(record, "SELECT item FROM answers") == [("5",)]


def test_simulated_visitors_reach_the_report_and_never_a_fit(site, record, command):
    import numpy as np

    from coldstart_gym.data.datasets.made_up_films import made_up_films
    from coldstart_gym.data.record.answer_records import read_interviews
    from coldstart_gym.experiments.live.visitors import Visitors, people

    def call(route, body):
        return site.get(f"/v1/{route}").json() if body is None else site.call(route, **body)

    rng = np.random.default_rng(0)
    visitors = Visitors(call, rng, leaving=0.3)
    crowd = people(made_up_films(160, 600)[0], 20, rng)
    results = [visitors.visit(person, visitor_token(user, SECRET)) for user, person in enumerate(crowd)]
    (study,) = json.loads(command("report", record, "--json"))["studies"]
    tiles = [result for result in results if result.arm == "tiles"]
    assert study["simulated"] and study["arms"][1]["users"] == len(tiles)
    assert 0 < study["measures"]["finished"]["arms"]["tiles"]["estimate"] < 1
    for key, field in [("finished", "reached_list"), ("page.click.count", "clicks")]:
        expected = np.mean([getattr(result, field) for result in tiles])
        assert study["measures"][key]["arms"]["tiles"]["estimate"] == pytest.approx(expected)
    assert rows(record, "SELECT * FROM answers") and read_interviews(record) == []
