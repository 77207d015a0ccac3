"""What `blend` weighs: a shortlist of pages for each path, and the evidence for each of them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.agents.browse.base import Paths, Shortlist
from coldstart_gym.agents.browse.pairs import Pairs, Ranking, pair_key
from coldstart_gym.agents.browse.traffic import ALWAYS, JUST_NOW, LATELY, SPANS, Traffic
from coldstart_gym.agents.browse.virtual import VirtualLinks
from coldstart_gym.browse.site import Site

CANDIDATES = 64
PATH_WEIGHTS = (0.85 ** np.arange(16)).astype(np.float32)  # of the active page and those before it
TOPIC_PAGES, TOPICS_A_PAGE = 4, 4
PSEUDO_STEPS = 5  # how many steps' worth of popularity smooth each page's counts
SCALE = 0.25  # brings logarithms of counts near to unit size

# The rows of `Evidence.features`, in order, and how many each takes.
FEATURES = {
    "step chance": SPANS,
    "step count": SPANS,
    "turn": 2,
    "near the active page": 4,
    "near the path": 4,
    "links": 5,
    "topics": 2,
    "page": 2 * SPANS + 5,
    "context": 5,
}


class Evidence:
    """Tables that are prepared once, so that a recommendation only looks things up."""

    def __init__(self, traffic: Traffic, site: Site) -> None:
        pages, steps = traffic.pages, traffic.steps
        self._traffic = traffic
        self._left = _padded(steps.row_totals(pages))
        self._near_total = _padded(traffic.near.row_totals(pages).sum(axis=1))
        self._share = _padded((traffic.arrivals + 0.1) / (traffic.arrivals + 0.1).sum(axis=0)).T.copy()

        source, target = site.links.T
        forth, back = np.eye(2).repeat(len(source), axis=0).T
        both_ways = np.r_[pair_key(source, target), pair_key(target, source)]
        self._links = Pairs.summed(both_ways, np.column_stack([forth, back]))
        self._links_out = _padded(np.bincount(source, minlength=pages))
        # A link is judged by how often it is followed when shown, which is fair to a new page.
        shown = np.bincount(target, self._left[source, ALWAYS] / self._links_out[source], pages)
        appeal = np.where(traffic.is_new, 1, (traffic.arrivals[:, ALWAYS] + 1) / (shown + 1))
        links_in = np.bincount(target, minlength=pages)
        self._page = _padded(_page_features(traffic, links_in, appeal)).T.copy()
        real = Pairs(steps.keys, steps.values[:, [ALWAYS]])
        self._virtual = VirtualLinks(site, traffic).from_each_page(real)

        page, category = (site.labels if len(site.labels) else _folders(site)).T
        self._topics = Pairs.summed(pair_key(page, category)).ranking()
        self._members = Pairs.summed(pair_key(category, page), np.bincount(page)[page] ** -0.5)

        trend = (traffic.opened / np.maximum(traffic.opened.sum(axis=0), 1e-9)).sum(axis=1)
        self._trending = Ranking.single(trend)
        self._after = steps.ranking((steps.values / (self._left[steps.rows] + PSEUDO_STEPS)).sum(axis=1))
        self._around = traffic.near.ranking(traffic.near.values @ np.array([1, 4, 0.5, 2]))
        self._linked = Pairs.summed(pair_key(source, target), appeal[target]).ranking()
        self._new = self._virtual.ranking()

    def shortlist(self, paths: Paths, count: int) -> Ints:
        """[paths, CANDIDATES or count] the pages worth scoring, padded with -1."""
        lists = Shortlist(paths, max(CANDIDATES, count), self._traffic.pages)
        active, *earlier = paths.latest(4).T
        lists.extend(self._after, active, 16)
        lists.extend(self._new, active, 4)
        lists.extend(self._linked, active, 28)
        lists.extend(self._around, active, 10)
        for page in earlier:
            lists.extend(self._around, page, 7)
        lists.extend(self._trending)
        return lists.pages

    def features(self, paths: Paths, pages: Ints) -> Floats32:
        """[paths, features, candidates] the evidence for `pages` [paths, candidates]; see `FEATURES`."""
        traffic, latest = self._traffic, paths.latest(len(PATH_WEIGHTS))
        active, previous = latest[:, :1], latest[:, 1:2]
        weights = PATH_WEIGHTS * (latest >= 0)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        share = self._share[:, pages]
        left = self._left.T[:, active]

        steps = traffic.steps.lookup(active, pages)
        turns = traffic.turns.lookup(pair_key(previous, active), pages)
        near_path = traffic.near.lookup(latest, pages, weights / (self._near_total[latest] + PSEUDO_STEPS))
        linked_from_path = self._links.lookup(latest[:, 1:], pages, PATH_WEIGHTS[1:] * (latest[:, 1:] >= 0))
        context = left[ALWAYS], left[LATELY], left[JUST_NOW], self._links_out[active]
        length = np.maximum(np.count_nonzero(latest >= 0, axis=1, keepdims=True), 1)
        rows: dict[str, Iterable[ArrayLike]] = {
            "step chance": np.log((steps + PSEUDO_STEPS * share) / (left + PSEUDO_STEPS)) + 5,
            "step count": np.log1p(steps),
            "turn": [np.log1p(turns[0]), 4 * turns[0] / (turns[0].sum(axis=1, keepdims=True) + 1)],
            "near the active page": np.log1p(traffic.near.lookup(active, pages)),
            "near the path": np.log1p(1000 * near_path),
            "links": [
                *4 * self._links.lookup(active, pages),
                *2 * linked_from_path,
                np.log1p(1000 * self._virtual.lookup(active, pages)[0] / (left[ALWAYS] + 1)),
            ],
            "topics": [self._shared_topics(active, pages), self._shared_topics(latest[:, 1:TOPIC_PAGES], pages)],
            "page": self._page[:, pages],
            "context": np.log1p([*context, length]),
        }
        features = np.full((len(pages), sum(FEATURES.values()) + 1, pages.shape[1]), 1 / SCALE, np.float32)
        for place, row in enumerate(row for name in FEATURES for row in rows[name]):
            features[:, place] = row
        features *= SCALE
        return features

    def _shared_topics(self, path: Ints, pages: Ints) -> Floats32:
        topics = self._topics.head(path, TOPICS_A_PAGE).reshape(len(path), path.shape[1] * TOPICS_A_PAGE)
        return np.asarray(3 * np.log1p(self._members.lookup(topics, pages)[0]))


def _folders(site: Site) -> Ints:
    """[labels, 2] without categories, a page's folder is its topic."""
    folder = [name.rpartition("/")[0] for name in site.pages]
    labels = np.column_stack([np.arange(len(folder)), np.unique(np.array(folder, object), return_inverse=True)[1]])
    return labels.compress([bool(name) for name in folder], axis=0)


def _page_features(traffic: Traffic, links_in: Ints, appeal: Floats) -> Floats:
    """[pages, 2 * SPANS + 5] what is known of a page whatever the path."""
    thresholds = traffic.thresholds()
    age = (traffic.clicks - traffic.first_seen) / max(traffic.clicks, 1)
    counts = np.hstack([traffic.opened, traffic.arrivals])
    return np.column_stack(
        [
            np.log1p(3000 * counts / (counts.sum(axis=0) + 1)),
            np.log1p(50 * age),
            4 * traffic.is_new,
            np.log1p(links_in),
            np.log(appeal) * (links_in > 0),
            np.log(thresholds / np.median(thresholds)),
        ]
    )


def _padded(values: Floats | Floats32 | Ints) -> Floats32:
    """With a row for position -1, an unknown page; tiny rather than zero, so that it has a logarithm."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), 1e-9)], dtype=np.float32)
