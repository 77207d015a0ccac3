"""Which clicks have been learned, so that each counts once however the logs overlap."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Keys
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.browse.digests import click_digests
from coldstart_gym.browse.urls import without_query
from coldstart_gym.browse.visits import EARLIEST_DATE, Visits

# A log that was learned can still hold a few steps that were not: those of visits which ran over its ends.
MAX_UNLEARNED_STEPS = 0.05


class OldLog(NamedTuple):
    """All that a version 1 file kept of a log: a digest of its first `opening` clicks, and the time of its last."""

    opening: int
    digest: str
    until: int

    def is_start_of(self, visits: Visits) -> bool:
        """Whether these visits begin with the same clicks."""
        if not 0 < self.opening <= len(visits.page):
            return False
        last_time = np.partition(visits.time, self.opening - 1)[self.opening - 1]
        early = np.flatnonzero(visits.time <= last_time)
        clicks = sorted((int(visits.time[click]), without_query(visits.pages[visits.page[click]])) for click in early)
        return hashlib.sha256(ascii(clicks[: self.opening]).encode()).hexdigest() == self.digest


@dataclass(frozen=True, eq=False)
class Ledger:
    """The record of what has been learned.

    Attributes:
        clicks: [clicks] sorted digests.
        old_logs: The logs that were learned into a version 1 file, whose clicks have no digests.
    """

    clicks: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    old_logs: tuple[OldLog, ...] = ()

    def enter(self, visits: Visits, knowledge: Knowledge) -> tuple[Visits, "Ledger"]:
        """The clicks of `visits` that are not in `knowledge` yet, and the ledger with them added."""
        if not _can_recur(visits):
            return visits, self
        digests = _digests(visits)
        is_new = ~np.isin(digests, self.clicks, assume_unique=True)
        is_new &= ~self._is_in_old_logs(visits, is_new, knowledge)
        return visits.select_clicks(is_new), replace(self, clicks=np.sort(np.append(self.clicks, digests[is_new])))

    def surely_learned(self, visits: Visits) -> int:
        """How many of these clicks are known for certain to have been learned."""
        if not _can_recur(visits):
            return 0
        is_learned = np.isin(_digests(visits), self.clicks, assume_unique=True)
        for log in self.old_logs:
            if log.is_start_of(visits):
                is_learned |= visits.time <= log.until
        return int(is_learned.sum())

    def _is_in_old_logs(self, visits: Visits, has_no_digest: Flags, knowledge: Knowledge) -> Flags:
        """[clicks] whether a version 1 file had learned the click.

        Clicks up to the end of such a file's logs were learned, unless they come from another server or fill a gap.
        That shows in steps which the file has never counted.
        """
        is_learned = np.zeros(len(visits.page), bool)
        dated_logs = [log for log in self.old_logs if log.until >= EARLIEST_DATE]
        if not dated_logs or not visits.has_dates:
            return is_learned
        for log in dated_logs:
            if log.is_start_of(visits):
                is_learned |= visits.time <= log.until
        is_doubtful = has_no_digest & ~is_learned & (visits.time <= max(log.until for log in dated_logs))
        if is_doubtful.any() and _looks_learned(visits.select_clicks(is_doubtful), knowledge):
            is_learned |= is_doubtful
        return is_learned


def _can_recur(visits: Visits) -> bool:
    """Paths that were typed in Python are always new: two visitors may well take the same one."""
    return visits.from_log or visits.has_dates


def _digests(visits: Visits) -> Keys:
    visitor = np.zeros(len(visits.page), np.uint64) if visits.visitor is None else visits.visitor
    return click_digests(visits.pages, visits.page, visits.time, visitor)


def _looks_learned(visits: Visits, knowledge: Knowledge) -> bool:
    """Whether nearly all the steps of these visits have been counted; or, if they have none, all their pages."""
    position = knowledge.positions(map(without_query, visits.pages))  # as a version 1 file named them
    paths = Paths.before_steps(visits)
    if not len(paths):
        return bool((position[visits.page] >= 0).all())
    source = position[paths.active]
    target = position[visits.page[paths.stop]]
    counts = knowledge.traffic.steps.lookup(source[:, None], target[:, None])
    return bool(np.mean(counts.max(axis=0) == 0) <= MAX_UNLEARNED_STEPS)
