"""A wide table: a row for each user and a column for each item, or the other way round."""

import statistics
from functools import lru_cache

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.histogram import Locate
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.data.ratings.rows import RatingRows
from coldstart_gym.data.tables import cells, events, names
from coldstart_gym.data.tables.columns import Column, header_key
from coldstart_gym.data.tables.reader import TableReader
from coldstart_gym.data.tables.sources import Source

_FEWEST_COLUMNS = 3  # of ratings; fewer are more likely a long table with unusual headers
_LONG_TABLE_HEADERS = frozenset((*names.RATING, *names.FLAG, *names.QUANTITY, *names.EVENT))
_WIDEST_LONG_TABLE = 12  # that holds little but small numbers
_LEAST_SHARE = 0.8  # of the columns that hold ratings, and of the rows that have an id of their own
_LARGEST_MEDIAN = 100  # of a column of ratings; ids and times are larger


def find_wide_layout(reader: TableReader, options: ReadingOptions) -> tuple[str, int] | None:
    """If the table is wide, what its rows are ("user" or "item") and the position of their ids."""
    if reader.header is None or options.item is not None or options.rating is not None:
        return None
    user = Column("user", names.USER, required=False, given=options.user)
    found = reader.find([user, Column("item", names.ITEM + names.ITEM_NAME, required=False)])
    if not found and header_key(reader.header[0]) in ("", "id", "name"):
        found = {"user": 0}
    # Among many items, one may be called "Click" or "Stars".
    is_long = reader.width <= _WIDEST_LONG_TABLE and not _LONG_TABLE_HEADERS.isdisjoint(map(header_key, reader.header))
    if len(found) != 1 or is_long:
        return None
    [(role, id_position)] = found.items()
    ids = reader.sample[id_position]
    positions = _rating_positions(reader, id_position)
    has_columns = len(positions) >= max(_FEWEST_COLUMNS, _LEAST_SHARE * (reader.width - 2))
    has_row_each = len(set(ids)) >= _LEAST_SHARE * len(ids)
    return (role, id_position) if has_columns and has_row_each else None


def _rating_positions(reader: TableReader, id_position: int) -> list[int]:
    """The columns of small numbers, but for totals. Names, comments and times are left out."""
    return [
        at
        for at, name in enumerate(reader.header or ())
        if at != id_position
        and name.lower() not in ("", "age")
        and not cells.is_summary(name)
        and _may_be_ratings(reader.sample[at])
    ]


def _may_be_ratings(sample: list[str]) -> bool:
    numbers = [_number(cell) for cell in sample]
    return not numbers or abs(statistics.median(numbers)) <= _LARGEST_MEDIAN


def read_wide_table(reader: TableReader, row_role: str, id_position: int) -> tuple[Ratings, Locate]:
    """Read the filled cells as ratings. Also return how to name the cell that holds a value."""
    column_role = "item" if row_role == "user" else "user"
    positions = _rating_positions(reader, id_position)
    columns = [Column(row_role, given=1), Column(column_role, given=2), Column("rating", given=3)]
    table = _unpivot(reader, id_position, positions).read(columns)
    users = table.ids["user"]
    items = table.ids["item"]

    def describe(index: int) -> str:
        text = table.ids["rating"].values[table.ids["rating"].codes[index]]
        user, item = (ids.values[ids.codes[index]] for ids in (users, items))
        return f"{reader.name}: {text[:40]!r} for user {user!r} and item {item!r}"

    values = table.ids["rating"].map(_number, np.nan, np.float32)
    if np.isinf(values).any():
        raise InputError(f"{describe(int(np.isinf(values).argmax()))} is not a number; correct it or leave it blank")
    notes = [f"{reader.name}: a wide table, with a row for each {row_role} and a column for each {column_role}"]
    if ignored := sorted(set(range(reader.width)) - {id_position, *positions}):
        notes.append(f"left out {len(ignored):,} column(s) that hold no ratings, such as {reader.label(ignored[0])}")
    rows = RatingRows(users.codes, items.codes, users.values, items.values, values)
    ratings = rows.select(~np.isnan(values)).assemble([*notes, *reader.source.notes])
    return ratings, lambda value: describe(int((values == value).argmax()))


@lru_cache(maxsize=1024)
def _number(cell: str) -> float:
    """NaN for a blank, and infinity for what is no number."""
    if cell.lower() in cells.BLANK_WORDS:
        return np.nan
    if (verdict := events.verdict_of(cell)) is not None:
        return verdict
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return np.inf


def _unpivot(reader: TableReader, id_position: int, positions: list[int]) -> TableReader:
    """The same table with a row for each filled cell: its row's id, its column's header and its text."""
    source = reader.source
    header = list(reader.header or ())
    texts = ", ".join(f'c{at}::VARCHAR AS "{at}"' for at in positions)
    source.database.execute(
        f"""CREATE TEMP TABLE long AS SELECT id AS c0, ($header)[position::INT + 1] AS c1, cell AS c2 FROM (
            UNPIVOT (SELECT c{id_position} AS id, {texts} FROM {source.view})
            ON COLUMNS(* EXCLUDE id) INTO NAME position VALUE cell
        ) WHERE id::VARCHAR IS DISTINCT FROM $corner
        AND NOT list_contains($summaries, rtrim(lower(coalesce(id::VARCHAR, '')), ': '))""",
        {"header": header, "corner": header[id_position], "summaries": list(cells.SUMMARY_WORDS)},
    )
    source.raise_for_broken_rows()
    types = [source.types[id_position], "VARCHAR", "VARCHAR"]
    return TableReader(Source(source.database, source.name, None, types, view="long"))
