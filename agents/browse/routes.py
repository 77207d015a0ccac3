"""The integrated route profile: paths absorbed into longer ones, then joined end to end.

Both steps read a sorted list of all suffixes. In it, whatever begins with a given run of pages
comes straight after that run, so no step compares every pair of routes.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.browse import forward
from coldstart_gym.agents.browse.pairs import Pairs, pair_key
from coldstart_gym.browse.visits import MAX_VISIT_CLICKS, Visits, spans

JOIN_TRIES = 8  # routes tried at each overlap; a bound keeps integration linear on hub pages


@dataclass(frozen=True, eq=False)
class Routes:
    """Loop-less routes; route `r` is the entries `bounds[r]:bounds[r + 1]`.

    Attributes:
        bounds: [routes + 1].
        page: [entries].
        weight: [entries] how many paths took the step into this entry; 0 at a route's start.
        histogram: [bins] the significance of every path so far.
    """

    bounds: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    page: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    weight: Floats = field(default_factory=lambda: np.zeros(0))
    histogram: Ints = field(default_factory=lambda: np.zeros(len(forward.SIGNIFICANCE_EDGES) + 1, np.int64))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def route(self) -> Ints:
        """[entries] the route of each."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    @property
    def end(self) -> Ints:
        """[entries] where the route of each stops."""
        return self.bounds[self.route + 1]

    def real_weights(self) -> Pairs:
        """(A, x) -> the paper's real weight: how many stored paths step from A to x."""
        step = np.flatnonzero(self.weight)
        return Pairs.summed(pair_key(self.page[step - 1], self.page[step]), self.weight[step])

    def updated(self, visits: Visits, thresholds: Floats) -> "Routes":
        """These routes with the significant paths of `visits` absorbed and integrated."""
        paths, histogram = forward.forward_paths(visits), self.histogram
        kept = np.ones(len(paths.bounds) - 1, bool)
        if visits.measure != "none":
            values = forward.significance(paths, thresholds)
            kept, histogram = forward.without_extremes(values, histogram)
        bounds, entries = forward.select_paths(paths.bounds, kept)
        weight = np.ones(len(entries))
        weight[bounds[:-1]] = 0
        together = Routes(
            np.r_[self.bounds, len(self.page) + bounds[1:]],
            np.r_[self.page, paths.page[entries]],
            np.r_[self.weight, weight],
            histogram,
        )
        return together.absorbed().integrated()

    def sorted_suffixes(self) -> Ints:
        """[entries] in the dictionary order of what follows each, by prefix doubling.

        Of equal suffixes, whole routes come first.
        """
        entry, end = np.arange(len(self.page)), self.end
        rank, width, distinct = self.page, 1, 0
        while True:
            ahead = np.where(entry + width < end, rank.take(entry + width, mode="clip") + 1, 0)
            keys, rank = np.unique(rank << 32 | ahead, return_inverse=True)
            if len(keys) == distinct:
                return np.argsort(2 * rank + (entry != self.bounds[self.route]), kind="stable")
            width, distinct = 2 * width, len(keys)

    def absorbed(self) -> "Routes":
        """Without the routes that run unbroken inside another, which gains their weights."""
        order = self.sorted_suffixes()
        following = np.full(len(order), -1)
        following[order[:-1]] = order[1:]
        weight = self.weight.copy()
        shortest_first = np.argsort(np.diff(self.bounds), kind="stable")
        kept = _absorb(self.page, self.bounds, self.end, following, shortest_first, weight)
        bounds, entries = forward.select_paths(self.bounds, kept)
        return replace(self, bounds=bounds, page=self.page[entries], weight=weight[entries])

    def integrated(self) -> "Routes":
        """With routes joined wherever one ends as another begins and no page would repeat.

        Heavier routes choose first, and take the longest overlap. A route follows at most one
        other, so the profile never grows and cycles in the site cannot keep it going.
        """
        if not len(self):
            return self
        order, route, lengths = self.sorted_suffixes(), self.route, np.diff(self.bounds)
        is_whole = order == self.bounds[route[order]]
        place = np.empty(len(order), np.int64)
        place[order] = np.cumsum(is_whole)
        heaviest_first = np.argsort(-np.maximum.reduceat(self.weight, self.bounds[:-1]), stable=True)
        by_name = route[order[is_whole]]
        follower, overlap = _join(self.page, self.bounds, by_name, place, heaviest_first)
        bounds, start = _lay_out(lengths, follower, overlap)
        entries = spans(start, lengths)
        page = np.empty(bounds[-1], np.int64)
        page[entries] = self.page
        weight = np.zeros(len(page))
        np.add.at(weight, entries, self.weight)
        return replace(self, bounds=bounds, page=page, weight=weight)


@kernel
def _begins_with(page: Ints, start: int, stop: int, run: Ints) -> bool:
    if stop - start < len(run):
        return False
    matched = 0
    while matched < len(run) and page[start + matched] == run[matched]:
        matched += 1
    return matched == len(run)


@kernel
def _absorb(page: Ints, bounds: Ints, end: Ints, following: Ints, order: Ints, weight: Floats) -> Flags:
    """Move each absorbed route's weights to its host, which comes later in `order`."""
    kept = np.ones(len(order), np.bool_)
    for route in order:
        start, stop = bounds[route], bounds[route + 1]
        host = following[start]
        if host >= 0 and _begins_with(page, host, end[host], page[start:stop]):
            weight[host : host + stop - start] += weight[start:stop]
            kept[route] = False
    return kept


@kernel
def _join(page: Ints, bounds: Ints, by_name: Ints, place: Ints, order: Ints) -> tuple[Ints, Ints]:
    """Chain the routes: each one's follower (or -1), and the pages it shares with its leader.

    `by_name` lists the routes in dictionary order, and `place` [entries] where each suffix
    would stand among them.
    """
    follower, overlap = np.full(len(order), -1), np.zeros(len(order), np.int64)
    free = np.arange(len(order) + 1)  # over `by_name`: skips the routes that have a leader
    chain_of = np.full(page.max() + 1, -1)  # the latest chain that holds each page
    for head in order:
        if overlap[head]:
            continue
        member, length = head, 0
        while member >= 0:
            added = page[bounds[member] + overlap[member] : bounds[member + 1]]
            chain_of[added] = head
            length += len(added)
            entry = bounds[member] + 1
            while follower[member] < 0 and entry < bounds[member + 1]:
                tail, at = page[entry : bounds[member + 1]], place[entry]
                for _ in range(JOIN_TRIES):
                    at = _next_free(free, at)
                    if at == len(by_name):
                        break
                    other = by_name[at]
                    if not _begins_with(page, bounds[other], bounds[other + 1], tail):
                        break
                    gain = _gain(page, bounds, follower, overlap, other, len(tail), chain_of, head)
                    if other != head and 0 < gain <= MAX_VISIT_CLICKS - length:
                        follower[member], overlap[other], free[at] = other, len(tail), at + 1
                        break
                    at += 1
                entry += 1
            member = follower[member]
    return follower, overlap


@kernel
def _next_free(free: Ints, at: int) -> int:
    while free[at] != at:
        free[at] = free[free[at]]
        at = free[at]
    return at


@kernel
def _gain(
    page: Ints,
    bounds: Ints,
    follower: Ints,
    overlap: Ints,
    route: int,
    shared: int,
    chain_of: Ints,
    chain: int,
) -> int:
    """How many pages `route` and its followers would add to the chain; 0 if they make a loop."""
    gain = 0
    while route >= 0:
        for added in page[bounds[route] + shared : bounds[route + 1]]:
            if chain_of[added] == chain:
                return 0
            gain += 1
        route = follower[route]
        shared = overlap[route]
    return gain


@kernel
def _lay_out(lengths: Ints, follower: Ints, overlap: Ints) -> tuple[Ints, Ints]:
    """The bounds of the chains, and where each route starts in them."""
    heads = np.flatnonzero(overlap == 0)
    bounds, start = np.zeros(len(heads) + 1, np.int64), np.empty(len(lengths), np.int64)
    for chain, route in enumerate(heads):
        stop = bounds[chain]
        while route >= 0:
            start[route] = stop - overlap[route]
            stop = start[route] + lengths[route]
            route = follower[route]
        bounds[chain + 1] = stop
    return bounds, start
