"""The feed environments, where the agent is the recommender. `make_feed_setting` describes their keywords."""

import copy
from typing import Any, Self, Unpack

from gymnasium.error import ResetNeeded

from coldstart_gym._util.randomness import seed_key
from coldstart_gym.envs.env import ColdStartEnv
from coldstart_gym.envs.feed_setting import FeedKeywords, make_feed_setting
from coldstart_gym.envs.vector import ColdStartVectorEnv
from coldstart_gym.models.feed import FeedBeliefs


class FeedEnv(ColdStartEnv):
    """Fill a new user's screens with topics and items. Each tapped item pays 1 at once, and a topic pays nothing.

    The last step's info holds the `score`, which is the episode's hits, and the `user`.
    """

    _replaced_user: Any = None  # in a redrawn copy, the id of the original's user, whom its own copies must not draw

    def __init__(self, *, render_mode: str | None = None, **keywords: Unpack[FeedKeywords]) -> None:
        self._set_up(make_feed_setting(**keywords), render_mode)

    def redrawn(self, seed: int) -> Self:
        """A copy for tree search: the same episode so far, with a hidden user who is drawn from what is public.

        In the made-up world that is an exact draw from the posterior. On real data it is a training user whose
        answers resemble those so far, and never the true user. Stepping the copy changes nothing here.
        """
        if not self._begun:
            raise ResetNeeded("no episode has begun: call reset() before redrawn()")
        beliefs = self.simulator.episodes.beliefs.part(FeedBeliefs)
        true_user = self._true_user()
        users, cohort = beliefs.model.draw_user(beliefs.taps[0], seed_key(seed), other_than=true_user)
        twin = copy.copy(self)
        twin._replaced_user = true_user
        twin._play(self.simulator.with_users(users, cohort, seed))
        twin._np_random = None  # or it would share ours. Gymnasium makes another on demand.
        return twin

    def _true_user(self) -> Any:
        """The id of the user of the original episode."""
        if self._replaced_user is not None:
            return self._replaced_user
        ids = self.users.identities(self.simulator.cohort)
        return None if ids is None else ids[0]


class FeedVectorEnv(ColdStartVectorEnv):
    """`num_envs` copies of `FeedEnv` in one batch. They share each pass over the real users of a split."""

    _make_setting = staticmethod(make_feed_setting)
