"""What a click-stream agent is: a batched function from paths to ranked pages."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.browse.pairs import Ranking
from coldstart_gym.browse.visits import Visits, spans


class MissingInputError(InputError):
    """An agent cannot run on this log; the message says what it needs."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Visits in progress. Path `q` is `page[start[q]:stop[q]]`, so that prefixes share memory.

    In a replay, what lies beyond `stop[q]` is the future of path `q`, which an agent must not read.

    Attributes:
        page: [clicks] positions among the pages that the agent knows; -1 for any other page.
        start, stop: [paths].
        profile: [paths, 3] the visitors' demographics, if known.
        barred: [barred] pages that no path may be offered.
    """

    page: Ints
    start: Ints
    stop: Ints
    profile: Ints | None = None
    barred: Ints | None = None

    @classmethod
    def single(cls, page: Ints, barred: Ints | None = None) -> "Paths":
        """One path."""
        return cls(page, np.zeros(1, np.int64), np.array([len(page)]), barred=barred)

    @classmethod
    def before_steps(cls, visits: Visits) -> "Paths":
        """The path before each click on a page that is new to its visit, entry pages aside.

        `page[stop]` is then what each visitor went on to open.
        """
        visit = visits.visit
        is_step = visits.first_opened()
        is_step[visits.bounds[:-1]] = False
        stop = np.flatnonzero(is_step)
        profile = None if visits.profile is None else visits.profile[visit[stop]]
        return cls(visits.page, visits.bounds[visit[stop]], stop, profile)

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: slice | Ints) -> "Paths":
        profile = None if self.profile is None else self.profile[chosen]
        return replace(self, start=self.start[chosen], stop=self.stop[chosen], profile=profile)

    @property
    def active(self) -> Ints:
        """[paths] the page that each visitor is on: the paper's active node."""
        return self.latest(1)[:, 0]

    def latest(self, count: int) -> Ints:
        """[paths, count] each path backwards from its active page, padded with -1."""
        at = self.stop[:, None] - 1 - np.arange(count)
        inside = at >= self.start[:, None]
        latest = np.full(at.shape, -1)
        latest[inside] = self.page[at[inside]]
        return latest

    def clicks(self) -> tuple[Ints, Ints]:
        """The path and the page of every click on a known page."""
        lengths = self.stop - self.start
        page = self.page[spans(self.start, lengths)]
        return np.repeat(np.arange(len(self)), lengths)[page >= 0], page[page >= 0]


class Agent(Protocol):
    """Built once from what has been learned, and never changed by a recommendation."""

    def rank(self, paths: Paths, count: int) -> Ints:
        """[paths, count] pages that are not on the path, best first, padded with -1."""
        ...


class Shortlist:
    """A list of distinct pages for each path, none of which its visitor has opened.

    Attributes:
        pages: [paths, size], padded with -1.
    """

    def __init__(self, paths: Paths, size: int, known: int) -> None:
        self.pages = np.full((len(paths), size), -1)
        self._paths = paths
        # One spare flag at the end takes the -1 of unknown pages and of empty places.
        self._barred = np.zeros(known + 1, bool)
        if paths.barred is not None:
            self._barred[paths.barred] = True

    def extend(self, ranking: Ranking, rows: Ints | None = None, most: int | None = None) -> None:
        """Add up to `most` more pages to each list from its row of the ranking (row 0)."""
        paths = self._paths
        first, last = ranking.span(np.zeros(len(paths), np.int64) if rows is None else rows)
        most = self.pages.shape[1] if most is None else most
        path = paths.page, paths.start, paths.stop
        _extend(self.pages, *path, ranking.pages, first, last, most, self._barred)

    def extend_by_score(self, score: Floats) -> None:
        """Fill each list with its pages of highest positive `score` [paths, pages]; clobbers it."""
        score[self._paths.clicks()] = 0
        score[:, self._barred[:-1]] = 0
        size = min(self.pages.shape[1], score.shape[1])
        best = np.argpartition(-score, size - 1, axis=1)[:, :size]
        path = np.arange(len(score))[:, None]
        best = best[path, np.lexsort((best, -score[path, best]))]
        kept = score[path, best] > 0
        self.extend(Ranking(np.nonzero(kept)[0], best[kept]), path[:, 0])


@kernel
def _extend(
    lists: Ints,
    page: Ints,
    start: Ints,
    stop: Ints,
    ranked: Ints,
    first: Ints,
    last: Ints,
    most: int,
    barred: Flags,
) -> None:
    held_by = np.zeros(len(barred), np.int32)  # the latest path, from 1, with the page
    for path, listed in enumerate(lists):
        if first[path] == last[path] or listed[-1] >= 0:
            continue
        for opened in page[start[path] : stop[path]]:
            held_by[opened] = path + 1
        size = 0
        while listed[size] >= 0:
            held_by[listed[size]] = path + 1
            size += 1
        full = min(size + most, len(listed))
        for candidate in ranked[first[path] : last[path]]:
            if size == full:
                break
            if held_by[candidate] != path + 1 and not barred[candidate]:
                listed[size] = candidate
                size += 1
