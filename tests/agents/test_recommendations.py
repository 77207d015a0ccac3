"""What a person would expect of an interview with a fitted model. `cinema` describes the data."""

import json

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import InputError, fit
from coldstart_gym.agents import Interview, make_agent

HORROR = ["0021", "0025", "0029"]


@pytest.fixture(scope="module")
def agent(cinema_model):
    return make_agent("taste", cinema_model, 10)


def genres(agent, ids):
    catalogue = agent.model.catalogue
    return [catalogue.attributes.labels["genres"][position][0] for position in catalogue.known(ids)]


def scores(interview):
    return interview.beliefs.scores(np.arange(interview.model.items))[0]


@pytest.mark.parametrize(("first", "genre"), [(21, "Horror"), (22, "Children"), (23, "Western")])
def test_three_favourites_bring_their_genre_and_not_the_bestsellers(agent, first, genre):
    interview = Interview(agent)
    assert genres(agent, interview.recommend(10)) == ["Drama"] * 10
    interview.tell_many([first, first + 4, first + 8])
    assert genres(agent, interview.recommend(10)).count(genre) >= 5
    assert genre in genres(agent, interview.ask_many(12))
    unrated = interview.recommend(4, among=range(156, 160))
    assert genres(agent, unrated)[0] == genre


@pytest.mark.parametrize("method", ["tell", "answer"])
def test_a_low_rating_lowers_the_sequel_and_a_high_one_lifts_it(agent, method):
    def place_of_sequel(stars):
        interview = Interview(agent, exclude=["0000"])
        if stars:
            getattr(interview, method)("0000", stars)
        return interview.recommend(160).index("0001")

    assert place_of_sequel(5) < place_of_sequel(None) < place_of_sequel(2)


def test_what_the_user_has_not_seen_can_be_recommended_and_then_rated(agent):
    interview = Interview(agent)
    interview.answer("0002", None)
    interview.answer_many(["0003", "0004"], liked=["0004"])
    interview.skip("0005")
    interview.skip_many(["0006", "0007"])
    assert sorted(interview.recommend(9, among=range(2, 8))) == ["0002", "0003", "0006", "0007"]
    assert not set(interview.ask_many(200)) & {f"000{number}" for number in range(2, 8)}
    interview.answer("0002", 4)
    assert interview.recommend(among=[2]) == []


def test_a_screen_is_one_turn_of_any_size(agent):
    interview = Interview(agent)
    shown = interview.ask_many(12)
    interview.answer_many(shown, liked=shown[:2])
    assert (len(set(shown)), interview.spent, interview.left) == (12, 1, 9)
    assert [answer.value for answer in interview.answers] == [True] * 2 + [False] * 10
    with pytest.raises(InputError, match="already"):
        interview.answer_many(shown, liked=shown[:2])
    with pytest.raises(InputError, match="not shown"):
        interview.answer_many(interview.ask_many(3), liked=shown[:1])
    interview.undo()
    assert interview.ask_many(12) == shown


def test_an_edited_interview_equals_one_that_was_right_at_once(agent):
    edited = Interview(agent)
    edited.tell_many({"0021": 1, "0022": 5})
    edited.answer("0002", 2)
    edited.answer("0003", 5)
    edited.answer_many(["0025", "0026"], liked=["0026"])
    edited.skip("0004")
    edited.tell("0021", 5)
    edited.remove("0022")
    edited.change("0002", None)
    edited.remove("0003")
    edited.change("0025", True)
    edited.change("0026", False)
    edited.change("0004", 3)

    direct = Interview(agent)
    direct.tell("0021", 5)
    direct.answer("0002", None)
    direct.answer_many(["0025", "0026"], liked=["0025"])
    direct.answer("0004", 3)
    for interview in edited, Interview.from_dict(agent, edited.to_dict()):
        np.testing.assert_allclose(scores(interview), scores(direct), atol=1e-6)
        assert (set(interview.answers), interview.left) == (set(direct.answers), direct.left)
    with pytest.raises(InputError, match="no answer about"):
        edited.change("0003", 4)


def test_a_history_in_one_call_equals_its_rows(agent, cinema):
    rows = cinema[0].query("user == 3")
    history = dict(zip(rows["item"], rows["rating"], strict=True))
    whole = Interview(agent)
    whole.tell_many(history | {"gone": 5}, ignore_unknown=True)
    by_row = Interview(agent)
    for item, rating in history.items():
        by_row.tell(item, rating)
    np.testing.assert_allclose(scores(whole), scores(by_row), atol=1e-6)
    np.testing.assert_allclose(whole.belief, by_row.belief, atol=1e-6)
    assert whole.left == 10
    for wrong, cause in (
        ({"0001": 5, "gone": 5}, "no item 'gone'"),
        ({"0001": 5, "0002": 11}, "'0002'"),
        (rows, "table"),
    ):
        interview = Interview(agent)
        with pytest.raises(InputError, match=cause):
            interview.tell_many(wrong)
        assert interview.answers == []


def test_a_column_is_a_list_of_favourites_and_an_indexed_one_a_history(agent):
    interview = Interview(agent)
    interview.tell_many(pd.Series([3, None, 4]))
    interview.tell_many(pd.Series({"0007": 2}))
    assert [answer[:2] for answer in interview.answers] == [("0003", 5), ("0004", 5), ("0007", 2)]


def test_a_filter_holds_for_questions_and_recommendations_and_is_stored_as_given(agent):
    interview = Interview(agent, where={"genres": ["horror", "Western"], "year": (1970, 2010)})
    assert len(interview.to_json()) < 200
    interview = Interview.from_json(agent, interview.to_json())
    shown = [interview.ask(), *interview.ask_many(12), *interview.recommend(160)]
    assert set(genres(agent, shown)) == {"Horror", "Western"}
    assert all(10 <= int(item) * 7 % 60 <= 50 for item in shown)
    assert set(genres(agent, interview.recommend(where={"genres": {"none": "Horror"}}))) == {"Western"}
    interview.restrict(among=HORROR)
    assert (interview.left, sorted(interview.ask_many(12)), sorted(interview.recommend())) == (3, HORROR, HORROR)


def test_only_unknown_ids_in_among_are_a_mistake(agent):
    for call in lambda: Interview(agent, among=["x"]), lambda: Interview(agent).recommend(among=[1000, 1001]):
        with pytest.raises(InputError, match="none of the ids"):
            call()


def test_reasons_name_the_answers_behind_each_item(agent):
    interview = Interview(agent)
    interview.tell_many(["0021", "0022"])
    interview.answer("0002", None)
    for genre, favourite in ("Horror", "0021"), ("Children", "0022"):
        entries = interview.explain(5, where={"genres": genre})
        assert [entry.item for entry in entries] == interview.recommend(5, where={"genres": genre})
        assert {(entry.reasons[0].item, entry.reasons[0].answer) for entry in entries} == {(favourite, "5")}
    entries = interview.explain(160, variety=0)
    assert [entry.score for entry in entries] == sorted((entry.score for entry in entries), reverse=True)
    assert "0002" not in {reason.item for entry in entries for reason in entry.reasons}
    assert Interview(agent).explain(1)[0].reasons == []


def test_adventure_moves_from_well_known_to_little_known_items(agent, cinema):
    raters = cinema[0]["item"].value_counts()
    interview = Interview(agent, adventure=1)
    interview.tell_many(["0021", "0002"])
    fame = [raters.reindex(interview.recommend(10, adventure=level), fill_value=0).mean() for level in (0, 1)]
    assert fame[0] > 2 * fame[1]
    assert Interview.from_json(agent, interview.to_json()).recommend() == interview.recommend(adventure=1)
    for wrong in 2, float("nan"), "high", 10**400:
        with pytest.raises(InputError, match="from 0 to 1"):
            interview.adventure = wrong


def test_it_says_when_more_questions_will_not_help(agent, cinema):
    interview = Interview(agent)
    assert not interview.has_learnt_enough
    history = dict(cinema[0].query("user == 3")[["item", "rating"]].to_numpy())
    for item in agent.model.item_ids[:120]:
        interview.answer(item, history.get(item))
    assert interview.has_learnt_enough


def test_a_fitted_scale_is_kept_to_but_a_stored_answer_beyond_it_opens(cinema_model):
    agent = make_agent("random", cinema_model.replace(answers="ratings"))
    for wrong in 11, 0, True:
        with pytest.raises(InputError, match="from 1 to 5"):
            Interview(agent).answer("0001", wrong)
    stored = {"version": 1, "key": 0, "kind": "ratings", "answers": [{"item": "0001", "answer": 11.0}]}
    assert Interview.from_json(agent, json.dumps(stored)).answers[0].value == 11


def test_stored_half_stars_open_under_whole_ones(agent):
    stored = {"version": 1, "key": 0, "kind": "stars", "answers": [{"item": 21, "answer": 4.5}]}
    rounded = Interview(agent)
    rounded.answer(21, 5)
    np.testing.assert_array_equal(scores(Interview.from_dict(agent, stored)), scores(rounded))


def test_embeddings_alone_place_a_new_item(cinema):
    ratings, items = cinema
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(4, 16))[pd.factorize(items["genres"])[0]] + rng.normal(0, 0.3, (160, 16))
    interview = Interview(make_agent("taste", fit(ratings, 2, items=items[["item"]], embeddings=vectors)))
    interview.tell_many(HORROR)
    assert interview.recommend(1, among=range(156, 160)) == ["0157"]


def test_childrens_films_that_share_no_one_genre_bring_only_family_films(shared_data):
    model = fit(shared_data / "ml-latest-small", groups=1)
    catalogue = model.catalogue
    interview = Interview(make_agent("taste", model, 10))
    for title in ("Frozen (2013)", "Moana (2016)", "Paddington (2014)"):
        interview.tell(catalogue.ids[list(catalogue.titles).index(title)], 5)
    family = catalogue.matching({"genres": ["Animation", "Children"]})
    assert family[catalogue.known(interview.recommend(10))].all()
