import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import fit
from coldstart_gym.experiments import evaluate
from coldstart_gym.fitting.groups.correlations import correlations, pair_sums
from coldstart_gym.fitting.held_out import replay_users
from coldstart_gym.models.groups.users import true_groups


def test_pair_sums_agree_with_matrix_products():
    rng = np.random.default_rng(0)
    rated = 1.0 * (rng.random((50, 7)) < 0.5)
    scores = (rng.normal(size=rated.shape) * rated).astype(np.float32)
    expected = np.stack([rated.T @ rated, rated.T @ scores, scores.T @ scores])
    np.testing.assert_allclose(pair_sums(csr_array(scores)), expected, atol=1e-4)


def test_the_hidden_correlations_are_recovered():
    truth = np.eye(4)  # seen a, seen b, rating a, rating b
    truth[0, 1], truth[2, 3] = 0.6, -0.4
    hidden = np.random.default_rng(0).multivariate_normal(np.zeros(4), truth + np.triu(truth, 1).T, 100_000)
    scores = csr_array((hidden[:, 2:] * (hidden[:, :2] > [0.3, 1.0])).astype(np.float32))
    found = correlations(pair_sums(scores), len(hidden))
    np.testing.assert_allclose(np.triu(found, 1), np.triu(truth, 1), atol=0.04)


def test_the_means_stay_and_more_may_be_asked(film_ratings, with_tastes):
    papers = fit(film_ratings, 4, independent=True, max_budget=2)
    assert papers.tastes is None
    assert (papers.mean == with_tastes.mean).all()
    np.testing.assert_allclose(with_tastes.histogram @ with_tastes.levels, with_tastes.mean, atol=0.01)
    assert len(papers.askable) < len(fit(film_ratings, 4, max_budget=2).askable) == 60
    assert fit(film_ratings, 4, askable=[3, 9]).askable.tolist() == [3, 9]


def test_the_long_tail_gets_loadings_like_the_cores(film_ratings, with_tastes, monkeypatch):
    monkeypatch.setattr("coldstart_gym.fitting.groups.correlated.CORE", 40)
    cut, whole = (model.group_model.factors for model in (fit(film_ratings, 4), with_tastes))
    core, tail = np.split(np.argsort(-with_tastes.group_model.population.seen[0]), [40])
    for variable in range(2):
        ours, full = (one.loadings[variable, tail] @ one.loadings[variable, core].T for one in (cut, whole))
        assert np.corrcoef(ours.ravel(), full.ravel())[0, 1] > 0.7


def test_held_out_users_meet_no_overconfidence():
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(4000, 6)) @ rng.normal(size=(6, 50)) + rng.normal(0, 1.5, (4000, 50))
    ratings = csr_array(ratings * np.exp(rng.normal(0, 0.3, (4000, 1))))
    excess = {}
    log_loss = {}
    for independent in (True, False):
        model = fit(ratings[:2500], 6, independent=independent)
        users = replay_users(model, ratings[2500:])
        cohort = users.panel(1500, 0).cohort
        beliefs = model.beliefs(1500)
        beliefs.reset(np.arange(1500))
        for question in range(10):
            beliefs.update(np.full(1500, question), users.answer(cohort, np.full(1500, question)))
        belief, groups = beliefs.summary(), true_groups(cohort)
        excess[independent] = belief.max(1).mean() - (belief.argmax(1) == groups).mean()
        log_loss[independent] = -np.log(belief[np.arange(1500), groups]).mean()
    assert excess[True] > 0.02 > excess[False]
    assert log_loss[False] < 0.9 * log_loss[True]  # a proper score, which merely claiming less would not improve


@pytest.mark.parametrize(
    ("users", "items", "density", "options"),
    [
        (3, 4, 1.0, {"labels": [0, 1, 1]}),
        (40, 1, 1.0, {"groups": 1}),
        (60, 2, 1.0, {"groups": 2}),
        (60, 5, 1.0, {"groups": 2, "chosen": True}),
        (60, 300, 0.01, {"groups": 2}),
        (60, 20, 0.3, {"labels": [0] * 58 + [1, 2]}),
    ],
)
def test_tiny_and_odd_files_fit(users, items, density, options):
    rng = np.random.default_rng(0)
    model = fit(csr_array(rng.integers(1, 6, (users, items)) * (rng.random((users, items)) < density)), **options)
    assert np.isfinite(evaluate(model, ["taste"], 1, 16, workers=1)["taste"].confidence).all()
