"""A web server's log in Common or Combined Log Format."""

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress

import apachelogs
import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym.browse.lines import read_lines
from coldstart_gym.browse.page_views import page_views
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.data.tables import Ids

MAX_ENTRY = 20_000  # characters; servers refuse requests well before this
_ENTRY = re.compile(r'(\S+) \S+ \S+ (\[\d\d/\w{3}/\d{4}:[^]]+] ".*)')
# The last is nginx's packaged default.
_FORMATS = apachelogs.COMBINED, apachelogs.COMMON, apachelogs.COMBINED + ' "%{X-Forwarded-For}i"'
_ROLES = "visit", "page", "method", "status", "agent"


def looks_like_access_log(head: Sequence[str]) -> bool:
    """Whether any of a file's first lines starts as an entry does."""
    return any(map(_ENTRY.match, head))


def read_access_log(path: PathLike, encoding: str) -> Clicks:
    """The page views of a log. A visitor is an address with a user agent. Broken lines are counted."""
    # The library's pattern for the first three fields takes seconds to fail on a long line with many spaces.
    tails = (layout.removeprefix("%h %l %u ") for layout in _FORMATS)
    parsers = [apachelogs.LogParser(tail, encoding="utf-8", errors="replace") for tail in tails]
    codes: list[dict[str, int]] = [{} for _ in _ROLES]
    rows, seconds, broken = array("i"), array("d"), array("q")
    for number, line in enumerate(read_lines(path, encoding, "replace"), 1):
        if entry := _parse(line, parsers):
            seconds.append(entry[0])
            rows.extend(code.setdefault(text, len(code)) for code, text in zip(codes, entry[1], strict=True))
        elif line:
            broken.append(number)
    columns = np.array(rows, np.int32).reshape(-1, len(_ROLES)).T
    ids = {role: _sorted_ids(column, code) for role, column, code in zip(_ROLES, columns, codes, strict=True)}
    note = f"{path}: {len(seconds):,} requests and {len(broken):,} broken lines"
    note += f", the first at line {broken[0]:,}" if broken else ""
    return page_views(ids, np.array(seconds), np.full(len(seconds), np.nan), "time", (note,))


def _parse(line: str, parsers: Sequence[apachelogs.LogParser]) -> tuple[float, tuple[str, ...]] | None:
    if len(line) > MAX_ENTRY or not (match := _ENTRY.match(line)):
        return None
    host, line = match.groups()
    # Apache escapes other characters byte by byte, and the parser expects as much.
    line = line if line.isascii() else line.encode().decode("ascii", "backslashreplace")
    for parser in parsers:
        with suppress(ValueError, OverflowError):
            entry = parser.parse(line)
            method, address, *_ = (entry.request_line or "").split()
            headers = getattr(entry, "headers_in", {})
            agent = headers.get("User-Agent") or "-"
            visitor = f"{headers.get('X-Forwarded-For') or host} {agent}"
            return entry.request_time.timestamp(), (visitor, address, method, str(entry.final_status), agent)
    return None


def _sorted_ids(column: NDArray[np.int32], code: dict[str, int]) -> Ids:
    """Renumbered in sorted order, so that the order of the lines leaves no trace."""
    values, place = np.unique(np.array(list(code), object), return_inverse=True)
    return Ids(place.astype(np.int32)[column], values)
