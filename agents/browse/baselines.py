"""The two simplest agents: popularity and a first-order Markov model, both with counts that fade."""

from typing import ClassVar

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.agents.browse.base import Grid, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.pairs import Ranking
from coldstart_gym.agents.browse.shortlist import ScoringAgent, Shortlist
from coldstart_gym.agents.browse.traffic import ALWAYS, HALF_LIVES

# A faded count can underflow to 0. A trace of the unfaded one keeps such pages in order, and on the list.
_TRACE = 1e-9
_TAILS = (0.0, 0.01, 0.03, 0.1, 0.3)


class Popular(ScoringAgent):
    """Ranks pages by their share of recent visits, whatever the path."""

    GRID: ClassVar[Grid] = {"half_life": tuple(HALF_LIVES.tolist()), "tail": _TAILS, "count_entries": (True, False)}

    def __init__(
        self, knowledge: Knowledge, *, half_life: float = 3_000, tail: float = 0.0, count_entries: bool = True
    ) -> None:
        """Prepare the ranking.

        Args:
            knowledge: What has been learned.
            half_life: In clicks; one of `HALF_LIVES`.
            tail: The weight of the count that fades next more slowly, which gives the half-lives in between.
            count_entries: Whether the page at which a visit entered the site counts.
        """
        self._is_private = knowledge.is_private
        self.ranking = Ranking.single(_shares(knowledge, half_life, tail, count_entries=count_entries))

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        lists = Shortlist(paths, count, self._is_private)
        lists.extend(self.ranking)
        lists.is_fallback[:] = True
        return lists


class Markov(ScoringAgent):
    """Ranks pages by the probability that they follow the active one, smoothed with their recent popularity."""

    GRID: ClassVar[Grid] = {
        "half_life": tuple(HALF_LIVES.tolist()),
        "tail": _TAILS,
        "smoothing": (0.01, 1, 5, 20, 50, 150),
        "popularity_half_life": tuple(HALF_LIVES.tolist()),
        "count_entries": (True, False),
    }

    def __init__(
        self,
        knowledge: Knowledge,
        *,
        half_life: float = 3_000,
        tail: float = 0.1,
        smoothing: float = 5,
        popularity_half_life: float = 3_000,
        count_entries: bool = True,
    ) -> None:
        """Prepare the tables.

        Args:
            knowledge: What has been learned.
            half_life, tail: How the counts of steps fade; see `Popular`.
            smoothing: How many steps' worth of popularity are added to each page's counts.
            popularity_half_life, count_entries: How that popularity is counted.
        """
        steps = knowledge.traffic.steps
        self._is_private = knowledge.is_private
        self._prior = smoothing * _shares(knowledge, popularity_half_life, 0.0, count_entries=count_entries)
        self._popular = Ranking.single(self._prior)
        counts = _faded(steps.values, half_life, tail)
        self._next = steps.ranking(counts + self._prior[steps.columns])
        # The spare total at the end is that of an unknown page.
        self._totals = np.bincount(steps.rows, counts, knowledge.traffic.pages + 1) + smoothing

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        # The best pages are among the best of those that have followed the active one, and the most popular others.
        lists = Shortlist(paths, 2 * count, self._is_private)
        lists.extend(self._next, paths.active, most=count)
        lists.fall_back_on(self._popular)
        weight = np.where(lists.is_fallback, self._prior[lists.pages], lists.scores)
        lists.keep_best(weight / self._totals[paths.active, None], count)
        return lists


def _faded(counts: Floats | Floats32, half_life: float, tail: float) -> Floats:
    """[rows] one count from `counts` [rows, spans]."""
    span = HALF_LIVES.tolist().index(half_life)
    weights = np.zeros(len(HALF_LIVES))
    weights[span] = 1
    weights[max(span - 1, ALWAYS)] += tail
    weights[ALWAYS] += _TRACE
    return np.asarray(counts @ weights)


def _shares(knowledge: Knowledge, half_life: float, tail: float, *, count_entries: bool) -> Floats:
    """[pages] each page's share of the faded visits."""
    traffic = knowledge.traffic
    visits = _faded(traffic.opened if count_entries else traffic.arrivals, half_life, tail)
    visits += _TRACE * traffic.opened[:, ALWAYS]
    return np.asarray(visits / visits.sum())
