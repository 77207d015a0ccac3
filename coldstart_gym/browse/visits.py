"""Anonymous visits: which pages were opened, in what order, and for how long."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.urls import page_name

Measure: TypeAlias = Literal["time", "rating", "none"]

MAX_VISIT_CLICKS = 1000
MAX_VALUE = 1e12


@dataclass(frozen=True, eq=False)
class Visits:
    """Visits in the order in which they began. Nothing here identifies a visitor.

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

    @classmethod
    def from_paths(
        cls,
        paths: Iterable[Sequence[str]],
        values: Iterable[Sequence[float]] | None = None,
        *,
        measure: Measure = "time",
    ) -> "Visits":
        """One visit for each list of page names, oldest first, with a value for each click."""
        paths = list(paths)
        if any(isinstance(path, str) for path in paths):
            raise InputError("each path must be a list of page names, not one string")
        lengths = [len(path) for path in paths]
        if values is None:
            value, measure = np.full(sum(lengths), np.nan), "none"
        else:
            values = list(values)
            if [len(row) for row in values] != lengths:
                raise InputError("`values` must hold one number for each click of each path")
            value = np.array([number for row in values for number in row], float)
        pages, page = number_pages([name for path in paths for name in path])
        visit = np.repeat(np.arange(len(paths)), lengths)
        return cls(pages, visit_bounds(np.diff(visit) != 0), page, visit, value, measure)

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

    def paths(self) -> list[list[str]]:
        """Each visit as a list of page names."""
        names = [self.pages[page] for page in self.page]
        return [names[a:b] for a, b in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    def first_opened(self) -> Flags:
        """[clicks] whether the click is its visit's first on that page."""
        first = np.zeros(len(self.page), bool)
        first[np.unique(self.visit * len(self.pages) + self.page, return_index=True)[1]] = True
        return first

    def select(self, chosen: Flags) -> "Visits":
        """The visits flagged in `chosen` [visits]."""
        return self.select_clicks(np.repeat(chosen, self.lengths))

    def select_clicks(self, chosen: Flags) -> "Visits":
        """The clicks flagged in `chosen` [clicks].

        A visit is cut where a click is left out: joining its neighbours would invent a step.
        """
        kept = np.flatnonzero(chosen)
        visit = self.visit[kept]
        bounds = visit_bounds((np.diff(visit) != 0) | (np.diff(kept) != 1))[: len(kept) + 1]
        return replace(
            self,
            bounds=bounds,
            page=self.page[kept],
            time=self.time[kept],
            value=self.value[kept],
            profile=None if self.profile is None else self.profile[visit[bounds[:-1]]],
        )


def number_pages(names: Iterable[str]) -> tuple[tuple[str, ...], Ints]:
    """The distinct pages in sorted order, and each name's position among them."""
    names = list(names)
    cleaned = {name: page_name(str(name)) for name in set(names)}
    pages = tuple(sorted(set(cleaned.values())))
    position = {page: index for index, page in enumerate(pages)}
    return pages, np.array([position[cleaned[name]] for name in names], np.int64)


def visit_bounds(breaks: Flags) -> Ints:
    """Bounds [visits + 1] from a flag between each two clicks; overlong visits are cut up."""
    starts = np.flatnonzero(np.r_[True, breaks])
    clicks = len(breaks) + 1
    offset = np.arange(clicks) - np.repeat(starts, np.diff(starts, append=clicks))
    return np.append(np.flatnonzero(offset % MAX_VISIT_CLICKS == 0), clicks)


def spans(start: Ints, length: Ints) -> Ints:
    """The ranges `start[i] : start[i] + length[i]`, end to end."""
    shift: Ints = np.repeat(start - (np.cumsum(length) - length), length)
    return shift + np.arange(len(shift))
