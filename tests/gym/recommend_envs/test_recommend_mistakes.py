"""What the recommendation environments say to a mistake."""

import gymnasium as gym
import pytest

from coldstart_gym import InputError
from coldstart_gym.experiments import evaluate
from coldstart_gym.tasks import Recommend
from coldstart_gym.users import ReplayedUsers

BOOKS = "ColdStart-Books-v0"
OWN = "ColdStart-Recommend-v0"


@pytest.mark.parametrize(
    ("env_id", "keywords", "cause"),
    [
        (OWN, {}, "needs ratings=, model="),
        (OWN, {"model": "books", "users": "real"}, "needs ratings="),
        (BOOKS, {"model": "shop"}, "its own model"),
        (BOOKS, {"users": "imaginary"}, "simulated, real"),
        (BOOKS, {"split": "dev"}, "train, validation, test"),
        (BOOKS, {"reward": "accuracy"}, "final, dense"),
        (BOOKS, {"screen": 51}, "held back to be judged: pass a smaller budget"),
        (BOOKS, {"patience": 0.5}, "patience"),
        (BOOKS, {"held_back": ["no such book"]}, "no such book"),
    ],
)
def test_a_bad_option_names_its_cause(env_id, keywords, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(env_id, **keywords)


def test_a_bad_screen_leaves_the_episode_as_it_was():
    env = gym.make(BOOKS, screen=2).unwrapped
    env.reset(seed=0)
    for action in (3, [1], [1, 500], [0.5, 1], [[1], [2, 3]], None):
        with pytest.raises(InputError):
            env.step(action)
    assert env.action_masks().all()


def test_a_class_in_place_of_an_instance_is_named():
    for call in (
        lambda: gym.make(BOOKS, users=ReplayedUsers),
        lambda: gym.make("ColdStart-v0", model="books", task=Recommend),
        lambda: evaluate("books", ["random"], users=ReplayedUsers),
        lambda: evaluate("books", ["random"], task=Recommend),
    ):
        with pytest.raises(InputError, match="not a class"):
            call()
