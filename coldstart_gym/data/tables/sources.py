"""Open a text file, a Parquet or JSON file, a workbook, a zip of one of those, or a frame as one DuckDB view."""

import csv
import glob
import gzip
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables import dialects, frames, typed_sources, workbooks, zips
from coldstart_gym.data.tables.cells import quote
from coldstart_gym.data.tables.columns import Column
from coldstart_gym.data.tables.dialects import Dialect, is_gzip, open_text

MAX_COLUMNS = 10_000
_MAX_REJECTS = 100_000
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass(frozen=True)
class Source:
    """An open table.

    Attributes:
        database: The connection that holds the view.
        name: What messages call the table.
        header: The columns' names, if it has them.
        types: Each column's DuckDB type.
        path, dialect: For text, the file that is scanned and its layout.
        view: The name of the view, whose columns are c0, c1, ...
        notes: What the user should be told about the opening.
    """

    database: duckdb.DuckDBPyConnection
    name: str
    header: Sequence[str] | None
    types: Sequence[str]
    path: Path | None = None
    dialect: Dialect | None = None
    view: str = "source"
    notes: tuple[str, ...] = ()

    def raise_for_broken_rows(self) -> None:
        """After a scan of a text file, refuse it if any row but a blank or a comment was broken."""
        if self.dialect is None:
            return
        rejects = self.database.execute("SELECT line, error_type, csv_line FROM reject_errors ORDER BY line").fetchall()
        for line, error, text in rejects:
            if error == "INVALID ENCODING":
                raise InputError(_not_text(f"{self.name}, row {line},", "utf-8"))
            is_blank = not text.strip(f" \r\n\t\xa0\x1a{self.dialect.separator}")
            is_harmless = is_blank or re.match(dialects.COMMENT, text.lstrip())
            if len(rejects) >= _MAX_REJECTS or not is_harmless:
                fault = "an unclosed quote" if "QUOTE" in error else error.lower()
                raise InputError(
                    f"{self.name}, row {line}: {fault} in {text.strip()[:80]!r}; each row needs "
                    f"{self.dialect.width} cells separated by {self.dialect.separator!r}"
                )

    def locate(self, at: int, value: str, index: int) -> int:
        """Return the row, as an editor counts, of the first `value` in column `at`, which is data row `index`."""
        if self.dialect is not None and self.path is not None:
            with open_text(self.path) as file:
                rows = islice(dialects.split_rows(file, self.dialect.separator), self.dialect.skip, None)
                for line, row in rows:
                    if row[at : at + 1] == [value]:
                        return line
        return index + 1


@contextmanager
def open_source(source: Any, columns: Sequence[Column], encoding: str, members: Sequence[str] = ()) -> Iterator[Source]:
    """Open a path or a data frame, and turn what the libraries raise into `InputError`.

    `members` are the usual names of the table, as patterns, for a zip that holds several files.
    """
    is_path = isinstance(source, str | os.PathLike)
    name = str(source) if is_path else "the data frame"
    try:
        with (
            TemporaryDirectory() as scratch,
            duckdb.connect(config={**_OFFLINE, "temp_directory": scratch}) as database,
        ):
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            # Pushing filters down would trim every cell again for each mention of it.
            database.execute("SET disabled_optimizers = 'filter_pushdown'")
            if is_path:
                path = Path(source)
                if member := zips.find_table(path, members):
                    name = f"{name}/{member}"
                    path = zips.unpack(path, member, Path(scratch, "unpacked"))
                yield _open_file(database, name, path, columns, encoding, Path(scratch))
            else:
                database.register("frame", frames.as_scannable(source))
                yield _open_typed(database, name, "frame")
    except UnicodeError:
        raise InputError(_not_text(name, encoding)) from None
    except (duckdb.Error, csv.Error, OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if "state machine" in reason:
            reason = "its rows end in different ways (LF and CRLF); save it again with one"
        raise InputError(f"cannot read {name}: {reason}") from error


def _not_text(name: str, encoding: str) -> str:
    return f"{name} is not {encoding} text; save it as UTF-8, or give --encoding, such as cp1252 or utf-16"


def _open_typed(database: duckdb.DuckDBPyConnection, name: str, scan: str, rounded: set[str] | None = None) -> Source:
    header, types = typed_sources.create_view(database, scan, rounded)
    is_unnamed = header == [str(at) for at in range(len(header))]
    return Source(database, name, None if is_unnamed else header, types)


def _open_file(
    database: duckdb.DuckDBPyConnection, name: str, path: Path, columns: Sequence[Column], encoding: str, scratch: Path
) -> Source:
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is not a plain file; give the path of a table")
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        scan = f"read_parquet({_literal(path)}, hive_partitioning = false)"
        return _open_typed(database, name, scan, typed_sources.wide_decimals(database, _literal(path)))
    copy = scratch / "table"
    if workbooks.is_workbook(path):
        note = workbooks.save_as_csv(path, name, columns, copy)
        opened = _open_text(database, name, copy, columns)
        return replace(opened, notes=(note, *opened.notes))
    if encoding != "utf-8" or _has_mixed_line_ends(path):
        _recode(path, encoding, copy)
        return _open_text(database, name, copy, columns)
    if is_gzip(path):
        _verify_checksum(path)
    return _open_text(database, name, path, columns)


def _open_text(database: duckdb.DuckDBPyConnection, name: str, path: Path, columns: Sequence[Column]) -> Source:
    compression = "gzip" if is_gzip(path) else "uncompressed"
    if typed_sources.is_json(path):
        return _open_typed(database, name, typed_sources.json_scan(_literal(path), compression))
    dialect = dialects.settle_dialect(path, name, columns)
    if dialect.width > MAX_COLUMNS:
        raise InputError(f"{name} has {dialect.width:,} columns; the limit is {MAX_COLUMNS:,}")
    cells = [f"c{at}" for at in range(dialect.width)]
    types = ", ".join(f"'{cell}': 'VARCHAR'" for cell in cells)
    if dialects.quotes_span_cells(path, dialect):
        quote_mark = '"'
    else:
        quote_mark = ""
        cells = [_unquoted(cell) for cell in cells]
    if dialect.guards_digits:
        cells = [f"regexp_replace({cell}, {quote(dialects.GUARDED_DIGITS)}, '\\1\\2')" for cell in cells]
    cells = [f"{cell} AS c{at}" for at, cell in enumerate(cells)]
    # Left to detect anything, read_csv drops rows and changes ids in silence.
    database.execute(
        f"""CREATE TEMP VIEW source AS SELECT {", ".join(cells)} FROM read_csv({_literal(path)},
        auto_detect = false, header = false, hive_partitioning = false, columns = {{{types}}},
        delim = {quote(dialect.separator)}, skip = {dialect.skip},
        quote = {quote(quote_mark)}, escape = {quote(quote_mark)},
        compression = {quote(compression)},
        store_rejects = true, rejects_limit = {_MAX_REJECTS})
        WHERE CASE WHEN starts_with(c0, '#') THEN NOT regexp_matches(c0, '^{dialects.COMMENT}') ELSE true END"""
    )
    notes = (f"skipped {dialect.preamble} row(s) above the table",) if dialect.preamble else ()
    return Source(database, name, dialect.header, ["VARCHAR"] * dialect.width, path, dialect, notes=notes)


def _unquoted(cell: str) -> str:
    """SQL that takes the quotes off a cell that is quoted whole, and leaves any other quote in the text."""
    is_quoted = f"starts_with({cell}, '\"') AND regexp_full_match({cell}, '{dialects.QUOTED_CELL}')"
    return f"CASE WHEN {is_quoted} THEN replace({cell}[2:-2], '\"\"', '\"') ELSE {cell} END"


def _literal(path: Path) -> str:
    """Quote a path so that DuckDB takes it for neither a pattern nor a URL."""
    return quote(glob.escape(str(path.resolve())))


def _verify_checksum(path: Path) -> None:
    """DuckDB does not check a gzip file's checksum. Python does, on reaching the end."""
    with gzip.open(path) as file:
        while file.read(dialects.BLOCK_SIZE):
            pass


def _has_mixed_line_ends(path: Path) -> bool:
    with open_text(path) as file:
        file.read(dialects.HEAD_CHARACTERS)
        return isinstance(file.newlines, tuple)


def _recode(path: Path, encoding: str, copy: Path) -> None:
    """Copy a file as UTF-8 with one kind of line end, which is all that DuckDB reads strictly."""
    try:
        with open_text(path, encoding) as old, copy.open("w", encoding="utf-8") as new:
            shutil.copyfileobj(old, new)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None
