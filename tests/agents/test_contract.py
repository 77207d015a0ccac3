"""What every agent in the registry must do."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

from coldstart_gym import GroupModel, InputError
from coldstart_gym.agents import AGENTS, Interview, make_agent
from coldstart_gym.agents.registry import agent_class
from coldstart_gym.experiments import evaluate

QUICK = {"uct": {"turns": 1500}, "lookahead": {"effort": 100}, "tree": {"users_per_group": 100}}
WITH_TASTES = ("taste", "tuned-list")
GENERAL = [name for name in AGENTS if name not in ("distilled", "vector", *WITH_TASTES)]  # those need their own models


@cache
def quick(name, model, budget=4):
    return make_agent(name, model, budget, **QUICK.get(name, {}))


@pytest.fixture(params=list(AGENTS))
def agent(request, small):
    if request.param in WITH_TASTES:
        return quick(request.param, request.getfixturevalue("with_tastes"))
    if request.param == "vector":
        return quick("vector", request.getfixturevalue("with_vectors"))
    return quick(request.param, "jester-8" if request.param == "distilled" else small)


def conduct(interview, seed):
    asked, rng = [], np.random.default_rng(seed)
    while not interview.done:
        asked.append(interview.ask())
        interview.answer(asked[-1], int(rng.integers(1, 6)) if rng.random() < 0.8 else None)
    return asked


@pytest.mark.parametrize("name", GENERAL)
def test_it_takes_each_kind_of_answer_or_says_that_it_cannot(name, any_kind):
    if any_kind.answers not in agent_class(name).kinds:
        with pytest.raises(InputError, match=f"cannot take {any_kind.answers}"):
            quick(name, any_kind)
        return
    results = evaluate(any_kind, {"it": quick(name, any_kind), "chance": "random"}, 4, 400)
    assert (np.diff(np.sort(results["it"].questions)) > 0).all()
    if name in ("uct", "fixed", "greedy", "lookahead"):
        assert results.difference("it", "chance", "confidence").low > 0


def test_it_never_asks_what_is_excluded(agent):
    excluded = conduct(Interview(agent), 0)
    assert len(set(conduct(Interview(agent, exclude=excluded), 0)) - set(excluded)) == 4


def test_it_ends_when_the_items_run_out(agent):
    ids = agent.model.item_ids[agent.model.askable]
    assert sorted(conduct(Interview(agent, exclude=ids[2:]), 0)) == sorted(ids[:2])


def test_threads_and_copies_get_what_they_would_alone(agent):
    alone = [conduct(Interview(agent, key=key), key) for key in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda key: conduct(Interview(agent, key=key), key), range(40))) == alone
    assert conduct(Interview(pickle.loads(pickle.dumps(agent)), key=3), 3) == alone[3]


def test_it_resumes_from_the_answers_alone(agent):
    interview = Interview(agent, key="user-17")
    while not interview.done:
        assert Interview.from_json(agent, interview.to_json()).ask() == interview.ask()
        interview.answer(interview.ask(), 2)


@pytest.mark.parametrize("name", GENERAL)
@pytest.mark.parametrize("mean", [[[1.0, 2, 3]], [[1.0, 1, 1]] * 3, [[0.0, 0, 0], [1e3, 1e3, 1e3]]])
def test_one_group_equal_groups_and_distant_groups_use_up_the_items(name, mean):
    model = GroupModel(mean, np.ones_like(mean))
    assert (np.sort(evaluate(model, {"it": quick(name, model, 3)}, 3, 12)["it"].questions) == [0, 1, 2]).all()


def test_the_registry_names_the_choices(small):
    with pytest.raises(InputError, match="choose from random"):
        make_agent("gredy", small)
    with pytest.raises(InputError, match="options are: turns, rollouts"):
        make_agent("uct", small, effort=3)
    with pytest.raises(InputError, match="more than the 24"):
        make_agent("greedy", small, 25)
