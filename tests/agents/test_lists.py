"""The list that a person sees: variety, unrated items, reasons and reactions."""

import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from coldstart_gym import InputError, fit
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.serving.batch import HistoryRecommender

GENRES = ("Fantasy", "Crime", "Romance", "Poetry")
TIDES = [f"tides{part}" for part in range(1, 7)]
QUILL = [f"quill{number}" for number in range(12)]


def bookshop():
    """Each row is an id, a title, an author, a genre, a year, and how many of the genre's fans have bought it."""
    for part, item in enumerate(TIDES, 1):
        yield item, f"Wave {'abcdef'[part - 1]} (Tides, #{part})", "A. Shore", "Fantasy", 2000 + part, 0.5 + 0.05 * part
    yield "box", "Tides Boxed Set (Tides, #1-6)", "A. Shore", "Fantasy", 2010, 0.7
    yield "tides1b", "Wave a: Illustrated Edition (Tides, #1)", "A. Shore", "Fantasy", 2011, 0.3
    for number, item in enumerate(QUILL):
        yield item, f"Case{number}", "B. Quill", "Crime", 2005, 0.8
    for genre in GENRES:
        for number in range(25):
            share = (0.5 if genre != "Poetry" else 0.3) * 0.95**number
            yield f"{genre}{number}", f"{genre}{number}", f"{genre} author {number}", genre, 1995 + number, share
    yield "hit", "Everybody Reads This", "C. Famous", "Memoir", 2015, None


@pytest.fixture(scope="module")
def shop():
    items = pd.DataFrame(bookshop(), columns=["item", "title", "author", "genre", "year", "share"])
    rng = np.random.default_rng(0)
    is_fan = rng.choice(GENRES, (1200, 1)) == items["genre"].to_numpy(str)
    chances = np.where(items["share"].isna(), 0.7, np.where(is_fan, items["share"], 0.01))
    user, item = np.nonzero(rng.random(chances.shape) < chances)
    purchases = pd.DataFrame({"user": user, "item": items["item"].to_numpy()[item]})
    return fit(purchases, 4, items=items.drop(columns="share"))


@pytest.fixture(scope="module", params=["tastes", "groups"])
def any_agent(request, shop):
    return make_agent("likeliest", shop if request.param == "tastes" else shop.group_model)


@pytest.fixture(scope="module")
def agent(shop):
    return make_agent("taste", shop)


def after(agent, *favourites, **options):
    interview = Interview(agent, **options)
    interview.tell_many(favourites)
    return interview


def count_of(agent, column, ids):
    catalogue = agent.model.catalogue
    return Counter(catalogue.attributes.labels[column][position][0] for position in catalogue.known(ids))


def test_without_variety_a_list_is_the_plain_ranking(any_agent):
    interview = after(any_agent, *QUILL[:3])
    ranked = any_agent.model.item_ids[np.argsort(-interview.beliefs.scores(np.arange(any_agent.model.items))[0])]
    assert interview.recommend(10, variety=0) == [item for item in ranked if item not in QUILL[:3]][:10]


def test_no_author_floods_a_list_unless_nothing_else_is_left(any_agent):
    interview = after(any_agent, *QUILL[:3])
    assert count_of(any_agent, "author", interview.recommend(12, variety=0))["B. Quill"] == 9
    assert count_of(any_agent, "author", interview.recommend(12))["B. Quill"] == 3
    assert count_of(any_agent, "genre", interview.recommend(10))["Crime"] >= 8
    assert sorted(interview.recommend(12, where={"author": "B. Quill"})) == sorted(QUILL[3:])


def test_a_series_comes_in_order_and_in_no_other_form(any_agent):
    def of_the_series(*favourites):
        return [item for item in after(any_agent, *favourites).recommend(200) if item in (*TIDES, "box", "tides1b")]

    assert of_the_series("Fantasy0", "Fantasy1") == TIDES
    assert of_the_series("tides1b", "tides2") == TIDES[2:]
    assert of_the_series("box") == []


def test_the_worst_answer_about_a_part_keeps_its_sequels_away(agent):
    interview = after(agent, "Fantasy0", "Fantasy1")
    interview.answer_many(["tides1", "Fantasy2"], liked=["Fantasy2"])
    assert "tides1" in interview.recommend(20)  # a tile that is left alone is no verdict
    interview.tell("tides1", agent.model.questions.worst_answer)
    assert set(TIDES).isdisjoint([*interview.recommend(20), *interview.ask_many(50)])


def test_questions_and_tiles_keep_to_one_form_and_the_first_unread_part(agent):
    def asked(*favourites, **options):
        return set(after(agent, *favourites, **options).ask_many(100)) & {*TIDES, "box", "tides1b"}

    assert asked() == {"tides1"}
    assert asked("tides1") == {"tides2"}
    assert asked(exclude=["tides1", "tides1b"]) == {"tides2"}
    assert len(asked(variety=0)) > 4
    assert sorted(Interview(agent, among=TIDES).ask_many(6)) == TIDES


def test_each_of_two_tastes_gets_a_share(agent):
    interview = after(agent, *QUILL[:2], "tides1", "tides2", "Fantasy0", "Poetry5", "Poetry6")
    assert count_of(agent, "genre", interview.recommend(10, variety=0))["Poetry"] == 0
    assert count_of(agent, "genre", interview.recommend(10)).keys() >= {"Crime", "Fantasy", "Poetry"}


def test_showing_more_continues_the_list(agent):
    interview = after(agent, "tides1", "quill0")
    assert interview.recommend(10) + interview.recommend(20, offset=10) == interview.recommend(30)
    assert interview.recommend(10, offset=1000) == []


def test_a_file_of_users_gets_the_lists_that_each_would_alone(shop, agent):
    favourites = sorted(shop.catalogue.known([*QUILL[:3], "tides1"]))
    histories = csr_array((np.ones(4), favourites, [0, 4]), (1, shop.items))
    (listed,) = HistoryRecommender(shop).for_many(histories, 10)
    assert [entry.item for entry in listed] == after(agent, *shop.item_ids[favourites]).recommend(10)


@pytest.mark.parametrize(("year", "most"), [(2024, 2), (None, 1), (1996, 0)], ids=["new", "undated", "never sold"])
def test_unrated_items_get_a_bounded_share(shop, year, most):
    added = pd.DataFrame({"item": [f"unsold{number}" for number in range(30)], "genre": "Poetry", "year": year})
    interview = after(make_agent("taste", shop.add_items(added)), *[f"Poetry{number}" for number in range(22)])
    is_unsold = np.char.startswith(interview.recommend(10, variety=0), "unsold")
    assert is_unsold.sum() > 2
    assert np.char.startswith(interview.recommend(10), "unsold").sum() == most
    assert len(interview.recommend(10, among=added["item"])) == 10


def test_among_unrated_items_alone_their_dates_make_no_difference(shop):
    added = pd.DataFrame({"item": ["old", "new"], "genre": ["Poetry", "Crime"], "year": [1996, 2024]})
    interview = after(make_agent("taste", shop.add_items(added)), "Poetry0", "Poetry1")
    assert interview.recommend(among=["old", "new"]) == ["old", "new"]


def test_a_reason_is_an_answer_without_which_the_item_would_score_less(agent):
    favourites = ["Romance0", "Romance1", "quill0"]
    entries = {entry.item: entry for entry in after(agent, *favourites).explain(30)}
    assert entries["hit"].reasons == []
    assert {entry.reasons[0].item for item, entry in entries.items() if item in QUILL} == {"quill0"}
    for item, entry in entries.items():
        for reason in entry.reasons:
            without = after(agent, *set(favourites) - {reason.item}).beliefs.scores(agent.model.catalogue.known([item]))
            assert reason.weight == pytest.approx(entry.score - without.item(), abs=1e-5)
            assert reason.weight > 0
            assert count_of(agent, "genre", [item]) == count_of(agent, "genre", [reason.item])


def test_reactions_spend_no_turn_and_are_stored(any_agent):
    interview = after(any_agent, "Fantasy0", "Fantasy1")
    before = interview.recommend(10)
    interview.react("tides1", "have_it")
    assert "tides2" in interview.recommend(10)
    interview.react("tides2", "not_for_me")
    interview.react("tides2", "view")
    resumed = Interview.from_json(any_agent, interview.to_json())
    assert not {*TIDES, "box", "tides1b"} & {*resumed.recommend(10), *resumed.ask_many(12)}
    assert (resumed.spent, len(resumed.answers)) == (0, 2)
    resumed.remove("tides1")
    resumed.remove("tides2")
    assert resumed.recommend(10) == before


def test_not_for_me_lowers_what_is_like_the_item(agent):
    def score_of_romance(interview):
        return interview.explain(1, among=["Romance2"])[0].score

    interview = after(agent, "Romance0", "Crime0")
    before = score_of_romance(interview)
    interview.react("Romance1", "not_for_me")
    assert score_of_romance(interview) < 0.8 * before


def test_a_click_says_less_than_a_favourite_and_fades(agent):
    def score_of_crime(act):
        interview = after(agent, "Romance0")
        act(interview)
        return interview.explain(1, among=["quill1"])[0].score

    month_ago = time.time() - 30 * 24 * 3600
    scores = [
        score_of_crime(lambda interview: None),
        score_of_crime(lambda interview: interview.react("quill0", "click", month_ago)),
        score_of_crime(lambda interview: interview.react("quill0", "view")),
        score_of_crime(lambda interview: interview.react("quill0", "click", time.time())),
        score_of_crime(lambda interview: interview.tell("quill0")),
    ]
    assert (np.diff(scores) > 0).all()


def test_a_shop_can_allow_repeat_purchases(agent):
    bought = [f"Romance{number}" for number in range(15, 25)]
    interview = after(agent, *bought, repeats=True)
    interview.react("Romance24", "have_it")
    listed = Interview.from_json(agent, interview.to_json()).recommend(10)
    assert set(listed) & set(bought) == {"Romance21", "Romance22", "Romance23"}
    assert not set(after(agent, *bought).recommend(200)) & set(bought)


def test_unpublished_items_are_nowhere_and_sold_out_ones_in_no_list(shop):
    states = pd.DataFrame({"item": ["hit", "quill0"], "status": ["draft", "active"], "in_stock": ["yes", "no"]})
    model = shop.add_items(states)
    interview = Interview(make_agent("taste", model))
    assert {"hit", "quill0"} & set(interview.ask_many(200)) == {"quill0"}
    (from_file,) = HistoryRecommender(model).for_many(csr_array((1, model.items)), 200)
    for listed in interview.recommend(200), interview.recommend(200, variety=0), [entry.item for entry in from_file]:
        assert not {"hit", "quill0"} & set(listed)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda interview: interview.recommend(variety=2), "variety must be"),
        (lambda interview: interview.recommend(offset=-1), "offset"),
        (lambda interview: interview.react("hit", "love"), "reaction"),
        (lambda interview: interview.react("gone", "click"), "no item"),
        (lambda interview: interview.react("hit", "click", 1.8e12), "seconds since 1970"),
        (lambda interview: Interview(interview.agent, repeats="yes"), "True or False"),
    ],
)
def test_mistakes_are_named(agent, call, cause):
    with pytest.raises(InputError, match=cause):
        call(Interview(agent))
