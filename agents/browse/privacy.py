"""Pages that few visitors have opened, such as a password-reset link, are neither named nor recommended.

Such a page is counted like any other, under an alias: a digest of its address. It gets its name back once enough
visitors have opened it, or once the site's own lists name it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.browse.digests import combined, page_digests, text_digests
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.urls import locate, page_name
from coldstart_gym.browse.visits import Visits

MIN_VISITORS = 3
# A visitor leaves a mark of this many bits on a private page: enough to tell three apart, too few to tell who it was.
MARK_BITS = 16
_ALIAS_SCHEME = "private://"


def alias(name: str) -> str:
    """The name under which a private page is stored. Its host and path are digested apart, to match as names do."""
    host, path = locate(page_name(name))
    host_digest, path_digest = text_digests([host, path])
    if host:
        return f"{_ALIAS_SCHEME}{host_digest:016x}/{path_digest:016x}"
    return f"{_ALIAS_SCHEME}/{path_digest:016x}"


def is_alias(names: Sequence[str]) -> Flags:
    """[names] whether each is a private page's."""
    return np.array([name.startswith(_ALIAS_SCHEME) for name in names], bool)


def positions(site: Site, names: Iterable[object]) -> Ints:
    """Each page's position in the site, under its name or its alias, or -1."""
    texts = [str(name) for name in names]
    found = site.positions(texts)
    unknown = np.flatnonzero(found < 0)
    found[unknown] = site.positions(alias(texts[place]) for place in unknown)
    return found


def revealed(site: Site, names: Sequence[str]) -> Site:
    """The site with those of `names` that it holds under an alias given back."""
    if not is_alias(site.pages).any():
        return site
    pages = list(site.pages)
    for name, position in zip(names, positions(site, names), strict=True):
        if position >= 0 and pages[position].startswith(_ALIAS_SCHEME):
            pages[position] = name
    return replace(site, pages=tuple(pages))


def concealed(site: Site, is_private: Flags) -> Site:
    """The site with an alias for each page flagged in `is_private` [pages]."""
    pages = list(site.pages)
    for position in np.flatnonzero(is_private & ~is_alias(pages)):
        pages[position] = alias(pages[position])
    return replace(site, pages=tuple(pages))


def count_visitors(marks: Ints, visits: Visits, was_private: Flags, clock: int) -> tuple[Ints, Flags]:
    """Add the marks that these visits leave on private pages.

    Args:
        marks: Sorted; each is a page's position followed by `MARK_BITS` bits.
        visits: In the site's numbering, with the real names of the pages that they opened.
        was_private: [pages].
        clock: The clicks learned so far, which sets visitors without an id apart from those of earlier updates.

    Returns:
        The marks of the pages that are still private, and [pages] which those are.
    """
    visitor = clock + visits.visit if visits.visitor is None else visits.visitor
    clicks = np.flatnonzero(was_private[visits.page])
    page = visits.page[clicks]
    opened = np.flatnonzero(np.bincount(page))
    page_digest = np.zeros(len(was_private), np.uint64)
    page_digest[opened] = page_digests(visits.pages[position] for position in opened)
    # The page goes into the digest, so that one visitor's marks on two pages cannot be connected.
    digests = combined(page_digest[page], visitor[clicks])
    marks = np.sort(np.append(marks, page << MARK_BITS | (digests % 2**MARK_BITS).astype(np.int64)))
    marks = marks[np.diff(marks, prepend=-1) != 0]  # np.unique hashes, which is far slower on millions
    visitors = np.bincount(marks >> MARK_BITS, minlength=len(was_private))
    is_private = was_private & (visitors < MIN_VISITORS)
    return marks[is_private[marks >> MARK_BITS]], is_private
