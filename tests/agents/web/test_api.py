import json

import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from coldstart_gym import InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.serving.web import create_app
from coldstart_gym.agents.serving.web.requests import MAX_ANSWERS, MAX_BODY_BYTES
from coldstart_gym.agents.serving.web.settings import web_address
from coldstart_gym.data.items import read_items


def ids(cards):
    return [card["id"] for card in cards]


def test_the_api_says_what_an_interview_says(api, films):
    interview = Interview(make_agent("taste", films, 10))
    interview.tell("7")
    reply = api.call("answer", state=api.call("start")["state"], favourites=[7])
    for turn, answer in enumerate([5, None, 1, 4, None, None, 3, 5, None, 2]):
        assert reply["progress"]["questions_left"] == 10 - turn
        assert ids(reply["questions"]) == [str(interview.ask())]
        interview.answer(interview.ask(), answer)
        reply = api.rate(reply, answer)
        shown = [(card["id"], card["title"], card["score"]) for card in reply["recommendations"]]
        assert shown == [(str(item), title, pytest.approx(score)) for item, title, score, _ in interview.explain(10)]
    assert reply["progress"] == {"share": 1, "questions_left": 0, "screens_left": 0, "done": True}
    assert reply["questions"] == []
    assert Interview.from_json(interview.agent, reply["state"]).recommend() == interview.recommend()


def test_screens_and_single_questions_share_the_progress(api):
    reply = api.call("start", tiles=12)
    first = ids(reply["questions"])
    reply = api.call("answer", state=reply["state"], screen={"shown": first, "liked": first[:2]}, tiles=12)
    assert (reply["progress"]["screens_left"], reply["progress"]["questions_left"]) == (2, 7)
    assert not set(first[:2]) & set(ids(reply["recommendations"]))
    assert reply["recommendations"][0]["because"][0]["id"] in first[:2]

    second = ids(reply["questions"])
    skipped = api.call("answer", state=reply["state"], screen={"shown": second, "skip": True}, tiles=12)
    assert skipped["progress"]["screens_left"] == 1
    assert len({*first, *second, *ids(skipped["questions"])}) == 36
    for _ in range(4):
        assert not skipped["progress"]["done"]
        skipped = api.rate(api.call("next", state=skipped["state"]), None)
    assert skipped["progress"]["done"]


def test_an_asked_item_that_becomes_a_favourite_leaves_the_progress_alone(api):
    reply = api.call("answer", state=api.call("start")["state"], answers=[{"item": "4", "answer": 3}])
    assert api.call("answer", state=reply["state"], favourites=["4"])["progress"] == reply["progress"]


def test_a_changed_answer_gives_what_that_answer_would_have(api):
    def answered(*answers):
        listed = [{"item": item, "answer": answer} for item, answer in answers]
        return api.call("answer", state=api.call("start")["state"], answers=listed)

    state = answered(("4", 5), ("5", 5), ("6", 2))["state"]
    assert api.call("change", state=state, item="4", answer=1) == answered(("4", 1), ("5", 5), ("6", 2))
    assert api.call("change", state=state, item="5", remove=True) == answered(("4", 5), ("6", 2))


def test_a_filter_holds_throughout_and_keeps_the_state_small(api):
    reply = api.call("start", where={"genres": "Western"}, tiles=6)
    shown = ids(reply["questions"])
    later = api.call("answer", state=reply["state"], screen={"shown": shown, "liked": shown[:1]}, tiles=6)
    for card in reply["questions"] + later["questions"] + later["recommendations"]:
        assert "Western" in card["labels"]
    assert len(reply["state"]) < 200


def test_recommending_takes_filters_and_adventure(api, films):
    state = api.call("start", history=[{"item": "4"}])["state"]
    horror = api.call("recommend", state=state, where={"genres": "Horror"})["recommendations"]
    assert len(horror) == 10
    assert all("Horror" in card["labels"] for card in horror)
    assert sorted(ids(api.call("recommend", state=state, among=[4, 5, 6, "gone"])["recommendations"])) == ["5", "6"]

    def fame(adventure):
        items = ids(api.call("recommend", state=state, adventure=adventure)["recommendations"])
        return films.tastes.statistics.popularity[films.catalogue.known(items)].mean()

    assert fame(0) > fame(0.5) > fame(1)


def test_only_a_well_known_item_is_said_to_be_popular(api, films):
    ranked = Interview(make_agent("taste", films)).recommend(films.items)
    cards = api.call("recommend-from-history", history=[], among=[ranked[0], ranked[-1]])["recommendations"]
    assert [card["reason"] for card in cards] == ["Popular with many people", "Worth a try"]


def test_a_history_is_answered_in_one_call(api, films):
    interview = Interview(make_agent("taste", films, 10))
    interview.tell_many({"4": 5, "12": 5, "9": 2})
    history = [{"item": "4"}, {"item": 12, "answer": 5}, {"item": "9", "answer": 2}, {"item": "sold out"}]
    reply = api.call("recommend-from-history", history=history)
    assert ids(reply["recommendations"]) == list(map(str, interview.recommend()))
    assert reply["unknown"] == ["sold out"]


def play_through(api):
    description = api.get("/v1/model").json()
    kind = description["answers"]
    reply = api.call("start")
    for turn in range(3):
        best = reply["questions"][0]["id"] if kind["kind"] == "pairs" else (kind["values"] or kind["scale"])[-1]
        reply = api.rate(reply, None if turn == 1 else best, with_answers=True)
    assert reply["progress"]["done"]
    assert reply["answers"][-1]["answer"] == best
    assert all(card["title"] and card["reason"] for card in reply["recommendations"])
    if description["tiles"]:
        reply = api.call("start", tiles=4)
        shown = ids(reply["questions"])
        reply = api.call(
            "answer", state=reply["state"], screen={"shown": shown, "liked": shown[:1]}, favourites=shown[1:2]
        )
    assert len(reply["recommendations"]) == 10


def test_every_kind_of_answer_is_served(serve, any_kind_with_tastes, tmp_path):
    play_through(serve(any_kind_with_tastes, budget=3, record=tmp_path / "answers.sqlite"))


def test_a_model_without_tastes_is_served(serve, any_kind):
    api = serve(any_kind, budget=3)
    play_through(api)
    assert api.post("/v1/start", json={"adventure": 1}).json()["field"] == "adventure"


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("next", {"state": None}, "state"),
        ("next", {"state": ""}, "state"),
        ("next", {"state": "[]"}, "state"),
        ("next", {"state": "[" * 100_000}, "state"),
        ("next", {"state": '{"version": 2}'}, "state"),
        ("next", {"count": 101}, "count"),
        ("next", {"tiles": 1000}, "tiles"),
        ("next", {"adventure": 2}, "adventure"),
        ("next", {"cuont": 3}, "cuont"),
        ("answer", {}, "answers"),
        ("answer", {"answers": [{"item": "4"}]}, "answers.0.answer"),
        ("answer", {"answers": [{"item": "4", "answer": 11}]}, "answers.0.answer"),
        ("answer", {"answers": [{"item": "4", "answer": 10**400}]}, "answers.0.answer"),
        ("answer", {"answers": [{"item": "4", "answer": [5]}]}, "answers.0.answer"),
        ("answer", {"answers": [{"item": "4", "answer": 5}, {"item": "no", "answer": 5}]}, "answers.1.item"),
        ("answer", {"answers": [{"item": "4", "versus": "5", "answer": 5}]}, "answers.0.versus"),
        ("answer", {"favourites": ["no"]}, "favourites.0"),
        ("answer", {"screen": {"shown": ["4"], "liked": ["5"]}}, "screen.liked"),
        ("answer", {"screen": {"shown": ["no"]}}, "screen.shown"),
        ("change", {"item": "4", "answer": 5}, "item"),
        ("recommend", {"where": {"colour": "red"}}, "where"),
        ("recommend", {"where": {"genres": "Horor"}}, "where"),
        ("recommend", {"among": ["no"]}, "among"),
        ("start", {"context": "Atlantis"}, "context"),
        ("start", {"where": {"genres": [[1]]}}, "where"),
        ("recommend-from-history", {"history": [{"item": "no"}]}, "history"),
        ("recommend-from-history", {"history": [{"item": "4", "answer": 0}]}, "history.0.answer"),
        ("recommend-from-history", {"history": [{"item": "4"}] * (MAX_ANSWERS + 1)}, "history"),
    ],
)
def test_a_mistake_names_its_field(api, route, body, field):
    if route not in ("start", "recommend-from-history"):
        body = {"state": api.call("start")["state"], **body}
    response = api.post(f"/v1/{route}", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert response.json()["error"].startswith(field)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff", b"[" * 100_000], ids=range(5))
def test_a_body_that_is_no_object_is_refused(api, content):
    response = api.post("/v1/start", content=content, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.json()["field"] == "body"


def test_bodies_and_searches_have_limits(api):
    large = b" " * (MAX_BODY_BYTES + 1)
    for content in (large, iter([large])):
        response = api.post("/v1/start", content=content, headers={"Content-Type": "application/json"})
        assert (response.status_code, response.json()["field"]) == (413, "body")
    assert api.get("/v1/search", params={"q": "a" * 201}).json()["field"] == "q"


def test_an_interview_has_a_limit(api, monkeypatch):
    state = api.call("answer", state=api.call("start")["state"], screen={"shown": [4, 5, 6]})["state"]
    monkeypatch.setattr("coldstart_gym.agents.serving.web.states.MAX_ASKED", 3)
    api.call("answer", state=state, favourites=[7])
    assert api.post("/v1/answer", json={"state": state, "screen": {"shown": [7]}}).json()["field"] == "answers"
    monkeypatch.setattr("coldstart_gym.agents.serving.web.states.MAX_ASKED", 2)
    assert api.post("/v1/next", json={"state": state}).json()["field"] == "state"


ODDITIES = st.sampled_from(["4", "5", 4, 5, 4.0, 0, -1, 1e308, 10**400, float("nan"), "", "\ud800", "\x00", True, None])
NAMES = st.sampled_from(
    ["item", "versus", "answer", "skip", "shown", "liked", "genres", "year", "min", "any", "record"]
)
VALUES = st.recursive(ODDITIES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3))


def places_in(value):
    """Every (container, key) within some JSON."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_no_change_to_a_request_or_its_state_gives_a_500(api, data):
    filters = {"where": {"genres": {"none": ["Horror"]}, "year": [1980, 2020]}, "exclude": ["20"]}
    state = json.loads(api.call("start", history=[{"item": "4", "answer": 2}], count=0, **filters)["state"])
    screen = {"shown": ["6", "7"], "liked": ["6"]}
    bodies = {
        "start": {**filters, "history": [{"item": "4"}], "context": None, "seed": 1, "tiles": 2},
        "answer": {"state": state, "answers": [{"item": "5", "answer": 3}], "screen": screen, "favourites": ["8"]},
        "change": {"state": state, "item": "4", "answer": 3, "with_answers": True},
        "recommend": {"state": state, "among": ["9"], "where": {"year": 2000}, "adventure": 1, "screen": screen},
    }
    route = data.draw(st.sampled_from(list(bodies)))
    body = bodies[route]
    places = list(places_in(body))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    container[key] = data.draw(VALUES)
    if "state" in body:
        body["state"] = json.dumps(body["state"])
    response = api.post(f"/v1/{route}", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == 200 or (response.status_code == 422 and response.json()["field"])


@pytest.mark.parametrize("address", ["https://img.example/a b.jpg", "HTTP://img.example/a", "posters/1.jpg", "/a:b"])
def test_web_addresses_pass(address):
    assert web_address(address) == address


@pytest.mark.parametrize(
    "address",
    ["javascript:x", " JaVaScRiPt:x", "java\tscript:x", "\x01javascript:x", "data:,", "file:///a", "C:\\a", ""],
)
def test_other_addresses_do_not(address):
    assert web_address(address) is None


def test_only_web_addresses_are_served(api, films):
    cards = api.call("recommend", state=api.call("start")["state"], among=[1, 2])["recommendations"]
    assert {card["id"]: card["image"] for card in cards} == {"1": None, "2": "page/icon.svg"}
    with pytest.raises(InputError, match="continue_url"):
        create_app(films, continue_url="javascript:x")


def test_other_origins_are_let_in_only_by_name(api, serve, films):
    def allowed(client, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        response = client.options("/v1/start", headers={**headers, "Access-Control-Request-Headers": "content-type"})
        return response.is_success and response.headers.get("access-control-allow-origin") == origin

    shop = serve(films, cors=["https://shop.example"])
    assert allowed(shop, "https://shop.example")
    assert not allowed(shop, "https://other.example")
    assert not allowed(api, "https://shop.example")


def test_the_application_can_be_mounted(films):
    host = FastAPI()
    host.mount("/welcome", create_app(films))
    client = TestClient(host)
    assert client.get("/welcome").url.path == "/welcome/"
    assert client.get("/welcome/page/main.js").headers["content-type"].startswith("text/javascript")
    assert len(client.post("/welcome/v1/start", json={}).json()["recommendations"]) == 10
    described = client.get("/welcome/openapi.json").json()
    assert described["servers"] == [{"url": "/welcome"}]
    assert "TurnReply" in json.dumps(described["paths"]["/v1/answer"])


@pytest.fixture(scope="module")
def with_unknown_columns(films):
    count = films.items
    columns = {"Lieferant": ["Zeta", "Acme"] * (count // 2), "floor_price": range(count), "List price": range(count)}
    return films.add_items(read_items(pd.DataFrame({"item": films.item_ids, **columns}), attributes=list(columns)))


def test_strangers_can_neither_see_nor_probe_a_column_that_is_not_known_to_be_public(serve, with_unknown_columns):
    api = serve(with_unknown_columns)
    assert {entry["name"] for entry in api.get("/v1/model").json()["filters"]} == {"genres", "year", "List price"}
    state = json.loads(api.call("start")["state"])
    for where in {"floor_price": {"max": 3}}, {"lieferant": "Zet"}, {"absent": 1}:
        for route, body in [
            ("start", {"where": where}),
            ("recommend", {"state": json.dumps(state), "where": where}),
            ("recommend-from-history", {"history": [], "where": where}),
            ("next", {"state": json.dumps(state | {"where": where})}),
        ]:
            reply = api.post(f"/v1/{route}", json=body)
            assert reply.is_client_error and "does not filter by" in reply.text
            assert "Zeta" not in reply.text and "Lieferant" not in reply.text


def test_the_operator_names_the_public_columns(serve, with_unknown_columns):
    api = serve(with_unknown_columns, filters=["lieferant"])
    assert api.get("/v1/model").json()["filters"] == [{"name": "Lieferant", "values": ["Zeta", "Acme"]}]
    assert api.call("start", where={"Lieferant": "Zeta"})["recommendations"]
    with pytest.raises(InputError, match="no attribute 'colour'"):
        create_app(with_unknown_columns, filters=["colour"])
