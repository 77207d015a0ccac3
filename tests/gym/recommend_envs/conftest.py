"""What the tests of `ColdStart-Books-v0`, `ColdStart-Shop-v0` and `ColdStart-Recommend-v0` share."""

import numpy as np
import pandas as pd
import pytest

from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.envs.ids import setting_for

RULES = [{}, {"screen": 3, "budget": 4}, {"patience": 2}, {"screen": 2, "patience": 1.5, "reward": "dense"}]


@pytest.fixture(params=RULES, ids=lambda rules: "+".join(rules) or "plain")
def rules(request):
    return request.param


@pytest.fixture(scope="session")
def table(film_ratings):
    stored = film_ratings.tocoo()
    return pd.DataFrame({"user": [f"u{row}" for row in stored.row], "item": stored.col, "rating": stored.data})


@pytest.fixture(scope="session")
def films(table):
    """The keywords of real users, with the model already fitted."""
    ratings = read_ratings(table)
    return {"model": setting_for("ColdStart-Recommend-v0", ratings=ratings).model, "ratings": ratings, "users": "real"}


def action_at(turn, screen):
    return turn if screen == 1 else np.arange(turn * screen, (turn + 1) * screen)


@pytest.fixture
def play():
    return play_episode


def play_episode(env, **reset):
    """One episode of the first questions: its rewards, and its last observation and info."""
    env.reset(**reset)
    rewards = []
    terminated = False
    while not terminated:
        observation, reward, terminated, _, info = env.step(action_at(len(rewards), env.unwrapped.setting.screen))
        rewards.append(reward)
    return rewards, observation, info
