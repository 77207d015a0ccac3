"""The operator's `where`, and stock that changes while the server runs."""

import json
import threading
import time

import pandas as pd
import pytest

from coldstart_gym import InputError
from coldstart_gym.agents.serving.web import create_app, live
from coldstart_gym.data.items import read_items
from coldstart_gym.topics.titles import short_title

PATIENCE_SECONDS = 60
EVERYTHING = {"tiles": 12, "topics": True, "with_answers": True, "count": 100}


@pytest.fixture(scope="module")
def table(films):
    """Every second film comes from another supplier, and those are all of a collection that is under embargo."""
    hidden = [position % 2 == 0 for position in range(films.items)]
    return pd.DataFrame(
        {
            "item": films.item_ids,
            "supplier": ["Zeta" if is_hidden else "Acme" for is_hidden in hidden],
            "collection": ["Embargoed" if is_hidden else "Summer" for is_hidden in hidden],
            "stock": 5,
        }
    )


@pytest.fixture(scope="module")
def shop(films, table):
    return films.add_items(read_items(table, attributes=["supplier", "collection", "stock"]))


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.serving.web.reloading.POLL_SECONDS", 0.01)


def item_ids_in(reply):
    """Of every card, however deep."""
    if isinstance(reply, list):
        return set().union(*map(item_ids_in, reply))
    if not isinstance(reply, dict):
        return set()
    own = {reply["id"]} if reply.get("id", "").isdigit() else set()
    return own | item_ids_in(list(reply.values()))


def picks(api, state):
    return [card["id"] for card in api.call("recommend", state=state)["recommendations"]]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("column_is_in", ["the model", "a stock file"])
def test_where_holds_for_everything_that_is_shown(serve, films, shop, table, tmp_path, column_is_in):
    table.to_csv(tmp_path / "items.csv", index=False)
    if column_is_in == "the model":
        api = serve(shop, where={"supplier": "Acme"})
    else:
        api = serve(films, where=["Supplier!=Zeta"], stock=tmp_path / "items.csv")
    replies = []
    for view in EVERYTHING, EVERYTHING | {"tiles": None}:
        reply = api.call("start", **view)
        while not reply["progress"]["done"]:
            shown = [card["id"] for card in reply["questions"]]
            screen = {"shown": shown, "liked": shown[::3]}
            replies.append(reply := api.call("answer", state=reply["state"], screen=screen, **view))
    hidden = list(map(str, films.item_ids[::2]))
    replies.append(api.call("recommend-from-history", history=[{"item": item} for item in hidden[:9]], count=100))
    for query in [*films.titles[:30], *(topic.name for topic in films.topics.values())]:
        replies.append(api.get("/v1/search", params={"q": query, "topics": True}).json())

    assert len(item_ids_in(replies)) > 60 and item_ids_in(replies).isdisjoint(hidden)
    text = json.dumps([replies, api.get("/v1/model").json()])
    assert "examples" in text and not any(word in text for word in ("supplier", "Acme", "Zeta", "Embargoed"))
    names = " ".join(topic["title"] for reply in replies for topic in reply.get("topics", ()))
    titles_on_show = " ".join(map(short_title, films.titles[1::2]))
    assert " like " in names
    assert [
        title for title in map(short_title, films.titles[::2]) if title in names and title not in titles_on_show
    ] == []


def test_no_request_lifts_the_operators_filter_or_learns_of_it(serve, shop):
    api = serve(shop, where="supplier=Acme")
    state = api.call("start")["state"]
    assert api.call("recommend", state=state, among=[str(shop.item_ids[0])])["recommendations"] == []
    for route, body in ("start", {}), ("recommend", {"state": state}):
        real, made_up = (api.post(f"/v1/{route}", json={**body, "where": {name: "Zeta"}}) for name in ("supplier", "x"))
        assert real.status_code == 422 and real.text.replace("'supplier'", "'x'") == made_up.text
    edited = json.dumps(json.loads(state) | {"where": {"supplier": {"any": ["Zeta"]}}})
    assert api.post("/v1/next", json={"state": edited}).status_code == 422
    for where in {"supplier": "Zeta"}, {"collection": "Embargoed"}:
        assert api.get("/v1/search", params={"q": "the", "where": json.dumps(where)}).status_code == 422
    assert "Embargoed" not in api.post("/v1/start", json={"where": {"collection": "Embargod"}}).text


def test_a_caller_can_filter_a_search(api, films):
    where = {"year": [1990, 2005]}
    allowed = set(map(str, films.item_ids[films.catalogue.matching(where)]))
    everything, filtered = (
        api.get("/v1/search", params={"q": "horror", "count": 100, "topics": True, **extra}).json()
        for extra in ({}, {"where": json.dumps(where)})
    )
    assert filtered["topics"] and item_ids_in(filtered) <= allowed
    assert (
        item_ids_in(filtered["items"]) == item_ids_in(everything["items"]) & allowed != item_ids_in(everything["items"])
    )
    assert api.get("/v1/search", params={"q": "horror", "where": "year=1990"}).json()["field"] == "where"


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("supplier!=Zetta", "no item has 'Zetta'"),
        ("region=EU", "as --stock"),
        (["supplier=Acme", "collection=Embargoed"], "no published item meets"),
        ("supplier", "a condition such as"),
    ],
)
def test_a_mistaken_where_is_refused(shop, where, message):
    with pytest.raises(InputError, match=message):
        create_app(shop, where=where)


def test_a_stock_file_reaches_every_arm_and_interviews_carry_on(serve, films, tmp_path):
    stock = tmp_path / "stock.csv"
    stock.write_text("item,stock\n1,5\n")
    experiment = {"name": "test", "arms": {"a": {}, "b": {"flow": "screens"}}}
    api = serve(films, stock=stock, experiment=experiment, record=tmp_path / "record.sqlite", secret="s" * 32)
    turns = {}
    while len(turns) < 2:
        turn = api.call("start", tiles=12, topics=True)
        turns[turn["arm"]] = turn
    first, second, *_ = picks(api, turns["a"]["state"])
    others = [item for item in films.item_ids[20:] if str(item) not in (first, second)]
    narrow_start = {"tiles": 12, "topics": True, "exclude": [first]}
    api.call("start", **narrow_start)

    def is_picked(item):
        return [item in picks(api, turn["state"]) for turn in turns.values()]

    stock.write_text(f"item;stock;status\n{first};0;\n{second};;draft\n")
    eventually(lambda: is_picked(first) + is_picked(second) == [False] * 4)
    for item, is_found in (first, True), (second, False):
        found = api.get("/v1/search", params={"q": films.titles[films.catalogue.position(item)]}).json()
        assert (item in item_ids_in(found)) == is_found

    stock.write_text(f"item,status\n{first},draft\n" + "".join(f"{item},draft\n" for item in others))
    eventually(lambda: is_picked(second) == [True, True])
    assert api.call("start", **narrow_start)["questions"]

    stock.write_text("nothing,useful\n1,2\n")
    eventually(lambda: api.get("/health").json()["stale"])
    assert is_picked(first) == [False, False]

    stock.write_text("item,status\n" + "".join(f"{item},draft\n" for item in films.item_ids if str(item) != first))
    eventually(lambda: all(picks(api, turn["state"]) == [first] for turn in turns.values()))
    for turn in turns.values():  # its screen has topics, and they have all gone
        shown = [card["id"] for card in turn["questions"]]
        api.call("answer", state=turn["state"], screen={"shown": shown, "liked": shown[:6]}, **EVERYTHING)
    assert not api.get("/health").json()["stale"]


def test_a_stock_file_brings_back_what_the_model_has_as_sold_out_or_as_a_draft(serve, films, tmp_path):
    model = films.add_items(pd.DataFrame({"item": [7, 8, 9], "stock": [0, 1, 0], "status": ["", "draft", ""]}))
    (tmp_path / "stock.csv").write_text("item,stock,status\n7,3,\n8,,active\n")
    api = serve(model, stock=tmp_path / "stock.csv")
    reply = api.call("recommend-from-history", history=[], among=["7", "8", "9"])
    assert {card["title"] for card in reply["recommendations"]} == set(films.titles[6:8])


def test_add_items_takes_effect_on_stock_before_the_new_model_is_ready(serve, shop, command, tmp_path, monkeypatch):
    path, feed = tmp_path / "shop.npz", tmp_path / "feed.csv"
    shop.save(path)
    api = serve(path, where="stock>=2")
    state = api.call("start")["state"]
    first, second, *_ = picks(api, state)
    may_load = threading.Event()
    load_model = live.load_model
    monkeypatch.setattr(live, "load_model", lambda model: may_load.wait() and load_model(model))

    feed.write_text(f"item,title,stock\n{first},,0\n{second},,1\n900,Quokka Island,3\n")
    command("add-items", path, feed)
    eventually(lambda: {first, second}.isdisjoint(picks(api, state)))
    feed.write_text(f"item,stock\n{first},4\n")
    command("add-items", path, feed)
    eventually(lambda: first in picks(api, state))
    assert api.get("/v1/search", params={"q": "quokka"}).json()["items"] == []

    may_load.set()
    eventually(lambda: item_ids_in(api.get("/v1/search", params={"q": "quokka"}).json()) == {"900"})
    assert first in picks(api, state) and second not in picks(api, state)


def test_a_stock_file_may_have_another_encoding(serve, films, tmp_path):
    (tmp_path / "stock.csv").write_text("item,supplier\n7,Müller\n8,Acme\n", encoding="cp1252")
    api = serve(films, stock=tmp_path / "stock.csv", encoding="cp1252", where="supplier!=Müller")
    assert item_ids_in(api.call("recommend-from-history", history=[], among=["7", "8"])) == {"8"}


@pytest.mark.parametrize("rows", ["1,0\n2,5\n", "1,sold out\n2,in stock\n3,in stock\n4,sold out\n5,in stock\n"])
def test_stock_without_a_header_does_not_become_titles(films, tmp_path, rows):
    feed = tmp_path / "feed.csv"
    feed.write_text(rows)
    with pytest.raises(InputError, match="has no header"):
        films.add_items(feed)
    feed.write_text("1,Renamed\n2,1984\n")
    assert list(films.add_items(feed).titles[:2]) == ["Renamed", "1984"]


def test_add_items_says_what_changed(shop, command, tmp_path):
    path, feed = tmp_path / "shop.npz", tmp_path / "feed.csv"
    shop.add_items(pd.DataFrame({"item": [2], "stock": [0]})).save(path)
    rows = ["1,,0,,", "2,,7,,", "3,Renamed,5,,", "4,,,Winter,", "5,,,,draft", "6,,5,Summer,active", "900,New,1,,"]
    feed.write_text("\n".join(["item,title,stock,collection,status", *rows]))
    assert [line.strip() for line in command("add-items", path, feed).splitlines() if line.startswith("  ")] == [
        "added: 1 (900)",
        "changed title: 1 (3)",
        "changed collection: 1 (4)",
        "changed stock: 2 (1, 2)",
        "sold out: 1 (1)",
        "back in stock: 1 (2)",
        "withdrawn: 1 (5)",
        "unchanged: 1",
    ]
