"""Open a text file, a Parquet file or a data frame as one DuckDB view, `source`."""

import csv
import glob
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.cells import quote
from coldstart_gym.data.columns import Column
from coldstart_gym.data.dialects import HEAD_CHARACTERS, Dialect, is_gzip, open_text, settle_dialect, split_rows

MAX_COLUMNS = 10_000
_MAX_REJECTS = 100_000
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass(frozen=True)
class Source:
    """An open table. Its view names the columns c0, c1, ..."""

    database: duckdb.DuckDBPyConnection
    name: str
    header: Sequence[str] | None
    types: Sequence[str]
    path: Path | None = None
    dialect: Dialect | None = None

    def raise_for_broken_rows(self) -> None:
        """After a scan of a text file, refuse it if any row but a blank or a comment was broken."""
        if self.dialect is None:
            return
        rejects = self.database.execute("SELECT line, error_type, csv_line FROM reject_errors ORDER BY line").fetchall()
        for line, error, text in rejects:
            if error == "INVALID ENCODING":
                raise InputError(_not_text(f"{self.name}, row {line},", "utf-8"))
            harmless = not text.strip(f" \r\n\t\xa0\x1a{self.dialect.separator}")
            if len(rejects) >= _MAX_REJECTS or not (harmless or text.lstrip().startswith("# ")):
                fault = "an unclosed quote" if "QUOTE" in error else error.lower()
                raise InputError(
                    f"{self.name}, row {line}: {fault} in {text.strip()[:80]!r}; each row needs "
                    f"{self.dialect.width} cells separated by {self.dialect.separator!r}"
                )

    def locate(self, at: int, value: str, index: int) -> int:
        """Return the row, as an editor counts, of the first `value` in column `at`."""
        if self.dialect is not None and self.path is not None:
            with open_text(self.path) as file:
                rows = islice(split_rows(file, self.dialect.separator), self.dialect.skip, None)
                for line, row in rows:
                    if row[at : at + 1] == [value]:
                        return line
        return index + 1


@contextmanager
def open_source(source: Any, columns: Sequence[Column], encoding: str) -> Iterator[Source]:
    """Open a path or a data frame, and turn what the libraries raise into `InputError`."""
    is_path = isinstance(source, str | os.PathLike)
    name = str(source) if is_path else "the data frame"
    try:
        with (
            TemporaryDirectory() as scratch,
            duckdb.connect(config={**_OFFLINE, "temp_directory": scratch}) as database,
        ):
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            if is_path:
                yield _open_file(database, Path(source), columns, encoding, Path(scratch))
            else:
                database.register("frame", _as_scannable(source))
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


class _ArrowStream:
    """Shows DuckDB only a frame's Arrow stream, which it reads without pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def _as_scannable(frame: Any) -> Any:
    if type(frame).__module__.startswith("pandas") and hasattr(frame, "columns"):
        frame = frame.reset_index() if any(frame.index.names) else frame
        return frame.rename(columns=str)
    if hasattr(frame, "__arrow_c_stream__"):
        return _ArrowStream(frame)
    raise InputError(f"expected a path or a pandas or polars frame, not {type(frame).__name__}")


def _open_typed(database: duckdb.DuckDBPyConnection, name: str, scan: str) -> Source:
    described = database.execute(f"DESCRIBE SELECT * FROM {scan}").fetchall()
    header = [row[0] for row in described]
    aliases = ", ".join(f"c{at}" for at in range(len(header)))
    database.execute(f"CREATE TEMP VIEW source({aliases}) AS SELECT * FROM {scan}")
    unnamed = header == [str(at) for at in range(len(header))]
    return Source(database, name, None if unnamed else header, [row[1] for row in described])


def _open_file(
    database: duckdb.DuckDBPyConnection,
    path: Path,
    columns: Sequence[Column],
    encoding: str,
    scratch: Path,
) -> Source:
    name = str(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is not a plain file; give the path of a table")
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        scan = f"read_parquet({_literal(path)}, hive_partitioning = false)"
        return _open_typed(database, name, scan)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is a zip file or a workbook; unpack it, or save it as CSV")
    if signature.startswith((b'{"', b"[{")):
        raise InputError(f"{name} is JSON; save it as CSV or Parquet")
    if encoding != "utf-8" or _has_mixed_line_ends(path):
        path = _recode(path, encoding, scratch / "table")
    dialect = settle_dialect(path, name, columns)
    if dialect.width > MAX_COLUMNS:
        raise InputError(f"{name} has {dialect.width:,} columns; the limit is {MAX_COLUMNS:,}")
    types = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(dialect.width))
    # Left to detect anything, read_csv drops rows and changes ids in silence.
    database.execute(
        f"""CREATE TEMP VIEW source AS SELECT * FROM read_csv({_literal(path)},
        auto_detect = false, header = false, hive_partitioning = false, columns = {{{types}}},
        delim = {quote(dialect.separator)}, skip = {dialect.skip}, escape = '"',
        quote = {quote("" if dialect.separator == "::" else '"')},
        compression = {quote("gzip" if is_gzip(path) else "none")},
        store_rejects = true, rejects_limit = {_MAX_REJECTS})"""
    )
    return Source(database, name, dialect.header, ["VARCHAR"] * dialect.width, path, dialect)


def _literal(path: Path) -> str:
    """Quote a path so that DuckDB takes it for neither a pattern nor a URL."""
    return quote(glob.escape(str(path.resolve())))


def _has_mixed_line_ends(path: Path) -> bool:
    with open_text(path) as file:
        file.read(HEAD_CHARACTERS)
        return isinstance(file.newlines, tuple)


def _recode(path: Path, encoding: str, copy: Path) -> Path:
    """Copy a file as UTF-8 with one kind of line end, which is all that DuckDB reads strictly."""
    try:
        with open_text(path, encoding) as old, copy.open("w", encoding="utf-8") as new:
            shutil.copyfileobj(old, new)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None
    return copy
