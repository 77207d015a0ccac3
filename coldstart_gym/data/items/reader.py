"""Files about items: what is known of each, and lists of their ids."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from coldstart_gym.data.items.private_columns import columns_to_keep
from coldstart_gym.data.items.published import holds_jokes, read_jokes, read_netflix_titles
from coldstart_gym.data.items.table import ItemTable, commonest_by_id
from coldstart_gym.data.tables import frames, names, zips
from coldstart_gym.data.tables.columns import ColumnChoice, header_key
from coldstart_gym.data.tables.reader import Column, Table, TableReader, open_table, read_table

_NETFLIX_TITLES = ("movie_titles.txt", "movie_titles.csv")
# What published data sets call their table of items.
_USUAL_NAMES = (
    "u.item",
    "movies.csv",
    "movies.dat",
    "books.csv",
    *_NETFLIX_TITLES,
    "*joke*.zip",
    "*.item",
    "items.csv",
)
# MovieLens's files have no header. Those of u.item's last columns, of 0 and 1, are its genres.
_MOVIELENS_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)
_HEADERS = {
    "u.item": ("id", "title", "release year", "video release year", "url", *_MOVIELENS_GENRES.split()),
    "movies.dat": ("id", "title", "genres"),
}
_LEAST_AGREEMENT = 0.95  # of an item's rows on a value; a column with less describes the row and not the item


def find_items_file(ratings: Any) -> Path | None:
    """Return the source of the items of a published data set, if `ratings` is the folder or the zip of one."""
    if not isinstance(ratings, str | os.PathLike):
        return None
    path = Path(ratings)
    if path.is_dir():
        name = zips.only_match([file.name for file in path.iterdir()], _USUAL_NAMES)
        return None if name is None else path / name
    return path if _zipped_items_name(path) else None


def read_items(
    source: Any,
    *,
    item: ColumnChoice = None,
    title: ColumnChoice = None,
    attributes: Collection[str] | None = None,
    encoding: str = "utf-8",
) -> ItemTable:
    """Read the ids and titles of items, and what the other columns say about them.

    Args:
        source: A table or frame with the items' ids, a mapping from id to title, Netflix's `movie_titles.txt`,
            Jester's zip of jokes, or an `ItemTable`. Where an item has several rows, as in a shop's export, its
            commonest title counts, and only the columns on which its rows agree are kept.
        item: The ids' column, by header or number from 1, if it has none of the usual names.
        title: Likewise, the titles' column.
        attributes: The headers of the other columns to keep. By default all are kept, except those that look private,
            such as a cost or a supplier.
        encoding: A text file's encoding.
    """
    if isinstance(source, ItemTable):
        return source
    if frames.is_mapping(source):
        return ItemTable.from_titles(dict(frames.text_pairs(source)))
    file_name = ""
    if isinstance(source, str | os.PathLike) and (path := Path(source)).is_file():
        if holds_jokes(path):
            return ItemTable.from_titles(read_jokes(path))
        if title is None and _is_netflix_titles(path):
            return ItemTable.from_titles(read_netflix_titles(path))
        file_name = _zipped_items_name(path) or path.name
    columns = [
        Column("item-id", (*names.ITEM, "id", *names.ITEM_NAME), position=0, given=item),
        Column("title", names.TITLE, required=False, position=1, given=title),
    ]
    encoding = "latin-1" if file_name == "u.item" else encoding
    with open_table(source, columns, encoding=encoding, members=_USUAL_NAMES) as reader:
        return _read_item_table(reader, columns, file_name, attributes)


def read_titles(
    source: Any, *, item: ColumnChoice = None, title: ColumnChoice = None, encoding: str = "utf-8"
) -> dict[str, str]:
    """Map item ids, as text, to titles. The arguments are those of `read_items`."""
    return read_items(source, item=item, title=title, encoding=encoding).title_by_id()


def read_item_list(source: Any, *, encoding: str = "utf-8") -> list[Any]:
    """Read the ids in a file, in order: one a row, with or without a header. A collection is passed through."""
    if not isinstance(source, str | os.PathLike):
        return list(source)
    column = Column("item", (*names.ITEM, "id", "askable"), position=0)
    rows = read_table(source, [column], encoding=encoding).ids["item"].tolist()
    return [item for item in dict.fromkeys(rows) if item is not None]


def _zipped_items_name(path: Path) -> str | None:
    member = zips.only_match(zips.member_names(path), _USUAL_NAMES)
    return None if member is None else PurePosixPath(member).name


def _is_netflix_titles(path: Path) -> bool:
    with path.open("rb") as file:
        return path.name in _NETFLIX_TITLES and file.read(1).isdigit()


def _read_item_table(
    reader: TableReader, columns: list[Column], file_name: str, attributes: Collection[str] | None
) -> ItemTable:
    header = reader.header or _HEADERS.get(file_name, ())
    if len(header) != reader.width:
        header = [f"column {at + 1}" for at in range(reader.width)]
    taken = reader.find(columns).values()
    others = [at for at, name in enumerate(header) if at not in taken and header_key(name) not in ("", "unnamed0")]
    table = reader.read(columns)
    ids = table.ids["item-id"]
    titles = commonest_by_id(ids, table.ids["title"])[0] if "title" in table.ids else [""] * len(ids.values)
    described = {header[at]: cells for at, cells in _cells_by_item(reader, table, others).items()}
    if header == _HEADERS["u.item"]:
        flags = {genre: described.pop(genre, [""] * len(titles)) for genre in _MOVIELENS_GENRES.split()}
        described["genres"] = [
            "|".join(genre for genre in flags if flags[genre][at] == "1") for at in range(len(titles))
        ]
    kept = columns_to_keep(described, attributes)
    items = ItemTable.from_columns([str(item) for item in ids.values], titles, {name: described[name] for name in kept})
    left_out = tuple(name for name in described if name not in kept)
    return replace(items, row_ids=[str(item) for item in ids.tolist()], left_out=left_out)


def _cells_by_item(reader: TableReader, table: Table, positions: list[int]) -> dict[int, list[str]]:
    """Each column's cell for each item, in the order of the ids, without the columns that vary within items."""
    if not positions:
        return {}
    ids = table.ids["item-id"]
    key = table.positions["item-id"]
    codes = ids.codes[ids.codes >= 0]
    if len(codes) == len(ids.values):  # a row for each item
        columns = reader.read_text(key, positions)
        if len(columns[0]) == len(codes):
            order = np.argsort(codes).tolist()
            return {at: [cells[row] for row in order] for at, cells in zip(positions, columns, strict=True)}
    repeated = reader.read([Column(str(at), given=at + 1) for at in (key, *positions)]).ids
    described = {}
    for at in positions:
        cells, agreement = commonest_by_id(repeated[str(key)], repeated[str(at)])
        if agreement >= _LEAST_AGREEMENT:
            described[at] = cells
    return described
