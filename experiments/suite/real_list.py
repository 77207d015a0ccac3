"""The suite's strongest fixed baseline: `tuned-list`, given every real user who is not tested.

coldstart suite --agents coldstart_gym.experiments.suite.real_list:tuned_on_real_users,taste
"""

from functools import cache

from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.registry import make_agent
from coldstart_gym.data.datasets.public_ratings import load_data_set
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.registration import RECOMMEND_IDS
from coldstart_gym.experiments.suite.recommend import TASKS, RecommendTask
from coldstart_gym.fitting.benchmark import in_split, is_fitted


def tuned_on_real_users(task: RecommendTask, seed: int) -> Agent:
    """One list for each of `TASKS`, whatever the seed: the real users are the same in every run."""
    return _list_for(task.name)


def untested_users(env_id: str) -> Ratings:
    """Those whom the id's model was fitted on, and those of the train and validation splits."""
    ratings = load_data_set(str(RECOMMEND_IDS[env_id]))
    return ratings.select_users(is_fitted(ratings) | ~in_split(ratings, "test"))


@cache
def _list_for(name: str) -> Agent:
    task = TASKS[name]
    setting = setting_for(task.env_id, **task.keywords)
    ratings = untested_users(task.env_id).align_items(setting.model.item_ids).matrix
    return make_agent("tuned-list", setting.model, setting.budget, ratings=ratings)
