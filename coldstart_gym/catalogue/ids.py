"""The one rule for when two ids name the same item.

Ids are text or whole numbers. Two texts match if they are equal, so "007" and "7" are different items. A number
matches any text that spells it, because pandas and spreadsheets turn "007" into 7, and 7 into 7.0. The text "7" finds
"007" only among ids that are all padded to three digits or more, where it cannot be an id of its own.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError

ItemId = int | str

MAX_ID_DIGITS = 100  # longer runs of digits are only text
_WHOLE_NUMBER = re.compile(rf"(-?[0-9]{{1,{MAX_ID_DIGITS}}})(\.0)?")


def is_missing(value: object) -> bool:
    """Whether a cell is blank: None, NaN, or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"


def plain_id(item: object) -> ItemId:
    """An id as JSON can hold it. 7.0 becomes 7."""
    if type(item) is str or type(item) is int:
        return item
    if isinstance(item, bool | np.bool_):
        raise InputError(f"{item} is not an id: give the ids themselves, and not a mask over them")
    if isinstance(item, Integral):
        return int(item)
    if isinstance(item, float | np.floating) and item.is_integer():
        if abs(float(item)) > 2.0 ** (np.finfo(type(item)).nmant + 1):
            raise InputError(f"the id {item} is a float, and has lost its last digits: read the ids as text")
        return int(item)
    return str(item)


def number_or_text(item: object) -> str:
    """What is left of an id after pandas or a spreadsheet has had it: "007" and "7.0" are both "7"."""
    spelling = _WHOLE_NUMBER.fullmatch(str(item))
    return str(int(spelling[1]) if spelling else item)


def id_list(name: str, ids: Iterable[Any]) -> list[ItemId]:
    """A list, an array or a column of ids as plain ids, without its blanks."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise InputError(f"{name} must be a list of ids, not {ids!r}")
    if getattr(ids, "ndim", 1) != 1 or hasattr(ids, "columns"):
        raise InputError(f"{name} must be a list of ids, not a table: give one column")
    return [plain_id(item) for item in ids if type(item) is str or not is_missing(item)]


class IdIndex:
    """Finds ids in a list of them.

    Attributes:
        by_text: each id's position, by the id as text.
    """

    def __init__(self, ids: Sequence[ItemId]) -> None:
        self._ids = ids
        self.by_text = dict(zip(map(str, ids), range(len(ids)), strict=True))

    def extended(self, ids: Sequence[ItemId]) -> "IdIndex":
        """The index of a longer list, which begins with these ids. It is quicker to make than a new one."""
        index = IdIndex(())
        index._ids = ids
        index.by_text = self.by_text.copy()
        index.by_text.update((str(ids[position]), position) for position in range(len(self._ids), len(ids)))
        return index

    def find(self, item: object) -> int | None:
        """The position of an id, or None if it is not in the list."""
        item = plain_id(item)
        position = self.by_text.get(str(item))
        if position is not None:
            return position
        spelling = _WHOLE_NUMBER.fullmatch(str(item))
        if spelling is None:
            return None
        matches = self._by_number.get(int(spelling[1]), [])
        if isinstance(item, str):
            if spelling[2]:
                return self.find(int(spelling[1]))
            matches = [position for position in matches if self._may_be_spelled(self._ids[position], item)]
        if len(matches) > 1:
            first, second = (self._ids[position] for position in matches[:2])
            raise InputError(f"the id {item} could be {first!r} or {second!r}: give the ids as text")
        return matches[0] if matches else None

    def match(self, ids: Sequence[ItemId]) -> list[int | None]:
        """`find` for the distinct ids of another table. Where it has both "7" and "007", only "7" is the number 7."""
        exact = [self.by_text.get(str(item)) for item in ids]
        taken = set(exact)
        positions = []
        for item, position in zip(ids, exact, strict=True):
            if position is None:
                loose = self.find(item)
                positions.append(None if loose in taken else loose)
                taken.add(loose)
            else:
                positions.append(position)
        return positions

    def _may_be_spelled(self, own: ItemId, text: str) -> bool:
        """Whether an id of this list may be meant by another spelling of its number."""
        return isinstance(own, int) or len(text) < len(own) <= self._fewest_digits

    @cached_property
    def _fewest_digits(self) -> int:
        return min((len(text) for text in self.by_text if text.isdecimal()), default=0)

    @cached_property
    def _by_number(self) -> dict[int, list[int]]:
        positions: dict[int, list[int]] = {}
        for text, position in self.by_text.items():
            if spelling := _WHOLE_NUMBER.fullmatch(text):
                positions.setdefault(int(spelling[1]), []).append(position)
        return positions


def spelled_as_in(own_ids: Iterable[Any], ids: Iterable[Any]) -> set[str]:
    """`ids` as text, each in the spelling of the one among `own_ids` that it matches, if any."""
    own = [plain_id(item) for item in own_ids]
    index = IdIndex(own)
    spellings = set()
    for item in id_list("ids", ids):
        position = index.find(item)
        spellings.add(str(item if position is None else own[position]))
    return spellings


def in_type_of(existing: Iterable[ItemId], new: Sequence[ItemId]) -> list[ItemId]:
    """`new` ids as whole numbers if all `existing` ones are and no spelling is lost, and otherwise as text."""
    texts = [str(item) for item in new]
    if not all(isinstance(item, int) for item in existing):
        return list(texts)
    return [int(text) if _spells_plainly(text) else text for text in texts]


def _spells_plainly(text: str) -> bool:
    spelling = _WHOLE_NUMBER.fullmatch(text)
    return spelling is not None and str(int(spelling[1])) == text
