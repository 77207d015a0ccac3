"""Spreadsheet workbooks. They need the extra `excel`."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError, require
from coldstart_gym.data.tables import zips
from coldstart_gym.data.tables.columns import Column, named_in

MAX_SHEET_CELLS = 30_000_000
_HEADER_WITHIN_ROWS = 20
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_XML = re.compile(r"\.xml$", re.IGNORECASE)
_CELL_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{0,12})""")

Rows = list[tuple[str | None, ...]]


def is_workbook(path: Path) -> bool:
    """Tell a workbook by its content."""
    with path.open("rb") as file:
        return file.read(len(_XLS_SIGNATURE)) == _XLS_SIGNATURE or zips.is_zipped_workbook(path)


def save_as_csv(path: Path, name: str, columns: Sequence[Column], copy: Path) -> str:
    """Write the sheet that names most of the columns as CSV, and return a note on which that was.

    Sheets that start with the same row continue it, as those of a table too long for one sheet do.
    """
    with _open_workbook(path.read_bytes(), name) as (workbook, database):
        sheets: dict[str, Rows] = {}
        for title in workbook.sheet_names:
            sheet = workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and sheet.height:
                sheets[title] = database.from_arrow(sheet).fetchall()
    if not sheets:
        raise InputError(f"{name} has no rows")
    best = max(sheets.values(), key=lambda rows: (_named_columns(rows, columns), len(rows)))
    titles = [title for title, rows in sheets.items() if rows[0] == best[0]]
    with copy.open("w", encoding="utf-8", newline="") as file:
        for title in titles:
            csv.writer(file, lineterminator="\n").writerows(sheets[title])
    return f"read the sheet(s) {', '.join(map(repr, titles))} of {len(sheets)}"


def read_numbers(data: bytes, name: str) -> Floats:
    """[rows, columns] the first sheet of a workbook, with NaN for any cell that is no number."""
    with _open_workbook(data, name) as (workbook, database):
        sheet = workbook.load_sheet(0, header_row=None, dtypes="float")
        columns = database.from_arrow(sheet).fetchnumpy().values()
    return np.column_stack([np.ma.filled(column, np.nan) for column in columns])


def _named_columns(rows: Rows, columns: Sequence[Column]) -> int:
    headers = [[cell or "" for cell in row] for row in rows[:_HEADER_WITHIN_ROWS]]
    return max(len([column for column in columns if named_in(header, column)]) for header in headers)


@contextmanager
def _open_workbook(data: bytes, name: str) -> Iterator[tuple[Any, duckdb.DuckDBPyConnection]]:
    """The workbook, and a database that can take its sheets without pyarrow."""
    fastexcel = require("fastexcel", "excel")
    if not data.startswith(_XLS_SIGNATURE):
        _check_extent(data, name)
    try:
        with duckdb.connect() as database:
            yield fastexcel.read_excel(data), database
    except (fastexcel.FastExcelError, duckdb.Error) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} holds no readable sheet ({reason}); save it as CSV") from error


def _check_extent(data: bytes, name: str) -> None:
    """fastexcel allocates every cell up to the furthest of an .xlsx, and aborts the process if it cannot."""
    for _, xml in zips.read_members(io.BytesIO(data), _XML, name):
        rows = 1
        letters = set()
        for address in _CELL_ADDRESS.finditer(xml):
            letters.add(address[1])
            rows = max(rows, int(address[2] or 0))
        columns = max([1, *map(_column_number, letters)])
        if rows * columns > MAX_SHEET_CELLS:
            raise InputError(f"{name} reaches row {rows:,} and column {columns:,}; delete the cells beyond the table")


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number
