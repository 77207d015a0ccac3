"""A table with a click a row."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.page_views import page_views
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.data import names
from coldstart_gym.data.tables import Column, read_table

VISITOR = (*names.USER, "host", "remotehost", "remoteaddr", "clientip", "ip", "ipaddress", "userpseudoid", "cookie")
VISIT = ("sessionid", "visitid", "session", "visit", *VISITOR)
PAGE = ("page", "pageid", "url", "pageurl", "pagepath", "pagelocation", "uri", "requesturi", *names.ITEM, "path")
TIME = (*names.TIME[:3], "ts", "eventtimestamp", "clicktime", "viewedat", *names.TIME[3:])
DWELL = ("dwell", "dwelltime", "dwellseconds", "timeonpage", "timespent")
_MOVIELENS = ("u.data", "ratings.dat")
_PLAUSIBLE_SECONDS = 1e8  # 1973; a column that never reaches it holds something else


def read_click_table(
    source: Any, given: Mapping[str, str | int | None], encoding: str, date_format: str | None, *, by_visitor: bool
) -> Clicks:
    """The page views of a table, with the columns that the user has `given` by role.

    A table with both a visit and a visitor column is read by visit, unless `by_visitor`.
    Without a header its columns are visitor, page and time, or MovieLens's user, item, rating and time.
    """
    if given["dwell"] is not None and given["rating"] is not None:
        raise InputError("pages are weighed by dwell time or by rating; give --dwell or --rating, not both")
    movielens = isinstance(source, str | os.PathLike) and Path(source).name in _MOVIELENS
    columns = [
        Column("visit", (*VISITOR, *VISIT) if by_visitor else VISIT, position=0, given=given["visit"]),
        Column("page", PAGE, position=1, given=given["page"]),
        Column("time", TIME, "time", position=3 if movielens else 2, given=given["time"]),
        Column("status", ("status", "statuscode", "httpstatus", "response", "responsecode"), required=False),
        Column("method", ("method", "httpmethod", "requestmethod"), required=False),
        Column("agent", ("useragent", "httpuseragent", "ua"), required=False),
    ]
    if given["rating"] is None:
        columns.append(Column("dwell", DWELL, "number", required=False, given=given["dwell"]))
    if given["dwell"] is None:
        position = 2 if movielens else None
        columns.append(Column("rating", ("rating", "stars"), "number", False, position, given["rating"]))
    table = read_table(source, columns, encoding=encoding, date_format=date_format)
    seconds = table.numbers["time"]
    if table.header is None and given["time"] is None and not (seconds > _PLAUSIBLE_SECONDS).any():
        raise InputError(f"{table.name} has no header, and {table.found['time']} holds no dates; give --time NUMBER")

    role = "rating" if "rating" in table.numbers else "dwell"
    value = table.numbers.get(role, np.full(table.rows, np.nan))
    if (value < 0).any():
        raise InputError(
            f"{table.name}: {table.found[role]} holds {np.nanmin(value):g}, but a {role} cannot be negative; "
            "leave unknown values blank, and shift a scale to start at 0"
        )
    return page_views(table.ids, seconds, value, "rating" if role == "rating" else "time", table.notes)
