"""Parts that a user writes plug into the environments and the evaluator."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sklearn.metrics import ndcg_score

from coldstart_gym import InputError, Task, Users
from coldstart_gym.experiments import evaluate
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.tasks import IdentifyGroup, Recommend


class Typical(Users):
    """Each user rates every item exactly as their group does on average."""

    def __init__(self, model):
        self.model = model

    def sample(self, keys):
        return (keys % np.uint64(self.model.groups)).astype(int)

    def answer(self, cohort, questions):
        return self.model.mean[cohort, self.model.askable[questions]]

    def ratings(self, cohort, items):
        return self.model.mean[cohort][:, items]


def test_users_of_your_own_can_play_the_papers_task(small):
    result = evaluate(small, ["greedy"], 24, Typical(small), task=IdentifyGroup(np.array), sample=40)["greedy"]
    assert result.accuracy.mean == 1
    assert set(result.groups) == {0, 1, 2, 3}


@pytest.mark.parametrize("reward", ["final", "dense"])
def test_users_without_a_group_are_paid_the_ndcg_of_items_never_asked(small, reward):
    env = gym.make("ColdStart-v0", model=small, users=Typical(small), budget=3, reward=reward).unwrapped
    check_env(env, skip_render_check=True)
    never_asked = np.setdiff1d(range(small.items), small.askable)
    first, _ = env.reset(seed=3)
    steps = [env.step(question) for question in range(3)]
    liked = small.mean[env.simulator.cohort][:, never_asked] >= 3.5
    before, after = (ndcg_score(liked, [seen[:4] @ small.mean[:, never_asked]], k=10) for seen in (first, steps[-1][0]))
    assert after > 0
    assert sum(step[1] for step in steps) == pytest.approx(after - before if reward == "dense" else after)
    assert steps[-1][4]["score"] == pytest.approx(after)


def test_recommendations_are_never_judged_on_askable_items(small):
    with pytest.raises(InputError, match="cannot ask about"):
        Recommend(small, Typical(small), small.askable[:5])


def test_a_task_that_scores_the_wrong_shape_is_named(small):
    class Whole(Task):
        def score(self, beliefs, cohort):
            return beliefs.summary()

    with pytest.raises(InputError, match="Whole must give"):
        evaluate(small, ["random"], 2, 10, task=Whole())


@pytest.fixture(params=["groups", "correlated groups", "tastes", "fitted"])
def model(request, small, with_tastes):
    return {
        "groups": small.replace(answers="stars", unseen=True),
        "correlated groups": with_tastes.group_model,
        "tastes": with_tastes.part(TasteModel),
        "fitted": with_tastes,
    }[request.param]


def answered(model, answers):
    """Beliefs about one user for each of `answers` to question 0."""
    beliefs = model.beliefs(len(answers))
    beliefs.reset(np.arange(len(answers)))
    beliefs.update(np.zeros(len(answers), np.int64), np.array(answers))
    return beliefs


def test_the_answers_probabilities_sum_to_one(model):
    probabilities = answered(model, [1.0, 5.0]).answer_probabilities(np.array([1, 2, 3]))
    assert probabilities.shape == (2, 3, model.questions.outcomes)
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-4)
