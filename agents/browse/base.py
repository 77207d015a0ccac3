"""What a click-stream agent is: a batched function from paths to ranked pages."""

from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.visits import Visits, spans

# For each keyword of an agent's constructor, the values to try. A replay tunes any agent that has one as `GRID`.
Grid: TypeAlias = dict[str, tuple[object, ...]]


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
        excluded: [excluded] pages that no path may be offered.
    """

    page: Ints
    start: Ints
    stop: Ints
    profile: Ints | None = None
    excluded: Ints | None = None

    @classmethod
    def single(cls, page: Ints, excluded: Ints | None = None) -> "Paths":
        """One path."""
        return cls(page, np.zeros(1, np.int64), np.array([len(page)]), excluded=excluded)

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
        path = np.repeat(np.arange(len(self)), lengths)
        is_known = page >= 0
        return path[is_known], page[is_known]


class PageAgent(Protocol):
    """Built once from what has been learned, and never changed by a recommendation."""

    def rank(self, paths: Paths, count: int) -> Ints:
        """[paths, count] pages that are not on the path, best first, padded with -1."""
        ...
