"""What a fit takes beside the ratings, and its match to their users and items. Ids are compared as text."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.columns import Column
from coldstart_gym.data.items import read_item_list, read_titles
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.data.user_attributes import CONTEXT, LABEL, read_user_attribute

MAX_CONTEXTS = 10_000

Tell = Callable[[str], None]
ByUser = dict[str, str] | list[Any]  # by id, or in the order of the rows


@dataclass(frozen=True)
class SideInputs:
    """Titles, labels, contexts and askable items, each None if it was not given."""

    titles: dict[str, str] | None
    labels: ByUser | None
    contexts: ByUser | None
    askable: set[str] | None

    @classmethod
    def read(cls, items: Any, labels: Any, contexts: Any, askable: Any, in_rows: bool, encoding: str) -> Self:
        """`in_rows` says that the caller knows the order of the users, as with a matrix but not a long table."""
        if isinstance(askable, str | os.PathLike):
            askable = read_item_list(askable, encoding=encoding)
        return cls(
            None if items is None else read_titles(items, encoding=encoding),
            None if labels is None else _by_user(labels, LABEL, in_rows, encoding),
            None if contexts is None else _by_user(contexts, CONTEXT, in_rows, encoding),
            None if askable is None else set(map(str, askable)),
        )

    def titles_of(self, data: Ratings, tell: Tell) -> list[str] | None:
        """[I] each item's title, or an empty one."""
        if self.titles is None:
            return None
        return [title or "" for title in _look_up(self.titles, data.item_ids, "title", "items", tell)]

    def askable_of(self, data: Ratings, tell: Tell) -> Ints | None:
        """[Q] the positions of the listed items."""
        if self.askable is None:
            return None
        positions = np.flatnonzero([str(item) in self.askable for item in data.item_ids])
        if not len(positions):
            raise InputError(f"none of the askable items has ratings; list ids such as {data.item_ids[0]!r}")
        if len(positions) < len(self.askable):
            tell(f"left out {len(self.askable) - len(positions):,} askable item(s) that nobody rated")
        return positions

    def contexts_of(self, data: Ratings, tell: Tell) -> tuple[list[str], Ints]:
        """The distinct contexts, and [users] each user's position among them, or -1."""
        if self.contexts is None:
            return [], np.full(data.users, -1)
        names, numbers = _number(_look_up(self.contexts, data.user_ids, "context", "users", tell))
        if len(names) > MAX_CONTEXTS:
            raise InputError(f"{len(names):,} contexts is past the limit of {MAX_CONTEXTS:,}; use a coarser column")
        return names, numbers

    def labels_of(self, data: Ratings, active: Flags, groups: int | None, tell: Tell) -> tuple[Ints | None, int | None]:
        """The labels of the `active` users from 0, or -1, and the number of groups."""
        if self.labels is None:
            return None, groups
        labels = _look_up(self.labels, data.user_ids, "label", "users", tell)
        names, numbers = _number([label for label, is_active in zip(labels, active, strict=True) if is_active])
        if not names:
            raise InputError("no user with a label has ratings; check that labels and ratings are in the same order")
        if groups not in (None, len(names)):
            raise InputError(f"the labels name {len(names)} groups, not {groups}; leave groups unset")
        return numbers, len(names)


def _by_user(source: Any, attribute: Column, in_rows: bool, encoding: str) -> ByUser:
    if not isinstance(source, list | tuple | np.ndarray):
        return read_user_attribute(source, attribute, encoding=encoding)
    if not in_rows:
        raise InputError(f"a list does not say whose each {attribute.role} is; give a mapping from user id")
    return list(source)


def _look_up(known: ByUser, ids: NDArray[np.object_], what: str, whose: str, tell: Tell) -> list[str | None]:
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
    tell(f"found a {what} for {found:,} of {len(ids):,} {whose}")
    return values


def _number(values: list[str | None]) -> tuple[list[str], Ints]:
    """The distinct values, 9 before 10, and each value's position among them, or -1 for None."""
    names = sorted(
        {value for value in values if value is not None}, key=lambda name: (name.isdecimal() and len(name), name)
    )
    places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
    return names, np.array([places.get(value, -1) for value in values], dtype=np.int64)
