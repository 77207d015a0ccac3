"""The task of a feed: show items that the user likes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.threads import blocks_of
from coldstart_gym.interfaces import Beliefs, Cohort, Measures, Task, Users
from coldstart_gym.metrics import LIST_LENGTH, ranking
from coldstart_gym.models.feed.model import FeedBeliefs, FeedModel
from coldstart_gym.models.feed.taps import NOT_SHOWN

USERS_AT_ONCE = 4096  # whose likes are counted


class Hits(Task):
    """Scores 1 for each item that was shown and tapped. A topic scores nothing."""

    metric = "hits"

    def __init__(self, model: FeedModel) -> None:
        self.items = np.arange(model.topic_count, model.items)
        self.catalogue = model.catalogue

    def score(self, beliefs: Beliefs, cohort: Cohort) -> Ints:
        return beliefs.part(FeedBeliefs).hits.copy()

    def outcome(self, cohort: Cohort, scores: NDArray[Any]) -> Measures:
        return {"score": scores.astype(np.float64), "is_success": scores > 0}

    def clairvoyant(self, users: Users, cohort: Cohort, tiles: int) -> Ints:
        """[B] the hits of an agent that knows what each user likes, and may show them so many `tiles`."""
        liked = [
            np.count_nonzero(users.ratings(cohort[rows], self.items) == 1, axis=1)
            for rows in blocks_of(len(cohort), USERS_AT_ONCE)
        ]
        return np.asarray(np.minimum(np.concatenate(liked), tiles))

    def describe(self, beliefs: Beliefs, cohort: Cohort, row: int) -> list[str]:
        own = beliefs.part(FeedBeliefs).select(np.array([row]))
        unshown = self.items[own.taps[0, self.items] == NOT_SHOWN]
        probabilities = own.scores(unshown)
        lines = [f"{own.hits[0]} hit(s); likeliest next:"]
        for place in ranking(probabilities, LIST_LENGTH)[0]:
            lines.append(f"{probabilities[0, place]:4.0%} {self.catalogue.label(unshown[place])}")
        return lines
