"""Each routine that is written for speed, against the plain way to get the same."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import ndtri

from coldstart_gym.fitting.groups import rating_profiles
from coldstart_gym.fitting.groups.correlations import _densities_at, density
from coldstart_gym.fitting.groups.means import _deviation_variance, _fit_items
from coldstart_gym.fitting.groups.tallies import tally
from coldstart_gym.fitting.small_matrices import invert_in_place
from coldstart_gym.fitting.tastes.signals import Signals
from coldstart_gym.fitting.training_set import sample_of_rows
from coldstart_gym.metrics import largest_columns, ranking
from coldstart_gym.models.tastes.history_weights import SIGNALS
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import LIKED


@pytest.mark.parametrize("count", [1, 10, 150, 400])
@pytest.mark.parametrize("levels", [1, 7, 10_000])
def test_the_largest_values_are_those_of_a_stable_sort(count, levels):
    values = np.random.default_rng(0).integers(levels, size=(20, 300)).astype(np.float32)
    values[::2, :200] = -np.inf
    expected = np.argsort(-values, kind="stable")[:, :count]
    np.testing.assert_array_equal(ranking(values, count), expected)
    np.testing.assert_array_equal(largest_columns(values, count), np.sort(expected))


@pytest.mark.parametrize("by_merit", [False, True])
def test_a_sample_of_each_row_is_that_of_a_sort_by_three_keys(film_ratings, by_merit):
    rows = film_ratings.tocoo().row
    merits = film_ratings.data if by_merit else np.zeros(len(rows))
    order = np.lexsort((np.random.default_rng(3).random(len(rows)), -merits, rows))
    expected = order[np.arange(len(rows)) - film_ratings.indptr[rows] < 12]
    sample = sample_of_rows(film_ratings, 12, np.random.default_rng(3), merits if by_merit else None)
    assert np.flatnonzero(sample).tolist() == sorted(expected)


@pytest.mark.parametrize("size", [1, 3, 4])
def test_small_matrices_are_inverted(size):
    roots = np.random.default_rng(0).normal(size=(50, size, size + 1))
    matrices = roots @ roots.transpose(0, 2, 1)
    inverses = invert_in_place(matrices.transpose(1, 2, 0).copy())
    np.testing.assert_allclose(inverses.transpose(2, 0, 1), np.linalg.inv(matrices), rtol=1e-8)


def test_the_items_side_of_blc_is_a_ridge_regression_for_each_item():
    rng = np.random.default_rng(0)
    targets = rng.normal(size=(9, 6))
    inputs = rng.normal(size=(6, 4))
    fit = _fit_items(targets, rng.poisson(1, targets.shape) * 2.0, inputs, 0.1)
    variances = []
    for item, weights in enumerate(fit.weights):
        covariance = np.linalg.inv(inputs.T * weights @ inputs + np.eye(4))
        factors = covariance @ (inputs.T * weights) @ targets[item]
        np.testing.assert_allclose(fit.residuals[item], targets[item] - inputs @ factors)
        variances.append(np.diag(inputs @ covariance @ inputs.T))
    own_shares = 0.1 * fit.weights
    degrees_of_freedom = (own_shares * (1 - fit.weights * variances)).sum()
    assert _deviation_variance(fit) == pytest.approx(np.square(own_shares * fit.residuals).sum() / degrees_of_freedom)


def test_users_get_the_same_groups_in_blocks(film_ratings, monkeypatch):
    labels = np.arange(film_ratings.shape[0]) % 5
    profiles = rating_profiles.RatingProfiles(tally(film_ratings, labels, 5))
    expected, loss = profiles.reassign(film_ratings, labels, None)
    monkeypatch.setattr(rating_profiles, "RATINGS_PER_BLOCK", 1000)
    in_blocks, loss_in_blocks = profiles.reassign(film_ratings, labels, None)
    assert (in_blocks.tolist(), loss_in_blocks) == (expected.tolist(), loss)


def test_densities_are_looked_up_by_count():
    counts = np.random.default_rng(0).integers(9, size=(30, 30)).astype(np.float32)
    shares = (counts + 0.5) / np.arange(9, 39, dtype=np.float32)
    np.testing.assert_allclose(_densities_at(shares, counts), density(ndtri(shares)), rtol=1e-6)


def test_a_signal_is_what_a_weight_of_one_adds_to_the_scores(with_tastes, film_ratings):
    rng = np.random.default_rng(0)
    tastes = with_tastes.tastes
    loadings = np.concatenate([tastes.loadings, tastes.loadings], axis=2)  # so that every band has factors
    features = tastes.features._replace(vectors=rng.normal(size=(60, 3)).astype(np.float32))
    signals = Signals(replace(tastes, loadings=loadings, features=features), with_tastes.questions)
    histories = csr_array(film_ratings[:40])
    items = rng.integers(60, size=(40, 25))

    def scores(weights):
        expected = signals.beliefs(histories, weights).expected(LIKED, np.arange(60), adjusted=False)
        return np.take_along_axis(expected, items, 1)

    unweighted, by_signal = signals.measure(histories, items)
    np.testing.assert_allclose(unweighted, scores(np.zeros(SIGNALS)), atol=1e-6)
    for signal, weights in enumerate(np.eye(SIGNALS)):
        assert by_signal[:, signal].any()
        np.testing.assert_allclose(by_signal[:, signal], scores(weights) - unweighted, atol=1e-5)


def test_a_model_with_other_askable_items_is_like_a_new_one(with_tastes):
    model = with_tastes.taste_model
    assert model.fingerprint  # which the copy must not keep
    changed = model.replace(askable=[4, 9])
    rebuilt = TasteModel.beside(changed, model.arrays)
    assert changed.askable.tolist() == [4, 9]
    assert changed.fingerprint == rebuilt.fingerprint != model.fingerprint
    assert vars(changed).keys() >= vars(rebuilt).keys()
    assert changed.tables is model.tables


def test_a_summary_is_the_same_after_the_scores_were_read(with_tastes):
    summaries = []
    for reads_scores in (False, True):
        beliefs = with_tastes.taste_model.beliefs(1)
        beliefs.update(np.array([3]), np.array([5.0]))
        if reads_scores:
            beliefs.scores(np.arange(60))
        summaries.append(beliefs.summary())
    np.testing.assert_array_equal(*summaries)
    assert summaries[0][0, with_tastes.tastes.rank] > 0
