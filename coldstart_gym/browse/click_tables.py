"""A table with a click a row."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.page_views import page_views
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.visits import EARLIEST_DATE
from coldstart_gym.data.tables import names
from coldstart_gym.data.tables.reader import Column, read_table

# The usual headers, likeliest first.
VISITOR = (
    *names.USER,
    *("userpseudoid", "cookie", "remotehost", "remoteaddr", "clienthost", "clientip", "ip", "ipaddress"),
    "hashedipaddress",
)
SESSION = ("sessionid", "visitid", "session", "visit")
# `host` comes last, and never counts beside a session, since it may be the site's own name.
VISIT = (*SESSION, *VISITOR, "host")
PAGE = (
    *("page", "pageid", "url", "pageurl", "pagepath", "pagelocation", "uri", "requesturi", "requestpath"),
    *names.ITEM,
    "path",
)
TIME = ("timestamp", "time", "datetime", "ts", "eventtimestamp", "clicktime", "viewedat", "startutc", *names.TIME)
DWELL = ("dwell", "dwelltime", "dwellseconds", "timeonpage", "timespent")
STATUS = ("status", "statuscode", "httpstatus", "response", "responsecode", "downstreamstatus")
METHOD = ("method", "httpmethod", "requestmethod")
USER_AGENT = ("useragent", "httpuseragent", "requestuseragent", "ua")

_MOVIELENS_FILES = ("u.data", "ratings.dat")


class ColumnChoices(NamedTuple):
    """The columns that the user has named, each by its header or its number from 1."""

    visit: str | int | None = None
    visitor: str | int | None = None
    page: str | int | None = None
    time: str | int | None = None
    dwell: str | int | None = None
    rating: str | int | None = None


def read_click_table(
    source: Any, given: ColumnChoices, encoding: str, date_format: str | None, *, by_visitor: bool
) -> Clicks:
    """The page views of a table.

    A table with both a visit and a visitor column is cut into visits by the first, unless `by_visitor`.
    Without a header its columns are visitor, page and time, or MovieLens's user, item, rating and time.
    """
    is_movielens = isinstance(source, str | os.PathLike) and Path(source).name in _MOVIELENS_FILES
    columns = _columns(given, by_visitor=by_visitor, is_movielens=is_movielens)
    table = read_table(source, columns, encoding=encoding, date_format=date_format)
    seconds = table.numbers["time"]
    if table.header is None and given.time is None and not (1000 * seconds > EARLIEST_DATE).any():
        raise InputError(f"{table.name} has no header, and {table.found['time']} holds no dates; give --time NUMBER")

    role = "rating" if "rating" in table.numbers else "dwell"
    value = table.numbers.get(role, np.full(table.rows, np.nan))
    if (value < 0).any():
        raise InputError(
            f"{table.name}: {table.found[role]} holds {np.nanmin(value):g}, but a {role} cannot be negative; "
            "leave unknown values blank, and shift a scale to start at 0"
        )
    return page_views(table.ids, seconds, value, "rating" if role == "rating" else "time", table.notes)


def _columns(given: ColumnChoices, *, by_visitor: bool, is_movielens: bool) -> list[Column]:
    if given.dwell is not None and given.rating is not None:
        raise InputError("pages are weighed by dwell time or by rating; give --dwell or --rating, not both")
    columns = [
        Column("visit", (*VISITOR, *VISIT) if by_visitor else VISIT, position=0, given=given.visit),
        Column("page", PAGE, position=1, given=given.page),
        Column("time", TIME, "time", position=3 if is_movielens else 2, given=given.time),
        Column("status", STATUS, required=False),
        Column("method", METHOD, required=False),
        Column("agent", USER_AGENT, required=False),
    ]
    if given.visitor is None or given.visitor != given.visit:
        columns.append(Column("visitor", VISITOR, required=False, given=given.visitor))
    if given.rating is None:
        columns.append(Column("dwell", DWELL, "number", required=False, given=given.dwell))
    if given.dwell is None:
        position = 2 if is_movielens else None
        columns.append(
            Column("rating", ("rating", "stars"), "number", required=False, position=position, given=given.rating)
        )
    return columns
