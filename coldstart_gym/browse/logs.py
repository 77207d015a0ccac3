"""Read click logs of any supported layout into visits."""

import os
from pathlib import Path
from typing import Any

from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.browse.access_logs import looks_like_access_log, read_access_log
from coldstart_gym.browse.click_tables import ColumnChoices, read_click_table
from coldstart_gym.browse.lines import read_head
from coldstart_gym.browse.path_files import looks_like_paths, read_path_file
from coldstart_gym.browse.sessions import IDLE_MINUTES, Clicks, split_visits
from coldstart_gym.browse.side_files import read_profiles
from coldstart_gym.browse.visits import Visits

LAYOUTS = ("auto", "table", "paths", "access")


def read_visits(
    logs: Any,
    *,
    layout: str = "auto",
    visit: str | int | None = None,
    visitor: str | int | None = None,
    page: str | int | None = None,
    time: str | int | None = None,
    dwell: str | int | None = None,
    rating: str | int | None = None,
    demographics: Any = None,
    idle_minutes: float = IDLE_MINUTES,
    encoding: str = "utf-8",
    date_format: str | None = None,
) -> Visits:
    """Read a log and cut it into anonymous visits. `Visits.notes` says what was dropped.

    Args:
        logs: A path or a pandas or polars frame, or a list of them, which is read as one log.
        layout: `table` (a click a row), `paths` (a visit a row), `access` (a web server's log) or `auto`.
        visit, page, time, dwell, rating: A table's columns, by header or number from 1, if they lack the usual names.
        visitor: The column that says who made a visit, in a table that also has ids of visits.
        demographics: A table of visitor, age, gender and job.
        idle_minutes: A longer gap between two clicks starts a new visit.
        encoding: Of text files.
        date_format: A `strptime` format, for dates that are otherwise ambiguous.
    """
    one_of("layout", layout, LAYOUTS)
    sources = list(logs) if isinstance(logs, list | tuple) else [logs]
    if not sources:
        raise InputError("no log was given; name at least one")
    columns = ColumnChoices(visit=visit, visitor=visitor, page=page, time=time, dwell=dwell, rating=rating)

    def read(source: Any) -> Clicks:
        found = _detect_layout(source, encoding) if layout == "auto" else layout
        if found == "table":
            try:
                return read_click_table(source, columns, encoding, date_format, by_visitor=demographics is not None)
            except InputError as error:
                if layout == "auto" and _is_path(source) and _is_ragged(read_head(source, encoding)):
                    raise InputError(f"{error}; if each row is a visit, give --layout paths") from error
                raise
        if found == "paths":
            return read_path_file(source, columns, encoding, date_format)
        if not _is_path(source) or columns != ColumnChoices():
            raise InputError("an access log is a file without columns; give its path and no column names")
        return read_access_log(source, encoding)

    clicks = Clicks.joined([read(source) for source in sources])
    origin = ", ".join(Path(source).name if _is_path(source) else "a data frame" for source in sources)
    if not len(clicks.page):
        raise InputError(f"{origin} holds no page views: {'; '.join(clicks.notes)}")
    profiles = None if demographics is None else read_profiles(demographics, clicks.sessions, encoding)
    return split_visits(clicks, origin=origin, idle_minutes=idle_minutes, profiles=profiles)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _detect_layout(source: Any, encoding: str) -> str:
    head = read_head(source, encoding) if _is_path(source) else []
    if looks_like_access_log(head):
        return "access"
    if looks_like_paths(head):
        return "paths"
    return "table"


def _is_ragged(head: list[str]) -> bool:
    """Whether the lines differ in their number of semicolons, as paths do and a table's rows do not."""
    return len({line.count(";") for line in head}) > 1
