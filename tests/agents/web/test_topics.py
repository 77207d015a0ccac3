"""Topics through the API: only on request, and only the public ones."""

import json

import pandas as pd
import pytest

from coldstart_gym.data.items import read_items
from coldstart_gym.data.record.answer_records import read_interviews

HORROR = "topic:genres=Horror"


def topics_in(cards):
    return [card for card in cards if "examples" in card]


def volunteering(state, *topics):
    """A state that its holder has edited."""
    step = {"how": "volunteered", "items": topics, "answers": [5] * len(topics)}
    return json.dumps(json.loads(state) | {"steps": [step]})


def test_topics_are_offered_only_on_request(api, films):
    assert api.get("/v1/model").json()["topics"]
    assert not topics_in(api.call("start", tiles=12)["questions"])
    assert "topics" not in api.get("/v1/search", params={"q": "horror"}).json()

    offered = topics_in(api.call("start", tiles=12, topics=True)["questions"])
    found = api.get("/v1/search", params={"q": "horror", "topics": True}).json()["topics"]
    assert offered and found[0]["id"] == HORROR
    for card in offered + found:
        topic = films.topics[card["id"]]
        assert (card["title"], card["size"]) == (topic.name, len(topic.items))
        assert [example["id"] for example in card["examples"]] == list(map(str, topic.examples[:4]))


def test_an_operator_can_turn_them_off(serve, films):
    api = serve(films, topics=False)
    assert not api.get("/v1/model").json()["topics"]
    assert not topics_in(api.call("start", tiles=12, topics=True)["questions"])
    assert api.get("/v1/search", params={"q": "horror", "topics": True}).json()["topics"] == []


def test_examples_keep_to_the_filter(api, films):
    where = {"year": [1990, None]}
    exclude = [str(topic.examples[0]) for topic in films.topics.values()]
    allowed = set(map(str, films.item_ids[films.catalogue.matching(where)])).difference(exclude)
    offered = topics_in(api.call("start", tiles=12, topics=True, where=where, exclude=exclude)["questions"])
    assert offered
    for card in offered:
        assert card["examples"] and {example["id"] for example in card["examples"]} <= allowed


def test_reasons_name_a_topic_and_only_those_who_ask_get_its_id(api):
    state = api.call("answer", state=api.call("start")["state"], favourites=[HORROR])["state"]
    asked = api.call("next", state=state, topics=True, with_answers=True)
    assert asked["answers"][0]["item"]["title"] == "Horror"
    assert asked["recommendations"][0]["because"][0]["id"] == HORROR

    plain = api.call("next", state=state, with_answers=True)
    assert "Horror" in plain["recommendations"][0]["reason"]
    assert "topic:" not in json.dumps(plain | {"state": ""})


def test_answers_about_topics_are_recorded_and_can_be_taken_back(serve, films, tmp_path):
    api = serve(films, record=tmp_path / "answers.sqlite")

    def recorded():
        (interview,) = read_interviews(tmp_path / "answers.sqlite")
        return {given.item: (given.arrival, given.value) for turn in interview.turns for given in turn}

    reply = api.call("start", tiles=12, topics=True)
    shown = [card["id"] for card in reply["questions"]]
    tapped = next(card["id"] for card in topics_in(reply["questions"]) if card["id"] != HORROR)
    reply = api.call("answer", state=reply["state"], screen={"shown": shown, "liked": [tapped]})
    reply = api.call("react", state=reply["state"], reactions=[{"item": HORROR, "reaction": "not_for_me"}], count=100)
    assert {card["id"] for card in reply["recommendations"]}.isdisjoint(map(str, films.topics[HORROR].items))
    assert (recorded()[tapped], recorded()[HORROR]) == (("screen", 1), ("volunteered", 1))

    reply = api.call("change", state=reply["state"], item=HORROR, remove=True, count=100)
    assert any("Horror" in card["labels"] for card in reply["recommendations"])
    assert HORROR not in recorded()


@pytest.fixture(scope="module")
def with_suppliers(films):
    columns = {"item": films.item_ids, "supplier": ["Zeta", "Omega"] * (films.items // 2)}
    return films.add_items(read_items(pd.DataFrame(columns), attributes=["supplier"]))


def test_a_private_label_is_treated_as_one_that_does_not_exist(serve, with_suppliers):
    assert "topic:supplier=Zeta" in with_suppliers.topics
    api = serve(with_suppliers)
    state = api.call("start")["state"]

    def replies(topic):
        requests = [
            ("answer", {"favourites": [topic]}),
            ("answer", {"answers": [{"item": topic, "answer": 5}]}),
            ("answer", {"screen": {"shown": ["2", topic], "liked": [topic]}}),
            ("save", {"tapped": [topic]}),
            ("react", {"reactions": [{"item": topic, "reaction": "not_for_me"}]}),
            ("change", {"item": topic, "answer": 5}),
            ("start", {"history": [{"item": topic}]}),
            ("next", {"state": volunteering(state, topic), "with_answers": True}),
            ("recommend", {"state": volunteering(state, topic)}),
        ]
        for route, body in requests:
            sent = {"topics": True} | ({} if route == "start" else {"state": state}) | body
            yield api.post(f"/v1/{route}", json=sent).text.replace(topic, "ID")

    assert list(replies("topic:supplier=Zeta")) == list(replies("topic:supplier=Beta"))
    assert api.get("/v1/search", params={"q": "zeta", "topics": True}).json()["topics"] == []


def test_a_state_cannot_make_the_server_work_out_any_number_of_topics(api):
    state = volunteering(api.call("start")["state"], *(f"topic:word:w{number}" for number in range(51)))
    assert "up to 50 topics" in api.post("/v1/next", json={"state": state}).json()["error"]
