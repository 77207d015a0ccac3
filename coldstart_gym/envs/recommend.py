"""The environments that pay for good recommendations. `make_recommend_setting` describes their keywords."""

from typing import Unpack

from coldstart_gym.envs.env import ColdStartEnv
from coldstart_gym.envs.recommend_setting import RecommendKeywords, make_recommend_setting
from coldstart_gym.envs.vector import ColdStartVectorEnv


class RecommendEnv(ColdStartEnv):
    """Ask a new user about some items, and be paid for how well the model then ranks the others.

    The last step's info holds the `score` and the `user`, whom `reset(options={"user": ...})` meets again.
    """

    def __init__(self, *, render_mode: str | None = None, **keywords: Unpack[RecommendKeywords]) -> None:
        self._set_up(make_recommend_setting(**keywords), render_mode)


class RecommendVectorEnv(ColdStartVectorEnv):
    """`num_envs` copies of `RecommendEnv` in one batch. They share each pass over the real users of a split."""

    _make_setting = staticmethod(make_recommend_setting)
