"""Agents and the evaluator play the very episodes of the recommendation environments."""

import gymnasium as gym
import numpy as np
import pytest

from coldstart_gym import load_model
from coldstart_gym.agents import Agent, make_agent
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.experiments import evaluate, evaluate_setting
from coldstart_gym.tasks.purpose import purpose_of

OWN = "ColdStart-Recommend-v0"


def first_open(observations, masks):
    return masks.argmax(1)


@pytest.mark.parametrize("name", ["taste", "best-list", "golbandi"])
def test_an_agent_made_with_the_environments_model_is_the_one_that_is_evaluated(films, name):
    setting = setting_for(OWN, **films, budget=2, screen=4)
    judged = setting.model.item_ids[setting.task.items]
    agents = {
        "as documented": make_agent(name, setting.model, budget=2),
        "by name": name,
        "told everything": make_agent(name, setting.model.replace(name="untold"), budget=8, among=judged),
    }
    first, *others = (result.questions for result in evaluate_setting(setting, agents).values())
    assert all(np.array_equal(first, questions) for questions in others)


def test_an_environment_leaves_the_model_that_it_was_given_as_it_was():
    books = load_model("books")
    assert len(purpose_of(setting_for(OWN, model=books).model).items) == 1500
    assert len(purpose_of(books).items) == 2000


@pytest.mark.parametrize("other", [{"seed": 1}, {"patience": 50}, {"budget": 4}])
def test_neither_a_row_nor_a_number_tells_who_a_user_was_in_another_run(films, other):
    class Spy(Agent):
        def act(self, state):
            if state.questions.shape[1] == 2:
                seen.append((state.users, np.nan_to_num(state.answers)))
            return state.mask.argmax(1)

    setting = setting_for(OWN, **films)
    seen = []
    runs = [
        evaluate(setting.model, {"spy": Spy}, users=setting.users, **{"budget": 3} | rules)["spy"]
        for rules in ({}, other)
    ]
    (numbers, answers), (other_numbers, other_answers) = seen
    assert not set(numbers) & set(other_numbers)
    assert sorted(answers.tolist()) == sorted(other_answers.tolist()) != answers.tolist() != other_answers.tolist()
    np.testing.assert_allclose(*(run.measures["score"][:, 2] for run in runs), atol=1e-6)


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_the_evaluator_plays_the_same_episodes(films, users, play):
    env = gym.make(OWN, **films | {"users": users}, split="validation", patience=2)
    setting = env.unwrapped.setting
    count = setting.users.count or 60
    results = evaluate_setting(setting, {"first": first_open}, seed=5, sample=count)
    evaluated = zip(results["first"].asked, results["first"].measures["score"][:, -1], strict=True)
    expected = dict(zip(setting.users.identities(results.panel.cohort), evaluated, strict=True))
    episodes = [play(env, seed=None if episode else 5) for episode in range(count)]
    assert {info["user"]: (len(rewards), rewards[-1]) for rewards, _, info in episodes} == expected
