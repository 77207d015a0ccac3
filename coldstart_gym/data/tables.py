"""The one reader of users' tables: text files, Parquet and data frames, parsed strictly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.errors import InputError
from coldstart_gym.data import cells
from coldstart_gym.data.columns import Column, locate_columns
from coldstart_gym.data.sources import Source, open_source

__all__ = ["Column", "Ids", "Table", "read_table", "small_number_columns"]

MAX_ROWS = 1_000_000_000
_GLIMPSED_ROWS = 1000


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


@dataclass(frozen=True)
class Table:
    """The wanted columns of a table by role, in the order of its rows, without blank rows.

    Attributes:
        name: What messages call the table.
        rows, width: How many rows there are, and how many columns, wanted or not.
        ids: The columns of kind ``id``.
        numbers: The columns of kind ``number``, and of kind ``time`` in seconds since 1970 UTC.
            [rows] each, NaN where blank.
        found: Each role's header, or "column 3". An absent optional column has no entry.
        header: All the table's headers, or None if it has none.
        notes: What the user should be told about the reading.
    """

    name: str
    rows: int
    width: int
    ids: dict[str, Ids]
    numbers: dict[str, NDArray[np.float64]]
    found: dict[str, str]
    header: Sequence[str] | None
    notes: tuple[str, ...]


def read_table(
    source: Any,
    columns: Sequence[Column],
    *,
    encoding: str = "utf-8",
    date_format: str | None = None,
) -> Table:
    """Read some columns of a table.

    Args:
        source: The path of a text table (gzipped or not) or of a Parquet file, or a pandas or
            polars frame.
        columns: What to read. At least one must be required.
        encoding: A text file's encoding.
        date_format: A `strptime` format for times that are otherwise ambiguous, or "epoch".

    Raises:
        InputError: For a missing column, a broken row or a bad value, with its row.
    """
    with open_source(source, columns, encoding) as opened:
        places = locate_columns(opened.name, opened.header, len(opened.types), columns)
        wanted = {column.role: column for column in columns}
        kinds = {at: wanted[role].kind for role, at in places.items()}
        _select_cells(opened, kinds)
        rows = _survey(opened, kinds)
        parsers = [_parser(opened, at, kind, date_format) for at, kind in kinds.items()]
        selected = ", ".join(f"{parser} AS c{at}" for parser, at in zip(parsers, kinds, strict=True))
        arrays = opened.database.execute(f"SELECT {selected} FROM cells").fetchnumpy()
        ids, numbers = {}, {}
        for role, at in places.items():
            array = np.asarray(arrays[f"c{at}"])
            if kinds[at] == "id":
                ids[role] = Ids(array, _distinct_ids(opened, at))
            else:
                numbers[role] = _checked(opened, at, wanted[role], array)
        found = {role: _label(opened, at) for role, at in places.items()}
        return Table(opened.name, rows, len(opened.types), ids, numbers, found, opened.header, _notes(opened, found))


def small_number_columns(source: Any, columns: Sequence[Column], limit: float, *, encoding: str) -> list[str]:
    """Return the headers under which the first rows hold numbers, none of a size past `limit`."""
    with open_source(source, columns, encoding) as opened:
        size = "max(abs(TRY_CAST(replace(COLUMNS(*)::VARCHAR, ',', '.') AS DOUBLE)))"
        [sizes] = opened.database.execute(f"SELECT {size} FROM (FROM source LIMIT {_GLIMPSED_ROWS})").fetchall()
    return [name for name, size in zip(opened.header or (), sizes, strict=False) if size is not None and size <= limit]


def _label(source: Source, at: int) -> str:
    return f"column {at + 1}" if source.header is None else repr(source.header[at])


def _select_cells(source: Source, kinds: dict[int, Any]) -> None:
    """Define the view `cells`: trimmed text, NULL where blank, without blank rows."""
    texts = [f"{cells.trimmed(f'c{at}::VARCHAR')} AS c{at}" for at in kinds]
    kept = f"coalesce({', '.join(f'c{at}' for at in kinds)}) IS NOT NULL"
    if source.dialect is not None and source.header is not None:
        # Files joined end to end repeat their header.
        differs = (f"c{at} IS DISTINCT FROM {cells.quote(source.header[at])}" for at in kinds)
        kept += f" AND ({' OR '.join(differs)})"
    # Pushing the filter down would trim every cell again for each mention.
    source.database.execute("SET disabled_optimizers = 'filter_pushdown'")
    source.database.execute(f"CREATE TEMP VIEW cells AS FROM (SELECT {', '.join(texts)} FROM source) WHERE {kept}")


def _survey(source: Source, kinds: dict[int, Any]) -> int:
    """Collect each column's distinct ids or styles in the table `survey`, and count the rows."""
    styles: dict[str, Callable[[str], str]] = {"id": str, "number": cells.number_style, "time": cells.time_style}
    surveyed = ", ".join(f"{styles[kind](f'c{at}')} AS s{at}" for at, kind in kinds.items())
    names = ", ".join(f"s{at}" for at in kinds)
    source.database.execute(
        f"""CREATE TEMP TABLE survey AS SELECT {names}, count(*) AS n
        FROM (SELECT {surveyed} FROM cells) GROUP BY GROUPING SETS ({names})"""
    )
    source.raise_for_broken_rows()
    [(total,)] = source.database.execute("SELECT coalesce(sum(n), 0) FROM survey").fetchall()
    rows = int(total) // len(kinds)
    if rows == 0:
        raise InputError(f"{source.name} has no rows of data")
    if rows > MAX_ROWS:
        raise InputError(f"{source.name} has {rows:,} rows; the limit is {MAX_ROWS:,}")
    return rows


def _parser(source: Source, at: int, kind: str, date_format: str | None) -> str:
    """Return the SQL that reads one column, given what the survey found."""
    distinct = f"SELECT s{at} FROM survey WHERE s{at} IS NOT NULL"
    if kind == "id":
        order = f"TRY_CAST(s{at} AS DOUBLE) NULLS LAST, s{at}"
        source.database.execute(f"CREATE TYPE ids{at} AS ENUM ({distinct} ORDER BY {order})")
        return f"coalesce(enum_code(c{at}::ids{at})::INTEGER, -1)"
    styles = [style for (style,) in source.database.execute(distinct).fetchall()]
    if kind == "time":
        column = f"{source.name}: {_label(source, at)}"
        return cells.parse_time(f"c{at}", styles, date_format, column)
    if source.types[at] == "BOOLEAN":
        return f"coalesce(c{at}::BOOLEAN::DOUBLE, 'nan'::DOUBLE)"
    return cells.parse_number(f"c{at}", styles)


def _distinct_ids(source: Source, at: int) -> NDArray[np.object_]:
    [(values,)] = source.database.execute(f"SELECT enum_range(NULL::ids{at})").fetchall()
    stored = source.types[at]
    if stored.endswith(("INT", "INTEGER")):
        values = [int(value) for value in values]
    # pandas stores whole numbers as floats as soon as one is missing.
    elif stored in ("DOUBLE", "FLOAT") and all(value.endswith(".0") for value in values):
        values = [int(value[:-2]) for value in values]
    return np.array(values, dtype=object)


def _checked(source: Source, at: int, column: Column, values: NDArray[Any]) -> NDArray[np.float64]:
    bad = np.isinf(values)
    if not bad.any() and column.refuse_strays:
        bad = _strays(values)
    if not bad.any():
        return values
    index = int(bad.argmax())
    [(text,)] = source.database.execute(f"SELECT c{at} FROM cells LIMIT 1 OFFSET {index}").fetchall()
    if np.isfinite(values[index]):
        fault = f"is far outside the other values; correct it, or keep it by naming the column with --{column.role}"
    elif column.kind == "time":
        fault = "is not a time; write it as 2024-01-31 12:00:00, or give --date-format"
    elif "," in text:
        fault = "has an ambiguous comma; write it with a decimal point and no thousands mark"
    else:
        fault = "is not a number; correct it or leave it blank"
    row = source.locate(at, text, index)
    raise InputError(f"{source.name}, row {row}: {text[:40]!r} in {_label(source, at)} {fault}")


def _strays(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark what lies beyond the middle 90% by more than twice its width, or its distance from zero."""
    sample = values[:: len(values) // 100_000 + 1]
    sample = sample[~np.isnan(sample)]
    if len(sample) < 20:
        return np.zeros(len(values), bool)
    low, high = np.quantile(sample, [0.05, 0.95], method="nearest")
    reach = 2 * max(high - low, abs(high), abs(low), 5)
    return np.asarray((values < low - reach) | (values > high + reach))


def _notes(source: Source, found: dict[str, str]) -> tuple[str, ...]:
    notes = [f"{source.name}: " + ", ".join(f"{role} from {name}" for role, name in found.items())]
    if source.dialect is not None and source.dialect.preamble:
        notes.append(f"skipped {source.dialect.preamble} row(s) above the table")
    return tuple(notes)
