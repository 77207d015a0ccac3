"""From the operator's `where`, and from what a model or a stock file says of each item, to a `Shelf`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Flags, Ints, frozen
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.scope import Shelf
from coldstart_gym.catalogue import Attributes, Catalogue, Where
from coldstart_gym.catalogue.attributes import NO, UNLISTED, YES, ItemFileChoices, folded
from coldstart_gym.catalogue.conditions import column_in, parse_conditions
from coldstart_gym.data.items import read_items
from coldstart_gym.models.files import read_columns

# What a table says of each of its items, on one point.
Verdicts = NDArray[np.int8]
FAILS, SILENT, PASSES = -1, 0, 1
_VERDICT_OF = {NO: FAILS, UNLISTED: FAILS, YES: PASSES}

Conditions = Where | Sequence[str] | str


class Stock(NamedTuple):
    """What one table, which is a model's catalogue or a stock file, says about the items with these `ids`.

    Attributes:
        meets: by column, whether each item meets the operator's condition. Only for the columns that the table has.
        blank_meets: by column, whether an item meets it that has no value there.
        mistakes: by column, why the condition is probably mistyped, if it names a label that the table lacks.
    """

    ids: NDArray[np.object_]
    published: Verdicts
    in_stock: Verdicts
    meets: dict[str, Verdicts]
    blank_meets: dict[str, bool]
    mistakes: dict[str, str]


class ShelfRules:
    """The operator's `where`: a filter, or the conditions of a command line. It may name any column."""

    def __init__(self, where: Conditions | None) -> None:
        self._conditions: dict[str, Any] = {}
        if isinstance(where, Mapping):
            self._conditions = {folded(str(name)): {name: condition} for name, condition in where.items()}
            if len(self._conditions) < len(where):
                raise InputError("where names a column twice: give it one condition")
        elif where:
            by_column = defaultdict(list)
            for text in [where] if isinstance(where, str) else where:
                by_column[folded(column_in(text))].append(text)
            self._conditions = dict(by_column)

    def stock_in(self, catalogue: Catalogue, *, is_whole: bool = True) -> Stock:
        """Unless the table `is_whole`, as a model's is, a blank cell leaves an item as it was."""
        attributes = catalogue.attributes
        blank = PASSES if is_whole else SILENT
        published, in_stock = (
            _verdicts(states, len(catalogue), blank) for states in (attributes.published, attributes.in_stock)
        )
        stock = Stock(catalogue.ids, published, in_stock, {}, {}, {})
        for name in [*attributes.labels, *attributes.numbers, *attributes.texts]:
            if folded(name) in self._conditions:
                self._judge(stock, _filterable(catalogue, name), name, is_whole=is_whole)
        return stock

    def read_model_file(self, path: PathLike) -> Stock:
        """In a small part of the time that it takes to make the model ready."""
        return self.stock_in(read_columns(path, {"published", "in_stock", *self._conditions}))

    def read_stock_file(self, path: PathLike, catalogue: Catalogue, encoding: str) -> Stock:
        """It is read as `add-items` would read it for the model of this `catalogue`."""
        choices = catalogue.attributes.choices or ItemFileChoices()
        like = Attributes(choices=choices._replace(columns=tuple(self._conditions)))
        table = read_items(path, encoding=encoding, like=like)
        if all(catalogue.index.find(item) is None for item in table.ids):
            raise InputError(f"{path} has none of the model's items, such as {catalogue.ids[0]!r}: use the same ids")
        attributes = Attributes(table.labels, table.numbers, table.texts, **table.facts)
        stock = self.stock_in(Catalogue(table.ids, None, attributes), is_whole=False)
        if not (stock.published.any() or stock.in_stock.any() or stock.meets):
            raise InputError(
                f"{path} says nothing about what may be shown: beside the ids it needs a column such as stock, "
                "availability or status, or one that --where names"
            )
        self._check_columns([*stock.meets, *map(folded, catalogue.attributes.names)])
        return stock

    def shelf(self, catalogue: Catalogue, stocks: Sequence[Stock]) -> Shelf:
        """For a model's `catalogue`. Of the `stocks`, the last that says anything about an item counts."""
        published, in_stock = np.ones((2, len(catalogue)), np.bool_)
        meets: dict[str, Flags] = {}
        for stock in stocks:
            rows, positions = _match(stock.ids, catalogue)
            for column, passes in stock.blank_meets.items():
                meets.setdefault(column, np.full(len(catalogue), passes))
            points = [(published, stock.published), (in_stock, stock.in_stock)]
            for flags, verdicts in points + [(meets[column], stock.meets[column]) for column in stock.meets]:
                said = verdicts[rows]
                flags[positions[said != SILENT]] = said[said != SILENT] == PASSES
        for position in np.flatnonzero(published & ~catalogue.published).tolist():
            # The model has nothing to show of such an item but its id.
            published[position] = (catalogue.attributes.published or ())[position] != UNLISTED
        self._check_columns(meets)
        shown = np.logical_and.reduce([published, *meets.values()])
        return Shelf(frozen(shown), frozen(shown & in_stock))

    def check(self, catalogue: Catalogue, stocks: Sequence[Stock]) -> None:
        """Refuse what is a mistake when a server starts, and would be no more than a change of stock later."""
        for column in self._conditions:
            mistakes = [stock.mistakes.get(column) for stock in stocks if column in stock.meets]
            if mistakes and all(mistakes):
                raise InputError(f"--where: {mistakes[0]}")
        if self._conditions and not self.shelf(catalogue, stocks).shown.any():
            raise InputError("no published item meets all the conditions of --where")

    def _judge(self, stock: Stock, table: Catalogue, name: str, *, is_whole: bool) -> None:
        column = folded(name)
        given = self._conditions[column]
        where = given if isinstance(given, Mapping) else parse_conditions(table, given) or {}
        plain = table.filters.plain(where, known_labels=False)
        try:
            table.filters.plain(where)
        except InputError as error:
            stock.mistakes[column] = str(error)
        verdicts = np.where(table.filters.matching(plain), PASSES, FAILS).astype(np.int8)
        if not is_whole:
            numbers = table.attributes.numbers.get(name)
            is_blank = [not cell for cell in table.attributes.labels[name]] if numbers is None else np.isnan(numbers)
            verdicts[is_blank] = SILENT
        stock.meets[column] = verdicts
        stock.blank_meets[column] = set(plain[name]) <= {"none"}

    def _check_columns(self, found: Iterable[str]) -> None:
        if missing := sorted(self._conditions.keys() - found):
            raise InputError(
                f"--where names the column {missing[0]!r}, which the model does not have. A fit stores only public "
                "columns, so give a file that has it, such as the item file, as --stock. Drafts and sold-out items "
                "need no --where"
            )


def _filterable(catalogue: Catalogue, name: str) -> Catalogue:
    """No filter takes a column of texts, so each of those becomes one label."""
    texts = catalogue.attributes.texts.get(name)
    if texts is None:
        return catalogue
    return catalogue.with_attributes(labels={name: [(text,) if text else () for text in texts]})


def _verdicts(states: Sequence[str] | None, items: int, blank: int) -> Verdicts:
    if states is None:
        return np.full(items, blank, np.int8)
    return np.fromiter(map((_VERDICT_OF | {"": blank}).__getitem__, states), np.int8, items)


def _match(ids: NDArray[np.object_], catalogue: Catalogue) -> tuple[Ints, Ints]:
    """The rows of those `ids` that the catalogue has, and their positions in it."""
    if np.array_equal(ids[: len(catalogue)], catalogue.ids):  # as after `add-items`
        return np.arange(len(catalogue)), np.arange(len(catalogue))
    positions = np.array([-1 if at is None else at for at in catalogue.index.match(ids.tolist())], np.int64)
    rows = np.flatnonzero(positions >= 0)
    return rows, positions[rows]
