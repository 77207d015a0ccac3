"""Known histories, and the recommenders that ours is measured against on them."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym.experiments.backtest.histories import CASES, FAVOURITES, Case, best_unknown, draw_histories
from coldstart_gym.experiments.backtest.recommenders import ease
from coldstart_gym.experiments.backtest.recommenders.als import Als, as_implicit_matrix
from coldstart_gym.experiments.backtest.recommenders.item_knn import ItemKnn
from coldstart_gym.experiments.backtest.recommenders.tuning import Axis, _climb, tune


def interactions(users, items):
    return (np.random.default_rng(0).random((users, items)) < np.linspace(0.7, 0.1, items)).astype(np.float32)


def textbook_ease(matrix, ridge):
    inverse = np.linalg.inv(matrix.T.astype(float) @ matrix + ridge * np.eye(matrix.shape[1]))
    return -inverse / inverse.diagonal()


def off_diagonal(matrix):
    return matrix[~np.eye(*matrix.shape, dtype=bool)]


@pytest.mark.parametrize("shape", [(50, 20), (20, 50)], ids=["through items", "through users"])
def test_ease_has_the_textbooks_weights(shape):
    matrix = interactions(*shape)
    weights = ease.Ease(csr_array(matrix))(7)(csr_array(np.eye(shape[1], dtype=np.float32)))
    np.testing.assert_allclose(off_diagonal(weights), off_diagonal(textbook_ease(matrix, 7)), atol=1e-5)


@pytest.mark.parametrize("dense_share", [0, 1], ids=["dense", "sparse"])
def test_on_a_large_catalogue_ease_regresses_every_item_on_the_most_popular(monkeypatch, dense_share):
    monkeypatch.setattr(ease, "MOST_INVERTED", 8)
    monkeypatch.setattr(ease, "DENSE_SHARE", dense_share)
    matrix = interactions(300, 20)
    matrix = matrix[:, np.argsort(-matrix.sum(0), kind="stable")]
    weights = ease.Ease(csr_array(matrix))(7)(csr_array(np.eye(8, 20, dtype=np.float32)))
    np.testing.assert_allclose(off_diagonal(weights[:, :8]), off_diagonal(textbook_ease(matrix[:, :8], 7)), atol=1e-5)
    np.testing.assert_allclose(weights[:, 15], textbook_ease(matrix[:, [*range(8), 15]], 7)[:8, 8], atol=1e-5)


def test_item_knn_sums_the_nearest_similarities():
    matrix = interactions(200, 30)
    counts = matrix.sum(0)
    similarities = matrix.T @ matrix / (np.outer(counts**0.7, counts**0.3) + 10)
    np.fill_diagonal(similarities, 0)
    similarities[similarities < np.sort(similarities, axis=1)[:, [-5]]] = 0
    scores = ItemKnn(csr_array(matrix))(neighbours=5, shrinkage=10, damping=0.3)(csr_array(matrix[:9]))
    np.testing.assert_allclose(scores, matrix[:9] @ similarities, rtol=1e-5)


def test_favourites_are_the_best_rated_likes_and_the_other_likes_are_hidden():
    ratings = csr_array(np.float32([[5, 4, 5, 1, 5], [5, 5, 2, 2, 0], [4, 4, 4, 1, 0]]))
    histories = draw_histories(ratings, FAVOURITES, 3.5, np.random.default_rng(0))
    assert histories.users.tolist() == [0]  # the second has too few likes, and the third none to spare
    assert histories.told.toarray().tolist() == [[5, 0, 5, 0, 5]]
    assert histories.hidden_likes.toarray().tolist() == [[0, 1, 0, 0, 0]]
    (lists,) = best_unknown(lambda told: np.float32([[9, 1, 8, 2, 7]]), histories.told)
    assert lists[0, :2].tolist() == [3, 1]
    assert histories.ndcg(lists) == pytest.approx(1 / np.log2(3))


def test_the_search_finds_the_top_of_a_slanting_hill():
    axes = {"x": Axis(tuple(range(9)), 1), "y": Axis(tuple(range(9)), 7)}

    def merit(setting):
        x, y = dict(setting).values()
        return -((x - 6) ** 2) - (y - 2) ** 2 - (x - 6) * (y - 2) / 2

    assert _climb(merit, axes, (("x", 1), ("y", 7))) == (("x", 6), ("y", 2))


@pytest.mark.parametrize("name", ["ease", "item-knn", "als"])
def test_a_tuned_baseline_is_well_above_popularity(name, film_ratings):
    if name == "als":
        pytest.importorskip("implicit")
    train, test = film_ratings[:600].astype(np.float32), film_ratings[600:].astype(np.float32)
    rng = np.random.default_rng(0)
    tuned = tune(name, train, 3.5, rng)[CASES.index(Case(10))]
    histories = draw_histories(test, Case(10), 3.5, rng)
    popularity = (train >= 4).sum(0).astype(np.float32)
    scorers = tuned.scorer, lambda told: np.tile(popularity, (told.shape[0], 1))
    ours, popular = (histories.ndcg(best_unknown(scorer, histories.told)[0]).mean() for scorer in scorers)
    assert ours > 1.5 * popular


@pytest.mark.parametrize(("factors", "ridge", "confidence"), [(4, 0.1, 1), (32, 10, 40), (96, 100, 5)])
def test_als_scores_are_those_of_the_librarys_recalculated_users(film_ratings, factors, ridge, confidence):
    pytest.importorskip("implicit")
    known = (film_ratings.toarray() > 0).astype(np.float32)
    known[-1] = 0
    als = Als(csr_array(known[:300]))
    histories = csr_array(known[300:])
    model = als.fitted(factors, ridge, confidence)
    expected = model.recalculate_user(np.arange(600), as_implicit_matrix(histories)) @ model.item_factors.T
    scorer = als(factors, ridge, confidence)
    np.testing.assert_allclose(scorer(histories), expected, atol=1e-4)
    assert not scorer(histories[-1:]).any()
