"""Which pages `blend` scores for a path."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.features import PSEUDO_STEPS, TINY, LinkTables
from coldstart_gym.agents.browse.pairs import Ranking
from coldstart_gym.agents.browse.shortlist import Shortlist
from coldstart_gym.agents.browse.traffic import ALWAYS, JUST_NOW, LATELY, Traffic

# The size of a shortlist, and the most that each source adds to it, in this order. Trending pages take the rest.
CANDIDATES = 64
MOST_FOLLOWING = 16  # pages that have followed the active one
MOST_UNVISITED = 4  # reached by virtual links
MOST_LINKED = 28
MOST_NEAR_ACTIVE = 6
MOST_NEAR_EARLIER = 4  # for each of `EARLIER_PAGES` before the active one
MOST_YOUNG = 4  # pages in their first hour
MOST_RISING = 10  # pages with many of their visits among the very latest
EARLIER_PAGES = 3
# Over the columns of `Traffic.near`: what came later counts twice what came earlier, and recent visits four times.
NEARNESS_WEIGHTS = np.array([1, 4, 0.5, 2])


class Candidates:
    """Picks the pages that are worth scoring for a path."""

    def __init__(self, traffic: Traffic, links: LinkTables, is_private: Flags) -> None:
        steps = traffic.steps
        departures = steps.row_totals(traffic.pages)
        self._is_private = is_private
        self._following = steps.ranking((steps.values / (departures[steps.rows] + PSEUDO_STEPS)).sum(axis=1))
        self._unvisited = links.virtual.ranking()
        self._linked = links.by_click_rate
        self._near = traffic.near.ranking(traffic.near.values @ NEARNESS_WEIGHTS)
        latest = traffic.opened[:, -1]
        self._rising = Ranking.single(latest * latest / (traffic.opened[:, LATELY] + 1))
        self._young = Ranking.single(np.where(traffic.youth() > 0, latest, 0))
        self.trending = Ranking.single(_trend(traffic))

    def of(self, paths: Paths, count: int) -> Shortlist:
        """`CANDIDATES` pages for each path, or `count` if that is more."""
        lists = Shortlist(paths, max(CANDIDATES, count), self._is_private)
        active, *earlier = paths.latest(1 + EARLIER_PAGES).T
        lists.extend(self._following, active, MOST_FOLLOWING)
        lists.extend(self._unvisited, active, MOST_UNVISITED)
        lists.extend(self._linked, active, MOST_LINKED)
        lists.extend(self._near, active, MOST_NEAR_ACTIVE)
        for page in earlier:
            lists.extend(self._near, page, MOST_NEAR_EARLIER)
        not_from_path = lists.pages < 0
        lists.extend(self._young, most=MOST_YOUNG)
        lists.extend(self._rising, most=MOST_RISING)
        lists.extend(self.trending)
        lists.is_fallback = not_from_path
        return lists


def _trend(traffic: Traffic) -> Floats:
    """[pages] each page's share of the latest visits. Older ones only order the pages whose counts have faded away."""
    counts = np.hstack([traffic.opened[:, JUST_NOW:], traffic.arrivals[:, JUST_NOW:]])
    shares = counts / np.maximum(counts.sum(axis=0), TINY)
    return np.asarray(shares.mean(axis=1) + TINY * traffic.opened[:, ALWAYS] / traffic.clicks)
