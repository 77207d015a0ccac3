"""What is known of a site without any visit: its pages, links and categories."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.urls import PageIndex, number_pages, page_name

PAGE_BITS = 21  # three pages fit in one 64-bit key
MAX_PAGES = 2_000_000


def _no_pairs() -> Ints:
    return np.empty((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Site:
    """Pages with their links and categories.

    Attributes:
        pages: [pages] names.
        links: [links, 2] positions of a page and of a page that it links to.
        categories: [categories] names.
        labels: [labels, 2] positions of a page and of one of its categories.
        published: [pages] when each appears, in milliseconds; None if all exist from the start.
    """

    pages: tuple[str, ...] = ()
    links: Ints = field(default_factory=_no_pairs)
    categories: tuple[str, ...] = ()
    labels: Ints = field(default_factory=_no_pairs)
    published: Ints | None = None

    @classmethod
    def from_pairs(
        cls,
        links: Iterable[tuple[str, str]] = (),
        categories: Iterable[tuple[str, str]] = (),
        pages: Iterable[str] = (),
    ) -> "Site":
        """A site from (page, linked page) and (page, category) pairs of names, and any further `pages`."""
        link_ends = [name for source, target in links for name in (source, target)]
        labels = list(categories)
        page_names, page = number_pages([*link_ends, *(name for name, _ in labels), *pages])
        linked, labelled, _ = np.split(page, [len(link_ends), len(link_ends) + len(labels)])
        category_names, category = np.unique(np.array([str(name) for _, name in labels], object), return_inverse=True)
        return cls(
            pages=page_names,
            links=_distinct_links(linked.reshape(-1, 2)),
            categories=tuple(category_names.tolist()),
            labels=_distinct(np.column_stack([labelled, category])),
        )

    def __post_init__(self) -> None:
        if max(len(self.pages), len(self.categories)) > MAX_PAGES:
            raise InputError(
                f"there are more than {MAX_PAGES:,} pages or categories; "
                "check that the page column holds pages, not ids of clicks"
            )
        for pairs, targets in (self.links, self.pages), (self.labels, self.categories):
            if ((pairs < 0) | (pairs >= [len(self.pages), len(targets)])).any():
                raise InputError("a link or label of this site names a page that it lacks")

    def __repr__(self) -> str:
        return f"<site of {len(self.pages):,} pages, {len(self.links):,} links, {len(self.categories):,} categories>"

    @property
    def is_linked_or_labelled(self) -> Flags:
        """[pages] whether a link or a category names the page."""
        flags = np.zeros(len(self.pages), bool)
        flags[self.links] = True
        flags[self.labels[:, 0]] = True
        return flags

    @cached_property
    def _index(self) -> PageIndex:
        return PageIndex(self.pages)

    def positions(self, names: Iterable[object]) -> Ints:
        """Each page's position in `pages`, however its address is spelled, or -1."""
        return np.array([self._index.find(page_name(str(name))) for name in names], np.int64)

    def merged(self, other: "Site") -> "Site":
        """This site with the other's pages, links and labels added. Positions do not move."""
        index = PageIndex(self.pages)
        page = index.add(other.pages)
        categories = tuple(dict.fromkeys(self.categories + other.categories))
        position_of = {name: position for position, name in enumerate(categories)}
        category = np.array([position_of[name] for name in other.categories], np.int64)
        other_labels = np.column_stack([page[other.labels[:, 0]], category[other.labels[:, 1]]])
        return Site(
            pages=tuple(index.names),
            links=_distinct_links(np.vstack([self.links, page[other.links]])),
            categories=categories,
            labels=_distinct(np.vstack([self.labels, other_labels])),
        )

    def as_of(self, time: int) -> "Site":
        """The site without the links and labels of pages published after `time`."""
        if self.published is None:
            return self
        exists = self.published <= time
        links = self.links[exists[self.links].all(axis=1)]
        return replace(self, links=links, labels=self.labels[exists[self.labels[:, 0]]])


def _distinct_links(links: Ints) -> Ints:
    """Without repeats, and without the links from a page to itself."""
    return _distinct(links[links[:, 0] != links[:, 1]])


def _distinct(pairs: Ints) -> Ints:
    keys = np.unique(pairs[:, 0] << 32 | pairs[:, 1])
    return np.column_stack(np.divmod(keys, 1 << 32))
