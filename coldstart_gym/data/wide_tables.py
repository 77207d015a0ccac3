"""A wide table: a row for each user and a column for each item, or the other way round."""

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.data import cells, events, names
from coldstart_gym.data.columns import Column, header_key
from coldstart_gym.data.rating_matrix import Ratings
from coldstart_gym.data.rating_rows import RatingRows
from coldstart_gym.data.reading_options import ReadingOptions
from coldstart_gym.data.scales import Locate
from coldstart_gym.data.sources import Source
from coldstart_gym.data.tables import Ids, TableReader

_FEWEST_COLUMNS = 3  # of ratings; fewer are more likely a long table with unusual headers
_LONG_TABLE_HEADERS = frozenset((*names.RATING, *names.QUANTITY, *names.EVENT))
_LARGEST_MEDIAN = 100  # of a column of ratings; ids and times are larger


def find_wide_layout(reader: TableReader, options: ReadingOptions) -> tuple[str, int] | None:
    """If the table is wide, what its rows are ("user" or "item") and the position of their ids."""
    if reader.header is None or options.item is not None or options.rating is not None:
        return None
    user = Column("user", names.USER, required=False, given=options.user)
    found = reader.find([user, Column("item", names.ITEM + names.ITEM_NAME, required=False)])
    if not found and header_key(reader.header[0]) in ("", "id", "name"):
        found = {"user": 0}
    if len(found) != 1 or not _LONG_TABLE_HEADERS.isdisjoint(map(header_key, reader.header)):
        return None
    [(role, id_position)] = found.items()
    ids = reader.sample[id_position]
    positions = _rating_positions(reader, id_position)
    if len(positions) < _FEWEST_COLUMNS or len(set(ids)) < 0.9 * len(ids):
        return None
    if all(_may_be_ratings(reader.sample[at]) for at in positions):
        return role, id_position
    return None


def _rating_positions(reader: TableReader, id_position: int) -> list[int]:
    """Every other column with a header, but for the time that a survey records."""
    header = reader.header or ()
    return [at for at, name in enumerate(header) if at != id_position and name and header_key(name) not in names.TIME]


def _may_be_ratings(sample: list[str]) -> bool:
    numbers = [number for number in map(events.number_in, set(sample)) if number is not None]
    has_words = any(cell[0].isalpha() and events.verdict_of(cell) is None for cell in set(sample))
    return not sample or (bool(numbers) and not has_words and bool(np.median(numbers) <= _LARGEST_MEDIAN))


def read_wide_table(reader: TableReader, row_role: str, id_position: int) -> tuple[Ratings, Locate]:
    """Read the filled cells as ratings. Also return how to name the cell that holds a value."""
    column_role = "item" if row_role == "user" else "user"
    long_reader = _unpivot(reader, id_position)
    table = long_reader.read(
        [Column(row_role, given=1), Column(column_role, given=2), Column("rating", given=3)],
    )
    users = table.ids["user"]
    items = table.ids["item"]

    def describe(index: int) -> str:
        text = table.ids["rating"].values[table.ids["rating"].codes[index]]
        user, item = (ids.values[ids.codes[index]] for ids in (users, items))
        return f"{reader.name}: {text[:40]!r} for user {user!r} and item {item!r}"

    values = _numbers(table.ids["rating"])
    if np.isinf(values).any():
        raise InputError(f"{describe(int(np.isinf(values).argmax()))} is not a number; correct it or leave it blank")
    note = f"{reader.name}: a wide table, with a row for each {row_role} and a column for each {column_role}"
    rows = RatingRows(users.codes, items.codes, users.values, items.values, values)
    ratings = rows.select(~np.isnan(values)).assemble([note, *reader.source.notes])
    return ratings, lambda value: describe(int((values == value).argmax()))


def _numbers(column: Ids) -> Floats32:
    """[cells] NaN for a blank, and infinity for what is no number."""

    def number(cell: str) -> float:
        if cell.lower() in cells.BLANK_WORDS:
            return np.nan
        verdict = events.verdict_of(cell)
        try:
            return float(cell.replace(",", ".").replace("\u2212", "-")) if verdict is None else verdict
        except ValueError:
            return np.inf

    return column.map(number, np.nan, np.float32)


def _unpivot(reader: TableReader, id_position: int) -> TableReader:
    """The same table with a row for each filled cell: its row's id, its column's header and its text."""
    source = reader.source
    header = list(reader.header or ())
    texts = ", ".join(f'c{at}::VARCHAR AS "{at}"' for at in _rating_positions(reader, id_position))
    source.database.execute(
        f"""CREATE TEMP TABLE long AS SELECT id AS c0, ($header)[position::INT + 1] AS c1, cell AS c2 FROM (
            UNPIVOT (SELECT c{id_position} AS id, {texts} FROM {source.view})
            ON COLUMNS(* EXCLUDE id) INTO NAME position VALUE cell
        ) WHERE id::VARCHAR IS DISTINCT FROM $corner""",
        {"header": header, "corner": header[id_position]},
    )
    source.raise_for_broken_rows()
    types = [source.types[id_position], "VARCHAR", "VARCHAR"]
    return TableReader(Source(source.database, source.name, None, types, view="long"))
