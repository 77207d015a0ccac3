"""Which requests to a web server are a person opening a page."""

import re
from collections.abc import Callable

import numpy as np
from crawlerdetect import CrawlerDetect

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.urls import is_asset, page_name
from coldstart_gym.browse.visits import Measure, number_pages
from coldstart_gym.data.tables import Ids

MAX_AGENT = 500  # characters of a user agent that are searched
MAX_SECONDS = 253_402_300_800
OTHER_METHODS = {"HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "PROPFIND"}


def page_views(ids: dict[str, Ids], seconds: Floats, value: Floats, measure: Measure, notes: tuple[str, ...]) -> Clicks:
    """Keep the rows that are page views, and add a note of how many went for each reason.

    Args:
        ids: The columns `visit` and `page`, and any of `status`, `method` and `agent`.
        seconds: [rows] since 1970.
        value: [rows] dwell seconds or ratings.
        measure: Which of the two.
        notes: What the reader has to say so far.
    """

    def where(role: str, test: Callable[[str], bool]) -> Flags:
        if role not in ids:
            return np.zeros(len(seconds), bool)
        return np.array([*(test(str(text)) for text in ids[role].values), False])[ids[role].codes]

    visitor, detector = ids["visit"].codes, CrawlerDetect()
    asked_for_rules = where("page", lambda page: page_name(page).endswith("/robots.txt"))
    is_robot = where("agent", lambda agent: agent != "-" and detector.is_crawler(agent[:MAX_AGENT]))
    reasons = {
        "without a visitor, page or time": (visitor < 0) | (ids["page"].codes < 0) | np.isnan(seconds),
        "from robots": is_robot | np.isin(visitor, visitor[asked_for_rules]),
        "errors and redirects": where("status", _is_no_page),
        "not GET": where("method", lambda method: method.upper() in OTHER_METHODS),
        "assets": where("page", lambda page: is_asset(page_name(page))),
    }
    kept, dropped = np.ones(len(seconds), bool), []
    for reason, flags in reasons.items():
        if count := np.count_nonzero(kept & flags):
            dropped.append(f"{count:,} {reason}")
        kept &= ~flags
    if dropped:
        notes += (f"dropped of {len(kept):,} rows: {', '.join(dropped)}",)
    if (np.abs(seconds[kept]) > MAX_SECONDS).any():
        raise InputError("a time in the log lies beyond the year 9999; check the time column")

    used, code = np.unique(ids["page"].codes[kept], return_inverse=True)
    pages, page = number_pages(ids["page"].values[used])
    if len(pages) < len(used):
        notes += (f"{len(used):,} addresses are {len(pages):,} pages without their query strings",)
    time = np.rint(seconds[kept] * 1000).astype(np.int64)
    visitors = tuple(map(str, ids["visit"].values))
    return Clicks(pages, visitors, page[code], visitor[kept].astype(np.int64), time, value[kept], measure, notes)


def _is_no_page(status: str) -> bool:
    """304 is a page from the browser's cache. Text that is no HTTP status says nothing."""
    return re.fullmatch(r"[1345]\d\d", status) is not None and status != "304"
