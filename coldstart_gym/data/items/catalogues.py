"""From an item file and the user's own embeddings to a `Catalogue`."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import EMBEDDINGS
from coldstart_gym.data.items.kinds import as_vectors
from coldstart_gym.data.items.reader import read_items
from coldstart_gym.data.items.table import ItemTable
from coldstart_gym.data.tables import frames, names
from coldstart_gym.data.tables.cells import is_summary
from coldstart_gym.data.tables.columns import header_key, header_words
from coldstart_gym.data.tables.reader import Column, open_table

ITEM_IDS = Column("item-id", (*names.ITEM, "id"), position=0)
MAX_DIMENSIONS = 8192
MAX_COMPONENT = 1e18  # its square still fits a float32
MAX_TEXT_LENGTH = 2000  # of a description, in characters; the rest would only make the model file larger


_NO_DIMENSIONS = {"", "unnamed0", *map(header_key, names.TITLE)}
_YEAR_IN_TITLE = re.compile(r"\(((?:18|19|20)\d\d)\)\s*$")


def read_catalogue(items: Any = None, embeddings: Any = None, *, encoding: str = "utf-8") -> Catalogue:
    """Read what is known about some items.

    Args:
        items: anything that `read_items` takes, or a `Catalogue`.
        embeddings: a vector for each item: a table or frame of ids and numbers, a mapping from id to vector, or an
            array or `.npy` file [items, D] whose rows follow the rows of `items`.
    """
    if items is None and embeddings is None:
        raise InputError("there are no items to read: give an item file, embeddings or both")
    table = None
    catalogue = items
    if items is not None and not isinstance(items, Catalogue):
        table = read_items(items, encoding=encoding)
        catalogue = _catalogue_of(table)
    if embeddings is None:
        assert isinstance(catalogue, Catalogue)
        return catalogue

    ids, vectors = read_embeddings(embeddings, encoding)
    if ids is None:
        ids = _ids_of_rows(catalogue, table, len(vectors))
    embedded = Catalogue(ids, attributes=Attributes(vectors={EMBEDDINGS: vectors}))
    if catalogue is None:
        return embedded
    if not len(catalogue.known(ids)):
        raise InputError(f"the embeddings are for none of the items, such as {catalogue.ids[0]!r}: use the same ids")
    merged: Catalogue = catalogue.merged(embedded)
    return merged


def _catalogue_of(table: ItemTable) -> Catalogue:
    numbers, vectors = dict(table.numbers), table.vectors
    if len(vectors) == 1:  # under one name, later items can bring theirs in a column or in a file
        vectors = {EMBEDDINGS: next(iter(vectors.values()))}
    has_year = any("year" in header_words(name) for name in (*numbers, *table.labels))
    years = _years_in(table.titles)
    if not has_year and len(years) and np.isfinite(years).mean() >= 0.5:
        numbers["year"] = years
    attributes = Attributes(
        labels=table.labels,
        numbers=numbers,
        texts={name: [text[:MAX_TEXT_LENGTH] for text in texts] for name, texts in table.texts.items()},
        vectors={name: _checked_vectors(columns) for name, columns in vectors.items()},
        images=table.images,
        choices=table.choices,
        **table.facts,
    )
    return Catalogue(table.ids, table.titles if any(table.titles) else None, attributes)


def _years_in(titles: list[str]) -> Floats:
    """[I] the year at the end of a title such as "Toy Story (1995)", or NaN."""
    matches = [_YEAR_IN_TITLE.search(title) for title in titles]
    return np.array([float(match[1]) if match else np.nan for match in matches])


def read_embeddings(
    source: Any, encoding: str, id_column: Column = ITEM_IDS
) -> tuple[list[Any] | None, NDArray[np.float32]]:
    """The ids, if the source has any, and their vectors."""
    if frames.is_mapping(source):
        pairs = list(source.items())
        return [item for item, _ in pairs], _checked_vectors([vector for _, vector in pairs])
    if isinstance(source, np.ndarray | list):
        return None, _checked_vectors(source)
    if isinstance(source, str | os.PathLike) and Path(source).suffix == ".npy":
        try:
            array = np.load(source, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise InputError(f"{source} is not an array of numbers ({error})") from error
        return None, _checked_vectors(array)
    ids, vectors = _read_embedding_table(source, encoding, id_column)
    rows = [row for row, item in enumerate(ids) if not is_summary(item)]  # a spreadsheet's totals are no vector
    return [ids[row] for row in rows], vectors[rows]


def _read_embedding_table(source: Any, encoding: str, id_column: Column) -> tuple[list[Any], NDArray[np.float32]]:
    with open_table(source, [id_column], encoding=encoding) as reader:
        id_position = reader.find([id_column])[id_column.role]
        header = reader.header or ["column"] * reader.width
        others = [at for at, name in enumerate(header) if at != id_position and header_key(name) not in _NO_DIMENSIONS]
        if len(others) > MAX_DIMENSIONS:
            raise InputError(f"the embeddings have {len(others):,} dimensions; the limit is {MAX_DIMENSIONS:,}")
        kind: Any = "number" if len(others) > 1 else "id"
        table = reader.read([id_column, *(Column(str(at), kind=kind, given=at + 1) for at in others)])
    ids = table.ids[id_column.role].tolist()
    if None in ids or len(set(ids)) < len(ids):
        raise InputError(f"{table.name} must have an id in every row, and each id only once")
    if len(others) > 1:
        return ids, _checked_vectors(np.stack([table.numbers[str(at)] for at in others], axis=1))
    vectors = as_vectors([str(cell or "") for cell in table.ids[str(others[0])].tolist()]) if others else None
    if vectors is None:
        raise InputError("the embeddings need a column of ids, and then columns of numbers or one column of lists")
    return ids, _checked_vectors(vectors)


def _ids_of_rows(catalogue: Catalogue | None, table: ItemTable | None, rows: int) -> list[Any]:
    if catalogue is None:
        raise InputError("an array of embeddings does not say which row is which item: give the item file too")
    ids = catalogue.ids.tolist() if table is None or table.row_ids is None else table.row_ids
    if rows != len(ids) or len(set(ids)) < len(ids):
        raise InputError(
            f"there are {rows:,} embeddings for {len(ids):,} rows about {len(catalogue):,} items: give one row for "
            "each item in both, or a table of ids and numbers"
        )
    return list(ids)


def _checked_vectors(values: Any) -> NDArray[np.float32]:
    """[n, D], with NaN all along a row that has a blank."""
    try:
        vectors = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("the embeddings must be lists of numbers, all of one length") from error
    if vectors.ndim != 2 or not 1 <= vectors.shape[1] <= MAX_DIMENSIONS:
        raise InputError(f"the embeddings must be [items, 1 to {MAX_DIMENSIONS:,}], not {list(vectors.shape)}")
    is_blank = np.isnan(vectors).any(axis=1)
    vectors[is_blank] = 0
    checked = checked_numbers(EMBEDDINGS, vectors, None, -MAX_COMPONENT, MAX_COMPONENT, np.float32).copy()
    checked[is_blank] = np.nan
    return checked
