"""A web server's log: Common or Combined Log Format, with a virtual host before it or further fields after it."""

import re
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import require
from coldstart_gym.browse.lines import read_lines
from coldstart_gym.browse.page_views import page_views
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.urls import locate
from coldstart_gym.data.tables import Ids

MAX_ENTRY = 20_000  # characters; servers refuse requests well before this

# This only cuts the standard fields out of a line; `apachelogs` decodes them. The library needs a format for each
# variant, and its pattern for the first three fields takes seconds to fail on a long line with many spaces.
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ENTRY = re.compile(
    rf"""
    (?:(?P<site>[^\s,]+)\ (?!-\ ))?              # Apache's vhost_combined
    (?P<client>\S+(?:,\ \S+)*)\ \S+\ \S+\ (?=\[\d\d/\w{{3}}/\d{{4}}:)
    (?P<standard>\[[^]]+]\ {_QUOTED}\ \S+\ \S+(?P<headers>\ {_QUOTED}\ {_QUOTED})?)
    (?:\ "(?P<forwarded>[\da-fA-F]*[.:][\da-fA-F.:,\ ]+)")?   # nginx's X-Forwarded-For
    (?P<further>(?:\ (?:{_QUOTED}|[^\s"]+))*+)   # such as Apache's %I %O and %D, or Traefik's router and duration
    """,
    re.VERBOSE,
)
_COMMON = '%t "%r" %>s %b'
_COMBINED = _COMMON + ' "%{Referer}i" "%{User-Agent}i"'


class _Request(NamedTuple):
    """The text fields of an entry, named by the roles that `page_views` knows."""

    visit: str
    page: str
    method: str
    status: str
    agent: str


class _EntryParser:
    def __init__(self) -> None:
        apachelogs = require("apachelogs", "logs")
        self._common = apachelogs.LogParser(_COMMON, encoding="utf-8", errors="replace")
        self._combined = apachelogs.LogParser(_COMBINED, encoding="utf-8", errors="replace")

    def parse(self, line: str) -> tuple[float, _Request] | None:
        """The time in seconds and the request, or None for a broken line."""
        fields = _ENTRY.fullmatch(line) if len(line) <= MAX_ENTRY else None
        if fields is None:
            return None
        parser = self._combined if fields["headers"] else self._common
        try:
            # Apache escapes what is not ASCII byte by byte, and the parser expects as much.
            entry = parser.parse(fields["standard"].encode().decode("ascii", "backslashreplace"))
            method, address, *_ = (entry.request_line or "").split()
            seconds = entry.request_time.timestamp()
        except (ValueError, OverflowError):
            return None
        agent = "-"
        if fields["headers"]:
            agent = entry.headers_in["User-Agent"] or agent
        if fields["site"] and address.startswith("/"):
            address = _site_address(fields["site"]) + address
        visitor = f"{fields['forwarded'] or fields['client']} {agent}"
        return seconds, _Request(visitor, address, method, str(entry.final_status), agent)


def looks_like_access_log(head: Sequence[str]) -> bool:
    """Whether any of a file's first lines is an entry."""
    return any(_ENTRY.match(line[:MAX_ENTRY]) for line in head)


def read_access_log(path: PathLike, encoding: str) -> Clicks:
    """The page views of a log. A visitor is an address with a user agent. Broken lines are counted."""
    parser = _EntryParser()
    code_of: dict[str, dict[str, int]] = {role: {} for role in _Request._fields}
    codes = {role: array("i") for role in _Request._fields}
    seconds = array("d")
    broken_lines = array("q")
    for number, line in enumerate(read_lines(path, encoding, "replace"), 1):
        if entry := parser.parse(line):
            time, request = entry
            seconds.append(time)
            for role, text in zip(_Request._fields, request, strict=True):
                codes[role].append(code_of[role].setdefault(text, len(code_of[role])))
        elif line:
            broken_lines.append(number)

    texts = {role: list(code_of[role]) for role in _Request._fields}
    texts["page"] = _without_sole_host(texts["page"])
    ids = {role: _sorted_ids(codes[role], texts[role]) for role in _Request._fields}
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


def _sorted_ids(codes: Sequence[int], texts: list[str]) -> Ids:
    """Renumbered in sorted order, so that the order of the lines leaves no trace."""
    values, place = np.unique(np.array(texts, object), return_inverse=True)
    return Ids(place.astype(np.int32)[np.array(codes, np.int32)], values)
