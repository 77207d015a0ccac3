"""What a fit takes beside the ratings, and its match to their users and items."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.ids import spelled_as_in
from coldstart_gym.data.items import read_item_list
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.data.ratings.options import ItemList, ReadingOptions
from coldstart_gym.data.tables.columns import Column
from coldstart_gym.data.user_attributes import CONTEXT, LABEL, read_user_attribute
from coldstart_gym.fitting.item_file import joined, remembering_excluded

MAX_CONTEXTS = 10_000
# A rarer value, such as an email address, could identify a person, and says too little to set a prior.
FEWEST_USERS_IN_A_CONTEXT = 5

Report = Callable[[str], None]
ByUser = dict[str, str] | list[Any]  # by id, or in the order of the rows


@dataclass(frozen=True)
class SideInputs:
    """The item file, labels, contexts and askable items, each None if it was not given; and the excluded items."""

    items: Catalogue | None
    labels: ByUser | None
    contexts: ByUser | None
    askable: list[Any] | None
    excluded: list[Any]

    @classmethod
    def read(
        cls,
        ratings: Any,
        *,
        items: Any,
        embeddings: Any,
        labels: Any,
        contexts: Any,
        askable: ItemList,
        reading: ReadingOptions,
    ) -> Self:
        """Read what `fit` was given beside the `ratings`."""
        encoding = reading.encoding
        # The caller knows the order of a matrix's users, but not that of a table's.
        has_order = isinstance(ratings, Ratings) or issparse(ratings)
        return cls(
            items=None
            if items is None and embeddings is None
            else read_catalogue(items, embeddings, encoding=encoding),
            labels=None if labels is None else _by_user(labels, LABEL, has_order, encoding),
            contexts=None if contexts is None else _by_user(contexts, CONTEXT, has_order, encoding),
            askable=None if askable is None else read_item_list(askable, encoding=encoding),
            excluded=[] if reading.exclude_items is None else read_item_list(reading.exclude_items, encoding=encoding),
        )

    def catalogues_of(self, data: Ratings, report: Report) -> tuple[Catalogue, Catalogue]:
        """The rated items; and those followed by the items that only the item file lists, without the excluded."""
        titles = [data.titles.get(str(item)) for item in data.item_ids] if data.titles else None
        whole = Catalogue(data.item_ids, titles)
        if self.items is not None:
            whole, notes = joined(whole, self.items, self.excluded)
            for note in notes:
                report(note)
        if self.excluded:
            whole = remembering_excluded(whole, self.excluded)
        rated = whole if len(whole) == data.items else whole.select(np.arange(data.items))
        if data.items and rated.titles is not None:
            report(f"found a title for {np.count_nonzero(rated.titles):,} of {data.items:,} items")
        return rated, whole

    def askable_of(self, ids: NDArray[np.object_], report: Report) -> Ints | None:
        """[Q] the positions of the listed items among the `ids` of those that can be asked about."""
        if self.askable is None:
            return None
        askable = spelled_as_in(ids, self.askable)
        positions = np.flatnonzero([str(item) in askable for item in ids])
        if not len(positions):
            raise InputError(f"none of the askable items has ratings; list ids such as {ids[0]!r}")
        if len(positions) < len(askable):
            report(f"left out {len(askable) - len(positions):,} askable item(s) that nobody rated")
        return positions

    def contexts_of(self, data: Ratings, is_active: Flags, report: Report) -> tuple[list[str], Ints]:
        """The contexts that enough users with ratings share, and [users] each user's position among them, or -1."""
        if self.contexts is None:
            return [], np.full(data.users, -1)
        values = _look_up(self.contexts, data.user_ids, "context", "users", report)
        sizes = Counter(value for value in compress(values, is_active) if value is not None)
        shared = {context for context, size in sizes.items() if size >= FEWEST_USERS_IN_A_CONTEXT}
        if len(shared) < len(sizes):
            report(
                f"left out {len(sizes) - len(shared):,} of {len(sizes):,} contexts, which fewer than "
                f"{FEWEST_USERS_IN_A_CONTEXT} users share: they could identify a person"
            )
        if len(shared) > MAX_CONTEXTS:
            raise InputError(f"{len(shared):,} contexts is past the limit of {MAX_CONTEXTS:,}; use a coarser column")
        return _enumerate([value if value in shared else None for value in values])

    def labels_of(
        self, data: Ratings, is_active: Flags, groups: int | None, report: Report
    ) -> tuple[Ints | None, int | None]:
        """The labels of the users with ratings, from 0, or -1, and the number of groups."""
        if self.labels is None:
            return None, groups
        labels = _look_up(self.labels, data.user_ids, "label", "users", report)
        names, numbers = _enumerate(list(compress(labels, is_active)))
        if not names:
            raise InputError("no user with a label has ratings; check that labels and ratings are in the same order")
        if groups not in (None, len(names)):
            raise InputError(f"the labels name {len(names)} groups, not {groups}; leave groups unset")
        return numbers, len(names)


def _by_user(source: Any, attribute: Column, has_order: bool, encoding: str) -> ByUser:
    if not isinstance(source, list | tuple | np.ndarray):
        return read_user_attribute(source, attribute, encoding=encoding)
    if not has_order:
        raise InputError(f"a list does not say whose each {attribute.role} is; give a mapping from user id")
    return list(source)


def _look_up(known: ByUser, ids: NDArray[np.object_], what: str, whose: str, report: Report) -> list[str | None]:
    if isinstance(known, dict):
        values = [known.get(str(key)) for key in ids]
    elif len(known) == len(ids):
        values = [None if value is None else str(value) for value in known]
    else:
        raise InputError(f"there are {len(known):,} {what}s for {len(ids):,} {whose}")
    found = len(values) - values.count(None)
    if not found:
        raise InputError(
            f"none of the {whose} in the ratings, such as {ids[0]!r}, has a {what}; use the same ids in both"
        )
    report(f"found a {what} for {found:,} of {len(ids):,} {whose}")
    return values


def _enumerate(values: list[str | None]) -> tuple[list[str], Ints]:
    """The distinct values, 9 before 10, and each value's position among them, or -1 for None."""

    def natural_order(name: str) -> tuple[int, str]:
        return len(name) if name.isdecimal() else 0, name

    names = sorted({value for value in values if value is not None}, key=natural_order)
    position_of: dict[str | None, int] = {name: position for position, name in enumerate(names)}
    return names, np.array([position_of.get(value, -1) for value in values], dtype=np.int64)
