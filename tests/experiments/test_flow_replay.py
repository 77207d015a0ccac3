"""The backtest replays the flows as the page runs them."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym.agents import Interview
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.experiments.backtest import Protocol, topic_checks
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.histories import draw_favourites
from coldstart_gym.experiments.backtest.inputs import questions_of
from coldstart_gym.experiments.backtest.methods import FIXED_TOPICS, MIXED_SCREENS, TASTE, Pairing
from coldstart_gym.experiments.backtest.rounds import Rules, ScoringRound
from coldstart_gym.metrics import ranking

WITH_TOPICS = Pairing("topics", MIXED_SCREENS, TASTE)


@pytest.fixture(scope="module")
def films(film_ratings):
    """The models of 860 users, the ratings of 40 others, and the scoring items."""
    data = read_ratings(film_ratings)
    train = data.select_users(np.arange(40, 900))
    models = FoldModels(train, Catalogue(data.item_ids), questions_of(data), None, 0)
    return models, data.matrix[:40], np.arange(60) % 3 == 0


@pytest.mark.parametrize("names_favourites", [False, True])
def test_screens_with_topics_give_each_user_the_list_that_an_interview_gives(films, names_favourites):
    models, test, is_scoring = films
    favourites = draw_favourites(test, ~is_scoring, 4, np.random.default_rng(0)) if names_favourites else None
    this = ScoringRound(models, test, is_scoring, Rules(3, 6, favourites), 1)
    measured = this.run(WITH_TOPICS)

    model = this.tiles.tastes
    ids = np.array([*model.item_ids, *(topic.id for topic in this.tiles.listed)], object)
    agent = Taste(model, 3).aimed_at(this.scoring)
    topics_tapped = 0
    for user, ratings in enumerate(this.users(this.tiles).matrix.toarray()):
        interview = Interview(agent, variety=0)
        if names_favourites:
            interview.tell_many({ids[item]: ratings[item] for item in favourites[[user]].indices})
        for _ in range(3):
            shown = interview.ask_many(6, topics=True)
            interview.answer_many(shown, [tile for tile in shown if tile in set(ids[ratings >= 4])])
        assert (this.scoring[ranking(interview.beliefs.scores(this.scoring))[0]] == measured["lists"][user, -1]).all()
        assert measured["likes_told"][user, -1] == len(interview.liked) + len(interview.liked_topics)
        topics_tapped += len(interview.liked_topics)
    assert topics_tapped


@pytest.mark.parametrize("asker", [MIXED_SCREENS, FIXED_TOPICS])
def test_no_tap_on_a_topic_gives_a_scoring_item_away(films, asker):
    models, test, is_scoring = films
    changed = test.toarray()
    changed[:, is_scoring] = np.random.default_rng(0).integers(0, 6, (40, 20))
    before, after = (
        ScoringRound(models, ratings, is_scoring, Rules(2, 6), 1).run(Pairing("topics", asker, TASTE))
        for ratings in (test, csr_array(changed))
    )
    assert (before["lists"] == after["lists"]).all()
    assert np.nanmean(before["ndcg"]) != np.nanmean(after["ndcg"])


def test_on_a_sparse_catalogue_topics_beat_items_fixed_topics_and_careless_taps(monkeypatch):
    """Each user buys five of 960 items, mostly from one of 48 shelves in 8 aisles."""
    rng = np.random.default_rng(0)
    shelves = rng.integers(48, size=(3400, 1))
    in_aisle = shelves // 6 * 120 + rng.integers(120, size=(3400, 5))
    on_shelf = shelves * 20 + rng.integers(20, size=(3400, 5))
    purchases = np.zeros((3400, 960), np.float32)
    np.put_along_axis(purchases, np.where(rng.random((3400, 5)) < 0.3, in_aisle, on_shelf), 1, axis=1)
    data = read_ratings(csr_array(purchases), chosen=True)
    fold = next(Protocol(folds=8).divide(data))
    models = FoldModels(fold.train, Catalogue(fold.train.item_ids), questions_of(data), None, 0)
    monkeypatch.setattr(topic_checks, "FIXED_TARGETS", [320])

    this = ScoringRound(models, fold.test.matrix, np.arange(960) % 3 == 0, Rules(2, 6), 1, in_detail=False)
    measured = topic_checks.measure_round(this)
    gains = {name: np.nanmean(own["ndcg"][:, -1] - own["ndcg"][:, 0]) for name, own in measured.items()}
    with_topics = gains[topic_checks.TOPICS]
    assert with_topics > 3 * gains[topic_checks.ITEMS] > 0
    assert with_topics > 1.1 * gains["fixed topics for 320 items"]
    assert with_topics > gains[topic_checks.MOVED] > 0
    silent = [np.nanmean(measured[name]["silent"][:, -1]) for name in (topic_checks.TOPICS, topic_checks.ITEMS)]
    assert silent[0] < 0.5 < silent[1]
