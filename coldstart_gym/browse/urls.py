"""What of a requested address counts as a page, and which spellings name the same page."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.browse.queries import naming_query

# An address starts with a slash or a scheme, or has a query such as `search?q=x` or `item.php?7`.
_ADDRESS = re.compile(r"/|[a-z][a-z0-9+.-]*://|[^\s?#;]*([?#;]\S*=|[./]\w*\?\S)", re.IGNORECASE)
_FULL_ADDRESS = re.compile(
    r"[a-z][a-z0-9+.-]*://(?:www\.)?(?P<host>[^/]*?)(?::80|:443)?(?P<path>/.*)?", re.IGNORECASE | re.DOTALL
)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
# A bare semicolon belongs to the name; `;jsessionid=...` does not.
_PARAMETERS = re.compile(r";[\w-]+=.*", re.DOTALL)
_ASSET = re.compile(
    r"(\.(css|m?js|map|json|webmanifest|gif|jpe?g|png|svg|ico|bmp|webp|avif|tiff?|xbm"
    r"|woff2?|ttf|otf|eot|mp[34g]|mpeg|webm|ogg|wav|avi|mov|swf|wasm)"
    r"|/robots\.txt|/sitemap[\w-]*\.xml)$",
    re.IGNORECASE,
)


def page_name(text: str) -> str:
    """An address without its password, its fragment and the parameters that name no page; any other id as typed."""
    text = text.strip()
    if not _ADDRESS.match(text):
        return text
    address, _, query = text.partition("#")[0].partition("?")
    address = _CREDENTIALS.sub("", _PARAMETERS.sub("", address), count=1) or "/"
    if query and (kept := naming_query(locate(address).path, query)):
        return f"{address}?{kept}"
    return address


def without_query(name: str) -> str:
    """A page's name up to its query."""
    return name.partition("?")[0] if _ADDRESS.match(name) else name


def is_address(page: str) -> bool:
    """Whether this is a path from the site's root or a full URL, and not some other id."""
    return page.startswith("/") or "://" in page


def is_asset(page: str) -> bool:
    """Whether this is a style sheet, script, image, font or other part of a page."""
    return is_address(page) and _ASSET.search(without_query(page)) is not None


class Location(NamedTuple):
    """What all spellings of a page share. An id that is no address is a path without a host.

    The path ends with the query, if the name has one.
    """

    host: str
    path: str


def locate(name: str) -> Location:
    """A page's name without its scheme, `www.`, default port, percent escapes and final slash."""
    address, question_mark, query = name.partition("?")
    if full := _FULL_ADDRESS.fullmatch(address):
        host = full["host"].lower()
        path = full["path"] or "/"
    elif name.startswith("/"):
        host = ""
        path = address
    else:
        return Location("", name)
    path = unquote(path, errors="backslashreplace").rstrip("/") or "/"
    return Location(host, path + question_mark + query)


class PageIndex:
    """Numbers pages so that all spellings of one get the same position.

    The same path on two hosts is two pages. A path without a host stands for that path on any host.

    Attributes:
        names: [pages] each in the spelling that was added first.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        """Start from `names`, which keep their positions."""
        self.names: list[str] = []
        self._by_location: dict[Location, int] = {}
        self._by_path: dict[str, int] = {}
        for name in names:
            self._append(name, locate(name))

    def find(self, name: str) -> int:
        """The page's position, or -1."""
        return self._find(locate(name))

    def add(self, names: Iterable[str]) -> Ints:
        """Each name's position. Pages that are not known yet go at the end."""
        positions = []
        for name in names:
            location = locate(name)
            position = self._find(location)
            if position < 0:
                position = self._append(name, location)
            positions.append(position)
        return np.array(positions, np.int64)

    def _find(self, location: Location) -> int:
        if location in self._by_location:
            return self._by_location[location]
        if location.host:
            return self._by_location.get(Location("", location.path), -1)
        return self._by_path.get(location.path, -1)

    def _append(self, name: str, location: Location) -> int:
        position = len(self.names)
        self.names.append(name)
        self._by_location.setdefault(location, position)
        self._by_path.setdefault(location.path, position)
        return position


def number_pages(addresses: Iterable[object]) -> tuple[tuple[str, ...], Ints]:
    """The distinct pages in sorted order, and each address's position among them."""
    texts = [str(address) for address in addresses]
    name_of = {text: page_name(text) for text in set(texts)}
    names = sorted(set(name_of.values()))
    index = PageIndex()
    position_of = dict(zip(names, index.add(names).tolist(), strict=True))
    return tuple(index.names), np.array([position_of[name_of[text]] for text in texts], np.int64)
