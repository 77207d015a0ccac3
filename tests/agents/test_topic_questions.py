"""Topics in an interview: as tiles, as favourites and as reasons."""

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import InputError, fit
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.interfaces import Arrival
from coldstart_gym.models.tastes.parameters import LIKED
from coldstart_gym.questions import UNSEEN

HORROR, CHILDREN, WESTERN = (f"topic:genres={genre}" for genre in ("Horror", "Children", "Western"))


@pytest.fixture(scope="module")
def agent(cinema_model):
    return make_agent("taste", cinema_model, 6)


@pytest.fixture(scope="module")
def sparse_shop():
    """A taste model and its users. Each buys five of 960 items, mostly from one of 48 shelves in 8 aisles."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    shelves = rng.integers(48, size=(3400, 1))
    is_nearby = rng.random((3400, 5)) < 0.3
    bought = np.where(
        is_nearby,
        shelves // 6 * 120 + rng.integers(120, size=(3400, 5)),
        shelves * 20 + rng.integers(20, size=(3400, 5)),
    )
    purchases = np.zeros((3400, 960), np.float32)
    np.put_along_axis(purchases, bought, 1, axis=1)
    train, test = csr_array(purchases[:3000]), csr_array(purchases[3000:])
    return fit(read_ratings(train, chosen=True), 2).taste_model, train, test


def scores_of(interview):
    return interview.beliefs.scores(np.arange(interview.model.items))[0]


def count_in(interview, topic, **options):
    return len(set(interview.recommend(10, **options)) & set(interview.model.topics[topic].items))


def test_only_those_who_ask_for_topics_get_them(agent, cinema_model):
    assert not [tile for tile in Interview(agent).ask_many(12) if tile in cinema_model.topics]
    shown = Interview(agent).ask_many(12, topics=True)
    assert len(set(shown)) == 12
    assert [tile for tile in shown if tile in cinema_model.topics]
    assert len(Interview(make_agent("random", cinema_model, 3)).ask_many(12, topics=True)) == 12


def test_no_tile_is_shown_twice_until_all_have_been(cinema_model):
    interview = Interview(make_agent("taste", cinema_model, 20))
    shown = []
    while screen := interview.ask_many(50, topics=True):
        interview.answer_many(screen, screen[:1])
        shown += screen
    assert len(shown) == len(set(shown)) > len(cinema_model.askable)
    assert np.isfinite(scores_of(interview)).all()


def test_a_tap_on_a_topic_leads_the_list_and_is_its_reason(agent):
    interview = Interview(agent)
    assert count_in(interview, HORROR) == 0
    interview.answer_many([HORROR, CHILDREN, WESTERN], liked=[HORROR])
    assert (interview.spent, interview.liked, interview.liked_topics) == (1, [], [HORROR])
    assert count_in(interview, HORROR) >= 3
    for entry in interview.explain(10):
        is_horror = entry.item in agent.model.topics[HORROR].items
        assert [reason[:3] for reason in entry.reasons] == [(HORROR, "Horror", "tapped")] * is_horror


def test_favourite_topics_share_the_list(agent):
    interview = Interview(agent)
    interview.tell(HORROR)
    assert interview.spent == 0
    assert count_in(interview, HORROR, variety=0) >= 9
    interview.tell_many([WESTERN, "topic:unknown"], ignore_unknown=True)
    assert min(count_in(interview, HORROR), count_in(interview, WESTERN)) >= 3


@pytest.mark.parametrize("answers", ["stars", "likes", "chosen"])
def test_a_topic_that_is_not_for_me_leaves_the_list_and_the_screens(cinema, answers):
    model = fit(cinema[0], 2, items=cinema[1], answers=answers)
    interview = Interview(make_agent("taste", model, 4))
    interview.tell("0021")
    before = interview.recommend(10)
    assert count_in(interview, HORROR) >= 3
    interview.react(HORROR, "not_for_me")
    horror = set(model.topics[HORROR].items)
    assert horror.isdisjoint(interview.recommend(160))
    for tile in interview.ask_many(40, topics=True):
        items = model.topics[tile].items if tile in model.topics else [tile]
        assert len(horror.intersection(items)) < len(items) / 2

    interview.change(HORROR, None)  # "I don't know" rejects nothing
    assert not horror.isdisjoint(interview.recommend(160))
    interview.remove(HORROR)
    assert interview.recommend(10) == before


def test_the_order_of_the_answers_makes_no_difference_and_json_keeps_them(agent):
    steps = [([HORROR, "0000", "0021"], [HORROR, "0021"]), ([CHILDREN, "0025", WESTERN], [WESTERN])]
    forwards, backwards = Interview(agent), Interview(agent)
    for one, other in zip(steps, steps[::-1], strict=True):
        forwards.answer_many(*one)
        forwards.recommend(3)
        backwards.answer_many(*other)
    resumed = Interview.from_json(agent, forwards.to_json())
    assert scores_of(backwards) == pytest.approx(scores_of(forwards), abs=1e-5)
    assert scores_of(resumed) == pytest.approx(scores_of(forwards), abs=1e-5)
    assert resumed.ask_many(12, topics=True) == forwards.ask_many(12, topics=True)
    assert resumed.missing == []


def test_a_model_without_the_topic_keeps_its_answer_unused(agent, cinema):
    interview = Interview(agent)
    interview.tell(HORROR)
    resumed = Interview.from_json(make_agent("taste", fit(cinema[0], 2), 6), interview.to_json())
    assert resumed.missing == [HORROR]
    assert HORROR in resumed.to_json()


def test_topics_after_items_is_conditioning_on_both_at_once(cinema_model):
    model = cinema_model.taste_model
    reader = model.beliefs(1).topic_reader
    topics = [model.topics[HORROR], model.topics[CHILDREN]]
    numbers = np.array([topic.number for topic in topics])
    tile, others = np.array([21]), np.arange(30, 60)
    usual = model.beliefs(1).expected(LIKED, np.arange(model.items))[0]

    # The one tile's weight alone gives its variance and, with the move that it causes, its covariances.
    beliefs = model.beliefs(1)
    beliefs.update_history(tile[:, None], np.array([5.0]), Arrival.SCREEN)
    weight = beliefs.posterior.link_weights[0, 0, 0] / model.tastes.statistics.like_rate[21]
    tile_with_others = (beliefs.expected(LIKED, others, adjusted=False)[0] - usual[others]) / weight
    across = reader.with_answered(LIKED, tile, numbers)
    among_taps = reader.parameters.covariances[np.ix_(numbers, numbers)] + np.diag(reader.noise[numbers])
    joint = np.block([[(1 - usual[tile, None]) / weight, across], [across.T, among_taps]])
    surprises = np.array([1, 1, 0]) - np.concatenate([usual[tile], reader.parameters.tap_rates[numbers]])
    with_others = np.column_stack([tile_with_others, reader.parameters.with_items(others, numbers)])

    beliefs.update_topics(0, topics, np.array([5.0, -np.inf]), Arrival.SCREEN)
    expected = usual[others] + with_others @ np.linalg.solve(joint, surprises)
    assert beliefs.expected(LIKED, others, adjusted=False)[0] == pytest.approx(expected, abs=1e-4)


def test_each_user_of_a_batch_keeps_their_own_topics(cinema_model):
    beliefs = cinema_model.beliefs(2)
    beliefs.reset(np.arange(2))
    items = np.arange(cinema_model.items)
    usual = beliefs.scores(items)
    beliefs.update_topics(1, [cinema_model.topics[HORROR]], np.array([5.0]), Arrival.VOLUNTEERED)
    scores = beliefs.scores(items)
    assert (scores != usual).any(axis=1).tolist() == [False, True]
    assert beliefs.select(np.array([1, 0])).scores(items) == pytest.approx(scores[::-1])
    beliefs.reset(np.array([1]))
    assert beliefs.scores(items) == pytest.approx(usual)


def test_a_filter_closes_the_topics_outside_it_and_the_one_that_it_names(agent, cinema_model):
    Interview(agent).ask_many(100, topics=True)  # the agent keeps this screen, and must not reuse it
    shown = Interview(agent, where={"genres": "Horror"}).ask_many(100, topics=True)
    horror = set(cinema_model.topics[HORROR].items)
    assert HORROR not in shown
    assert [tile for tile in shown if tile in cinema_model.topics]
    for tile in shown:
        assert horror.intersection(cinema_model.topics[tile].items if tile in cinema_model.topics else [tile])


def test_an_unknown_topic_is_refused(agent):
    with pytest.raises(InputError, match="no item 'topic:genres=Opera'"):
        Interview(agent).tell("topic:genres=Opera")


def test_the_second_screen_looks_inside_the_tapped_topic(sparse_shop):
    model = sparse_shop[0]
    interview = Interview(make_agent("taste", model, 3))
    shown = interview.ask_many(8, topics=True)
    tapped = max((model.topics[tile] for tile in shown if tile in model.topics), key=lambda topic: len(topic.items))
    interview.answer_many(shown, liked=[tapped.id])
    following = [model.topics[tile].items for tile in interview.ask_many(4, topics=True) if tile in model.topics]
    assert len([items for items in following if np.isin(items, tapped.items).mean() > 0.8]) >= 2


def test_on_sparse_ratings_topics_that_are_left_alone_do_not_wipe_out_the_scores():
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 1.3, (3000, 1))  # most users have bought one or two items, and a few have bought dozens
    user, item = np.nonzero(rng.random((3000, 200)) < activity * 0.3 / np.arange(3, 203))
    purchases = pd.DataFrame({"user": user, "item": item})
    items = pd.DataFrame({"item": range(200), "genres": [f"Genre {number % 16}" for number in range(200)]})

    def share_of_usual_likes(**settings):
        model = fit(purchases, 2, items=items, settings=settings)
        beliefs = model.beliefs(1)
        everything = np.arange(model.items)
        usual = beliefs.scores(everything).sum()
        beliefs.update_items(np.array([model.catalogue.known([150])]), np.ones(1), Arrival.VOLUNTEERED)
        topics = [topic for topic in model.topics.values() if 150 not in topic.items]
        beliefs.update_topics(0, topics, np.full(len(topics), UNSEEN), Arrival.SCREEN)
        return beliefs.scores(everything).sum() / usual

    assert share_of_usual_likes(min_topic_level=-100) < 0.1
    assert share_of_usual_likes() == pytest.approx(0.5, abs=0.2)
