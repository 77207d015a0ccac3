"""What the page needs of the API in order to lose nothing, and the addresses that it hands over to."""

import pytest

from coldstart_gym import InputError, fit
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.serving.web import create_app
from coldstart_gym.agents.serving.web.settings import cors_origins
from coldstart_gym.data.datasets.made_up_films import made_up_films
from coldstart_gym.data.record.answer_records import read_interviews


def said(reply):
    return {given["item"]["id"]: "skipped" if given["skipped"] else given["answer"] for given in reply["answers"]}


def recorded_items(record):
    return [sorted(answer.item for turn in one.turns for answer in turn) for one in read_interviews(record)]


def test_saving_an_earlier_state_takes_the_later_answers_out_of_the_record(serve, films, tmp_path):
    record = tmp_path / "answers.sqlite"
    api = serve(films, record=record)
    origin = api.call("start")["state"]
    first = api.call("answer", state=origin, favourites=["4"])["state"]
    api.call("answer", state=first, favourites=["5"])
    api.call("save", state=first)
    assert recorded_items(record) == [["4"]]
    api.call("save", state=first, tapped=["6", "7"])
    assert recorded_items(record) == [["4", "6", "7"]]
    api.call("save", state=origin)
    assert recorded_items(record) == []


def test_a_saved_state_holds_the_taps_and_the_adventure(api, films):
    reply = api.call("save", state=api.call("start")["state"], tapped=["6"], adventure=1, with_answers=True)
    interview = Interview.from_json(make_agent("taste", films), reply["state"])
    assert said(reply) == {"6": True}
    assert interview.adventure == 1
    assert list(map(str, interview.recommend())) == [card["id"] for card in reply["recommendations"]]


def test_a_skipped_screen_keeps_its_taps(api):
    screen = {"shown": ["4", "5", "6"], "liked": ["5"], "skip": True}
    reply = api.call("answer", state=api.call("start")["state"], screen=screen, with_answers=True)
    assert said(reply) == {"4": "skipped", "5": True, "6": "skipped"}
    assert reply["progress"]["screens_left"] == 2


def test_items_that_a_refit_dropped_spoil_no_later_request(api, serve):
    state = api.call("answer", state=api.call("start")["state"], favourites=["150"])["state"]
    ratings, items = made_up_films(100, 300)
    refitted = serve(fit(ratings, 2, items=items))
    state = refitted.call("answer", state=state, favourites=["4"])["state"]
    state = refitted.call("answer", state=state, screen={"shown": ["5", "151"], "liked": ["5"]})["state"]
    state = refitted.call("change", state=state, item="151", remove=True)["state"]
    state = refitted.call("change", state=state, item="150", remove=True)["state"]
    assert said(api.call("next", state=state, with_answers=True)) == {"4": 5, "5": True}


@pytest.mark.parametrize(
    "address", ["https://shop.example", "HTTP://a.example/#/home", "//a.example/x", "/", "../home"]
)
def test_an_address_that_leads_elsewhere_is_handed_over_to(serve, films, address):
    assert serve(films, continue_url=address).get("/v1/model").json()["continue_url"] == address


@pytest.mark.parametrize(
    "address", ["www.example.com/x", "example.com", "localhost:3000/x", "https:/a.example", "https://", "#/home", ""]
)
def test_an_address_that_would_lead_nowhere_is_refused(films, address):
    with pytest.raises(InputError, match="continue_url must be a whole address"):
        create_app(films, continue_url=address)


def test_an_origin_is_let_in_however_it_is_spelt(serve, films):
    spellings = ["https://Shop.example/", "https://a.example:443", "http://localhost:3000/", "https://bücher.example"]
    api = serve(films, cors=spellings)
    for origin in "https://shop.example", "https://a.example", "http://localhost:3000", "https://xn--bcher-kva.example":
        assert api.get("/v1/model", headers={"Origin": origin}).headers["access-control-allow-origin"] == origin
    assert cors_origins("*") == ["*"]


@pytest.mark.parametrize(
    "origin", ["shop.example", "https://shop.example/app", "https://*.example", "https://a.example,https://b.example"]
)
def test_an_origin_that_could_never_match_is_refused(films, origin):
    with pytest.raises(InputError, match="cors takes one origin"):
        create_app(films, cors=[origin])
