"""A web server's log: Common or Combined Log Format, with a virtual host before it or further fields after it."""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from operator import getitem
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import require
from coldstart_gym.browse.lines import read_lines
from coldstart_gym.browse.page_views import page_views
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.urls import locate
from coldstart_gym.data.tables.reader import Ids

MAX_ENTRY = 20_000  # characters; servers refuse requests well before this
REMEMBERED_TIMES = 10_000  # the lines of a busy log share their times, which are slow to parse

# This only cuts the standard fields out of a line; `apachelogs` decodes them. The library needs a format for each
# variant, and its pattern for the first three fields takes seconds to fail on a long line with many spaces.
_QUOTED = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_ENTRY = re.compile(
    rf"""
    (?:(?P<site>[^\s,]++)\ (?!-\ ))?             # Apache's vhost_combined
    (?P<client>\S+(?:,\ \S+)*)\ \S++\ \S++\ (?=\[\d\d/\w{{3}}/\d{{4}}:)
    (?P<time>\[[^]]++])\ (?P<request>{_QUOTED})\ (?P<status>\d++|-)\ (?:\d++|-)
    (?:\ {_QUOTED}\ (?P<agent>{_QUOTED}))?       # the referrer and the user agent
    (?:\ "(?P<forwarded>[\da-fA-F]*[.:][\da-fA-F.:,\ ]+)")?   # nginx's X-Forwarded-For
    (?:\ (?:{_QUOTED}|[^\s"]+))*+                # such as Apache's %I %O and %D, or Traefik's router and duration
    """,
    re.VERBOSE,
)


class _Request(NamedTuple):
    """The text fields of an entry, named by the roles that `page_views` knows."""

    visit: str
    page: str
    method: str
    status: str
    agent: str


class _EntryParser:
    def __init__(self) -> None:
        self._apachelogs = require("apachelogs", "logs")
        self._quoted_field = self._apachelogs.LogParser('"%r"', encoding="utf-8", errors="replace")
        self._seconds = lru_cache(REMEMBERED_TIMES)(self._parse_time)

    def parse(self, line: str) -> tuple[float, _Request] | None:
        """The time in seconds and the request, or None for a broken line."""
        fields = _ENTRY.fullmatch(line) if len(line) <= MAX_ENTRY else None
        if fields is None:
            return None
        site, client, time, request, status, quoted_agent, forwarded = fields.groups()
        try:
            method, address, *_ = self._text(request).split()
            seconds = self._seconds(time)
            agent = self._text(quoted_agent) if quoted_agent else "-"
        except (ValueError, OverflowError):
            return None
        if site and address.startswith("/"):
            address = _site_address(site) + address
        return seconds, _Request(f"{forwarded or client} {agent}", address, method, status, agent)

    def _text(self, quoted: str) -> str:
        """A field without its quotes and escapes."""
        if "\\" not in quoted:
            return quoted[1:-1] or "-"
        # Apache escapes what is not ASCII byte by byte, and the parser expects as much.
        entry = self._quoted_field.parse(quoted.encode().decode("ascii", "backslashreplace"))
        return str(entry.request_line)

    def _parse_time(self, bracketed: str) -> float:
        return float(self._apachelogs.parse_apache_timestamp(bracketed).timestamp())


def looks_like_access_log(head: Sequence[str]) -> bool:
    """Whether any of a file's first lines is an entry."""
    return any(_ENTRY.match(line[:MAX_ENTRY]) for line in head)


def read_access_log(path: PathLike, encoding: str) -> Clicks:
    """The page views of a log. A visitor is an address with a user agent. Broken lines are counted."""
    parser = _EntryParser()
    # For each field, a text that has not been seen yet gets the next code.
    code_tables: list[defaultdict[str, int]] = [defaultdict(count().__next__) for _ in _Request._fields]
    codes = array("i")
    seconds = array("d")
    broken_lines = array("q")
    for number, line in enumerate(read_lines(path, encoding, "replace"), 1):
        if entry := parser.parse(line):
            time, request = entry
            seconds.append(time)
            codes.extend(map(getitem, code_tables, request))
        elif line:
            broken_lines.append(number)

    texts = {role: list(table) for role, table in zip(_Request._fields, code_tables, strict=True)}
    texts["page"] = _without_sole_host(texts["page"])
    columns = np.array(codes).reshape(-1, len(texts)).T
    ids = {role: _sorted_ids(column, texts[role]) for role, column in zip(texts, columns, strict=True)}
    note = f"{path}: {len(seconds):,} requests and {len(broken_lines):,} broken lines"
    if broken_lines:
        note += f", the first at line {broken_lines[0]:,}"
    return page_views(ids, np.array(seconds), np.full(len(seconds), np.nan), "time", (note,))


def _site_address(site: str) -> str:
    """`example.org:443` as `https://example.org`."""
    if site.endswith(":443"):
        return f"https://{site.removesuffix(':443')}"
    return f"http://{site.removesuffix(':80')}"


def _without_sole_host(addresses: list[str]) -> list[str]:
    """In the log of one site, pages are named by their paths, as they are in Combined Log Format."""
    hosts = {locate(address).host for address in addresses if not address.startswith("*")}
    if len(hosts) > 1:
        return addresses
    return [re.sub(r"^https?://[^/]*(?=/)", "", address) for address in addresses]


def _sorted_ids(codes: Ints, texts: list[str]) -> Ids:
    """Renumbered in sorted order, so that the order of the lines leaves no trace."""
    values, place = np.unique(np.array(texts, object), return_inverse=True)
    return Ids(place.astype(np.int32)[codes], values)
