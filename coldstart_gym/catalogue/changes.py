"""What an item file has changed in a catalogue."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.catalogue.attributes import NO
from coldstart_gym.catalogue.items import Catalogue

_NAMES_OF_FACTS = {"images": "picture", "products": "variants", "series": "series"}


class Changes(NamedTuple):
    """Each field holds positions. An item that was there before may be in several of them.

    Attributes:
        by_column: the items with another value in each column that has any.
        unchanged: those of the given items that are in no other field.
    """

    added: Ints
    by_column: dict[str, Ints]
    sold_out: Ints
    back_in_stock: Ints
    withdrawn: Ints
    published: Ints
    unchanged: Ints


def changes_between(before: Catalogue, after: Catalogue, given: Ints) -> Changes:
    """`after` begins with the items of `before`. Only those at the `given` positions are compared."""
    known = given[given < len(before)]
    old, new = before.select(known), after.select(known)
    old_columns = dict(_columns(old))
    differences = {name: _differs(old_columns.get(name), column) for name, column in _columns(new)}
    was_stocked, is_stocked = _in_stock(old), _in_stock(new)
    has_changed = np.any([*differences.values(), was_stocked != is_stocked, old.published != new.published], axis=0)
    return Changes(
        added=np.arange(len(before), len(after)),
        by_column={name: known[differs] for name, differs in differences.items() if differs.any()},
        sold_out=known[was_stocked & ~is_stocked],
        back_in_stock=known[~was_stocked & is_stocked],
        withdrawn=known[old.published & ~new.published],
        published=known[~old.published & new.published],
        unchanged=known[~has_changed],
    )


def _columns(catalogue: Catalogue) -> Iterator[tuple[str, Any]]:
    attributes = catalogue.attributes
    if catalogue.titles is not None:
        yield "title", catalogue.titles.tolist()
    yield from ((name, list(map(tuple, cells))) for name, cells in attributes.labels.items())
    yield from {**attributes.numbers, **attributes.texts, **attributes.vectors}.items()
    for fact, cells in attributes.facts().items():
        if fact in _NAMES_OF_FACTS and _NAMES_OF_FACTS[fact] not in attributes.names:
            yield _NAMES_OF_FACTS[fact], cells


def _differs(old: Any, new: Any) -> Flags:
    """For each item. A column that is new was blank before."""
    if isinstance(new, np.ndarray):
        old = np.full_like(new, np.nan) if old is None else old
        differs = (old != new) & ~(np.isnan(old) & np.isnan(new))
        return np.asarray(differs.any(axis=tuple(range(1, new.ndim))))
    if old is None:
        return np.array([bool(cell) for cell in new], np.bool_)
    return np.array([one != other for one, other in zip(old, new, strict=True)], np.bool_)


def _in_stock(catalogue: Catalogue) -> Flags:
    states: Sequence[str] = catalogue.attributes.in_stock or [""] * len(catalogue)
    return np.array([state != NO for state in states], np.bool_)
