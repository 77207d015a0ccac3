"""The titles that a long table gives beside its items."""

from collections.abc import Collection

import numpy as np

from coldstart_gym._util.text import unescaped
from coldstart_gym.data.tables import names
from coldstart_gym.data.tables.columns import Column, header_key
from coldstart_gym.data.tables.reader import Ids, Table, TableReader

_LEAST_AGREEMENT = 0.75  # of an item's rows on its title; a column with less describes the row and not the item


def title_columns(reader: TableReader, taken: Collection[int]) -> list[Column]:
    """A shop's export describes the item in every row. Beside a review, a title may be the review's."""
    keys = [header_key(name) for name in reader.header or ()]
    is_of_reviews = not set(keys).isdisjoint(names.REVIEW_TEXT)
    doubtful = {"name", "label", "title", "description"} if is_of_reviews else {"name", "label"}
    for name in names.TITLE:
        if name in keys and name not in doubtful and keys.index(name) not in taken:
            return [Column("title", given=keys.index(name) + 1)]
    return []


def titles_in(table: Table) -> dict[str, str] | None:
    """The title that most of each item's rows give, by its id as text. None if the column describes the rows."""
    if "title" not in table.ids:
        return None
    items = table.ids["item"]
    titles, agreement = _commonest_by_id(items, table.ids["title"])
    if agreement < _LEAST_AGREEMENT:
        return None
    return {str(item): unescaped(title) for item, title in zip(items.values, titles, strict=True) if title} or None


def _commonest_by_id(ids: Ids, column: Ids) -> tuple[list[str], float]:
    """[distinct ids] the commonest text in each id's rows, or "". Also the share of an id's other rows that agree."""
    is_given = (ids.codes >= 0) & (column.codes >= 0)
    choices = max(len(column.values), 1)
    pairs, counts = np.unique(
        ids.codes[is_given].astype(np.int64) * choices + column.codes[is_given], return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    owners, first = np.unique(pairs[order] // choices, return_index=True)
    commonest = np.full(len(ids.values), "", dtype=object)
    commonest[owners] = column.values[pairs[order[first]] % choices]
    other_rows = counts.sum() - len(owners)
    agreement = (counts[order[first]].sum() - len(owners)) / other_rows if other_rows else 1.0
    return [str(text) for text in commonest], float(agreement)
