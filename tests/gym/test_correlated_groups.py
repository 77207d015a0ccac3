import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.special import softmax
from scipy.stats import multivariate_normal, norm, truncnorm

from coldstart_gym.experiments import evaluate
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.groups.factor_filter import truncated
from coldstart_gym.models.groups.factors import Factors
from coldstart_gym.models.groups.users import true_groups
from coldstart_gym.questions import UNSEEN


def with_factors(model, loadings):
    return model.replace(factors=Factors(loadings, np.eye(loadings.shape[2])))


def started(model, size=1):
    made = model.beliefs(size)
    made.reset(np.arange(size), model.prior)
    return made


def answers_of(model, count, question):
    users = model.simulated_users()
    panel = users.panel(count, 0)
    return users.answer(panel.cohort, np.full(count, question)), true_groups(panel.cohort)


@pytest.mark.parametrize("bounds", [(-np.inf, 0.3), (1.0, np.inf), (-0.5, 2.0), (9.0, 10.0), (-np.inf, -12.0)])
def test_truncated_moments(bounds):
    chance = norm.sf(bounds[0]) - norm.sf(bounds[1]) if bounds[0] > 0 else np.diff(norm.cdf(bounds))[0]
    expected = np.log(chance), truncnorm.mean(*bounds), 1 - truncnorm.var(*bounds)
    assert truncated(*bounds) == pytest.approx(expected, abs=1e-6)


def test_top_positions_agree_with_a_stable_sort():
    values = np.random.default_rng(0).integers(20, size=50).astype(np.float32)
    for count in (1, 10, 99):
        assert top_positions(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()


def test_factors_without_loadings_are_the_independent_model(any_kind):
    model = with_factors(any_kind, np.zeros((2, 30, 2)))
    ours, papers = started(model, 64), started(any_kind, 64)
    for question in range(8):
        for beliefs in (ours, papers):
            beliefs.update(np.full(64, question), answers_of(any_kind, 64, question)[0])
    np.testing.assert_allclose(ours.summary(), papers.summary(), atol=1e-5)


def test_continuous_ratings_get_the_exact_gaussian_posterior(small):
    loadings = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 30, 3))
    model = with_factors(small, loadings)
    beliefs, items, given = started(model), model.askable[:5], np.array([4.0, 2.5, 3.0, 5.0, 1.5])
    for question, rating in enumerate(given):
        beliefs.update(np.array([question]), np.array([rating]))
    correlation = loadings[1] @ loadings[1].T
    np.fill_diagonal(correlation, 1)
    among = correlation[np.ix_(items, items)]
    densities = [
        multivariate_normal.logpdf(given, mean[items], among * np.sqrt(np.outer(variance[items], variance[items])))
        for mean, variance in zip(model.mean, model.variance, strict=True)
    ]
    np.testing.assert_allclose(beliefs.summary()[0], softmax(np.log(model.prior) + densities), atol=1e-5)


def test_simulated_users_answer_as_often_as_the_planners_table_says(any_kind_with_tastes):
    model = any_kind_with_tastes
    given, groups = answers_of(model, 40_000, 5)
    for group in range(model.groups):
        own, table = given[groups == group], model.group_model.answer_table[5, :, group]
        if model.unseen:
            assert (own == UNSEEN).mean() == pytest.approx(table[-1], abs=0.02)
        for value, chance in zip(model.questions.values, table, strict=False):
            assert (own == value).mean() == pytest.approx(chance, abs=0.02)
        if model.answers == "ratings":
            assert own[own != UNSEEN].mean() == pytest.approx(model.mean[group, model.askable[5]], abs=0.08)


def test_a_simulated_users_answers_go_together_within_the_group(small):
    model = with_factors(small, np.full((2, 30, 1), 0.8))
    (one, groups), (other, _) = answers_of(model, 20_000, 0), answers_of(model, 20_000, 1)
    assert np.corrcoef(one[groups == 0], other[groups == 0])[0, 1] == pytest.approx(0.64, abs=0.03)
    assert (answers_of(model, 20_000, 0)[0] == one).all()


def test_the_belief_is_calibrated_on_simulated_users(any_kind_with_tastes):
    result = evaluate(any_kind_with_tastes, ["random"], 12, 4000, workers=1)["random"]
    assert result.claimed_accuracy.mean == pytest.approx(result.accuracy.mean, abs=0.03)
    assert result.accuracy.mean > any_kind_with_tastes.prior.max()


def test_the_environment_takes_every_kind(any_kind_with_tastes):
    env = gym.make("ColdStart-v0", model=any_kind_with_tastes).unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    env.step(0)
    twins = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    first, *others = [twin.step(1)[0] for twin in twins]
    assert all((other == first).all() for other in others)


def test_an_answer_counts_the_same_asked_or_volunteered(any_kind_with_tastes):
    model = any_kind_with_tastes
    asked, told = started(model, 8), started(model, 8)
    for question in range(3):
        answers = answers_of(model, 8, question)[0]
        asked.update(np.full(8, question), answers)
        told.update_items(model.questions.items[np.full(8, question)], answers)
    np.testing.assert_allclose(asked.summary(), told.summary(), atol=1e-5)
    np.testing.assert_allclose(asked.scores(np.arange(60)), told.scores(np.arange(60)), atol=1e-5)


def test_wild_ratings_leave_everything_finite(with_tastes):
    beliefs = started(with_tastes.replace(answers="ratings"))
    for question in range(60):
        beliefs.update(np.array([question]), np.array([(-1.0) ** question * 1e12]))
    assert beliefs.summary().sum() == pytest.approx(1)
    assert np.isfinite(beliefs.scores(np.arange(60))).all()
