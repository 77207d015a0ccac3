"""Batch recommendation: the pages further along the routes that contain the visitor's path.

A page's weight is that of the lightest step on the way to it, summed over the routes and scaled as for `node`.
"""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.forward import current_paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.pairs import Pairs, Ranking, pair_key
from coldstart_gym.agents.browse.shortlist import ScoringAgent, Shortlist
from coldstart_gym.agents.browse.virtual import VirtualLinks
from coldstart_gym.browse.visits import spans

HORIZON = 10  # pages ahead; a joined route says little beyond that
# How a suffix of a route compares with a run of pages.
_BEFORE = -1
_CONTINUES = 0
_AFTER = 1


class BatchAgent(ScoringAgent):
    """Matches the longest end of the current maximal path that some route goes on from.

    If that leaves places empty, it matches the active page alone.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        routes = knowledge.routes
        self._routes = routes
        self._suffixes = routes.sorted_suffixes()
        self._end = routes.end
        self._links = VirtualLinks(knowledge.site, knowledge.traffic)
        self._from_page = self._links.ranking(self._ahead(routes.page, np.arange(len(routes.page))))
        self._popular = knowledge.traffic.popular()
        self._is_private = knowledge.is_private

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        active = paths.active
        bounds, pages = current_paths(paths, len(self._is_private))
        matches = _longest_matches(self._routes.page, self._end, self._suffixes, bounds, pages)
        matches[active < 0] = 0
        lists = Shortlist(paths, count, self._is_private)
        if matches.any():
            # Many visitors share a match, and its start and length identify it.
            start, _, length = matches.T
            _, distinct, row = np.unique(pair_key(start, length), return_index=True, return_inverse=True)
            lists.extend(self._from_matches(matches[distinct], active[distinct]), row)
        lists.extend(self._from_page, active)
        lists.fall_back_on(self._popular)
        return lists

    def _from_matches(self, matches: Ints, active: Ints) -> Ranking:
        start, count, length = matches.T
        match = np.repeat(np.arange(len(matches)), count)
        real = self._ahead(match, self._suffixes[spans(start, count)] + length[match] - 1)
        relative = self._links.relative(real, active[real.rows])
        return (relative + self._links.virtual(relative)).ranking()

    def _ahead(self, row: Ints, entry: Ints) -> Pairs:
        """(row, page) -> weight, for the pages after each entry: that of the lightest step on the way there."""
        count = np.minimum(self._end[entry] - entry - 1, HORIZON)
        ahead = spans(entry + 1, count)
        weight = _running_minima(self._routes.weight[ahead], count)
        return Pairs.summed(pair_key(np.repeat(row, count), self._routes.page[ahead]), weight)


@kernel
def _running_minima(values: Floats, lengths: Ints) -> Floats:
    start = 0
    for length in lengths:
        for at in range(start + 1, start + length):
            values[at] = min(values[at], values[at - 1])
        start += length
    return values


@kernel
def _longest_matches(page: Ints, end: Ints, suffixes: Ints, bounds: Ints, paths: Ints) -> Ints:
    """[paths, 3] the first matching suffix, how many match, and the length matched; zeros below two pages."""
    found = np.zeros((len(bounds) - 1, 3), np.int64)
    for path in range(len(found)):
        for length in range(2, bounds[path + 1] - bounds[path] + 1):
            run = paths[bounds[path + 1] - length : bounds[path + 1]]
            start = _bisect(page, end, suffixes, run, _CONTINUES)
            stop = _bisect(page, end, suffixes, run, _AFTER)
            if start == stop:
                break
            found[path] = start, stop - start, length
    return found


@kernel
def _bisect(page: Ints, end: Ints, suffixes: Ints, run: Ints, side: int) -> int:
    """The first suffix whose `_compare` is at least `side`."""
    low = 0
    high = len(suffixes)
    while low < high:
        middle = (low + high) // 2
        if _compare(page[suffixes[middle] : end[suffixes[middle]]], run) < side:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _compare(suffix: Ints, run: Ints) -> int:
    """Whether the suffix begins with `run` and goes on, or else sorts before or after those that do."""
    for at in range(min(len(suffix), len(run))):
        if suffix[at] != run[at]:
            return _BEFORE if suffix[at] < run[at] else _AFTER
    return _CONTINUES if len(suffix) > len(run) else _BEFORE
