"""The one reader of users' tables: text files, Parquet, JSON, workbooks and data frames, parsed strictly."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables import cells, times
from coldstart_gym.data.tables.columns import Column, locate_columns
from coldstart_gym.data.tables.sources import Source, open_source

__all__ = ["Column", "Ids", "Table", "TableReader", "open_table", "read_table"]

MAX_ROWS = 1_000_000_000
SAMPLE_ROWS = 1000

# What the first pass collects of each kind of column: the ids themselves, or the styles that cells are written in.
_SURVEYED: dict[str, Callable[[str], str]] = {"id": str, "number": cells.number_style, "time": times.time_style}


@dataclass(frozen=True)
class Ids:
    """A column of ids or other text: row i holds ``values[codes[i]]``, or is blank at code -1.

    Attributes:
        codes: [rows]
        values: [distinct], sorted with 9 before 10. Python `str` as typed, or `int` from a
            column that a frame or a Parquet file stores as whole numbers.
    """

    codes: NDArray[np.int32]
    values: NDArray[np.object_]

    def tolist(self) -> list[Any]:
        """Return each row's value, or None where it is blank."""
        return list(np.append(self.values, np.array([None]))[self.codes])

    def without(self, is_blank: Callable[[str], bool]) -> "Ids":
        """The same column, blank wherever `is_blank` holds of the text."""
        is_kept = np.array([not is_blank(str(value)) for value in self.values], np.bool_)
        if is_kept.all():
            return self
        new_codes = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1).astype(np.int32)
        return Ids(new_codes[self.codes], self.values[is_kept])

    def map(self, meaning: Callable[[str], Any], blank: Any, dtype: Any = np.float64) -> NDArray[Any]:
        """[rows] the `meaning` of each row's text, worked out once for each distinct value."""
        meanings = [meaning(str(value)) for value in self.values]
        return np.array([*meanings, blank], dtype=dtype)[self.codes]


@dataclass(frozen=True)
class Table:
    """The wanted columns of a table by role, in the order of its rows, without blank rows.

    Attributes:
        name: What messages call the table.
        rows, width: How many rows there are, and how many columns, wanted or not.
        ids: The columns of kind ``id``.
        numbers: The columns of kind ``number``, and of kind ``time`` in seconds since 1970 UTC.
            [rows] each, NaN where blank.
        positions: Each role's column, from 0. An absent optional column has no entry.
        found: Likewise, what messages call each role's column: its header, or "column 3".
        header: All the table's headers, or None if it has none.
        notes: What the user should be told about the reading.
    """

    name: str
    rows: int
    width: int
    ids: dict[str, Ids]
    numbers: dict[str, Floats]
    positions: dict[str, int]
    found: dict[str, str]
    header: Sequence[str] | None
    notes: tuple[str, ...]


def read_table(
    source: Any, columns: Sequence[Column], *, encoding: str = "utf-8", date_format: str | None = None
) -> Table:
    """Read some columns of a table.

    Args:
        source: The path of a text table (gzipped or not), a Parquet file, a workbook or a zip of one of those; or a
            pandas or polars frame.
        columns: What to read. At least one must be required.
        encoding: A text file's encoding.
        date_format: A `strptime` format for times that are otherwise ambiguous, or "epoch".

    Raises:
        InputError: For a missing column, a broken row or a bad value, with its row.
    """
    with open_table(source, columns, encoding=encoding) as reader:
        return reader.read(columns, date_format)


@contextmanager
def open_table(
    source: Any, columns: Sequence[Column], *, encoding: str = "utf-8", members: Sequence[str] = ()
) -> Iterator["TableReader"]:
    """Open a table, to look at its header and first rows before choosing what to read.

    The `columns` help to find the header. `members` are the table's usual names, for a zip of several files.
    """
    with open_source(source, columns, encoding, members) as opened:
        yield TableReader(opened)


class TableReader:
    """An open table, whose columns can be read more than once."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.name = source.name
        self.header = source.header
        self.width = len(source.types)
        self._execute = source.database.execute

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column, the text of its cells in the first rows, without the blank ones."""
        rows = self._execute(f"SELECT COLUMNS(*)::VARCHAR FROM {self.source.view} LIMIT {SAMPLE_ROWS}").fetchall()
        trimmed = [tuple((cell or "").strip() for cell in row) for row in rows]
        data = [row for row in trimmed if row != self.header]
        blanks = {"", *cells.BLANK_WORDS}
        return [[row[at] for row in data if row[at].lower() not in blanks] for at in range(self.width)]

    def find(self, columns: Sequence[Column]) -> dict[str, int]:
        """Map the role of each column that the table has to its position."""
        return locate_columns(self.name, self.header, self.width, columns)

    def label(self, at: int) -> str:
        """What messages call a column."""
        return f"column {at + 1}" if self.header is None else repr(self.header[at])

    def read(self, columns: Sequence[Column], date_format: str | None = None) -> Table:
        """Read the columns in two passes: one to survey how cells are written, and one to parse them."""
        positions = self.find(columns)
        kind_of_role = {column.role: column.kind for column in columns}
        kinds = {at: kind_of_role[role] for role, at in positions.items()}
        rows = self._survey(kinds)
        parsers = [f"{self._parser(at, kind, date_format)} AS c{at}" for at, kind in kinds.items()]
        arrays = self._execute(f"SELECT {', '.join(parsers)} FROM {self._cells(list(kinds))}").fetchnumpy()
        ids = {}
        numbers = {}
        for role, at in positions.items():
            array = np.asarray(arrays[f"c{at}"])
            if kinds[at] == "id":
                ids[role] = Ids(array, self._distinct_ids(at))
            else:
                numbers[role] = array
        found = {role: self.label(at) for role, at in positions.items()}
        roles = ", ".join(f"{role} from {label}" for role, label in found.items())
        notes = (f"{self.name}: {roles}", *self.source.notes)
        table = Table(self.name, rows, self.width, ids, numbers, positions, found, self.header, notes)
        for role in numbers:
            self._refuse_unparsed(table, role, kind_of_role[role])
        return table

    def is_longer_than(self, rows: int) -> bool:
        """Whether the table has more than so many rows. No more than those are read, and none is kept."""
        [(count,)] = self._execute(
            f"SELECT count(*) FROM (SELECT 1 FROM {self.source.view} LIMIT {rows + 1})"
        ).fetchall()
        return bool(count > rows)

    def read_text(self, positions: Sequence[int]) -> list[list[str]]:
        """The cells of some columns as they stand, "" where blank, in the rows where any is filled.

        This is much faster than `read` for many columns whose cells all differ.
        """
        texts = ", ".join(f"coalesce(c{at}, '') AS t{at}" for at in positions)
        arrays = self._execute(f"SELECT {texts} FROM {self._cells(list(positions))}").fetchnumpy()
        self.source.raise_for_broken_rows()
        return [array.tolist() for array in arrays.values()]

    def describe_cell(self, table: Table, role: str, index: int) -> str:
        """Name a cell of a table that was read, as in "ratings.csv, row 7: '11' in 'rating'"."""
        at = table.positions[role]
        text = self._cell_text(table, role, index)
        return f"{self.name}, row {self.source.locate(at, text, index)}: {text[:40]!r} in {self.label(at)}"

    def _cell_text(self, table: Table, role: str, index: int) -> str:
        rows = self._cells(list(table.positions.values()))
        [(text,)] = self._execute(f"SELECT c{table.positions[role]} FROM {rows} LIMIT 1 OFFSET {index}").fetchall()
        return str(text)

    def _cells(self, positions: list[int]) -> str:
        """A subquery of some columns as trimmed text, NULL where blank, without blank rows."""
        texts = [f"{cells.trimmed(f'c{at}::VARCHAR')} AS c{at}" for at in positions]
        is_kept = f"coalesce({', '.join(f'c{at}' for at in positions)}) IS NOT NULL"
        if self.source.dialect is not None and self.header is not None:
            # Files joined end to end repeat their header.
            differs = [f"c{at} IS DISTINCT FROM {cells.quote(self.header[at])}" for at in positions]
            is_kept += f" AND ({' OR '.join(differs)})"
        return f"(FROM (SELECT {', '.join(texts)} FROM {self.source.view}) WHERE {is_kept})"

    def _survey(self, kinds: dict[int, Any]) -> int:
        """Collect each column's distinct ids or styles in the table `survey`, and count the rows."""
        surveyed = ", ".join(f"{_SURVEYED[kind](f'c{at}')} AS s{at}" for at, kind in kinds.items())
        names = ", ".join(f"s{at}" for at in kinds)
        self._execute(
            f"""CREATE OR REPLACE TEMP TABLE survey AS SELECT {names}, count(*) AS n
            FROM (SELECT {surveyed} FROM {self._cells(list(kinds))}) GROUP BY GROUPING SETS ({names})"""
        )
        self.source.raise_for_broken_rows()
        [(total,)] = self._execute("SELECT coalesce(sum(n), 0) FROM survey").fetchall()
        rows = int(total) // len(kinds)
        if rows == 0:
            raise InputError(f"{self.name} has no rows of data")
        if rows > MAX_ROWS:
            raise InputError(f"{self.name} has {rows:,} rows; the limit is {MAX_ROWS:,}")
        return rows

    def _parser(self, at: int, kind: str, date_format: str | None) -> str:
        """Return the SQL that reads one column, given what the survey found."""
        if kind == "id":
            self._execute(f"CREATE OR REPLACE TYPE ids{at} AS ENUM ({_sorted_ids(at)})")
            return f"coalesce(enum_code(c{at}::ids{at})::INTEGER, -1)"
        styles = [style for (style,) in self._execute(_surveyed(at)).fetchall()]
        if kind == "time":
            return times.parse_time(f"c{at}", styles, date_format, f"{self.name}: {self.label(at)}")
        if self.source.types[at] == "BOOLEAN":
            return f"coalesce(c{at}::BOOLEAN::DOUBLE, 'nan'::DOUBLE)"
        return cells.parse_number(f"c{at}", styles)

    def _distinct_ids(self, at: int) -> NDArray[np.object_]:
        # Sorting them again is ten times as quick as asking the enum for its range.
        values = self._execute(_sorted_ids(at)).fetchnumpy()[f"s{at}"].tolist()
        stored = self.source.types[at]
        is_float = stored in ("DOUBLE", "FLOAT", "DECIMAL")
        if is_float and (long := next((value for value in values if "e+" in value), None)):
            raise InputError(
                f"{self.name}: ids in {self.label(at)}, such as {long}, are too long to be read from its type "
                f"{stored}, so different ones look alike; store that column as text"
            )
        if stored.endswith(("INT", "INTEGER")) or (stored.startswith("DECIMAL") and "." not in "".join(values)):
            values = [int(value) for value in values]
        # pandas stores whole numbers as floats as soon as one is missing.
        elif stored in ("DOUBLE", "FLOAT") and all(value.endswith(".0") for value in values):
            values = [int(value.removesuffix(".0")) for value in values]
        return np.array(values, dtype=object)

    def _refuse_unparsed(self, table: Table, role: str, kind: str) -> None:
        unparsed = np.isinf(table.numbers[role])
        if not unparsed.any():
            return
        index = int(unparsed.argmax())
        if kind == "time":
            fault = "is not a time; write it as 2024-01-31 12:00:00, or give --date-format"
        elif "," in self._cell_text(table, role, index):
            fault = "has an ambiguous comma; write it with a decimal point and no thousands mark"
        else:
            fault = "is not a number; correct it or leave it blank"
        raise InputError(f"{self.describe_cell(table, role, index)} {fault}")


def _surveyed(at: int) -> str:
    """The query for a column's distinct ids or styles."""
    return f"SELECT s{at} FROM survey WHERE s{at} IS NOT NULL"


def _sorted_ids(at: int) -> str:
    """The query for a column's distinct ids, with 9 before 10."""
    return f"{_surveyed(at)} ORDER BY TRY_CAST(s{at} AS DOUBLE) NULLS LAST, s{at}"
