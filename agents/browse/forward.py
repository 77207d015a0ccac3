"""The technique's first steps: maximal forward paths, their significance, and the extremes.

The paper leaves these open, and our readings are: the significance is taken for each forward path, the extremes are
the lowest and highest 2.5% of all significances so far, and a log without times loses no path. `Traffic.thresholds`
has equation 11.
"""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.browse.visits import Visits, bounds_of, spans

EXTREME_SHARE = 0.025  # of the paths, dropped at each end
# Significance is unbounded both ways, so its histogram is even in arcsinh.
SIGNIFICANCE_EDGES = np.sinh(np.linspace(-4, 16, 1001))


@dataclass(frozen=True, eq=False)
class ForwardPaths:
    """Loop-less paths; path `p` is the entries `bounds[p]:bounds[p + 1]`.

    Attributes:
        bounds: [paths + 1].
        page: [entries].
        value: [entries] dwell time or rating; NaN where unknown.
    """

    bounds: Ints
    page: Ints
    value: Floats


def forward_paths(visits: Visits) -> ForwardPaths:
    """Cut visits into maximal forward paths of two pages or more.

    Returning to a page ends a path, and the next one carries on from that page:
    A B C B D gives A B C and A B D.
    """
    parent, depth, is_tip, _ = _click_tree(visits.page, visits.bounds, len(visits.pages))
    tips = np.flatnonzero(is_tip & (depth > 1))
    bounds = bounds_of(depth[tips])
    clicks = _trace_back(parent, tips, bounds)
    return ForwardPaths(bounds, visits.page[clicks], visits.value[clicks])


def current_paths(paths: Paths, pages: int) -> tuple[Ints, Ints]:
    """The bounds [paths + 1] and pages of each visitor's current maximal path, the paper's CMP."""
    path, page = paths.clicks()
    parent, depth, _, top = _click_tree(page, path.searchsorted(np.arange(len(paths) + 1)), pages)
    bounds = bounds_of(np.append(depth, 0)[top])  # an empty path ends at -1, and so has the depth 0
    return bounds, page[_trace_back(parent, top, bounds)]


def significance(paths: ForwardPaths, thresholds: Floats) -> Floats:
    """[paths] equation 12: (total time - least threshold) / (greatest - least threshold).

    An unknown time counts as the page's threshold. Where all thresholds of a path are equal,
    the denominator is that threshold.
    """
    threshold = thresholds[paths.page]
    starts = paths.bounds[:-1]
    total = np.add.reduceat(np.where(np.isnan(paths.value), threshold, paths.value), starts)
    least = np.minimum.reduceat(threshold, starts)
    greatest = np.maximum.reduceat(threshold, starts)
    spread = np.where(np.isclose(greatest, least), greatest, greatest - least)
    return np.asarray((total - least) / spread)


def without_extremes(values: Floats, histogram: Ints) -> tuple[Flags, Ints]:
    """Flag the significances that lie in neither tail of all those seen so far.

    The histogram carries earlier logs, so that a small update is judged like a large one.
    Returns the flags [values] and the histogram with `values` added.
    """
    bins = np.searchsorted(SIGNIFICANCE_EDGES, values)
    histogram = histogram + np.bincount(bins, minlength=len(histogram))
    from_nearer_end = np.minimum(np.cumsum(histogram), np.cumsum(histogram[::-1])[::-1])
    return from_nearer_end[bins] > EXTREME_SHARE * histogram.sum(), histogram


def select_paths(bounds: Ints, chosen: Flags) -> tuple[Ints, Ints]:
    """The new bounds, and the entries to keep, when only the `chosen` [paths] remain."""
    lengths = np.diff(bounds)[chosen]
    return bounds_of(lengths), spans(bounds[:-1][chosen], lengths)


@kernel
def _click_tree(page: Ints, bounds: Ints, pages: int) -> tuple[Ints, Ints, Flags, Ints]:
    """Arrange each visit's forward clicks as a tree.

    Returns each click's parent, its depth and whether it is a leaf, and where each visit ends.
    """
    last = np.empty(len(bounds) - 1, np.int64)
    parent = np.full(len(page), -1)
    depth = np.zeros(len(page), np.int64)
    is_tip = np.zeros(len(page), np.bool_)
    opened_by = np.full(pages, -1)  # the click that put the page on the current path
    for visit in range(len(bounds) - 1):
        top = -1
        for click in range(bounds[visit], bounds[visit + 1]):
            earlier = opened_by[page[click]]
            if earlier >= bounds[visit]:
                while top != earlier:
                    opened_by[page[top]] = -1
                    top = parent[top]
                continue
            parent[click] = top
            depth[click] = 1
            is_tip[click] = True
            if top >= 0:
                depth[click] += depth[top]
                is_tip[top] = False
            opened_by[page[click]] = click
            top = click
        last[visit] = top
    return parent, depth, is_tip, last


@kernel
def _trace_back(parent: Ints, tips: Ints, bounds: Ints) -> Ints:
    clicks = np.empty(bounds[-1], np.int64)
    for path, click in enumerate(tips):
        for entry in range(bounds[path + 1] - 1, bounds[path] - 1, -1):
            clicks[entry] = click
            click = parent[click]
    return clicks
