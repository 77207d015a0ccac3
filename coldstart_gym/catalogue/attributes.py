"""`Attributes`: what is known about each item beside its id and title."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError

EMBEDDINGS = "embeddings"  # the name, among the vectors, of those that the user gives for the items

Labels = Sequence[Sequence[str]]
Cell = TypeVar("Cell", bound=Hashable)

PATH_SEPARATOR = " > "
# The fields of `Attributes` that hold one text for each item, which is empty where the item file says nothing.
FACTS = ("images", "products", "series", "published", "in_stock")
YES = "yes"
NO = "no"
UNLISTED = "unlisted"


class ItemFileChoices(NamedTuple):
    """What the user chose when an item file was read. A model keeps it, and reads later item files in the same way.

    Attributes:
        id_column, title_column: their headers.
        columns: the headers of the only columns to store, or None for all that are public.
        excluded: the ids of the items to leave out.
    """

    id_column: str | None = None
    title_column: str | None = None
    columns: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Attributes:
    """Columns about I items, by name.

    Attributes:
        labels: [I] each: an item's genres, authors, category or the like. A category path comes after its
            ancestors, as in ("Home", "Home > Mugs").
        numbers: [I] each, such as a year or a price. NaN where unknown.
        texts: [I] each, such as a description.
        vectors: [I, D] each, such as embeddings. NaN where unknown.
        images: [I] the address of a picture as the item file gave it, or an empty text.
        products: [I] a name that the variants of one product share, or an empty text.
        series: [I] the name of the item's series, or an empty text.
        published: [I] `YES`, `NO`, an empty text, or `UNLISTED` for a rated item that the item file lacks.
        in_stock: [I] `YES`, `NO` or an empty text.
        choices: how the item file was read, if that is known.
    """

    labels: Mapping[str, Labels] = field(default_factory=dict)
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    vectors: Mapping[str, NDArray[np.floating[Any]]] = field(default_factory=dict)
    images: Sequence[str] | None = None
    products: Sequence[str] | None = None
    series: Sequence[str] | None = None
    published: Sequence[str] | None = None
    in_stock: Sequence[str] | None = None
    choices: ItemFileChoices | None = None

    @property
    def names(self) -> list[str]:
        """The names of the columns of labels, numbers, texts and vectors."""
        return [*self.labels, *self.numbers, *self.texts, *self.vectors]

    def facts(self) -> dict[str, Any]:
        """Those of the `FACTS` that are known of any item."""
        return {name: getattr(self, name) for name in FACTS if getattr(self, name) is not None}

    def check_length(self, items: int) -> None:
        """Refuse a column that does not have one entry for each item."""
        columns = {**self.labels, **self.numbers, **self.texts, **self.vectors, **self.facts()}
        for name, column in columns.items():
            if len(column) != items:
                raise InputError(f"the attribute {name!r} has {len(column):,} entries for {items:,} items")
        for name, labels in self.labels.items():
            if any(issubclass(kind, str) for kind in set(map(type, labels))):
                raise InputError(f"the attribute {name!r} must hold a list of labels for each item")

    def of_item(self, position: int) -> dict[str, list[str] | float]:
        """One item's labels and numbers, without the unknown ones."""
        known: dict[str, list[str] | float] = {}
        for name, labels in self.labels.items():
            if labels[position]:
                known[name] = list(labels[position])
        for name, numbers in self.numbers.items():
            if not math.isnan(numbers[position]):
                known[name] = float(numbers[position])
        return known

    def select(self, positions: Ints) -> "Attributes":
        """The attributes of some of the items."""
        rows = positions.tolist()
        return Attributes(
            {name: [labels[row] for row in rows] for name, labels in self.labels.items()},
            {name: numbers[positions] for name, numbers in self.numbers.items()},
            {name: [texts[row] for row in rows] for name, texts in self.texts.items()},
            {name: vectors[positions] for name, vectors in self.vectors.items()},
            choices=self.choices,
            **{name: [cells[row] for row in rows] for name, cells in self.facts().items()},
        )

    def merged(self, other: "Attributes", places: Ints, items: int) -> "Attributes":
        """These attributes lengthened to `items`, with the `other`'s written at `places`. A blank replaces nothing."""
        other = other._with_columns_like(self)
        labels = {
            name: merge_cells(self.labels.get(name), other.labels.get(name), places, items, ())
            for name in _names(self.labels, other.labels)
        }
        texts = {
            name: merge_cells(self.texts.get(name), other.texts.get(name), places, items, "")
            for name in _names(self.texts, other.texts)
        }
        facts: dict[str, Any] = {
            name: merge_cells(getattr(self, name), getattr(other, name), places, items, "")
            for name in _names(self.facts(), other.facts())
        }
        numbers = _merge_arrays(self.numbers, other.numbers, places, items)
        vectors = _merge_arrays(self.vectors, other.vectors, places, items)
        return Attributes(labels, numbers, texts, vectors, choices=other.choices or self.choices, **facts)

    def _with_columns_like(self, model: "Attributes") -> "Attributes":
        """Give each column the name and kind that it has in `model`. A few rows often look like another kind."""
        names = {folded(name): name for name in (*model.labels, *model.numbers, *model.texts)}
        labels: dict[str, Labels] = {}
        numbers = {}
        texts: dict[str, Sequence[str]] = {}
        for given_name in (*self.labels, *self.numbers, *self.texts):
            name = names.get(folded(given_name), given_name)
            if name in model.labels:
                labels[name] = self._as_labels(given_name)
            elif name in model.texts:
                texts[name] = [" ".join(cell) for cell in self._as_labels(given_name)]
            elif given_name in self.numbers:
                numbers[name] = self.numbers[given_name]
            elif name in model.numbers:
                raise InputError(f"the model's {name!r} holds numbers, but the new items have text there: correct it")
            elif given_name in self.labels:
                labels[name] = self.labels[given_name]
            else:
                texts[name] = self.texts[given_name]
        return replace(self, labels=labels, numbers=numbers, texts=texts)

    def _as_labels(self, name: str) -> Labels:
        if name in self.numbers:
            return [() if math.isnan(number) else (f"{number:.15g}",) for number in self.numbers[name].tolist()]
        if name in self.texts:
            return [(text,) if text else () for text in self.texts[name]]
        return self.labels[name]


def folded(text: str) -> str:
    """`text` as it is compared: whatever its case, the encoding of its accents, spaces around it or a full stop."""
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")


def with_ancestors(path: Sequence[str]) -> list[str]:
    """The labels of an item in a category: ["Home", "Mugs"] gives "Home" and "Home > Mugs"."""
    return [PATH_SEPARATOR.join(path[:depth]) for depth in range(1, len(path) + 1)]


def without_ancestors(labels: Sequence[str]) -> list[str]:
    """An item's labels as a person would name them: "Mugs" for "Home" and "Home > Mugs"."""
    parents = {label.rpartition(PATH_SEPARATOR)[0] for label in labels}
    return [label.rpartition(PATH_SEPARATOR)[2] for label in labels if label not in parents]


def numbered(cells: Iterable[Cell]) -> tuple[list[Cell], NDArray[np.int32]]:
    """The distinct `cells` in the order in which they come, and each cell's number among those."""
    numbers: dict[Cell, int] = defaultdict(count().__next__)
    rows = np.fromiter(map(numbers.__getitem__, cells), np.int32)
    return list(numbers), rows


def merge_cells(
    old: Iterable[Cell] | None, new: Iterable[Cell] | None, places: Ints, items: int, blank: Cell
) -> list[Cell]:
    """The `old` cells padded to `items`, with those `new` ones that are not blank written at `places`."""
    cells = [] if old is None else list(old)
    cells += [blank] * (items - len(cells))
    if new is not None:
        for place, cell in zip(places.tolist(), new, strict=True):
            if cell:
                cells[place] = cell
    return cells


def _merge_arrays(
    old: Mapping[str, NDArray[Any]], new: Mapping[str, NDArray[Any]], places: Ints, items: int
) -> dict[str, NDArray[Any]]:
    merged = {}
    for name in _names(old, new):
        template = old[name] if name in old else new[name]
        column = np.full((items, *template.shape[1:]), np.nan, template.dtype)
        if name in old:
            column[: len(template)] = template
        if name in new:
            if new[name].shape[1:] != template.shape[1:]:
                raise InputError(
                    f"the new {name} have {new[name].shape[1]:,} dimensions, and the model's have "
                    f"{template.shape[1]:,}: make both in the same way"
                )
            is_known = ~np.isnan(new[name]).any(axis=tuple(range(1, template.ndim)))
            column[places[is_known]] = new[name][is_known]
        merged[name] = column
    return merged


def _names(*columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in columns for name in names))
