"""Running counts of pages and of steps between them, remembered over several spans at once."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.pairs import Pairs, Ranking, pair_key
from coldstart_gym.browse.visits import Visits

# In clicks, not hours: evidence then fades as fast as it is replaced, on a site of any size.
HALF_LIVES = np.array([np.inf, 300_000, 30_000, 3_000, 300])
SPANS = len(HALF_LIVES)
# Places in HALF_LIVES.
ALWAYS = 0
LATELY = 2
JUST_NOW = 3

WINDOW = 5  # pages this far apart in a visit count as near each other
NEAR_SPANS = [ALWAYS, LATELY]
YOUNG_AGE = 3_600_000  # an hour in milliseconds
SETTLING_TIME = 3 * YOUNG_AGE  # so early in the logs, a first click says that a page is rare, and not that it is new
MIN_THRESHOLD = 1e-3  # of the site's mean; equation 13 divides by a threshold


@dataclass(frozen=True, eq=False)
class Traffic:
    """Counts that add up log by log. Each counts a page once in a visit.

    Attributes:
        clicks: how many have been counted; the clock by which counts fade.
        last_time: the time of the latest click, in milliseconds; 0 without dates.
        opened: [pages, spans] visits that opened the page.
        arrivals: [pages, spans] the same, without those that entered the site there.
        first_seen: [pages] the clock at the page's first click.
        first_time: [pages] the time of that click; 0 where it is unknown.
        spent: [pages] summed dwell time or rating.
        measured: [pages] visits in that sum.
        steps: (active page, next unseen page) -> [spans].
        turns: ((previous page, active page), next unseen page) -> [1].
        near: (page, another) -> [4]: the other came later, then earlier, over `NEAR_SPANS`.
    """

    clicks: int = 0
    last_time: int = 0
    opened: Floats = field(default_factory=lambda: np.zeros((0, SPANS)))
    arrivals: Floats = field(default_factory=lambda: np.zeros((0, SPANS)))
    first_seen: Floats = field(default_factory=lambda: np.zeros(0))
    first_time: Floats = field(default_factory=lambda: np.zeros(0))
    spent: Floats = field(default_factory=lambda: np.zeros(0))
    measured: Floats = field(default_factory=lambda: np.zeros(0))
    steps: Pairs = field(default_factory=lambda: Pairs.empty(SPANS))
    turns: Pairs = field(default_factory=lambda: Pairs.empty(1))
    near: Pairs = field(default_factory=lambda: Pairs.empty(2 * len(NEAR_SPANS)))

    @property
    def pages(self) -> int:
        """How many pages are known, visited or not."""
        return len(self.opened)

    @cached_property
    def is_new(self) -> Flags:
        """[pages] whether nobody has visited the page."""
        return np.equal(self.opened[:, ALWAYS], 0)

    def youth(self) -> Floats:
        """[pages] 1 for a page whose first click is the latest one, falling to 0 for a page that is an hour old."""
        logs_began = self.first_time[~self.is_new].min(initial=self.last_time)
        appeared_later = self.first_time > logs_began + SETTLING_TIME
        age = self.last_time - self.first_time
        return np.where(appeared_later, np.clip(1 - age / YOUNG_AGE, 0, 1), 0)

    def popular(self) -> Ranking:
        """The visited pages, most visited first."""
        return Ranking.single(self.opened[:, ALWAYS])

    def thresholds(self) -> Floats:
        """[pages] equation 11: the mean time that a visit spends on the page, or its mean rating.

        A page that was never timed takes the site's mean, and every page 1 if nothing was.
        """
        if not self.spent.any():
            return np.ones(self.pages)
        site_mean = self.spent.sum() / self.measured.sum()
        mean = np.where(self.measured > 0, self.spent / np.maximum(self.measured, 1), site_mean)
        return np.asarray(np.maximum(mean, MIN_THRESHOLD * site_mean))

    def updated(self, visits: Visits) -> "Traffic":
        """These counts plus `visits`, whose pages are the known ones and possibly more."""
        pages = len(visits.pages)
        clicks = len(visits.page)
        clock = np.empty(clicks)
        clock[np.argsort(visits.time, stable=True)] = np.arange(1, clicks + 1)
        fade = 0.5 ** (clicks / HALF_LIVES)  # [spans] on the old counts
        weight = 0.5 ** ((clicks - clock)[:, None] / HALF_LIVES)  # [clicks, spans]

        def page_counts(chosen: Ints) -> Floats:
            return np.column_stack([np.bincount(visits.page[chosen], span, pages) for span in weight[chosen].T])

        first_opened = np.flatnonzero(visits.first_opened())
        near = _near(visits.page[first_opened], visits.visit[first_opened], weight[first_opened][:, NEAR_SPANS])
        paths = Paths.before_steps(visits)
        active, previous = paths.latest(2).T
        target = visits.page[paths.stop]
        steps = Pairs.summed(pair_key(active, target), weight[paths.stop])
        turns = Pairs.summed(pair_key(pair_key(previous, active), target)[previous >= 0])
        values = page_values(visits)

        is_old = _grown(self.opened[:, ALWAYS], pages) > 0
        time = visits.time if visits.has_dates else np.zeros(clicks)
        first_clock = _least_by_page(clock, visits, otherwise=clicks)
        first_time = _least_by_page(time, visits, otherwise=0)
        return Traffic(
            clicks=self.clicks + clicks,
            last_time=int(time.max(initial=self.last_time)),
            opened=_grown(self.opened, pages) * fade + page_counts(first_opened),
            arrivals=_grown(self.arrivals, pages) * fade + page_counts(paths.stop),
            first_seen=np.where(is_old, _grown(self.first_seen, pages), self.clicks + first_clock),
            first_time=np.where(is_old, _grown(self.first_time, pages), np.maximum(first_time, 0)),
            spent=_grown(self.spent, pages) + np.bincount(values.columns, values.values[:, 0], pages),
            measured=_grown(self.measured, pages) + np.bincount(values.columns, minlength=pages),
            steps=self.steps.scaled(fade) + steps,
            turns=self.turns + turns,
            near=self.near.scaled(np.tile(fade[NEAR_SPANS], 2)) + near,
        )

    def without(self, is_hidden: Flags) -> "Traffic":
        """The counts as if nobody had visited the pages flagged in `is_hidden` [pages]."""

        def pruned(pairs: Pairs) -> Pairs:
            return pairs.select(~is_hidden[pairs.rows] & ~is_hidden[pairs.columns])

        return replace(
            self,
            opened=np.where(is_hidden[:, None], 0, self.opened),
            arrivals=np.where(is_hidden[:, None], 0, self.arrivals),
            first_seen=np.where(is_hidden, self.clicks, self.first_seen),
            first_time=np.where(is_hidden, 0, self.first_time),
            spent=np.where(is_hidden, 0, self.spent),
            measured=np.where(is_hidden, 0, self.measured),
            steps=pruned(self.steps),
            turns=self.turns.select(~is_hidden[self.turns.columns]),
            near=pruned(self.near),
        )


def page_values(visits: Visits) -> Pairs:
    """(visit, page) -> the time that the visit spent on the page, or its rating, where known."""
    is_known = np.isfinite(visits.value)
    keys = pair_key(visits.visit, visits.page)[is_known]
    totals = Pairs.summed(keys, visits.value[is_known])
    if visits.measure == "rating":
        return Pairs(totals.keys, totals.values / Pairs.summed(keys).values)
    return totals


def _grown(values: Floats, pages: int) -> Floats:
    """With zeros for the pages that have been added."""
    return np.concatenate([values, np.zeros((pages - len(values), *values.shape[1:]))])


def _least_by_page(values: Floats | Ints, visits: Visits, otherwise: float) -> Floats:
    """[pages] the least of `values` [clicks] on each page, and `otherwise` for a page without a click."""
    least = np.full(len(visits.pages), np.inf)
    np.minimum.at(least, visits.page, values.astype(np.float64))
    return np.where(np.isfinite(least), least, otherwise)


def _near(page: Ints, visit: Ints, weight: Floats) -> Pairs:
    """Count pages `d` apart in a visit with weight 1 / d, in both directions."""
    keys = []
    values = []
    for distance in range(1, WINDOW + 1):
        early = np.flatnonzero(visit[:-distance] == visit[distance:])
        keys.append(pair_key(page[early], page[early + distance]))
        values.append(weight[early + distance] / distance)
    later = Pairs.summed(np.concatenate(keys), np.concatenate(values))
    zeros = np.zeros_like(later.values)
    return Pairs.summed(
        np.append(later.keys, pair_key(later.columns, later.rows)),
        np.block([[later.values, zeros], [zeros, later.values]]),
    )
