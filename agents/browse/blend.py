"""The default agent: it learns from the site's own log how to weigh path, recency and links."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.evidence import FEATURES, PATH_WEIGHTS, SCALE, Evidence
from coldstart_gym.agents.browse.ranker import Examples, Ranker
from coldstart_gym.agents.browse.traffic import ALWAYS, LATELY, Traffic
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits

REHEARSALS = 4  # slices at the end of a log that are predicted before they are counted
SLICE_SHARE = 0.1  # of all clicks so far
REHEARSED_STEPS = 8000  # at most, from one slice
HIDDEN_SHARE = 0.1  # of a linked site's pages, treated as unvisited in a rehearsal


class Blend:
    """Scores a shortlist with the ranker."""

    def __init__(self, traffic: Traffic, site: Site, ranker: Ranker) -> None:
        self._evidence, self._ranker = Evidence(traffic, site), ranker

    def rank(self, paths: Paths, count: int) -> Ints:
        """See `Agent.rank`."""
        pages = self._evidence.shortlist(paths, count)
        score = np.where(pages >= 0, self._ranker.score(self._evidence.features(paths, pages)), -np.inf)
        # With no known page to go by, the shortlist's own order stands: the pages most popular of late.
        score[(paths.latest(len(PATH_WEIGHTS)) < 0).all(axis=1)] = 0
        return np.take_along_axis(pages, np.argsort(-score, stable=True)[:, :count], axis=1)


def untrained_ranker() -> Ranker:
    """A smoothed Markov model that leans to recent steps, the earlier path and links: enough for a tiny log."""
    direct = {name: np.zeros(width, np.float32) for name, width in FEATURES.items()}
    direct["step chance"][[ALWAYS, LATELY]] = 0.5, 0.3
    direct["turn"][0] = 0.3
    direct["near the path"][0] = 0.1
    direct["links"][[0, -1]] = 0.6, 0.15
    return Ranker.linear(np.concatenate([*direct.values(), np.zeros(1, np.float32)]) / SCALE)


def learn(traffic: Traffic, ranker: Ranker, visits: Visits, site: Site, *, seed: int) -> tuple[Traffic, Ranker]:
    """Count the visits, and train the ranker on the latest of them.

    Each rehearsed slice is predicted from the counts before it. Counts that included the slice would hold the very
    step to be predicted, and the ranker would learn to trust a count of one.
    """
    rng = np.random.default_rng([seed, traffic.clicks])
    clicks = len(visits.page)
    slice_clicks = SLICE_SHARE * (traffic.clicks + clicks)
    from_end = np.minimum((clicks - 1 - visits.bounds[:-1]) // max(slice_clicks, 1), REHEARSALS)
    traffic = traffic.updated(visits.select(from_end == REHEARSALS))
    rehearsed = []
    for index in np.unique(from_end[from_end < REHEARSALS])[::-1]:
        latest = visits.select(from_end == index)
        if traffic.clicks:
            rehearsed.append(_rehearse(traffic, site, latest, rng))
        traffic = traffic.updated(latest)
    if rehearsed:
        # A small update must not undo what a long history has taught.
        pace = min(1, clicks / slice_clicks)
        ranker = ranker.trained(Examples(*map(np.concatenate, zip(*rehearsed, strict=True))), rng, pace)
    return traffic, ranker


def _rehearse(traffic: Traffic, site: Site, visits: Visits, rng: np.random.Generator) -> Examples:
    if len(site.links):
        # A mature site has few new pages to learn from, so make some.
        traffic = traffic.without(rng.random(traffic.pages) < HIDDEN_SHARE)
    evidence, paths = Evidence(traffic, site), Paths.before_steps(visits)
    paths = paths[np.sort(rng.permutation(len(paths))[:REHEARSED_STEPS])]
    pages = evidence.shortlist(paths, 1)
    found, place = np.nonzero(pages == paths.page[paths.stop, None])
    return Examples(evidence.features(paths[found], pages[found]), pages[found] >= 0, place)
