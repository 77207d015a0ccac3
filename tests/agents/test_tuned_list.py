"""`tuned-list`, and the search that improves it."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import InputError
from coldstart_gym.agents import make_agent
from coldstart_gym.agents.recommend.list_search import ListSearch
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.experiments import evaluate_setting
from coldstart_gym.experiments.suite.real_list import untested_users
from coldstart_gym.tasks.purpose import purpose_of
from coldstart_gym.users import ReplayedUsers

RULES = [{"budget": 4}, {"budget": 2, "screen": 2}, {"budget": 4, "patience": 1.5}]
each_rules = pytest.mark.parametrize("rules", RULES, ids=str)


@pytest.fixture
def setting(with_tastes, film_ratings, rules):
    model = setting_for("ColdStart-Recommend-v0", model=with_tastes).model
    users = ReplayedUsers(model, film_ratings)
    return setting_for("ColdStart-Recommend-v0", model=model, users=users, **rules)


@each_rules
def test_the_search_scores_a_list_as_the_evaluator_does(setting, film_ratings):
    agent = make_agent("most-rated", setting.model, setting.budget)
    evaluated = evaluate_setting(setting, {"list": agent})["list"].measures["score"][:, -1]
    search = ListSearch(setting.model, film_ratings, purpose_of(setting.model))
    scores = search.scores(agent.question_of[agent.items], search.everybody)
    np.testing.assert_allclose(scores, evaluated[search.everybody], atol=1e-6)


@each_rules
def test_the_search_replaces_questions_that_nobody_can_answer(setting, film_ratings):
    useless = np.arange(4)
    ratings = film_ratings.toarray()
    ratings[:, setting.model.askable[useless]] = 0
    search = ListSearch(setting.model, csr_array(ratings), purpose_of(setting.model))
    improved = search.improved(useless)
    assert len(set(improved) - set(useless)) == 4
    assert search.scores(improved, search.everybody).mean() > search.scores(useless, search.everybody).mean()


@pytest.mark.slow
def test_on_shop_it_beats_the_best_classic_list():
    setting = setting_for("ColdStart-Shop-v0", split="validation")
    results = evaluate_setting(setting, ["tuned-list", "best-list"], sample=3000)
    assert results.difference("tuned-list", "best-list").low > 0
    assert len(np.unique(results["tuned-list"].questions, axis=0)) == 1


def test_a_long_list_begins_with_the_list_of_ten(with_tastes, film_ratings, monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.recommend.tuned_list.EXAMPLE_USERS", 200)
    ten, longer = (make_agent("tuned-list", with_tastes, budget, ratings=film_ratings).items for budget in (10, 25))
    assert list(longer[:10]) == list(ten)
    assert len(set(longer)) == 25


def test_a_model_without_tastes_is_refused(small):
    with pytest.raises(InputError, match="taste"):
        make_agent("tuned-list", small)


@pytest.mark.parametrize("env_id", ["ColdStart-Books-v0", "ColdStart-Shop-v0"])
def test_the_suites_list_learns_from_no_test_user(shared_data, env_id):
    tested = set(map(str, setting_for(env_id, users="real", split="test").users.ids))
    learners = set(map(str, untested_users(env_id).user_ids))
    assert len(learners) > 3 * len(tested)
    assert not learners & tested
