"""What is known of a site without any visit: its pages, links and categories."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.urls import page_name
from coldstart_gym.browse.visits import number_pages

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
    def from_pairs(cls, links: Iterable[tuple[str, str]] = (), categories: Iterable[tuple[str, str]] = ()) -> "Site":
        """A site from (page, linked page) and (page, category) pairs of names."""
        ends = [name for source, target in links for name in (source, target)]
        labelled = list(categories)
        pages, page = number_pages(ends + [name for name, _ in labelled])
        names, category = np.unique(np.array([str(name) for _, name in labelled], object), return_inverse=True)
        labels = np.column_stack([page[len(ends) :], category])
        pairs = page[: len(ends)].reshape(-1, 2)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        return cls(pages, _distinct(pairs), tuple(names.tolist()), _distinct(labels))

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
        sizes = len(self.pages), len(self.links), len(self.categories)
        return "<site of {:,} pages, {:,} links, {:,} categories>".format(*sizes)

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.pages)}

    def positions(self, names: Iterable[object]) -> Ints:
        """Each name's position in `pages`, or -1."""
        return np.array([self._position.get(page_name(str(n)), -1) for n in names], np.int64)

    def merged(self, other: "Site") -> "Site":
        """This site with the other's pages, links and labels added. Positions do not move."""
        pages, page = _extended(self.pages, other.pages)
        categories, category = _extended(self.categories, other.categories)
        labels = np.column_stack([page[other.labels[:, 0]], category[other.labels[:, 1]]])
        links = _distinct(np.vstack([self.links, page[other.links]]))
        return Site(pages, links, categories, _distinct(np.vstack([self.labels, labels])))

    def as_of(self, time: int) -> "Site":
        """The site without the links and labels of pages published after `time`."""
        if self.published is None:
            return self
        exists = self.published <= time
        links = self.links[exists[self.links].all(axis=1)]
        return replace(self, links=links, labels=self.labels[exists[self.labels[:, 0]]])


def _extended(old: Sequence[str], new: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    position = {name: index for index, name in enumerate(old)}
    found = [position.setdefault(name, len(position)) for name in new]
    return tuple(position), np.array(found, np.int64)


def _distinct(pairs: Ints) -> Ints:
    keys = np.unique(pairs[:, 0] << 32 | pairs[:, 1])
    return np.column_stack(np.divmod(keys, 1 << 32))
