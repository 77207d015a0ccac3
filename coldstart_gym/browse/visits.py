"""Anonymous visits: which pages were opened, in what order, and for how long."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.digests import text_digests
from coldstart_gym.browse.urls import number_pages

Measure: TypeAlias = Literal["time", "rating", "none"]

MAX_VISIT_CLICKS = 1000
MAX_VALUE = 1e12
EARLIEST_DATE = 10**11  # 1973 in milliseconds; smaller times only number the rows of a log without dates


@dataclass(frozen=True, eq=False)
class Visits:
    """Visits in the order in which they began.

    Attributes:
        pages: [pages] names.
        bounds: [visits + 1]; visit `v` is the clicks `bounds[v]:bounds[v + 1]`.
        page: [clicks] positions in `pages`. A back click is the page that it returned to.
        time: [clicks] milliseconds since 1970, UTC.
        value: [clicks] seconds spent on the page, or its rating; NaN where unknown.
        measure: which of the two `value` holds.
        profile: [visits, 3] codes of age band, gender and job; None without demographics.
        origin: where the clicks came from, shown beside every result.
        notes: what the reader dropped or assumed, a sentence each.
        visitor: [clicks] a digest of the visitor's id; None if each visit is by another visitor.
        from_log: whether the clicks were read from a log, and so may turn up again in another.
    """

    pages: tuple[str, ...]
    bounds: Ints
    page: Ints
    time: Ints
    value: Floats
    measure: Measure
    profile: Ints | None = None
    origin: str = "paths given in Python"
    notes: tuple[str, ...] = ()
    visitor: Keys | None = None
    from_log: bool = False

    @classmethod
    def from_paths(
        cls,
        paths: Iterable[Sequence[str]],
        values: Iterable[Sequence[float]] | None = None,
        *,
        measure: Measure = "time",
        visitors: Iterable[object] | None = None,
    ) -> "Visits":
        """One visit for each list of page names, oldest first.

        Args:
            paths: The pages of each visit.
            values: For each path, the dwell time or rating of each click.
            measure: Which of the two `values` holds.
            visitors: For each path, an id of its visitor. By default every path is another visitor's.
        """
        paths = list(paths)
        if any(isinstance(path, str) for path in paths):
            raise InputError("each path must be a list of page names, not one string")
        lengths = [len(path) for path in paths]
        visit = np.repeat(np.arange(len(paths)), lengths)
        pages, page = number_pages(name for path in paths for name in path)

        if values is None:
            value = np.full(len(page), np.nan)
            measure = "none"
        else:
            values = list(values)
            if [len(row) for row in values] != lengths:
                raise InputError("`values` must hold one number for each click of each path")
            value = np.array([number for row in values for number in row], float)

        visitor = None
        if visitors is not None:
            digests = text_digests(map(str, visitors))
            if len(digests) != len(paths):
                raise InputError("`visitors` must hold one id for each path")
            visitor = digests[visit]
        return cls(pages, visit_bounds(np.diff(visit) != 0), page, visit, value, measure, visitor=visitor)

    def __post_init__(self) -> None:
        if not len(self.page):
            object.__setattr__(self, "bounds", np.zeros(1, np.int64))
        elif (
            not self.bounds[-1] == len(self.page) == len(self.time) == len(self.value)
            or self.bounds[0] != 0
            or self.lengths.min() < 1
            or not 0 <= self.page.min() <= self.page.max() < len(self.pages)
        ):
            raise InputError("the arrays of these visits do not fit together; see `Visits`")
        if ((self.value < 0) | (self.value > MAX_VALUE)).any():
            raise InputError(f"dwell times and ratings must lie from 0 to {MAX_VALUE:.0e}; check their column")

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __repr__(self) -> str:
        return f"<{len(self):,} visits, {len(self.page):,} clicks, from {self.origin}>"

    @property
    def lengths(self) -> Ints:
        """[visits] clicks in each."""
        return np.diff(self.bounds)

    @property
    def visit(self) -> Ints:
        """[clicks] the visit of each."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def began(self) -> Ints:
        """[visits] the time of the first click."""
        return self.time[self.bounds[:-1]]

    @property
    def ended(self) -> Ints:
        """[visits] the time of the last click."""
        return self.time[self.bounds[1:] - 1]

    @property
    def has_dates(self) -> bool:
        """Whether the times are real ones, rather than row numbers."""
        return bool((self.time >= EARLIEST_DATE).any())

    def paths(self) -> list[list[str]]:
        """Each visit as a list of page names."""
        names = [self.pages[page] for page in self.page]
        return [names[start:stop] for start, stop in pairwise(self.bounds)]

    def first_opened(self) -> Flags:
        """[clicks] whether the click is its visit's first on that page."""
        _, first_clicks = np.unique(self.visit * len(self.pages) + self.page, return_index=True)
        is_first = np.zeros(len(self.page), bool)
        is_first[first_clicks] = True
        return is_first

    def compacted(self) -> "Visits":
        """The same visits, with only the pages that they opened."""
        is_opened = np.bincount(self.page) > 0
        position = np.cumsum(is_opened) - 1
        pages = tuple(self.pages[page] for page in np.flatnonzero(is_opened))
        return replace(self, pages=pages, page=position[self.page])

    def select(self, chosen: Flags) -> "Visits":
        """The visits flagged in `chosen` [visits]."""
        visit = np.flatnonzero(chosen)
        lengths = self.bounds[visit + 1] - self.bounds[visit]
        return self._part(spans(self.bounds[visit], lengths), bounds_of(lengths), visit)

    def select_clicks(self, chosen: Flags) -> "Visits":
        """The clicks flagged in `chosen` [clicks].

        A visit is cut where a click is left out: joining its neighbours would invent a step.
        """
        kept = np.flatnonzero(chosen)
        visit = self.visit[kept]
        bounds = visit_bounds((np.diff(visit) != 0) | (np.diff(kept) != 1))[: len(kept) + 1]
        return self._part(kept, bounds, visit[bounds[:-1]])

    def _part(self, kept: Ints, bounds: Ints, visit: Ints) -> "Visits":
        """The clicks `kept`, cut at `bounds` into visits that were (parts of) `visit`."""
        return replace(
            self,
            bounds=bounds,
            page=self.page[kept],
            time=self.time[kept],
            value=self.value[kept],
            profile=None if self.profile is None else self.profile[visit],
            visitor=None if self.visitor is None else self.visitor[kept],
        )


def visit_bounds(breaks: Flags) -> Ints:
    """Bounds [visits + 1] from a flag between each two clicks; overlong visits are cut up."""
    starts = np.flatnonzero(np.append(True, breaks))
    clicks = len(breaks) + 1
    place_in_visit = np.arange(clicks) - np.repeat(starts, np.diff(starts, append=clicks))
    return np.append(np.flatnonzero(place_in_visit % MAX_VISIT_CLICKS == 0), clicks)


def bounds_of(lengths: Ints) -> Ints:
    """[runs + 1] where runs of these lengths start and stop when laid end to end."""
    return np.append(0, np.cumsum(lengths))


def spans(start: Ints, length: Ints) -> Ints:
    """The ranges `start[i] : start[i] + length[i]`, end to end."""
    shift: Ints = np.repeat(start - bounds_of(length)[:-1], length)
    return shift + np.arange(len(shift))
