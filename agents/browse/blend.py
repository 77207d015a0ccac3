"""The default agent: it learns from the site's own log how to weigh path, recency and links."""

import numpy as np
from scipy.special import softmax

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.candidates import Candidates
from coldstart_gym.agents.browse.features import FEATURES, PATH_WEIGHTS, SCALE, LinkTables, PageFeatures
from coldstart_gym.agents.browse.ranker import Ranker
from coldstart_gym.agents.browse.shortlist import ScoringAgent, Shortlist
from coldstart_gym.agents.browse.traffic import ALWAYS, LATELY, Traffic
from coldstart_gym.browse.site import Site

# Added to the log odds of a page that has just appeared, and so has had no time to earn its place by its counts.
# It falls to 0 within an hour. On validation hours of a news site it cost 1 to 2% of all hits.
YOUNG_PAGE_BONUS = 3.5
_NEVER = -1e30  # the log odds of an empty place; finite, so that an empty list has a softmax too


class Blend(ScoringAgent):
    """Scores a shortlist with the ranker. A score is the page's share of the shortlist's probability."""

    def __init__(self, traffic: Traffic, site: Site, is_private: Flags, ranker: Ranker) -> None:
        links = LinkTables(traffic, site)
        self._is_private = is_private
        self._candidates = Candidates(traffic, links, is_private)
        self._features = PageFeatures(traffic, site, links)
        self._ranker = ranker
        self._bonus = YOUNG_PAGE_BONUS * traffic.youth()

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        lists = self._candidates.of(paths, count)
        log_odds = self._ranker.score(self._features.of(paths, lists.pages)) + self._bonus[lists.pages]
        lists.keep_best(softmax(np.where(lists.pages >= 0, log_odds, _NEVER), axis=1), count)

        # With no known page to go by, the pages that are most popular of late stand in.
        is_unknown = (paths.latest(len(PATH_WEIGHTS)) < 0).all(axis=1)
        if is_unknown.any():
            trending = Shortlist(paths[np.flatnonzero(is_unknown)], count, self._is_private)
            trending.extend(self._candidates.trending)
            lists.pages[is_unknown] = trending.pages
            lists.scores[is_unknown] = trending.scores
            lists.is_fallback[is_unknown] = True
        return lists


def untrained_ranker() -> Ranker:
    """A smoothed Markov model that leans to recent steps, the earlier path and links: enough for a tiny log."""
    weights: dict[str, Floats32] = {name: np.zeros(width, np.float32) for name, width in FEATURES.items()}
    weights["step probability"][ALWAYS] = 0.5
    weights["step probability"][LATELY] = 0.3
    weights["turn"][0] = 0.3  # its count
    weights["near the path"][0] = 0.1  # later in past visits
    weights["links"][0] = 0.6  # from the active page
    weights["links"][-1] = 0.15  # the virtual weight
    bias = np.zeros(1, np.float32)
    return Ranker.linear(np.concatenate([*weights.values(), bias]) / SCALE)
