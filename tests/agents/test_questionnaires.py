"""The classic questionnaires, and the linear model that reads them."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from coldstart_gym import InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.recommend.forward_selection import select_forward
from coldstart_gym.agents.recommend.golbandi import LEAF, NodeTotals, QuestionTree
from coldstart_gym.agents.recommend.max_volume import rectangular_max_volume
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate
from coldstart_gym.fitting.linear import fit_linear_model, linear_model
from coldstart_gym.fitting.training_set import TrainingSet, as_dense
from coldstart_gym.questions import SKIPPED, UNSEEN, make_questions
from coldstart_gym.users import ReplayedUsers


def training_set(ratings, askable, targets, answers="stars", scale=(1, 5)):
    matrix = csr_array(ratings, dtype=np.float32)
    questions = make_questions(answers, askable, scale, unseen=True)
    return TrainingSet(Catalogue(range(matrix.shape[1])), questions, matrix, np.asarray(targets))


@pytest.fixture(scope="module")
def films(film_ratings):
    return training_set(film_ratings, np.arange(1, 60, 2), np.arange(0, 60, 2))


def features_of(training, items):
    given = as_dense(training.ratings[:, items])
    opinions = (given - training.mean_ratings[items]) / (2 * training.ratings.data.std())
    return np.nan_to_num(np.hstack([~np.isnan(given), given >= 3.5, opinions])).astype(float)


def penalised_error(training, items, ridge):
    """Of scikit-learn's ridge regression, for each item."""
    features = features_of(training, items)
    likes = training.ratings.toarray() >= 3.5
    fitted = Ridge(ridge).fit(features, likes)
    return np.square(fitted.predict(features) - likes).sum(0) + ridge * np.square(fitted.coef_).sum(1)


def test_the_linear_model_is_a_ridge_regression_on_whatever_each_user_answered(films):
    model = linear_model(films, films.candidates[:4], 10, 10)
    users = ReplayedUsers(model, films.ratings)
    everybody = np.arange(films.users)
    episodes = Episodes.begin(model, 2, films.users)
    episodes.ask(np.full(films.users, 3), users, everybody)
    episodes.ask(everybody % 2, users, everybody)
    scores = episodes.beliefs.scores(np.arange(60))
    for second in (0, 1):
        features = features_of(films, model.askable[[3, second]])
        expected = Ridge(10).fit(features, films.ratings.toarray() >= 3.5).predict(features)
        np.testing.assert_allclose(scores[second::2], expected[second::2], atol=1e-4)


def test_on_dense_ratings_each_items_regression_is_exact():
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 6)) + rng.normal(size=(300, 6))
    training = training_set(ratings, [0, 1], [2, 3, 4, 5], "ratings", (-50, 50))
    beliefs = linear_model(training, np.array([0, 1]), 1e-4, 1e-4).beliefs(300)
    beliefs.answers[:] = ratings[:, :2]
    expected = Ridge(1e-4).fit(ratings[:, :2], ratings[:, 2:]).predict(ratings[:, :2])
    np.testing.assert_allclose(beliefs.ratings(training.targets), expected, atol=0.02)


def test_the_linear_model_needs_nothing_special_from_the_evaluator_or_an_interview(films, film_ratings):
    model = fit_linear_model(training_set(film_ratings[:600], films.candidates, films.targets), films.candidates[:6])
    assert evaluate(model, ["random"], 6, ReplayedUsers(model, film_ratings[600:]))["random"].gain.low > 0.03
    interview = Interview(make_agent("random", model, 2))
    before = interview.recommend(20)
    interview.answer(interview.ask(), 5)
    assert interview.recommend(20) != before


def test_not_seen_is_an_answer_and_a_skip_is_none(films):
    beliefs = linear_model(films, np.array([1]), 1, 1).beliefs(3)
    beliefs.update(np.zeros(3, np.int64), np.array([UNSEEN, SKIPPED, 5]))
    unseen, skipped, liked = beliefs.scores(np.array([0]))[:, 0]  # film 1 is the sequel of film 0
    assert unseen < 0.02 < skipped < liked
    assert skipped == pytest.approx(films.popularity[0])


@pytest.mark.parametrize("targets", [np.arange(0, 60, 2), np.arange(60)], ids=["apart", "askable too"])
def test_forward_selection_takes_the_item_that_lowers_the_error_most(film_ratings, targets):
    training = training_set(film_ratings, np.arange(1, 60, 2), targets)
    chosen = []
    errors = film_ratings.shape[0] * (film_ratings.toarray() >= 3.5).var(0)
    for _ in range(5):
        trials = {item: penalised_error(training, [*chosen, item], 30) for item in {*training.candidates} - {*chosen}}
        gains = {item: (errors - trials[item])[np.setdiff1d(targets, [*chosen, item])].sum() for item in trials}
        chosen.append(max(gains, key=gains.get))
        errors = trials[chosen[-1]]
    assert select_forward(training, 5, 30).tolist() == chosen


def test_forward_selection_stays_exact_when_many_users_rate_everything():
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(50_000, 1)) * [1, 9, 3, 5] + rng.normal(size=(50_000, 4))
    training = training_set(ratings, np.arange(3), [3], "ratings", (-50, 50))
    assert select_forward(training, 3, 3).tolist() == [1, 2, 0]


def test_the_classic_lists():
    # Item 0 is known to all and loved by all, 1 is known to most and disputed, 2 is rare and disputed.
    columns = [[5] * 12, [1, 2, 3, 4, 5] * 2 + [0, 0], [1, 5] + [0] * 10, [3] * 12]
    training = training_set(np.transpose(columns), np.arange(3), [3])
    model = linear_model(training, np.arange(3), 1, 1)
    lists = [make_agent(name, model, 3, ratings=training.ratings).items for name in ("most-rated", "entropy0", "helf")]
    assert np.array_equal(lists, [[0, 1, 2], [1, 2, 0], [1, 2, 0]])


def test_no_swap_or_other_addition_gives_more_volume():
    factors = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 4)))[0]
    *square, added = rectangular_max_volume(factors, 5)

    def volume(rows):
        return np.sqrt(max(np.linalg.det(factors[rows].T @ factors[rows]), 0))

    swaps = [[*square[:place], row, *square[place + 1 :]] for place in range(4) for row in range(40)]
    assert max(map(volume, swaps)) < 1.01 * volume(square)
    assert added == max({*range(40)} - {*square}, key=lambda row: volume([*square, row]))


def test_the_tree_splits_on_the_telling_item_and_shrinks_to_the_parent():
    columns = [[4] * 30, [5] * 10 + [1] * 10 + [0] * 10, [5] * 10 + [0] * 20]
    training = training_set(np.transpose(columns), np.arange(2), [2])
    tree = QuestionTree(training, 2, 10)
    assert tree.items.tolist() == [1, LEAF, LEAF, LEAF]
    scores = NodeTotals(tree, training, tree.members(training)).predicted_scores(10)
    assert scores[:, 0] == pytest.approx([1 / 3, 2 / 3, 1 / 6, 1 / 6])


def test_the_tree_follows_the_answer(with_tastes, film_ratings):
    agent = make_agent("golbandi", with_tastes, 3, ratings=film_ratings)
    for answer, child in zip((5, 1, None), agent.tree.children[0], strict=True):
        interview = Interview(agent)
        interview.answer(interview.ask(), answer)
        assert interview.ask() == agent.tree.items[child]


@pytest.mark.parametrize("name", ["best-list", "golbandi"])
def test_it_learns_from_a_table_by_id_and_aims_at_what_will_be_recommended(name, with_tastes, film_ratings):
    entries = film_ratings.tocoo()
    table = pd.DataFrame({"user": entries.row, "item": entries.col.astype(str), "rating": entries.data})[::-1]
    model = with_tastes.replace(askable=np.arange(60))
    assert Interview(make_agent(name, model, 3, ratings=table, among=[0])).ask() == 1  # its sequel


@pytest.mark.parametrize("name", ["best-list", "golbandi"])
def test_learnt_from_simulated_users_it_beats_random_questions(name, small):
    assert evaluate(small, [name, "random"], 4, 2000).difference(name, "random", "confidence").low > 0


def test_it_needs_some_users_to_learn_from(with_tastes, film_ratings, films):
    with pytest.raises(InputError, match="make this agent with ratings="):
        make_agent("best-list", linear_model(films, films.candidates, 1, 1))
    with pytest.raises(InputError, match="4 users or more"):
        make_agent("best-list", with_tastes, ratings=film_ratings[:2])
