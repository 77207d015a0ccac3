"""The kernels that weigh questions, against the formulas that they stand for."""

import numpy as np
import pytest
from scipy.sparse import csc_array, csr_array

from coldstart_gym.agents.recommend.conditioning import condition, covariances_of, observed_by
from coldstart_gym.agents.recommend.covariances import covariance_products
from coldstart_gym.agents.recommend.information import TopScores, YesOrNo, after_answers
from coldstart_gym.agents.recommend.screens import _take_as_answered
from coldstart_gym.models.tastes.observations import Observations
from coldstart_gym.models.tastes.parameters import LIKED, SEEN
from coldstart_gym.questions import UNSEEN

SOURCES = np.arange(0, 40)
TARGETS = np.arange(30, 60)


@pytest.fixture
def observed_user(with_tastes):
    beliefs = with_tastes.taste_model.beliefs(1)
    for item, answer in ((0, 5.0), (7, UNSEEN), (12, 2.0)):
        beliefs.update_items(np.array([[item]]), np.array([answer]))
    observations = Observations.empty(beliefs.tables, beliefs.evidence)
    return observed_by(beliefs.tables, beliefs.evidence, observations, 0), beliefs.tables, observations


def prior_covariances(tables, source_variable, variable):
    """[I, I] between a variable of each item and another of each other item."""
    covariances = tables.columns[source_variable, :, : tables.rank] @ tables.columns[variable, :, : tables.rank].T
    sources = np.repeat(np.arange(60), np.diff(tables.links.starts))
    linked = (tables.link_covariances[variable] * tables.mixtures[source_variable, sources]).sum(1)
    covariances[sources, tables.links.members] += linked
    return covariances


def test_covariances_are_those_of_gaussian_conditioning(observed_user):
    user, tables, observations = observed_user

    def whitened(variable):
        observed = zip(observations.variables[: user.size], observations.items[: user.size], strict=True)
        rows = [prior_covariances(tables, own, variable)[item] for own, item in observed]
        return np.linalg.solve(np.tril(observations.cholesky[: user.size, : user.size]), rows)

    expected = prior_covariances(tables, SEEN, LIKED) - whitened(SEEN).T @ whitened(LIKED)
    np.fill_diagonal(expected, 0)
    sources = condition(tables, user, SEEN, SOURCES)
    found = covariances_of(tables, sources, condition(tables, user, LIKED, TARGETS))
    np.testing.assert_allclose(found, expected[np.ix_(SOURCES, TARGETS)], atol=1e-6)
    variances = prior_covariances(tables, SEEN, SEEN).diagonal() + tables.unique_variances[SEEN]
    np.testing.assert_allclose(sources.variances, (variances - np.square(whitened(SEEN)).sum(0))[SOURCES], atol=1e-6)


def test_tiles_are_conditioned_as_by_updating_all_their_covariances(observed_user):
    user, tables, _ = observed_user
    tiles = condition(tables, user, LIKED, SOURCES)
    with_targets = covariances_of(tables, tiles, condition(tables, user, LIKED, TARGETS))
    expected = np.hstack([covariances_of(tables, tiles, tiles), with_targets])
    variances = tiles.variances.copy()
    shown = np.empty((3, len(SOURCES)), np.float32)
    for slot, tile in enumerate([1, 20, 35]):
        _take_as_answered(tables, tiles, tile, 0.01, shown[: slot + 1], with_targets)
        row = expected[tile].copy()
        slopes = row[: len(SOURCES)] / (variances[tile] + 0.01)
        variances -= slopes * row[: len(SOURCES)]
        expected -= np.outer(slopes, row)
    np.testing.assert_allclose(with_targets, expected[:, len(SOURCES) :], atol=1e-6)
    np.testing.assert_allclose(tiles.variances, variances, atol=1e-6)


@pytest.mark.parametrize(("is_dense", "power"), [(False, 3), (True, 6)])
@pytest.mark.parametrize("with_opinions", [False, True])
def test_the_expected_quality_is_the_mean_norm_over_the_answers(is_dense, power, with_opinions):
    rng = np.random.default_rng(0)
    scores, ratios = rng.random((2, 70), np.float32)
    probabilities, slopes = rng.random((2, 5), np.float32)
    covariances, shifts = rng.standard_normal((2, 5, 70), np.float32)

    def norms(surprises, opinion):
        moves = (slopes * surprises)[:, None] * covariances + opinion * with_opinions * shifts
        return np.linalg.norm((scores + ratios * moves).clip(0, 1), power, axis=1)

    if_yes = (norms(1 - probabilities, 1) + norms(1 - probabilities, -1)) / 2
    expected = probabilities * if_yes + (1 - probabilities) * norms(-probabilities, 0)
    questions = np.array([4, 1])
    by_opinion = shifts[questions] if with_opinions else shifts[:0]
    answers = YesOrNo(probabilities, covariances, slopes)
    found = after_answers(TopScores(scores, ratios, is_dense), answers, questions, by_opinion)
    np.testing.assert_allclose(found, expected[questions], rtol=1e-5)


@pytest.mark.parametrize("width", [2, 3])
def test_covariance_products_agree_with_dense_matrices(width):
    rng = np.random.default_rng(0)
    answers = csc_array(rng.random((40, 6)) < 0.4)
    features = rng.standard_normal((answers.nnz, width), np.float32)
    utilities = rng.standard_normal((40, 9), np.float32) * (rng.random((40, 9)) < 0.3)
    left_out = np.array([-1, 2, -1, 8, -1, -1])
    products, totals = covariance_products(answers, features, csr_array(utilities), left_out)
    for question in range(6):
        entries = slice(*answers.indptr[question : question + 2])
        cross = features[entries].T @ (utilities - utilities.mean(0))[answers.indices[entries]]
        cross = cross[:, np.arange(9) != left_out[question]]
        np.testing.assert_allclose(products[question], cross @ cross.T, atol=1e-4)
        np.testing.assert_allclose(totals[question], features[entries].sum(0), atol=1e-5)
