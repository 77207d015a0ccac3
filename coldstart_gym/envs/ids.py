"""What an environment id plays, for callers who need no environment: the evaluator, training and the SB3 adapter."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from coldstart_gym._util.errors import one_of
from coldstart_gym.envs.feed_setting import make_feed_setting
from coldstart_gym.envs.recommend_setting import make_recommend_setting
from coldstart_gym.envs.registration import FAMILIES, FEED_IDS, RECOMMEND_IDS
from coldstart_gym.envs.setting import Setting, make_setting


def setting_for(env_id: str, **keywords: Any) -> Setting:
    """The model, users, task and rules of `gym.make(env_id, **keywords)`."""
    return _maker(env_id)(**keywords)


def keywords_of(env_id: str) -> list[str]:
    """The keywords that `setting_for` takes with this id."""
    return list(inspect.signature(_maker(env_id)).parameters)


def _maker(env_id: str) -> Callable[..., Setting]:
    env_id = one_of("env_id", str(env_id).removeprefix("coldstart_gym:"), [*FAMILIES, *RECOMMEND_IDS, *FEED_IDS])
    if env_id in FEED_IDS:
        return partial(make_feed_setting, data_set=FEED_IDS[env_id])
    if env_id in RECOMMEND_IDS:
        return partial(make_recommend_setting, data_set=RECOMMEND_IDS[env_id])
    return partial(make_setting, family=FAMILIES[env_id])
