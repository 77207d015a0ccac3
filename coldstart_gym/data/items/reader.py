"""Files about items: what is known of each, and lists of their ids."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.memory import without_garbage_collection
from coldstart_gym._util.text import listed
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import ItemFileChoices
from coldstart_gym.catalogue.items import check_size
from coldstart_gym.data.items.kinds import ColumnSorter
from coldstart_gym.data.items.published import holds_jokes, read_jokes, read_netflix_titles
from coldstart_gym.data.items.rows import one_row_an_item
from coldstart_gym.data.items.table import ItemTable
from coldstart_gym.data.items.variants import with_a_row_for_each_sku
from coldstart_gym.data.tables import frames, names, zips
from coldstart_gym.data.tables.cells import BLANK_WORDS
from coldstart_gym.data.tables.columns import ColumnChoice, header_key, named_in
from coldstart_gym.data.tables.reader import Column, TableReader, open_table, read_table

MAX_ROWS = 10_000_000  # an export of orders may serve as an item file, with many rows for each item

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
_BLANKS = {*BLANK_WORDS, "(no genres listed)", "(not set)", "[]", "{}", "\u2014"}
_LONGEST_BLANK = max(map(len, _BLANKS))


def find_items_file(ratings: Any) -> Path | None:
    """Return the source of the items of a published data set, if `ratings` is the folder or the zip of one."""
    if not isinstance(ratings, str | os.PathLike):
        return None
    path = Path(ratings)
    if path.is_dir():
        name = zips.only_match([file.name for file in path.iterdir()], _USUAL_NAMES)
        return None if name is None else path / name
    return path if _zipped_items_name(path) else None


@without_garbage_collection()
def read_items(
    source: Any,
    *,
    item: ColumnChoice = None,
    title: ColumnChoice = None,
    attributes: Collection[str] | None = None,
    encoding: str = "utf-8",
    rated: Collection[Any] = (),
    like: Attributes | None = None,
) -> ItemTable:
    """Read the ids and titles of items, and what the other columns say about them.

    Args:
        source: A table or frame with the items' ids, a mapping from id to title, Netflix's `movie_titles.txt`,
            Jester's zip of jokes, or an `ItemTable`. Where an item has several rows, most of them decide.
        item: The ids' column, by header or number from 1, if it has none of the usual names.
        title: Likewise, the titles' column.
        attributes: The headers of the other columns to keep. By default, those that are known to be public.
        encoding: A text file's encoding.
        rated: The ids that the ratings use. If the file has several columns of ids, the one that has them is taken.
        like: The attributes of a model that the items will be added to. Its columns of ids and titles are looked for
            first, and the columns that it stores are kept.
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
    earlier = (like and like.choices) or ItemFileChoices()
    columns = [
        Column("item-id", _first(earlier.id_column, names.ITEM_FILE_ID), position=0, given=item),
        Column("title", _first(earlier.title_column, names.ITEM_FILE_TITLE), required=False, position=1, given=title),
    ]
    encoding = "latin-1" if file_name == "u.item" else encoding
    with open_table(source, columns, encoding=encoding, members=_USUAL_NAMES) as reader:
        cells, id_header, title_header, order = _read_cells(reader, columns, file_name, rated)
        if like is not None and title is None and title_header is not None and not reader.header:
            _check_titles(reader.name, cells[id_header], cells[title_header])
    if listed_skus := with_a_row_for_each_sku(cells, id_header):
        cells, order = listed_skus, sorted(set(listed_skus[id_header]) - {""})
    rows = one_row_an_item(cells, id_header, title_header, order)
    asked = _asked_columns(attributes, list(dict.fromkeys([*rows.columns, *rows.roles])))

    table = ItemTable(rows.ids, rows.titles, facts=rows.facts, roles=rows.roles, remarks=rows.remarks)
    table.row_ids = [item for item in cells[id_header] if item]
    table.choices = ItemFileChoices(id_header, title_header, asked)
    stored = [*(like.names if like else ()), *(earlier.columns or ())]
    ColumnSorter(table, stored if asked is None else asked, only_wanted=asked is not None).add(rows.columns)
    return table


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


def _first(name: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return usual if name is None else (name, *usual)


def _read_cells(
    reader: TableReader, columns: list[Column], file_name: str, rated: Collection[Any]
) -> tuple[dict[str, list[str]], str, str | None, list[str]]:
    """Every column's cells by header; the headers of the ids and of the titles; and the distinct ids in order."""
    header = _distinct_headers(reader, file_name)
    if reader.is_longer_than(MAX_ROWS):
        raise InputError(
            f"{reader.name} has more than {MAX_ROWS:,} rows, the limit of an item file: give each item one"
        )
    texts = reader.read_text(range(reader.width))
    id_column, title_column = columns
    if id_column.given is None and reader.header:
        id_column = replace(id_column, given=_best_id_column(reader.header, texts, id_column, rated))
    found = reader.find([id_column, title_column])
    id_at, title_at = found["item-id"], found.get("title")
    if title_at is None and header_key(header[id_at]) in names.ITEM_NAME:
        title_at = id_at
    order = list(map(str, reader.read([id_column]).ids["item-id"].values.tolist()))
    check_size(len(order))

    cells = {
        name: column if at in (id_at, title_at) else _without_blank_words(column)
        for at, (name, column) in enumerate(zip(header, texts, strict=True))
        if at in (id_at, title_at) or header_key(name) not in ("", "unnamed0")
    }
    if reader.source.types[id_at] in ("DOUBLE", "FLOAT") and not any("." in item for item in order):
        cells[header[id_at]] = [item.removesuffix(".0") for item in texts[id_at]]
    if header == list(_HEADERS["u.item"]):
        genres = _MOVIELENS_GENRES.split()
        flags = zip(*(cells.pop(genre) for genre in genres), strict=True)
        cells["genres"] = [
            "|".join(genre for genre, flag in zip(genres, row, strict=True) if flag == "1") for row in flags
        ]
    return cells, header[id_at], None if title_at is None else header[title_at], order


def _check_titles(name: str, ids: list[str], titles: list[str]) -> None:
    """Without a header the second column is taken for titles. Stock or prices there would replace a model's titles."""
    distinct = set(titles) - {""}
    titled = {item for item, title in zip(ids, titles, strict=True) if title}
    has_words = any(character.isalpha() for title in distinct for character in title)
    if distinct and (not has_words or 2 * len(distinct) <= len(titled)):
        raise InputError(
            f"{name} has no header, and its second column does not look like titles: "
            "add a first row that names the columns, such as id,stock or id,title"
        )


def _without_blank_words(cells: list[str]) -> list[str]:
    blanks = {cell for cell in cells if len(cell) <= _LONGEST_BLANK and cell.lower() in _BLANKS}
    return ["" if cell in blanks else cell for cell in cells] if blanks else cells


def _distinct_headers(reader: TableReader, file_name: str) -> list[str]:
    header = list(reader.header or _HEADERS.get(file_name, ()))
    if len(header) != reader.width:
        return [f"column {at + 1}" for at in range(reader.width)]
    first_places = {name: at for at, name in reversed(list(enumerate(header)))}
    return [name if first_places[name] == at or not name else f"{name} {at + 1}" for at, name in enumerate(header)]


def _best_id_column(
    header: Sequence[str], texts: list[list[str]], column: Column, rated: Collection[Any]
) -> int | None:
    """The number of the likeliest column of ids that is not empty, unless another has far more of the `rated` items.

    A few more are not enough, since a column that numbers the rows has many whole numbers by chance.
    """
    named = [at for name in column.names for at in named_in(header, replace(column, names=[name]))]
    candidates = [at for at in dict.fromkeys(named) if any(texts[at])]
    if not candidates:
        return None
    if len(candidates) == 1:
        return None if candidates[0] == named[0] else candidates[0] + 1
    known = Catalogue(rated)
    best = usual = candidates[0]
    if len(known) and (usual_matches := len(known.known(set(texts[usual])))) < len(known) / 2:
        matches = {at: len(known.known(set(texts[at]))) for at in candidates}
        most = max(matches, key=matches.__getitem__)
        if matches[most] > 2 * usual_matches and matches[most] >= min(len(known), len(set(texts[most]))) / 2:
            best = most
    return None if best == named[0] else best + 1


def _asked_columns(attributes: Collection[str] | None, headers: list[str]) -> tuple[str, ...] | None:
    """`attributes` may also be one text, with commas between the headers."""
    if attributes is None:
        return None
    if isinstance(attributes, str):
        attributes = attributes.split(",") if attributes else []
    keys = set(map(header_key, headers))
    for name in attributes:
        if header_key(name) not in keys:
            known = listed([repr(header[:40]) for header in headers], 20) or "none"
            raise InputError(f"the item file has no attribute {name.strip()!r}; beside ids and titles it has {known}")
    return tuple(name.strip() for name in attributes)
