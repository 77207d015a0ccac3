"""Add an item file to a model's catalogue, and keep out what the fit was told to keep out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import UNLISTED, YES, ItemFileChoices
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.data.items.reader import read_items
from coldstart_gym.data.items.table import ItemTable
from coldstart_gym.data.tables.columns import header_key


def with_added_items(catalogue: Catalogue, items: Any, embeddings: Any, encoding: str) -> Catalogue:
    """`catalogue`, updated and lengthened by `items` and `embeddings`, which are as in `read_catalogue`."""
    old = catalogue.attributes
    choices = old.choices
    if items is not None and not isinstance(items, Catalogue):
        items = without_withheld(read_items(items, encoding=encoding, like=old), old)
        choices = _later_choices(old, items.choices)
    added = read_catalogue(items, embeddings, encoding=encoding)
    if choices is not None:
        added = added.without(choices.excluded)
    merged = catalogue.merged(added)

    published = merged.attributes.published if items is None else _published(catalogue, added, merged)
    return merged.with_attributes(published=published, choices=choices)


def _published(before: Catalogue, added: Catalogue, merged: Catalogue) -> Sequence[str] | None:
    """An item that had left the item file is back in it. But a feed of stock or prices would give only a bare id."""
    said = added.attributes
    is_feed = before.titles is not None and not (added.titles is not None or said.labels or said.texts or said.vectors)
    published = list(merged.attributes.published or [""] * len(merged))
    earlier = before.attributes.published or [""] * len(before)
    for position in [*before.known(added.ids).tolist(), *range(len(before), len(merged))]:
        if is_feed and (position >= len(before) or earlier[position] == UNLISTED):
            published[position] = UNLISTED
        elif not is_feed and published[position] == UNLISTED:
            published[position] = YES
    return published if any(published) else None


def without_withheld(table: ItemTable, old: Attributes) -> ItemTable:
    """`table` without the columns that a model with `old` attributes was denied, unless they were asked for anew."""
    if table.choices is None or table.choices.columns is not None or not _is_restricted(old):
        return table
    allowed = set(map(header_key, [*old.names, *((old.choices and old.choices.columns) or ())]))
    withheld = [name for name in (*table.labels, *table.numbers, *table.texts) if header_key(name) not in allowed]
    if not old.vectors:
        withheld += table.vectors
    pictures = [header for header, role in table.roles.items() if role == "pictures"]
    has_pictures = old.images is not None or not allowed.isdisjoint(map(header_key, pictures))
    if not has_pictures:
        withheld += pictures
    kept: dict[str, Any] = {
        field: {name: column for name, column in getattr(table, field).items() if name not in withheld}
        for field in ("labels", "numbers", "texts", "vectors", "roles")
    }
    return replace(table, images=table.images if has_pictures else None, left_out=(*table.left_out, *withheld), **kept)


def _is_restricted(old: Attributes) -> bool:
    """A model of version 0.2 does not say whether columns were withheld from it, so it is taken that they were."""
    return bool(old.names) if old.choices is None else old.choices.columns is not None


def _later_choices(old: Attributes, new: ItemFileChoices | None) -> ItemFileChoices | None:
    """The fit's choices stand. Columns that are asked for anew join those that it was allowed."""
    if new is None:
        return old.choices
    earlier = old.choices or ItemFileChoices()
    columns = new.columns
    if _is_restricted(old):
        columns = tuple(dict.fromkeys([*(earlier.columns or ()), *(columns or ())]))
    return ItemFileChoices(
        earlier.id_column or new.id_column, earlier.title_column or new.title_column, columns, earlier.excluded
    )
