"""`Catalogue`: the items, by the user's own ids. Everything else in the package numbers them by position."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Ints, frozen
from coldstart_gym._util.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ItemId = int | str


class Catalogue:
    """I items. Its arrays are read-only.

    Args:
        ids: [I] the user's own ids, whole numbers or text.
        titles: [I] what to show for each item.
    """

    features: "csr_array | None" = None  # [I, D] what the item file says of each item, in rows of unit length

    def __init__(self, ids: Iterable[Any], titles: Iterable[Any] | None = None) -> None:
        self.ids = _checked_ids(ids)
        self.titles = None if titles is None else _checked_titles(titles, len(self.ids))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each item's position, by its id as text: a web form sends the id 7 back as "7"."""
        return {str(item): position for position, item in enumerate(self.ids)}

    def known(self, ids: Iterable[Any]) -> Ints:
        """The positions of those `ids` that the catalogue has."""
        found = []
        for name in map(str, ids):
            # pandas turns 7 into 7.0 as soon as a column has a gap.
            position = self.positions.get(name, self.positions.get(name.removesuffix(".0")))
            if position is not None:
                found.append(position)
        return np.array(found, np.int64)

    def title(self, position: int) -> str:
        """What to call an item: its title, or else its id."""
        if self.titles is not None and self.titles[position]:
            return str(self.titles[position])
        return str(self.ids[position])

    def label(self, position: int) -> str:
        """The title for a line of prose, where a bare id would not read as an item."""
        return f"item {self.ids[position]}" if self.titles is None else self.title(position)

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding leaves the caches behind, and keeps the arrays read-only.
        return type(self), (self.ids, self.titles)


def _checked_ids(values: Iterable[Any]) -> NDArray[np.object_]:
    ids = [int(item) if isinstance(item, Integral) else str(item) for item in values]
    if len(set(map(str, ids))) != len(ids):
        raise InputError("item_ids must all differ")
    return frozen(np.array(ids, dtype=object))


def _checked_titles(values: Iterable[Any], items: int) -> NDArray[np.object_]:
    if isinstance(values, Mapping):
        raise InputError("titles must be a list in the order of the items, not a mapping")
    titles = ["" if _is_missing(title) else str(title) for title in values]
    if len(titles) != items:
        raise InputError(f"there are {len(titles):,} titles for {items:,} items")
    return frozen(np.array(titles, dtype=object))


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))
