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
from coldstart_gym.models.groups.beliefs import Beliefs, beliefs_for
from coldstart_gym.models.groups.feedback import SKIPPED, UNSEEN
from coldstart_gym.models.tastes.filter import truncated
from coldstart_gym.models.tastes.forecast import largest, normal_cdf
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.users.simulated import simulated_users

FORMATS = Path(__file__).parents[1] / "formats"


def plain_tastes(loadings, groups, **more):
    identity = np.eye(loadings.shape[2])
    return Tastes(loadings, identity, 0 * identity[:1], identity, np.ones((groups, 1)), **more)


def started(model, size=1, beliefs=beliefs_for):
    made = beliefs(model, size)
    made.reset(np.arange(size), model.prior)
    return made


def answers_of(model, count, question):
    users = simulated_users(model)
    panel = users.panel(count, 0)
    return users.answer(panel.who, panel.groups, np.full(count, question)), panel.groups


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
        assert largest(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()


def test_tastes_without_loadings_are_the_independent_model(any_kind):
    model = any_kind.replace(tastes=plain_tastes(np.zeros((2, 30, 2)), 4))
    ours, papers = started(model, 64), started(any_kind, 64, Beliefs)
    for question in range(8):
        for beliefs in (ours, papers):
            beliefs.update(np.full(64, question), answers_of(any_kind, 64, question)[0])
    np.testing.assert_allclose(ours.probabilities, papers.probabilities, atol=1e-5)


def test_continuous_ratings_get_the_exact_gaussian_posterior(small):
    loadings = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 30, 3))
    model = small.replace(tastes=plain_tastes(loadings, 4))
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
    np.testing.assert_allclose(beliefs.probabilities[0], softmax(np.log(model.prior) + densities), atol=1e-5)
    population, others = model.taste_tables.population, np.setdiff1d(range(30), items)
    mean, deviation = population.mean[0], np.sqrt(population.variance[0])
    expected = mean + deviation * (
        correlation[:, items] @ np.linalg.solve(among, (given - mean[items]) / deviation[items])
    )
    np.testing.assert_allclose(beliefs.ratings()[0, others], expected.clip(1, 5)[others], atol=1e-4)


def test_simulated_users_answer_as_often_as_the_planners_table_says(any_kind_with_tastes):
    model = any_kind_with_tastes
    given, groups = answers_of(model, 40_000, 5)
    for group in range(model.groups):
        own, table = given[groups == group], model.feedback.table[5, :, group]
        if model.unseen:
            assert (own == UNSEEN).mean() == pytest.approx(table[-1], abs=0.02)
        for value, chance in zip(model.feedback.values, table, strict=False):
            assert (own == value).mean() == pytest.approx(chance, abs=0.02)
        if model.answers == "ratings":
            assert own[own != UNSEEN].mean() == pytest.approx(model.mean[group, model.askable[5]], abs=0.08)


def test_a_simulated_users_answers_go_together_within_the_group(small):
    model = small.replace(tastes=plain_tastes(np.full((2, 30, 1), 0.8), 4))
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
        prompt.scores()
    assert (prompt.scores() == late.scores()).all()
    assert (late.scores()[0] == fresh.scores()[0]).all()
    assert (late.scores()[1] != fresh.scores()[1]).any()


def test_an_answer_counts_the_same_asked_or_volunteered(any_kind_with_tastes):
    model = any_kind_with_tastes
    asked, told = started(model, 8), started(model, 8)
    for question in range(3):
        answers = answers_of(model, 8, question)[0]
        asked.update(np.full(8, question), answers)
        told.hear(model.feedback.items[np.full(8, question)], answers)
    np.testing.assert_allclose(asked.probabilities, told.probabilities, atol=1e-5)
    np.testing.assert_allclose(asked.scores(), told.scores(), atol=1e-5)


def test_wild_ratings_leave_everything_finite(with_tastes):
    beliefs = started(with_tastes.replace(answers="ratings"))
    for question in range(60):
        beliefs.update(np.array([question]), np.array([(-1.0) ** question * 1e12]))
    assert beliefs.probabilities.sum() == pytest.approx(1)
    assert np.isfinite(beliefs.scores()).all()


def test_the_file_keeps_the_tastes(with_tastes, tmp_path):
    with_tastes.save(tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz").fingerprint == with_tastes.fingerprint
    assert with_tastes.fingerprint != with_tastes.replace(tastes=None).fingerprint


def test_a_stored_model_still_opens():
    beliefs = started(load_model(FORMATS / "model-tastes-1.npz"))
    before = beliefs.scores()[0, 1]
    beliefs.update(np.array([0]), np.array([5.0]))
    assert beliefs.scores()[0, 1] > 1.5 * before


def test_tastes_must_fit_the_model(with_tastes):
    with pytest.raises(InputError, match="4 groups and 60 items"):
        GroupModel(np.zeros((4, 59)), np.ones((4, 59)), tastes=with_tastes.tastes)


def test_damaged_arrays_are_refused_or_harmless(with_tastes):
    rng, refused = np.random.default_rng(0), 0

    def poked(array):
        array = array.astype(float)
        array.flat[rng.integers(array.size)] = rng.choice([np.nan, np.inf, -1, 0, 0.5, 1, 59, 60, 120, 2**40])
        return array

    damages = [poked, poked, poked, np.ravel, np.transpose, np.negative, np.zeros_like]
    damages += [lambda array: array.astype(str), lambda array: np.atleast_1d(array)[1:], lambda array: array[None][:0]]
    for _ in range(300):
        arrays = with_tastes.tastes.arrays()
        name = rng.choice(list(arrays))
        arrays[name] = damages[rng.integers(len(damages))](arrays[name])
        try:
            beliefs = started(with_tastes.replace(tastes=Tastes.from_arrays(arrays)))
        except InputError:
            refused += 1
            continue
        beliefs.update(np.array([0]), np.array([5.0]))
        assert np.isfinite(beliefs.scores()).all()
    assert 100 < refused < 300
    with pytest.raises(InputError, match="consist of"):
        Tastes.from_arrays({"loadings": np.zeros((2, 3, 1))})
