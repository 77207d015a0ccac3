"""The agents that fill a feed, and the exact values that judge them."""

from functools import cache

import gymnasium as gym
import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym.agents import make_agent
from coldstart_gym.agents.feed.optimum import expected_hits, optimal_hits
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.experiments.evaluation.evaluator import evaluate_setting
from coldstart_gym.models.feed.taps import NOT_SHOWN

FEED = "ColdStart-Feed-v0"
UNTUNED = {
    "popular": {},
    "myopic": {"ridge": 0.02},
    "linucb": {"exploration": 2, "ridge": 0.02},
    "thompson": {"exploration": 1, "ridge": 0.02},
    "ask-k": {"k": 1, "ridge": 0.02},
    "farsighted": {"price": 1, "curiosity": 1, "k": 1, "exploration": 2, "ridge": 0.02},
}


def world(groups, budget=6):
    return setting_for(FEED, groups=groups, budget=budget, screen=1).model


@pytest.fixture(scope="module")
def films(cinema):
    return {"ratings": cinema[0], "items": cinema[1], "split": "test"}


def test_the_optimum_equals_a_search_through_every_history():
    model = world(6, budget=3)
    tiles = [*range(model.topic_count), *(model.topic_count + 16 * n + k for n in range(2, 9) for k in range(3))]

    @cache
    def best(history, left):
        joint = np.full(6, 1 / 6)
        for tile, tapped in history:
            joint = joint * (model.tap_rates[:, tile] if tapped else 1 - model.tap_rates[:, tile])
        values = []
        for tile in set(tiles) - {tile for tile, _ in history}:
            later = sum(best(history | {(tile, tapped)}, left - 1) for tapped in (0, 1)) if left > 1 else 0
            values.append((tile >= model.topic_count) * joint @ model.tap_rates[:, tile] + later)
        return max(values)

    assert optimal_hits(model, 3) == pytest.approx(best(frozenset(), 3))


def test_expected_hits_are_what_the_evaluator_measures():
    setting = setting_for(FEED, groups=8, screen=1)
    agent = make_agent("ask-k", setting.model, 6, **UNTUNED["ask-k"])
    measured = evaluate_setting(setting, {"it": agent}, sample=8000)["it"].score
    assert abs(measured.mean - expected_hits(agent, 6)) < 2 * measured.margin


def test_planning_pays_in_the_small_world():
    model = world(8)
    optimum = optimal_hits(model, 6)
    shares = {name: expected_hits(make_agent(name, model, 6), 6) / optimum for name in ("myopic", "uct", "farsighted")}
    assert shares["myopic"] == pytest.approx(6 * 0.2 / optimum) and shares["myopic"] < 0.7
    assert 0.95 < shares["uct"] < 1 + 1e-9
    assert 0.95 < shares["farsighted"] < 1 + 1e-9


@pytest.mark.parametrize("groups", [9, 10])
def test_farsighted_asks_a_question_that_only_prepares_the_next(groups):
    model = world(groups)
    # The groups are all alike, so which item an exploration bonus favours depends on the processor's rounding.
    assert expected_hits(make_agent("farsighted", model, 6, exploration=0), 6) > 0.99 * optimal_hits(model, 6)


def test_where_asking_does_not_pay_tuning_finds_that_out():
    assert make_agent("ask-k", world(2), 6).k == 0
    assert make_agent("ask-k", world(8), 6).k == 1


def test_bandits_explore_their_way_past_the_bestsellers_and_asking_beats_them():
    setting = setting_for(FEED, groups=16, budget=4, screen=4)
    agents = {name: make_agent(name, setting.model, 4, **options) for name, options in UNTUNED.items()}
    results = evaluate_setting(setting, agents, sample=400)
    for better, worse in [("linucb", "myopic"), ("thompson", "myopic"), ("farsighted", "linucb")]:
        assert results.difference(better, worse).low > 0
    for name, result in results.items():
        assert result.repeated == 0
        assert (result.questions < setting.model.topic_count).any() == (name in ("ask-k", "farsighted"))


@pytest.mark.parametrize("name", UNTUNED)
@pytest.mark.parametrize("observation", ["history", "belief", "full", "answers"])
def test_predict_plays_what_the_evaluator_plays(films, name, observation):
    envs = gym.make_vec(FEED, 12, budget=3, screen=2, observation=observation, **films)
    agent = make_agent(name, envs.model, 3, **UNTUNED[name] | ({"exploration": 0} if name == "thompson" else {}))
    evaluated = evaluate_setting(envs.setting, {"it": agent})["it"].questions
    observations, info = envs.reset(seed=0)
    shown = []
    for _ in range(3):
        shown.append(agent.predict(observations, action_masks=info["action_mask"])[0])
        observations, *_, info = envs.step(shown[-1])
    assert (np.hstack(shown) == evaluated[envs.simulator.cohort]).all()


@pytest.mark.parametrize("name", UNTUNED)
def test_an_agent_can_use_up_every_tile(name):
    setting = setting_for(FEED, groups=2, budget=9, screen=9)
    result = evaluate_setting(setting, {"it": make_agent(name, setting.model, 9, **UNTUNED[name])}, sample=3)["it"]
    assert (np.sort(result.questions) == np.arange(81)).all()


def test_a_feed_without_topics_can_be_played(cinema):
    setting = setting_for(FEED, ratings=cinema[0], budget=2, split="test")
    results = evaluate_setting(setting, ["farsighted", "random"])
    assert results.difference("farsighted", "random").low > 0


def test_the_learned_belief_is_the_ridge_regression_of_the_training_users(films):
    from sklearn.linear_model import Ridge

    model = setting_for(FEED, **films).model
    training = model.training.toarray()
    shown = [0, 2, 9, 30]
    taps = np.full((1, model.items), NOT_SHOWN, np.int8)
    taps[0, shown] = [1, 0, 1, 0]
    regression = Ridge(alpha=model.gaussian.ridge * len(training)).fit(training[:, shown], training)
    assert model.probabilities(taps) == pytest.approx(regression.predict(taps[:, shown]).clip(0, 1), abs=1e-5)


def test_an_agent_is_tuned_on_users_whom_its_practice_model_has_not_seen(films):
    model = setting_for(FEED, **films).model
    mean = model.gaussian.mean
    practice, users = model.practice()
    assert practice.training.shape[0] + users.count == model.training.shape[0]
    assert practice.gaussian.mean == pytest.approx(model.training[users.count :].mean(axis=0), abs=1e-6)
    assert (users.matrix != model.training[: users.count]).nnz == 0
    assert model.gaussian.mean is mean


def test_an_agent_that_cannot_play_says_why(films):
    with pytest.raises(InputError, match="needs the model of a feed"):
        make_agent("myopic", "jester-4")
    with pytest.raises(InputError, match="needs the made-up world"):
        make_agent("uct", setting_for(FEED, **films).model)
    with pytest.raises(InputError, match="screen=1"):
        make_agent("uct", setting_for(FEED).model)
    with pytest.raises(InputError, match="price is -1"):
        make_agent("farsighted", world(4), price=-1)
    with pytest.raises(InputError, match="ridge is -1"):
        make_agent("myopic", world(4), ridge=-1)
    with pytest.raises(InputError, match="past the limit"):
        optimal_hits(world(32), 6)
