"""Whom the recommendation environments meet: splits, passes, and users who come again."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from coldstart_gym import InputError, fit
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.visits import Visits
from coldstart_gym.fitting.benchmark import SPLITS
from coldstart_gym.fitting.recognition import were_fitted

BOOKS = "ColdStart-Books-v0"
OWN = "ColdStart-Recommend-v0"


def test_no_user_is_in_two_splits_or_was_fitted_on(films):
    ratings = films["ratings"]
    fitted = set(ratings.user_ids[were_fitted(films["model"].fitted_users, ratings)])
    splits = [set(setting_for(OWN, **films, split=split).users.ids) for split in SPLITS]
    assert 400 < len(fitted) < 500
    assert len(fitted.union(*splits)) == len(fitted) + sum(map(len, splits)) > 750
    simulated = [set(setting_for(BOOKS, split=split).users.panel(50, 0).cohort) for split in SPLITS]
    assert len(set.union(*simulated)) == 150


def test_ratings_alone_give_the_same_users_as_with_their_model_in_any_order(films, table):
    alone = setting_for(OWN, ratings=table.sample(frac=1, random_state=0), users="real", split="test")
    assert list(alone.users.ids) == list(setting_for(OWN, **films, split="test").users.ids)


def test_a_fitted_model_meets_only_new_users_and_holds_items_back(table):
    old = table.user.str[1:].astype(int) < 600
    model = fit(table[old], 2)
    setting = setting_for(OWN, model=model, ratings=table, users="real")
    assert not set(setting.users.ids) & set(table.user[old])
    assert len(setting.task.items) == len(setting.model.askable) == 30
    with pytest.raises(InputError, match="fitted on every one"):
        setting_for(OWN, model=model, ratings=table[old], users="real")
    chosen = setting_for(OWN, model=model, held_back=[3, 4, 5])
    assert sorted(map(int, model.item_ids[chosen.task.items])) == [3, 4, 5]
    assert len(chosen.model.askable) == 57


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_everybody_who_is_met_likes_a_held_back_item(films, users):
    setting = setting_for(OWN, **films | {"users": users}, held_back=[30])
    ratings = setting.users.ratings(setting.users.panel(100, 0).cohort, setting.task.items)
    assert (ratings >= 4).all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_pass_meets_each_user_once_across_the_environments(films, mode):
    envs = gym.make_vec(OWN, 7, **films, budget=1, autoreset_mode=mode)
    everybody = sorted(envs.users.ids)
    envs.reset(seed=0)
    met = []
    while len(met) < 2 * len(everybody):
        *_, terminated, _, info = envs.step(np.zeros(7, int))
        if terminated.any():
            met += list(info.get("final_info", info)["user"])
    first, second = met[: len(everybody)], met[len(everybody) : 2 * len(everybody)]
    assert sorted(first) == sorted(second) == everybody
    assert first != second


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_a_user_can_be_met_again(films, users, play):
    env = gym.make(OWN, **films | {"users": users})
    first = play(env, seed=1)
    assert data_equivalence(play(env, seed=2, options={"user": first[2]["user"]}), first, exact=True)
    assert play(env)[2]["user"] != first[2]["user"]
    with pytest.raises(InputError, match="user"):
        env.reset(options={"user": "nobody"})


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_a_user_who_is_met_again_is_as_patient_as_before(films, users, play):
    keywords = films | {"users": users, "patience": 6, "budget": 25}
    env = gym.make(OWN, **keywords)
    visits = [play(env, seed=None if episode else 1) for episode in range(8)]
    for seed, visit in enumerate(visits):
        named = {"user": visit[2]["user"]}
        assert data_equivalence(play(env, options=named), visit, exact=True)
        assert data_equivalence(play(env, seed=seed, options=named), visit, exact=True)
    strangers = [play(gym.make(OWN, **keywords), seed=seed, options=named) for seed in range(4)]
    assert all(data_equivalence(visit, strangers[0], exact=True) for visit in strangers)


def test_the_latest_visit_is_remembered_when_the_oldest_are_forgotten(monkeypatch):
    monkeypatch.setattr("coldstart_gym.envs.visits.REMEMBERED", 3)
    visits = Visits(1)
    for key, user in enumerate([7, 8, 9, 9], start=100):
        visits.record(np.array([user]), np.array([key], np.uint64))
    assert visits.last_keys(np.array([9, 8, 7])).tolist() == [103, 101, 7]
