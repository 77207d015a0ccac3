"""Running counts of pages and of steps between them, remembered over several spans at once."""

from dataclasses import dataclass, field, replace

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.pairs import Pairs, Ranking, pair_key
from coldstart_gym.browse.visits import Visits

# In clicks, not hours: evidence then fades as fast as it is replaced, on a site of any size.
HALF_LIVES = np.array([np.inf, 300_000, 30_000, 3_000, 300])
SPANS = len(HALF_LIVES)
ALWAYS, LATELY, JUST_NOW = 0, 2, 3  # places in HALF_LIVES
WINDOW = 5  # pages this far apart in a visit count as near each other
NEAR_SPANS = [ALWAYS, LATELY]


@dataclass(frozen=True, eq=False)
class Traffic:
    """Counts that add up log by log. Each counts a page once in a visit.

    Attributes:
        clicks: how many have been counted; the clock by which counts fade.
        opened: [pages, spans] visits that opened the page.
        arrivals: [pages, spans] the same, without those that entered the site there.
        first_seen: [pages] the clock at the page's first click.
        spent: [pages] summed dwell time or rating.
        measured: [pages] visits in that sum.
        steps: (active page, next unseen page) -> [spans].
        turns: ((previous page, active page), next unseen page) -> [1].
        near: (page, another) -> [4]: the other came later, then earlier, over `NEAR_SPANS`.
    """

    clicks: int = 0
    opened: Floats = field(default_factory=lambda: np.zeros((0, SPANS)))
    arrivals: Floats = field(default_factory=lambda: np.zeros((0, SPANS)))
    first_seen: Floats = field(default_factory=lambda: np.zeros(0))
    spent: Floats = field(default_factory=lambda: np.zeros(0))
    measured: Floats = field(default_factory=lambda: np.zeros(0))
    steps: Pairs = field(default_factory=lambda: Pairs.empty(SPANS))
    turns: Pairs = field(default_factory=lambda: Pairs.empty(1))
    near: Pairs = field(default_factory=lambda: Pairs.empty(4))

    @property
    def pages(self) -> int:
        """How many pages are known, visited or not."""
        return len(self.opened)

    @property
    def is_new(self) -> Flags:
        """[pages] whether nobody has visited the page."""
        return np.equal(self.opened[:, ALWAYS], 0)

    def popular(self) -> Ranking:
        """The visited pages, most visited first."""
        return Ranking.single(self.opened[:, ALWAYS])

    def thresholds(self) -> Floats:
        """[pages] equation 11: the mean time that a visit spends on the page, or its mean rating.

        A page that was never timed takes the site's mean, and every page 1 if nothing was.
        """
        if not self.spent.any():
            return np.ones(self.pages)
        usual = self.spent.sum() / self.measured.sum()
        mean = np.where(self.measured > 0, self.spent / np.maximum(self.measured, 1), usual)
        return np.asarray(np.maximum(mean, usual / 1000))  # equation 13 divides by it

    def updated(self, visits: Visits) -> "Traffic":
        """These counts plus `visits`, whose pages are the known ones and possibly more."""
        pages, clicks = len(visits.pages), len(visits.page)
        clock = np.empty(clicks)
        clock[np.argsort(visits.time, kind="stable")] = np.arange(1, clicks + 1)
        fade = 0.5 ** (clicks / HALF_LIVES)
        weight = 0.5 ** ((clicks - clock)[:, None] / HALF_LIVES)

        def grown(old: Floats) -> Floats:
            return np.concatenate([old, np.zeros((pages - len(old), *old.shape[1:]))])

        def per_page(chosen: Ints) -> Floats:
            page = visits.page[chosen]
            return np.column_stack([np.bincount(page, w, pages) for w in weight[chosen].T])

        first = np.flatnonzero(visits.first_opened())
        paths = Paths.before_steps(visits)
        active, previous = paths.latest(2).T
        target = visits.page[paths.stop]
        turns = pair_key(pair_key(previous, active), target)[previous >= 0]
        steps = Pairs.summed(pair_key(active, target), weight[paths.stop])
        near = _near(visits.page[first], visits.visit[first], weight[first][:, NEAR_SPANS])
        first_seen = np.full(pages, np.inf)
        first_seen[: self.pages] = np.where(self.is_new, np.inf, self.first_seen)
        np.minimum.at(first_seen, visits.page, self.clicks + clock)
        spent, measured = _time_spent(visits)
        return Traffic(
            clicks=self.clicks + clicks,
            opened=grown(self.opened) * fade + per_page(first),
            arrivals=grown(self.arrivals) * fade + per_page(paths.stop),
            first_seen=np.minimum(first_seen, self.clicks + clicks),
            spent=grown(self.spent) + spent,
            measured=grown(self.measured) + measured,
            steps=_faded(self.steps, fade) + steps,
            turns=self.turns + Pairs.summed(turns),
            near=_faded(self.near, np.tile(fade[NEAR_SPANS], 2)) + near,
        )

    def without(self, hidden: Flags) -> "Traffic":
        """The counts as if nobody had visited the `hidden` [pages]."""

        def pruned(pairs: Pairs) -> Pairs:
            return pairs.select(~hidden[pairs.rows] & ~hidden[pairs.columns])

        return replace(
            self,
            opened=self.opened * ~hidden[:, None],
            arrivals=self.arrivals * ~hidden[:, None],
            first_seen=np.where(hidden, self.clicks, self.first_seen),
            spent=self.spent * ~hidden,
            measured=self.measured * ~hidden,
            steps=pruned(self.steps),
            turns=self.turns.select(~hidden[self.turns.columns]),
            near=pruned(self.near),
        )


def _faded(pairs: Pairs, fade: Floats) -> Pairs:
    return Pairs(pairs.keys, pairs.values * fade.astype(np.float32))


def _near(page: Ints, visit: Ints, weight: Floats) -> Pairs:
    """Count pages `d` apart in a visit with weight 1 / d, in both directions."""
    keys, values = [], []
    for distance in range(1, WINDOW + 1):
        early = np.flatnonzero(visit[:-distance] == visit[distance:])
        keys.append(pair_key(page[early], page[early + distance]))
        values.append(weight[early + distance] / distance)
    later = Pairs.summed(np.concatenate(keys), np.concatenate(values))
    blank = np.zeros_like(later.values)
    return Pairs.summed(
        np.r_[later.keys, pair_key(later.columns, later.rows)],
        np.block([[later.values, blank], [blank, later.values]]),
    )


def page_values(visits: Visits) -> Pairs:
    """(visit, page) -> the time that the visit spent on the page, or its rating, where known."""
    known = np.isfinite(visits.value)
    values = np.column_stack([visits.value, np.ones(len(known))])
    sums = Pairs.summed(pair_key(visits.visit, visits.page)[known], values[known])
    total, clicks = np.hsplit(sums.values, 2)
    return Pairs(sums.keys, total / clicks if visits.measure == "rating" else total.copy())


def _time_spent(visits: Visits) -> Floats:
    """[2, pages] the numerator and the denominator of equation 11."""
    cells, pages = page_values(visits), len(visits.pages)
    spent = np.bincount(cells.columns, cells.values[:, 0], pages)
    return np.array([spent, np.bincount(cells.columns, minlength=pages)], float)
