"""Which logs have been learned, so that one given again, or grown since, is not counted twice."""

import hashlib
from typing import NamedTuple

import numpy as np

from coldstart_gym.browse.visits import Visits

OPENING_CLICKS = 100
EARLIEST_DATE = 10**11  # 1973 in milliseconds; smaller times only number the rows of a log without dates


class Entry(NamedTuple):
    """A log, known by a digest of the times and pages of its first `opening` clicks, and the time of its last."""

    opening: int
    digest: str
    until: int


def entry_for(visits: Visits) -> Entry:
    """The entry that records these visits."""
    opening = min(OPENING_CLICKS, len(visits.page))
    return Entry(opening, _digest(visits, opening), int(visits.time.max()))


def unlearned(visits: Visits, ledger: tuple[Entry, ...]) -> Visits:
    """The visits without the clicks of any log in the ledger that they begin with."""
    digests: dict[int, str] = {}
    for opening, digest, until in ledger:
        if until < EARLIEST_DATE or not 0 < opening <= len(visits.page):
            continue
        if opening not in digests:
            digests[opening] = _digest(visits, opening)
        if digests[opening] == digest:
            visits, digests = visits.select_clicks(visits.time > until), {}
    return visits


def _digest(visits: Visits, opening: int) -> str:
    early = np.flatnonzero(visits.time <= np.partition(visits.time, opening - 1)[opening - 1])
    clicks = sorted((int(visits.time[click]), visits.pages[visits.page[click]]) for click in early)
    return hashlib.sha256(ascii(clicks[:opening]).encode()).hexdigest()
