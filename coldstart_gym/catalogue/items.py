"""`Catalogue`: the items, by the user's own ids. Everything else in the package numbers them by position."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Ints, frozen
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue.attributes import NO, UNLISTED, Attributes, merge_cells
from coldstart_gym.catalogue.filters import Filters, Where
from coldstart_gym.catalogue.ids import IdIndex, id_list, in_type_of, is_missing, plain_id

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from coldstart_gym.catalogue.features import Features

MAX_ITEMS = 3_000_000


class Catalogue:
    """I items. Its arrays are read-only.

    Args:
        ids: [I] the user's own ids, whole numbers or text. ids.py has the rule for matching them.
        titles: [I] what to show for each item.
        attributes: what else is known about the items.
    """

    def __init__(
        self, ids: Iterable[Any], titles: Iterable[Any] | None = None, attributes: Attributes | None = None
    ) -> None:
        self.ids = _checked_ids(ids)
        self.titles = None if titles is None else _checked_titles(titles, len(self.ids))
        self.attributes = attributes or Attributes()
        self.attributes.check_length(len(self.ids))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> IdIndex:
        """Finds items by id."""
        return IdIndex(self.ids.tolist())

    @property
    def positions(self) -> dict[str, int]:
        """Each item's position, by its own id as text. `position` also takes the other spellings of an id."""
        return self.index.by_text

    def position(self, item: object) -> int:
        """The position of an id, which the catalogue must have."""
        position = self.index.find(item)
        if position is None:
            raise InputError(f"the model has no item {plain_id(item)!r}; its ids look like {self.ids[0]!r}")
        return position

    def known(self, ids: Iterable[Any]) -> Ints:
        """The positions of those `ids` that the catalogue has."""
        positions = map(self.index.find, id_list("ids", ids))
        return np.array([position for position in positions if position is not None], np.int64)

    def among(self, ids: Iterable[Any]) -> Ints:
        """`known`, for a list of candidates. If it has ids and none is known, it is a mistake."""
        listed = id_list("among", ids)
        positions = self.known(listed)
        if listed and not len(positions):
            raise InputError(
                f"none of the ids in among, such as {listed[0]!r}, is an item of the model, whose ids look like "
                f"{self.ids[0]!r}"
            )
        return positions

    def title(self, position: int) -> str:
        """What to call an item: its title, or else its id."""
        if self.titles is not None and self.titles[position]:
            return str(self.titles[position])
        return str(self.ids[position])

    def label(self, position: int) -> str:
        """The title for a line of prose, where a bare id would not read as an item."""
        return f"item {self.ids[position]}" if self.titles is None else self.title(position)

    def image(self, position: int) -> str | None:
        """The address of an item's picture, as the item file gave it."""
        images = self.attributes.images
        return None if images is None else images[position] or None

    @cached_property
    def published(self) -> Flags:
        """[I] whether an item may be shown at all: in a question, a search or a list."""
        if self.attributes.published is None:
            return frozen(np.ones(len(self), np.bool_))
        return frozen(np.array([state not in (NO, UNLISTED) for state in self.attributes.published], np.bool_))

    @cached_property
    def recommendable(self) -> Flags:
        """[I] whether an item is published and not sold out. A sold-out item may still be asked about."""
        states = self.attributes.in_stock or [""] * len(self)
        return frozen(self.published & np.array([state != NO for state in states], np.bool_))

    @cached_property
    def products(self) -> Ints:
        """[I] the position of the first variant of each item's product. An item without variants has its own."""
        return _first_of_each_name(self.attributes.products, len(self))

    @cached_property
    def series(self) -> Ints:
        """[I] the position of the first item of each item's series. An item that is in none has its own."""
        return _first_of_each_name(self.attributes.series, len(self))

    @cached_property
    def filters(self) -> Filters:
        """Checks and evaluates filters by attribute."""
        return Filters(self.attributes, len(self))

    def matching(self, where: Where) -> Flags:
        """[I] whether each item meets a filter, such as `{"genres": "Comedy", "year": (1990, 1999)}`."""
        return self.filters.matching(self.filters.plain(where))

    @cached_property
    def named_features(self) -> "Features | None":
        """`features`, with the name and kind of each column."""
        from coldstart_gym.catalogue.features import make_features

        return make_features(self.attributes, self.titles)

    @property
    def features(self) -> "csr_array | None":
        """[I, D] with rows of unit length, or of zeros for an item of which nothing is known. None without any."""
        return None if self.named_features is None else self.named_features.matrix

    def select(self, positions: Ints) -> "Catalogue":
        """A catalogue of some of the items."""
        titles = None if self.titles is None else self.titles[positions]
        return Catalogue(self.ids[positions], titles, self.attributes.select(positions))

    def without(self, ids: Sequence[Any]) -> "Catalogue":
        """The items that are not among these `ids`."""
        return self.select(np.delete(np.arange(len(self)), self.known(ids))) if len(ids) else self

    def changed_since(self, earlier: "Catalogue") -> Ints | None:
        """The positions of the items that are new, or have another title, label, text or vector than `earlier`.

        None if the columns differ. Numbers, such as prices and stock, do not change what an item is.
        """
        old, new = earlier.attributes, self.attributes
        if old.names != new.names or (earlier.titles is None) != (self.titles is None):
            return None
        count = len(earlier)
        is_changed = np.arange(len(self)) >= count
        if earlier.titles is not None and self.titles is not None:
            is_changed[:count] |= earlier.titles != self.titles[:count]
        for before, after in (old.labels, new.labels), (old.texts, new.texts):
            for name in before:
                is_changed[:count] |= np.fromiter(map(operator.ne, before[name], after[name]), np.bool_, count)
        for name, vectors in old.vectors.items():
            later = new.vectors[name][:count]
            is_changed[:count] |= ((vectors != later) & ~np.isnan(later)).any(axis=1)
        return np.flatnonzero(is_changed)

    def with_attributes(self, **changes: Any) -> "Catalogue":
        """The same items, with other fields of their `Attributes`."""
        catalogue = object.__new__(Catalogue)
        catalogue.ids, catalogue.titles = self.ids, self.titles
        catalogue.attributes = replace(self.attributes, **changes)
        catalogue.attributes.check_length(len(self))
        if "index" in vars(self):
            catalogue.index = self.index
        return catalogue

    def merged(self, other: "Catalogue") -> "Catalogue":
        """These items, then those that only the `other` has. Where both know something, the other's is taken."""
        matches = self.index.match(other.ids.tolist())
        is_new = np.array([position is None for position in matches], np.bool_)
        ids = [*self.ids.tolist(), *in_type_of(self.ids, other.ids[is_new].tolist())]
        places = np.array([position or 0 for position in matches], np.int64)
        places[is_new] = np.arange(len(self), len(ids))
        titles = merge_cells(self.titles, other.titles, places, len(ids), "")
        attributes = self.attributes.merged(other.attributes, places, len(ids))
        merged = Catalogue(ids, titles if any(titles) else None, attributes)
        merged.index = self.index.extended(ids)
        return merged

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding leaves the caches behind, and keeps the arrays read-only.
        return type(self), (self.ids, self.titles, self.attributes)


def _first_of_each_name(names: Sequence[str] | None, items: int) -> Ints:
    firsts = np.arange(items)
    first_by_name: dict[str, int] = {}
    for position, name in enumerate(names or ()):
        if name:
            firsts[position] = first_by_name.setdefault(name, position)
    return frozen(firsts)


def check_size(items: int) -> None:
    """Refuse a catalogue that is too large to fit and to serve."""
    if items > MAX_ITEMS:
        raise InputError(
            f"there are {items:,} items; the limit is {MAX_ITEMS:,}: leave out those that you no longer offer"
        )


def _checked_ids(values: Iterable[Any]) -> NDArray[np.object_]:
    ids = values.tolist() if isinstance(values, np.ndarray) and values.dtype == object else list(values)
    check_size(len(ids))
    kinds = set(map(type, ids))
    if not kinds <= {str, int}:
        ids = [plain_id(item) for item in ids]
    if len(set(ids if kinds in ({str}, {int}) else map(str, ids))) != len(ids):
        raise InputError("item_ids must all differ")
    return frozen(np.array(ids, dtype=object))


def _checked_titles(values: Iterable[Any], items: int) -> NDArray[np.object_]:
    if isinstance(values, Mapping):
        raise InputError("titles must be a list in the order of the items, not a mapping")
    titles = list(values)
    if set(map(type, titles)) != {str}:
        titles = ["" if is_missing(title) else str(title) for title in titles]
    if len(titles) != items:
        raise InputError(f"there are {len(titles):,} titles for {items:,} items")
    return frozen(np.array(titles, dtype=object))
