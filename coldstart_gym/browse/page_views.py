"""Which requests to a web server are a person opening a page."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Keys
from coldstart_gym._util.errors import InputError, require
from coldstart_gym.browse.digests import text_digests
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.urls import is_asset, number_pages, page_name
from coldstart_gym.browse.visits import Measure
from coldstart_gym.data.tables.reader import Ids

MAX_AGENT = 500  # characters of a user agent that are searched
MAX_SECONDS = 253_402_300_800  # the end of the year 9999
OTHER_METHODS = {"HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "PROPFIND"}
# What logs write in the visitor column for somebody who has not signed in.
NO_VISITOR = {"-", "0", "-1", "anonymous", "guest", "(not set)", "null", "none", "unknown"}


def page_views(ids: dict[str, Ids], seconds: Floats, value: Floats, measure: Measure, notes: tuple[str, ...]) -> Clicks:
    """Keep the rows that are page views, and add a note of how many went for each reason.

    Args:
        ids: The columns `visit` and `page`, and any of `visitor`, `status`, `method` and `agent`.
        seconds: [rows] since 1970.
        value: [rows] dwell seconds or ratings.
        measure: Which of the two.
        notes: What the reader has to say so far.
    """
    kept = np.ones(len(seconds), bool)
    dropped = []
    for reason, flags in _reasons_to_drop(ids, seconds).items():
        if count := np.count_nonzero(kept & flags):
            dropped.append(f"{count:,} {reason}")
        kept &= ~flags
    if dropped:
        notes += (f"dropped of {len(kept):,} rows: {', '.join(dropped)}",)
    if (np.abs(seconds[kept]) > MAX_SECONDS).any():
        raise InputError("a time in the log lies beyond the year 9999; check the time column")

    addresses, address = np.unique(ids["page"].codes[kept], return_inverse=True)
    pages, page_of_address = number_pages(ids["page"].values[addresses])
    if len(pages) < len(addresses):
        notes += (f"{len(addresses):,} addresses are {len(pages):,} pages, spelling and incidental parameters aside",)
    return Clicks(
        pages=pages,
        sessions=tuple(map(str, ids["visit"].values)),
        page=page_of_address[address],
        session=ids["visit"].codes[kept].astype(np.int64),
        visitor=visitor_digests(ids["visit"], ids.get("visitor"))[kept],
        time=np.rint(seconds[kept] * 1000).astype(np.int64),
        value=value[kept],
        measure=measure,
        notes=notes,
    )


def visitor_digests(visit: Ids, visitor: Ids | None) -> Keys:
    """[rows] a digest of each row's visitor. Where the log names none, the visit's id stands in."""
    if visitor is None:
        return _cell_digests(visit, np.ones(len(visit.codes), bool))
    is_named = _rows_where(visitor, lambda name: name.casefold() not in NO_VISITOR)
    return np.where(is_named, _cell_digests(visitor, is_named), _cell_digests(visit, ~is_named))


def _cell_digests(column: Ids, is_wanted: Flags) -> Keys:
    """[rows] a digest of the cell, at least in the wanted rows. A blank one, whose code is -1, has 0."""
    used = np.flatnonzero(np.bincount(column.codes[is_wanted & (column.codes >= 0)]))
    digests = np.zeros(len(column.values) + 1, np.uint64)
    digests[used] = text_digests(map(str, column.values[used]))
    return digests[column.codes]


def _reasons_to_drop(ids: dict[str, Ids], seconds: Floats) -> dict[str, Flags]:
    """For each reason, [rows] whether it applies."""

    def where(role: str, test: Callable[[str], bool]) -> Flags:
        return _rows_where(ids[role], test) if role in ids else np.zeros(len(seconds), bool)

    session = ids["visit"].codes
    fetched_robots_txt = session[where("page", lambda page: page_name(page).endswith("/robots.txt"))]
    return {
        "without a visitor, page or time": (session < 0) | (ids["page"].codes < 0) | np.isnan(seconds),
        "from robots": where("agent", _is_robot) | np.isin(session, fetched_robots_txt),
        "errors and redirects": where("status", _is_error_or_redirect),
        "not GET": where("method", lambda method: method.upper() in OTHER_METHODS),
        "assets": where("page", lambda page: is_asset(page_name(page))),
    }


def _rows_where(column: Ids, test: Callable[[str], bool]) -> Flags:
    """[rows] whether the cell passes the test. A blank one, whose code is -1, does not."""
    passes = [test(str(value)) for value in column.values]
    return np.array([*passes, False])[column.codes]


def _is_robot(agent: str) -> bool:
    return agent != "-" and bool(_robot_detector().is_crawler(agent[:MAX_AGENT]))


@cache
def _robot_detector() -> Any:
    return require("crawlerdetect", "logs").CrawlerDetect()


def _is_error_or_redirect(status: str) -> bool:
    """304 is a page from the browser's cache. Text that is no HTTP status says nothing."""
    return re.fullmatch(r"[1345]\d\d", status) is not None and status != "304"
