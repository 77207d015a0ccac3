"""A list through the API: reactions, more of it, its options, and the filters that suit it."""

import time
from datetime import UTC, datetime

import pytest

from coldstart_gym.agents import Interview, make_agent

WEEK = 7 * 24 * 3600


def ids(reply):
    return [card["id"] for card in reply["recommendations"]]


def fan_of(films, genre):
    genres = films.catalogue.attributes.labels["genres"]
    liked = [item for item, own in zip(films.item_ids, genres, strict=True) if list(own) == [genre]][:3]
    return [{"item": str(item)} for item in liked]


@pytest.mark.parametrize("reaction", ["not_for_me", "have_it"])
def test_a_reaction_hides_an_item_costs_no_turn_and_can_be_taken_back(api, reaction):
    before = api.call("start")
    first = ids(before)[0]
    after = api.call(
        "react", state=before["state"], reactions=[{"item": first, "reaction": reaction}], with_answers=True
    )
    assert first not in ids(after)
    assert (after["progress"], after["answers"]) == (before["progress"], [])
    assert [(card["item"]["id"], card["reaction"]) for card in after["reactions"]] == [(first, reaction)]
    assert api.call("react", state=after["state"], reactions=[{"item": first, "reaction": None}]) == before


def test_removing_an_answer_leaves_the_reaction(api):
    start = api.call("start", history=[{"item": "5"}], reactions=[{"item": "5", "reaction": "have_it"}])
    reply = api.call("change", state=start["state"], item="5", remove=True, with_answers=True)
    assert (len(reply["answers"]), len(reply["reactions"])) == (0, 1)


def test_a_click_counts_less_than_a_purchase_and_fades(api):
    def weights(history=(), **click):
        reactions = [{"item": "5", "reaction": "click", **click}] if not history else []
        reply = api.call("recommend-from-history", history=history, reactions=reactions, variety=0, count=100)
        return {card["id"]: card["because"][0]["weight"] for card in reply["recommendations"] if card["because"]}

    last_week = time.time() - WEEK
    fresh, faded = weights(), weights(time=last_week)
    item = next(iter(faded))
    assert fresh[item] < weights([{"item": "5"}])[item] / 2
    assert faded[item] == pytest.approx(fresh[item] / 2, rel=0.01)
    assert weights(time=datetime.fromtimestamp(last_week, UTC).isoformat()) == pytest.approx(faded, rel=0.01)


def test_the_latest_clicks_count_in_whatever_order_they_come(api):
    now = time.time()
    clicks = [{"item": str(item), "reaction": "click", "time": now - 3600 * item} for item in range(2, 60)]
    replies = [api.call("recommend-from-history", history=[], reactions=own) for own in (clicks, clicks[::-1])]
    assert ids(replies[0]) == ids(replies[1])
    assert api.call("recommend-from-history", history=[], reactions=[*clicks, clicks[0] | {"item": "x"}])[
        "unknown"
    ] == ["x"]


@pytest.mark.parametrize(
    ("mistake", "field"),
    [
        ({"item": "nothing"}, "item"),
        ({"reaction": "love"}, "reaction"),
        ({"item": "topic:genres=Horror"}, "reaction"),
        ({"time": "2026-01-01 12:00"}, "time"),
    ],
)
def test_a_mistaken_reaction_names_its_field(api, mistake, field):
    body = {"state": api.call("start")["state"], "reactions": [{"item": "5", "reaction": "click"} | mistake]}
    assert api.post("/v1/react", json=body).json()["field"] == f"reactions.0.{field}"


def test_offset_and_variety_give_pythons_lists(api, films):
    history = fan_of(films, "Horror") + fan_of(films, "Comedy")[:1]
    state = api.call("start", history=history)["state"]
    interview = Interview.from_json(make_agent("taste", films), state)
    lists = []
    for options in ({}, {"offset": 10}, {"variety": 0}, {"variety": 1}):
        lists.append(tuple(map(str, interview.recommend(10, **options))))
        assert ids(api.call("next", state=state, **options)) == list(lists[-1])
        assert ids(api.call("recommend-from-history", history=history, **options)) == list(lists[-1])
    assert len(set(lists)) >= 3
    assert ids(api.call("next", state=api.call("save", state=state, variety=0)["state"])) == list(lists[2])


def test_a_shop_can_allow_repeat_purchases(api, serve, films):
    history = [{"item": "5"}]
    assert "5" not in ids(api.call("start", history=history))
    shop = serve(films, repeats=True)
    reply = shop.call("recommend", state=shop.call("start", history=history)["state"])
    assert {card["id"]: card["reason"] for card in reply["recommendations"]}["5"] == "Have it again"


def test_the_suggested_filters_suit_the_user(api, films):
    def suggested(genre, **options):
        return api.call("recommend-from-history", history=fan_of(films, genre), with_filters=True, **options)["filters"]

    for genre, other in ("Horror", "Romance"), ("Romance", "Horror"):
        titles = [card["title"] for card in suggested(genre)]
        assert genre in titles[:2] and other not in titles
    first = suggested("Horror")[0]
    assert first["where"] == {"genres": first["title"]}
    assert suggested("Horror", where=first["where"]) == suggested("Horror")
    assert "filters" not in api.call("recommend-from-history", history=[])


def test_no_filter_is_suggested_from_a_private_column(serve, films):
    reply = serve(films, filters=[]).call("recommend-from-history", history=fan_of(films, "Horror"), with_filters=True)
    assert reply["filters"] == []
