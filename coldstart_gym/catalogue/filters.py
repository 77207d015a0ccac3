"""Filters by attribute, such as `{"genres": ["Comedy", "Romance"], "year": (1990, 1999)}`.

| attribute | condition | keeps the items |
|---|---|---|
| labels | "Comedy", or a list | with any of these labels |
| numbers | 1995 | with this value |
| numbers | (1990, 1999) | within these ends, both included; None leaves an end open |
| either | {"any": [...], "all": [...], "none": [...]} | with any, all and none of these values |
| numbers | {"min": 1990, "max": 1999} | within these ends |

A category such as "Home > Mugs" is also found as "Home>Mugs" and as "Mugs".
"""

import copy
import difflib
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.memo import Memo
from coldstart_gym.catalogue.attributes import PATH_SEPARATOR, Attributes, Labels, folded

Where = Mapping[str, Any]
# A filter in JSON's types, with each condition as a mapping from operator to operand.
PlainWhere = dict[str, dict[str, Any]]

SET_OPERATORS = ("any", "all", "none")
RANGE_OPERATORS = ("min", "max")
MAX_OPERANDS = 10_000  # in one condition
REMEMBERED_FILTERS = 32

_NUMERAL = re.compile(r"[-+]?[\d.,]+")


class LabelIndex:
    """The items that have each label of one attribute."""

    def __init__(self, labels: Labels) -> None:
        entries = [label for cell in labels for label in cell]
        numbers: dict[str, int] = {}  # labels that differ only in their spelling share one
        number_of = {label: numbers.setdefault(folded(label), len(numbers)) for label in dict.fromkeys(entries)}
        self._spellings = {number: label for label, number in reversed(number_of.items())}
        self._numbers_by_name = defaultdict(list)
        for key, number in numbers.items():
            for name in {_path_key(key), _path_key(key.rpartition(PATH_SEPARATOR)[2])}:
                self._numbers_by_name[name].append(number)

        entry_numbers = np.fromiter((number_of[label] for label in entries), np.int64, len(entries))
        entry_items = np.repeat(np.arange(len(labels)), [len(cell) for cell in labels])
        by_label = np.argsort(entry_numbers, kind="stable")
        self._numbers, self._items = entry_numbers[by_label], entry_items[by_label]

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many items have each label, commonest first."""
        counts = np.bincount(self._numbers)
        commonest_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return {self._spellings[number]: counts.item(number) for number in commonest_first.tolist()}

    def __contains__(self, label: str) -> bool:
        return any(map(len, self._runs(label)))

    def positions(self, label: str) -> Ints:
        """The items that have `label`, in any case, in rising order."""
        runs = self._runs(label)
        items = runs[0] if len(runs) == 1 else np.sort(np.concatenate([self._items[:0], *runs]))
        return items[np.diff(items, prepend=-1) > 0]

    def within(self, items: Flags) -> Self:
        """The index as it would be if only these `items` [I] had labels."""
        fewer = copy.copy(self)
        vars(fewer).pop("counts", None)
        is_kept = items[self._items]
        fewer._numbers, fewer._items = self._numbers[is_kept], self._items[is_kept]
        return fewer

    def _runs(self, label: str) -> list[Ints]:
        """The items of each of the labels that `label` may mean."""
        numbers = self._numbers_by_name.get(_path_key(label), ())
        return [self._items[slice(*self._numbers.searchsorted([number, number + 1]))] for number in numbers]


class Filters:
    """Evaluates filters on the attributes of `items` items."""

    def __init__(self, attributes: Attributes, items: int) -> None:
        self._attributes = attributes
        self._items = items
        self._names = {folded(name): name for name in (*attributes.labels, *attributes.numbers)}
        self._indices: dict[str, LabelIndex] = {}
        self._matches: Memo[Flags] = Memo(REMEMBERED_FILTERS)

    def label_index(self, name: str) -> LabelIndex:
        """Of an attribute that holds labels. It is built at the first use."""
        if name not in self._indices:
            self._indices[name] = LabelIndex(self._attributes.labels[name])
        return self._indices[name]

    def within(self, names: Collection[str], items: Flags) -> "Filters":
        """Filters that know only the attributes of these `names`, and only what those say of these `items` [I]."""
        labels, numbers = self._attributes.labels, self._attributes.numbers
        attributes = Attributes(
            labels={name: labels[name] for name in labels if name in names},
            numbers={name: np.where(items, numbers[name], np.nan) for name in numbers if name in names},
        )
        fewer = Filters(attributes, self._items)
        fewer._indices = {name: self.label_index(name).within(items) for name in attributes.labels}
        return fewer

    def plain(self, where: Where, *, known_labels: bool = True) -> PlainWhere:
        """Check a filter, and write it in one form that JSON can hold.

        Args:
            known_labels: refuse a label that no item has. A typing mistake under "none" would otherwise hide nothing.
        """
        if not isinstance(where, Mapping):
            raise InputError(f'where must map attributes to conditions, as in {{"genres": "Comedy"}}, not {where!r}')
        plain = {}
        for given_name, condition in where.items():
            name = self.attribute_named(given_name)
            if name in plain:
                raise InputError(f"where names {name!r} twice: give it one condition")
            if name in self._attributes.numbers:
                plain[name] = _number_condition(name, condition)
            else:
                self._refuse_range(name, condition)
                plain[name] = _label_condition(name, condition)
                if known_labels:
                    self._check_labels(name, plain[name])
        return plain

    def matching(self, where: PlainWhere) -> Flags:
        """[I] whether each item meets every condition of a `plain` filter. An interview asks this at every turn."""
        return self._matches.get(repr(where), lambda: self._matching(where)).copy()

    def _matching(self, where: PlainWhere) -> Flags:
        keep = np.ones(self._items, np.bool_)
        for name, condition in where.items():
            for operator, operand in condition.items():
                if name in self._attributes.numbers:
                    keep &= _numbers_meeting(self._attributes.numbers[name], operator, operand)
                else:
                    keep &= self._labels_meeting(self.label_index(name), operator, operand)
        return keep

    def attribute_named(self, given: object) -> str:
        """The name of a column of labels or numbers, in its own case."""
        if given in self._attributes.labels or given in self._attributes.numbers:
            return str(given)
        if folded(str(given)) in self._names:
            return self._names[folded(str(given))]
        if not self._names:
            raise InputError(f"the items have no attributes, such as {given!r}: fit the model with an item file")
        raise InputError(f"the items have no attribute {given!r}; they have: {', '.join(self._names.values())}")

    def _refuse_range(self, name: str, condition: Any) -> None:
        """One cell such as "on request" makes labels of a column of prices. A range must not then mean its two ends."""
        if isinstance(condition, Mapping):
            is_range = not condition.keys().isdisjoint(RANGE_OPERATORS)
        else:
            is_pair = isinstance(condition, tuple | list) and len(condition) == 2
            is_range = is_pair and all(end is None or isinstance(end, Real) for end in condition)
        if is_range:
            for label in self.label_index(name).counts:
                if not _NUMERAL.fullmatch(label):
                    raise InputError(f"{name} has no ranges, as it holds text such as {label!r}: name the labels")

    def _check_labels(self, name: str, condition: dict[str, Any]) -> None:
        index = self.label_index(name)
        for labels in condition.values():
            for label in labels:
                if label not in index:
                    commonest = list(index.counts)[:1000]
                    hints = difflib.get_close_matches(label[:100], commonest) or commonest[:5]
                    raise InputError(f"no item has {label!r} among its {name}; try {', '.join(map(repr, hints))}")

    def _labels_meeting(self, index: LabelIndex, operator: str, labels: list[str]) -> Flags:
        distinct = {folded(label) for label in labels}
        counts = np.zeros(self._items, np.int16)  # enough for MAX_OPERANDS
        for label in distinct:
            counts[index.positions(label)] += 1
        if operator == "all":
            return np.asarray(counts == len(distinct))
        return counts > 0 if operator == "any" else np.asarray(counts == 0)


def _path_key(label: str) -> str:
    return ">".join(part.strip() for part in folded(label).split(">"))


def _numbers_meeting(numbers: Floats, operator: str, operand: Any) -> Flags:
    if operator == "min":
        return np.asarray(numbers >= operand)
    if operator == "max":
        return np.asarray(numbers <= operand)
    return np.isin(numbers, operand, invert=operator == "none")


def _label_condition(name: str, condition: Any) -> dict[str, Any]:
    operands = condition if isinstance(condition, Mapping) else {"any": condition}
    _check_operators(name, operands, SET_OPERATORS)
    return {operator: [_label(name, label) for label in _listed(name, labels)] for operator, labels in operands.items()}


def _number_condition(name: str, condition: Any) -> dict[str, Any]:
    if isinstance(condition, tuple | list):
        if len(condition) != 2:
            raise InputError(f'a range of {name} is (lowest, highest); for several values give {{"any": [...]}}')
        condition = dict(zip(RANGE_OPERATORS, condition, strict=True))
    operands = condition if isinstance(condition, Mapping) else {"any": condition}
    _check_operators(name, operands, ("any", "none", *RANGE_OPERATORS))
    plain: dict[str, Any] = {}
    for operator, operand in operands.items():
        if operator not in RANGE_OPERATORS:
            plain[operator] = [_number(name, value) for value in _listed(name, operand)]
        elif operand is not None:
            plain[operator] = _number(name, operand)
    if plain.get("min", -math.inf) > plain.get("max", math.inf):
        raise InputError(f"the range of {name} runs from {plain['min']:g} down to {plain['max']:g}: swap its ends")
    return plain


def _check_operators(name: str, operands: Mapping[Any, Any], allowed: tuple[str, ...]) -> None:
    for operator in operands:
        if operator not in allowed:
            raise InputError(f"a condition on {name} takes {', '.join(allowed)}, not {operator!r}")


def _listed(name: str, operand: Any) -> list[Any]:
    if isinstance(operand, str | Mapping) or not isinstance(operand, Iterable):
        return [operand]
    operands = list(operand)
    if len(operands) > MAX_OPERANDS:
        raise InputError(f"a condition on {name} lists {len(operands):,} values; the limit is {MAX_OPERANDS:,}")
    return operands


def _label(name: str, label: Any) -> str:
    if not isinstance(label, str | int | np.integer | np.bool_):
        raise InputError(f"{name} holds labels, so its condition needs text, not {label!r}")
    return str(label)


def _number(name: str, value: Any) -> float:
    if not isinstance(value, Real | Decimal | np.bool_) or not abs(value) < 1e300:  # type: ignore[operator]
        raise InputError(f"{name} holds numbers, so its condition needs finite numbers, not {value!r}")
    return float(value)
