"""What `blend` knows of each candidate page.

Routes files hold weights for these features, so their order and their scales must not change.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.pairs import Pairs, pair_key
from coldstart_gym.agents.browse.traffic import ALWAYS, JUST_NOW, LATELY, SPANS, Traffic
from coldstart_gym.agents.browse.virtual import VirtualLinks
from coldstart_gym.browse.site import Site

PATH_WEIGHTS = (0.85 ** np.arange(16)).astype(np.float32)  # of the active page and those before it
TOPICS_A_PAGE = 4
TOPIC_PAGES = 4  # the latest pages of a path, whose topics count
PSEUDO_STEPS = 5  # how many steps' worth of popularity smooth each page's counts
PSEUDO_ARRIVALS = 0.1  # give a page that nobody has come to a probability above 0
TINY = 1e-9

# These only bring the features to a like size, near 1 after `SCALE`, at which the ranker learns best.
SCALE = 0.25
FLAG = 4  # a feature from 0 to 1
PATH_LINKS = 2  # a weighted count of the path's pages
SHARED_TOPICS = 3
LOG_PROBABILITY_SHIFT = 5  # a typical candidate has a probability of about e^-5
# log1p(resolution * share) tells shares apart down to 1 / resolution.
PAIR_RESOLUTION = 1000
PAGE_RESOLUTION = 3000
AGE_RESOLUTION = 50

# The rows of `PageFeatures.of`, in order, and how many each takes. A constant row follows them.
FEATURES = {
    "step probability": SPANS,
    "step count": SPANS,
    "turn": 2,
    "near the active page": 4,
    "near the path": 4,
    "links": 5,
    "topics": 2,
    "page": 2 * SPANS + 5,
    "context": 5,
}


class LinkTables:
    """What the site's links say, given its traffic.

    Attributes:
        both_ways: (page, another) -> [2]: whether it links to the other, and whether the other links to it.
        outgoing, incoming: [pages] how many links.
        click_rate: [pages] arrivals, over those to be expected if visitors followed links at random.
        by_click_rate: the pages that each page links to.
        virtual: (page, unvisited page) -> the paper's virtual weight.
    """

    def __init__(self, traffic: Traffic, site: Site) -> None:
        source, target = site.links.T
        forward = Pairs.summed(pair_key(source, target), np.tile([1, 0], (len(source), 1)))
        backward = Pairs.summed(pair_key(target, source), np.tile([0, 1], (len(source), 1)))
        self.both_ways = forward + backward
        self.outgoing = np.bincount(source, minlength=traffic.pages)
        self.incoming = np.bincount(target, minlength=traffic.pages)

        # A link is judged by how often it is followed when shown, which is fair to a new page.
        departures = traffic.steps.row_totals(traffic.pages)[:, ALWAYS]
        expected = np.bincount(target, departures[source] / self.outgoing[source], traffic.pages)
        self.click_rate = np.where(traffic.is_new, 1, (traffic.arrivals[:, ALWAYS] + 1) / (expected + 1))
        self.by_click_rate = forward.ranking(self.click_rate[forward.columns])

        all_steps = Pairs(traffic.steps.keys, traffic.steps.values[:, [ALWAYS]])
        self.virtual = VirtualLinks(site, traffic).from_each_page(all_steps)


class PageFeatures:
    """Tables that are prepared once, so that a recommendation only looks things up."""

    def __init__(self, traffic: Traffic, site: Site, links: LinkTables) -> None:
        self._traffic = traffic
        self._links = links
        self._departures = _padded(traffic.steps.row_totals(traffic.pages)).T
        self._near_total = _padded(traffic.near.row_totals(traffic.pages).sum(axis=1))
        arrivals = traffic.arrivals + PSEUDO_ARRIVALS
        self._arrival_share = _padded(arrivals / arrivals.sum(axis=0)).T.copy()
        self._outgoing_links = _padded(links.outgoing)
        self._page = _padded(_page_features(traffic, links)).T.copy()

        page, topic = (site.labels if len(site.labels) else _folders(site)).T
        self._topics_of_page = Pairs.summed(pair_key(page, topic)).ranking()
        self._pages_of_topic = Pairs.summed(pair_key(topic, page), 1 / np.sqrt(np.bincount(page)[page]))

    def of(self, paths: Paths, pages: Ints) -> Floats32:
        """[paths, features, candidates] for `pages` [paths, candidates]; see `FEATURES`."""
        latest = paths.latest(len(PATH_WEIGHTS))
        active = latest[:, :1]
        departures = self._departures[:, active]
        steps = self._traffic.steps.lookup(active, pages)
        step_probability = (steps + PSEUDO_STEPS * self._arrival_share[:, pages]) / (departures + PSEUDO_STEPS)
        known_pages = np.maximum(np.count_nonzero(latest >= 0, axis=1, keepdims=True), 1)
        context = [*departures[[ALWAYS, LATELY, JUST_NOW]], self._outgoing_links[active], known_pages]
        groups: dict[str, Iterable[ArrayLike]] = {
            "step probability": np.log(step_probability) + LOG_PROBABILITY_SHIFT,
            "step count": np.log1p(steps),
            "turn": self._turn(latest, pages),
            "near the active page": np.log1p(self._traffic.near.lookup(active, pages)),
            "near the path": self._near_path(latest, pages),
            "links": self._link_features(latest, pages),
            "topics": [
                self._shared_topics(active, pages),
                self._shared_topics(latest[:, 1:TOPIC_PAGES], pages),
            ],
            "page": self._page[:, pages],
            "context": np.log1p(context),
        }
        rows = [row for name in FEATURES for row in groups[name]]
        features = np.ones((len(pages), len(rows) + 1, pages.shape[1]), np.float32)
        for place, row in enumerate(rows):
            features[:, place] = row
        features[:, :-1] *= SCALE
        return features

    def _turn(self, latest: Ints, pages: Ints) -> list[Floats32]:
        """How often each page followed the path's last two, as a count and as a share."""
        [turns] = self._traffic.turns.lookup(pair_key(latest[:, 1:2], latest[:, :1]), pages)
        return [np.log1p(turns), FLAG * turns / (turns.sum(axis=1, keepdims=True) + 1)]

    def _near_path(self, latest: Ints, pages: Ints) -> Floats32:
        weights = np.where(latest >= 0, PATH_WEIGHTS, 0).astype(np.float32)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        nearness = self._traffic.near.lookup(latest, pages, weights / (self._near_total[latest] + PSEUDO_STEPS))
        return np.log1p(PAIR_RESOLUTION * nearness)

    def _link_features(self, latest: Ints, pages: Ints) -> list[Floats32]:
        """Links from and to the active page, the same for the earlier pages, and the virtual weight."""
        active = latest[:, :1]
        earlier = latest[:, 1:]
        with_active = self._links.both_ways.lookup(active, pages)
        with_earlier = self._links.both_ways.lookup(earlier, pages, np.where(earlier >= 0, PATH_WEIGHTS[1:], 0))
        [virtual] = self._links.virtual.lookup(active, pages)
        virtual_share = virtual / (self._departures[ALWAYS, active] + 1)
        return [*(FLAG * with_active), *(PATH_LINKS * with_earlier), np.log1p(PAIR_RESOLUTION * virtual_share)]

    def _shared_topics(self, path: Ints, pages: Ints) -> Floats32:
        topics = self._topics_of_page.head(path, TOPICS_A_PAGE).reshape(len(path), path.shape[1] * TOPICS_A_PAGE)
        [shared] = self._pages_of_topic.lookup(topics, pages)
        return np.asarray(SHARED_TOPICS * np.log1p(shared))


def _folders(site: Site) -> Ints:
    """[labels, 2] without categories, a page's folder is its topic."""
    folders = np.array([name.rstrip("/").rpartition("/")[0] for name in site.pages], object)
    _, folder = np.unique(folders, return_inverse=True)
    page = np.flatnonzero(folders != "")
    return np.column_stack([page, folder[page]])


def _page_features(traffic: Traffic, links: LinkTables) -> Floats:
    """[pages, 2 * SPANS + 5] what is known of a page whatever the path."""
    thresholds = traffic.thresholds()
    age = (traffic.clicks - traffic.first_seen) / max(traffic.clicks, 1)
    counts = np.hstack([traffic.opened, traffic.arrivals])
    return np.column_stack(
        [
            np.log1p(PAGE_RESOLUTION * counts / (counts.sum(axis=0) + 1)),
            np.log1p(AGE_RESOLUTION * age),
            np.where(traffic.is_new, FLAG, 0),
            np.log1p(links.incoming),
            np.where(links.incoming > 0, np.log(links.click_rate), 0),
            np.log(thresholds / np.median(thresholds)),
        ]
    )


def _padded(values: Floats | Floats32 | Ints) -> Floats32:
    """With a row for position -1, an unknown page; tiny rather than zero, so that it has a logarithm."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), TINY)], dtype=np.float32)
