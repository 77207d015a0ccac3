from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitting.tastes import fit_tastes, well_known_items
from coldstart_gym.fitting.tastes.links import link_limits, measure_links
from coldstart_gym.fitting.tastes.variables import variables_of
from coldstart_gym.metrics import ndcg
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.settings import DEFAULT_SETTINGS, TasteSettings
from coldstart_gym.questions import make_questions

ITEMS = np.arange(60)
CATALOGUE = Catalogue(range(60))
QUESTIONS = make_questions("stars", ITEMS, unseen=True)


@pytest.fixture(scope="module")
def tastes(film_ratings):
    return fit_tastes(film_ratings[:600], CATALOGUE, QUESTIONS)


def test_without_factors_or_shrinkage_links_are_the_weighted_covariances(film_ratings):
    variables = variables_of(film_ratings, QUESTIONS, DEFAULT_SETTINGS)
    links, _ = measure_links(variables, np.zeros((2, 60, 1), np.float32), DEFAULT_SETTINGS)
    dense = np.hstack([variables.seen.toarray(), variables.opinions.toarray()])
    covariance = np.cov(dense.T, aweights=variables.weights, bias=True).reshape(2, 60, 2, 60)
    exact = covariance[:, links.sources, :, links.targets]
    shares = links.covariances / exact
    assert ((shares > -1e-3) & (shares < 1 + 1e-3)).all()
    strong = np.abs(exact) > 0.04
    assert strong.sum() > 100
    assert shares[strong].min() > 0.85


def test_independent_items_get_few_links_and_no_siblings():
    rng = np.random.default_rng(0)
    ratings = csr_array((rng.random((2000, 60)) < 0.2) * rng.integers(1, 6, (2000, 60)).astype(np.float32))
    links, siblings = measure_links(
        variables_of(ratings, QUESTIONS, DEFAULT_SETTINGS), np.zeros((2, 60, 1), np.float32), DEFAULT_SETTINGS
    )
    assert np.count_nonzero(links.covariances[:, 0, 0]) < 0.2 * 60 * 59
    assert (siblings == -1).all()


def test_little_known_items_are_linked_by_their_common_raters(film_ratings, monkeypatch):
    def measure():
        links, siblings = measure_links(variables, np.zeros((2, 60, 1), np.float32), TasteSettings(links_per_item=4))
        return links.sources, links.targets, links.covariances, siblings

    variables = variables_of(film_ratings, QUESTIONS, DEFAULT_SETTINGS)
    among_all = measure()
    monkeypatch.setattr("coldstart_gym.fitting.tastes.links.ALWAYS_COMPARED", 3)
    monkeypatch.setattr("coldstart_gym.fitting.tastes.links.SOURCES_AT_ONCE", 7)
    for found, expected in zip(measure(), among_all, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_in_a_huge_catalogue_the_least_rated_items_keep_fewer_links(monkeypatch):
    raters = np.array([1, 2, 100])
    assert link_limits(raters, 48).tolist() == [48, 48, 48]
    monkeypatch.setattr("coldstart_gym.fitting.tastes.links.MOST_LINKS", 60)
    assert link_limits(raters, 48).tolist() == [4, 8, 48]


def test_a_film_and_its_sequel_are_each_others_only_sibling(tastes):
    assert tastes.siblings[:2, :2].tolist() == [[1, -1], [0, -1]]


def quality(tastes, film_ratings, length):
    """On new users, who tell so many of their first 30 films, of the ranking of the other 30."""
    ratings = film_ratings[600:].toarray()
    told = ratings * ((ratings > 0).cumsum(1) <= length) * (ITEMS < 30)
    scores = TasteModel(tastes.arrays(), CATALOGUE, QUESTIONS).beliefs_from(csr_array(told)).scores(ITEMS[30:])
    return np.nanmean(ndcg(scores, ratings[:, 30:] >= 4))


def test_longer_histories_give_better_lists(tastes, film_ratings):
    qualities = [quality(tastes, film_ratings, length) for length in (0, 3, 6, 30)]
    assert qualities == sorted(qualities)
    assert qualities[-1] > 1.5 * qualities[0]


def test_validation_repairs_bad_prior_history_weights(tastes, film_ratings):
    wrong = np.array(DEFAULT_SETTINGS.prior_history_weights, np.float32)
    wrong[:, 2:] *= -1
    repaired = fit_tastes(film_ratings[:600], CATALOGUE, QUESTIONS, settings=TasteSettings(prior_history_weights=wrong))
    good = quality(tastes, film_ratings, 6)
    assert quality(replace(tastes, history_weights=wrong), film_ratings, 6) < 0.5 * good
    assert quality(repaired, film_ratings, 6) > 0.97 * good


def test_the_same_seed_gives_the_same_model_and_leaves_the_ratings_alone(tastes, film_ratings):
    ratings = film_ratings[:600]
    again = fit_tastes(ratings, CATALOGUE, QUESTIONS).arrays()
    assert all((array == again[name]).all() for name, array in tastes.arrays().items())
    assert (ratings != film_ratings[:600]).nnz == 0


def test_no_prototype_stands_for_a_few_users(tastes):
    assert len(tastes.prototypes.shares) > 5
    assert (tastes.prototypes.shares * 600).round().min() >= 10


def test_a_large_file_is_sampled(film_ratings):
    sampled = fit_tastes(film_ratings, CATALOGUE, QUESTIONS, settings=TasteSettings(max_ratings=film_ratings.nnz // 3))
    assert sampled.users == pytest.approx(300, abs=30)
    np.testing.assert_allclose(sampled.statistics.popularity, (film_ratings.toarray() > 0).mean(0), atol=0.1)


def test_items_with_enough_raters_are_askable_beyond_the_best_known_thousand():
    ratings = np.zeros((6, 1500))
    ratings[:, :1200] = 1
    ratings[0, :1400] = 1
    assert well_known_items(csr_array(ratings)).tolist() == list(range(1200))
    assert well_known_items(csr_array(ratings[:, 1100:])).tolist() == list(range(300))


@pytest.mark.parametrize(("users", "items", "values"), [(1, 1, [3]), (1, 5, [1, 5]), (2, 2, [4]), (80, 3, [0, 1e9])])
def test_degenerate_ratings_give_finite_scores(users, items, values):
    rows, columns = np.indices((users, items)).reshape(2, -1)
    ratings = csr_array((np.resize(np.float32(values), users * items), (rows, columns)))
    catalogue = Catalogue(range(items))
    questions = make_questions("ratings", np.arange(items), (0, max(values)), unseen=True)
    model = TasteModel(fit_tastes(ratings, catalogue, questions).arrays(), catalogue, questions)
    beliefs = model.beliefs_from(ratings)
    beliefs.update(np.zeros(users, np.int64), np.zeros(users))
    assert np.isfinite(beliefs.scores(np.arange(items))).all()
    assert np.isfinite(model.simulated_users().ratings(np.arange(9, dtype=np.uint64), np.arange(items))).all()
