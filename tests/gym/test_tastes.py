import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.special import ndtr, softmax
from scipy.stats import multivariate_normal, norm, truncnorm

from coldstart_gym import GroupModel, load_model
from coldstart_gym._util.errors import InputError
from coldstart_gym.experiments import evaluate
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.factors.filter import truncated
from coldstart_gym.models.factors.measurements import Factors
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.users import true_groups
from coldstart_gym.models.tastes.forecast import normal_cdf
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.questions import SKIPPED, UNSEEN

FORMATS = Path(__file__).parents[1] / "formats"


def with_plain_tastes(model, loadings):
    identity = np.eye(loadings.shape[2])
    tastes = Tastes(loadings, 0 * identity[:1], identity, np.ones((model.groups, 1)))
    return FittedModel(model.replace(factors=Factors(loadings, identity)), tastes)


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


def test_the_small_kernels_agree_with_numpy():
    points = np.linspace(-10, 10, 401, dtype=np.float32)
    assert [normal_cdf(point) for point in points] == pytest.approx(ndtr(points), abs=2e-6)
    values = np.random.default_rng(0).integers(20, size=50).astype(np.float32)
    for count in (1, 10, 99):
        assert top_positions(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()


def test_tastes_without_loadings_are_the_independent_model(any_kind):
    model = with_plain_tastes(any_kind, np.zeros((2, 30, 2)))
    ours, papers = started(model, 64), started(any_kind, 64)
    for question in range(8):
        for beliefs in (ours, papers):
            beliefs.update(np.full(64, question), answers_of(any_kind, 64, question)[0])
    np.testing.assert_allclose(ours.summary(), papers.summary(), atol=1e-5)


def test_continuous_ratings_get_the_exact_gaussian_posterior(small):
    loadings = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 30, 3))
    model = with_plain_tastes(small, loadings)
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
    population, others = model.group_model.population, np.setdiff1d(range(30), items)
    mean, deviation = population.mean[0], np.sqrt(population.variance[0])
    expected = mean + deviation * (
        correlation[:, items] @ np.linalg.solve(among, (given - mean[items]) / deviation[items])
    )
    np.testing.assert_allclose(beliefs.ratings(np.arange(30))[0, others], expected.clip(1, 5)[others], atol=1e-4)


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
    model = with_plain_tastes(small, np.full((2, 30, 1), 0.8))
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


def test_late_and_prompt_recommendations_agree_across_resets(with_tastes):
    prompt, late, fresh = (started(with_tastes, 3) for _ in range(3))
    for question in range(9):
        answers = np.array([5.0, SKIPPED if question % 2 else 1.0, UNSEEN])
        for beliefs in (prompt, late, fresh)[: 3 if question > 3 else 2]:
            if question == 4:
                beliefs.reset(np.array([0]), with_tastes.prior)
            beliefs.update(np.full(3, question), answers)
        prompt.scores(np.arange(60))
    assert (prompt.scores(np.arange(60)) == late.scores(np.arange(60))).all()
    assert (late.scores(np.arange(60))[0] == fresh.scores(np.arange(60))[0]).all()
    assert (late.scores(np.arange(60))[1] != fresh.scores(np.arange(60))[1]).any()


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


def test_the_file_keeps_the_tastes(with_tastes, tmp_path):
    with_tastes.save(tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz").fingerprint == with_tastes.fingerprint
    assert with_tastes.fingerprint != with_tastes.group_model.fingerprint


def test_a_stored_model_still_opens():
    beliefs = started(load_model(FORMATS / "model-tastes-1.npz"))
    before = beliefs.scores(np.arange(2))[0, 1]
    beliefs.update(np.array([0]), np.array([5.0]))
    assert beliefs.scores(np.arange(2))[0, 1] > 1.5 * before


def test_tastes_must_fit_the_model(with_tastes):
    with pytest.raises(InputError, match="4 groups and 60 items"):
        FittedModel(GroupModel(np.zeros((4, 59)), np.ones((4, 59))), with_tastes.tastes)


def test_damaged_arrays_are_refused_or_harmless(with_tastes):
    rng, refused = np.random.default_rng(0), 0

    def poked(array):
        array = array.astype(float)
        array.flat[rng.integers(array.size)] = rng.choice([np.nan, np.inf, -1, 0, 0.5, 1, 59, 60, 120, 2**40])
        return array

    damages = [poked, poked, poked, np.ravel, np.transpose, np.negative, np.zeros_like]
    damages += [lambda array: array.astype(str), lambda array: np.atleast_1d(array)[1:], lambda array: array[None][:0]]
    for _ in range(300):
        arrays = {"loadings": with_tastes.tastes.loadings, **with_tastes.tastes.own_arrays()}
        name = rng.choice(list(arrays))
        arrays[name] = damages[rng.integers(len(damages))](arrays[name])
        try:
            beliefs = started(FittedModel(with_tastes.group_model, Tastes(**arrays)))
        except InputError:
            refused += 1
            continue
        beliefs.update(np.array([0]), np.array([5.0]))
        assert np.isfinite(beliefs.scores(np.arange(60))).all()
    assert 100 < refused < 300
