"""Session-based nearest neighbours: VSKNN (Ludewig and Jannach, 2018) and STAN (Garg et al., 2019).

Both take the latest visits that share a page with the path, keep those most like it, and let these vote for their
pages. They differ only in their weights.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.browse.base import Grid, Paths
from coldstart_gym.agents.browse.baselines import Popular
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.pairs import Ranking
from coldstart_gym.agents.browse.shortlist import ScoringAgent, Shortlist
from coldstart_gym.agents.browse.visit_search import VoteWeights, index_visits, vote
from coldstart_gym.browse.visits import MAX_VISIT_CLICKS

LOOK_BACK = 20  # pages of a path that are compared
_SAMPLES = (25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000)
_NEIGHBOURS = (20, 50, 100, 200, 500, 1500)

Decay = Callable[[Ints, Ints], Floats]

# VSKNN's weights of the page that stands `back` places before the end of a path of `length` pages. In its authors' code
# (github.com/rn5l/session-rec), one name stands for different formulas in the similarity and in the vote. Their `div`
# is `position` in the first and `inverse` in the second. Their linear weights go negative, where ours stop at 0.
_COMMON_DECAYS: dict[str, Decay] = {
    "same": lambda back, length: np.ones(back.shape),
    "position": lambda back, length: (length - back) / length,
    "inverse": lambda back, length: 1 / (back + 1),
}
_SIMILARITY_DECAYS: dict[str, Decay] = _COMMON_DECAYS | {
    "linear": lambda back, length: np.maximum(1 - 0.1 * back, 0),
    "log": lambda back, length: 1 / np.log10(back + 1.7),
    "quadratic": lambda back, length: ((length - back) / length) ** 2,
    "inverse-square": lambda back, length: 1 / (back + 1) ** 2,  # not theirs, and steeper than any of them
}
_VOTE_DECAYS: dict[str, Decay] = _COMMON_DECAYS | {
    "linear": lambda back, length: np.maximum(1 - 0.1 * (back + 1), 0),
    "log": lambda back, length: 1 / np.log10(back + 2.7),
    "quadratic": lambda back, length: 1 / (back + 1) ** 2,
}


class _NearestVisits(ScoringAgent):
    def __init__(self, knowledge: Knowledge, sample: int, neighbours: int) -> None:
        self._index = index_visits(knowledge)
        self._is_private = knowledge.is_private
        self._popular = Popular(knowledge).ranking
        self._sample = sample
        self._neighbours = neighbours

    def _recommend(self, paths: Paths, count: int, weights: VoteWeights) -> Shortlist:
        page_weight = np.append(np.where(self._is_private, 0.0, weights.page), 0.0)  # the last is an unknown page's
        if paths.excluded is not None:
            page_weight[paths.excluded] = 0
        pages, scores = vote(
            self._index,
            weights._replace(page=page_weight),
            (paths.page, paths.start, paths.stop),
            paths.latest(LOOK_BACK),
            self._sample,
            self._neighbours,
            count,
        )
        path = np.arange(len(paths))
        lists = Shortlist(paths, count, self._is_private)
        lists.extend(Ranking.of(path.repeat(count), pages.ravel(), scores.ravel()), path)
        lists.fall_back_on(self._popular)
        return lists


class VSKNN(_NearestVisits):
    """Vector multiplication session-based kNN: later pages of the path count for more, and so do rare pages."""

    GRID: ClassVar[Grid] = {
        "sample": _SAMPLES,
        "neighbours": _NEIGHBOURS,
        "similarity_decay": tuple(_SIMILARITY_DECAYS),
        "vote_decay": tuple(_VOTE_DECAYS),
        "idf": (0, 1, 5),
    }

    def __init__(
        self,
        knowledge: Knowledge,
        *,
        sample: int = 500,
        neighbours: int = 200,
        similarity_decay: str = "inverse",
        vote_decay: str = "quadratic",
        idf: float = 0,
    ) -> None:
        """Index the past visits.

        Args:
            knowledge: What has been learned, with its history.
            sample: How many of the latest visits that share a page with the path are compared with it.
            neighbours: How many of those vote.
            similarity_decay: How a shared page's weight falls with its distance from the end of the path.
            vote_decay: How a neighbour's weight falls with that of the latest page that it shares.
            idf: The weight of a page's inverse document frequency.
        """
        super().__init__(knowledge, sample, neighbours)
        self._similarity_decay = _SIMILARITY_DECAYS[similarity_decay]
        self._vote_decay = _VOTE_DECAYS[vote_decay]
        visits_with_page = np.maximum(np.diff(self._index.page_bounds), 1)
        self._page_weight = 1 + idf * np.log(len(self._index.age) / visits_with_page)
        self._visit_weight = np.ones(len(self._index.age))

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        back = np.tile(np.arange(LOOK_BACK), (len(paths), 1))
        length = np.maximum(paths.stop - paths.start, 1)[:, None]
        weights = VoteWeights(
            shared=self._similarity_decay(back, length),
            latest_shared=self._vote_decay(back, length),
            visit=self._visit_weight,
            distance=np.ones(MAX_VISIT_CLICKS),
            page=self._page_weight,
        )
        return self._recommend(paths, count, weights)


class STAN(_NearestVisits):
    """Sequence and time aware neighbourhood: three exponential decays on a cosine similarity."""

    GRID: ClassVar[Grid] = {
        "sample": _SAMPLES,
        "neighbours": _NEIGHBOURS,
        "path_decay": (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, np.inf),
        "age_decay": (0.005, 0.015, 0.04, 0.1, 0.3, 1, np.inf),
        "distance_decay": (0.25, 0.5, 1, 2, 4, 8, 16, np.inf),
    }

    def __init__(
        self,
        knowledge: Knowledge,
        *,
        sample: int = 1000,
        neighbours: int = 500,
        path_decay: float = 1,
        age_decay: float = 0.3,
        distance_decay: float = 2,
    ) -> None:
        """Index the past visits.

        Args:
            knowledge, sample, neighbours: As for `VSKNN`.
            path_decay: The paper's lambda 1, in pages from the end of the path.
            age_decay: Lambda 2, as a share of the log's duration.
            distance_decay: Lambda 3, in pages from the latest one that a neighbour shares.
        """
        super().__init__(knowledge, sample, neighbours)
        self._shared_weight = np.exp(-np.arange(LOOK_BACK) / path_decay)
        # The cosine also divides by the root of the path's length, which changes no ranking.
        self._visit_weight = np.exp(-self._index.age / age_decay) / np.sqrt(np.diff(self._index.visit_bounds))
        self._distance_weight = np.exp(-np.arange(MAX_VISIT_CLICKS) / distance_decay)

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        weights = VoteWeights(
            shared=np.tile(self._shared_weight, (len(paths), 1)),
            latest_shared=np.ones((len(paths), LOOK_BACK)),
            visit=self._visit_weight,
            distance=self._distance_weight,
            page=np.ones(len(self._is_private)),
        )
        return self._recommend(paths, count, weights)
