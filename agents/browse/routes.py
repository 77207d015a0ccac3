"""The integrated route profile: paths absorbed into longer ones, then joined end to end.

Both steps read a sorted list of all suffixes. In it, whatever begins with a given run of pages
comes straight after that run, so no step compares every pair of routes.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.browse import forward, route_kernels
from coldstart_gym.agents.browse.pairs import Pairs, pair_key
from coldstart_gym.browse.visits import Visits, spans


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
        paths = forward.forward_paths(visits)
        histogram = self.histogram
        kept = np.ones(len(paths.bounds) - 1, bool)
        if visits.measure != "none":
            values = forward.significance(paths, thresholds)
            kept, histogram = forward.without_extremes(values, histogram)
        bounds, entries = forward.select_paths(paths.bounds, kept)
        weight = np.ones(len(entries))
        weight[bounds[:-1]] = 0
        together = Routes(
            np.append(self.bounds, len(self.page) + bounds[1:]),
            np.append(self.page, paths.page[entries]),
            np.append(self.weight, weight),
            histogram,
        )
        return together.absorbed().integrated()

    def sorted_suffixes(self) -> Ints:
        """[entries] in the dictionary order of what follows each, by prefix doubling.

        Of equal suffixes, whole routes come first.
        """
        entry = np.arange(len(self.page))
        end = self.end
        rank = self.page  # of each suffix, by its first `width` pages
        width = 1
        distinct = 0
        while True:
            ahead = np.where(entry + width < end, rank.take(entry + width, mode="clip") + 1, 0)
            keys, rank = np.unique(rank << 32 | ahead, return_inverse=True)
            if len(keys) == distinct:
                starts_inside_route = entry != self.bounds[self.route]
                return np.lexsort((starts_inside_route, rank))
            width *= 2
            distinct = len(keys)

    def absorbed(self) -> "Routes":
        """Without the routes that run unbroken inside another, which gains their weights."""
        order = self.sorted_suffixes()
        following = np.full(len(order), -1)
        following[order[:-1]] = order[1:]
        weight = self.weight.copy()
        shortest_first = np.argsort(np.diff(self.bounds), stable=True)
        kept = route_kernels.absorb(self.page, self.bounds, self.end, following, shortest_first, weight)
        bounds, entries = forward.select_paths(self.bounds, kept)
        return replace(self, bounds=bounds, page=self.page[entries], weight=weight[entries])

    def integrated(self) -> "Routes":
        """With routes joined wherever one ends as another begins and no page would repeat.

        Heavier routes choose first, and take the longest overlap. A route follows at most one
        other, so the profile never grows and cycles in the site cannot keep it going.
        """
        if not len(self):
            return self
        order = self.sorted_suffixes()
        route = self.route
        lengths = np.diff(self.bounds)
        is_whole = order == self.bounds[route[order]]
        place = np.empty(len(order), np.int64)
        place[order] = np.cumsum(is_whole)
        heaviest_first = np.argsort(-np.maximum.reduceat(self.weight, self.bounds[:-1]), stable=True)
        by_name = route[order[is_whole]]
        follower, overlap = route_kernels.join(self.page, self.bounds, by_name, place, heaviest_first)
        bounds, start = route_kernels.lay_out(lengths, follower, overlap)
        entries = spans(start, lengths)
        page = np.empty(bounds[-1], np.int64)
        page[entries] = self.page
        weight = np.zeros(len(page))
        np.add.at(weight, entries, self.weight)
        return replace(self, bounds=bounds, page=page, weight=weight)
