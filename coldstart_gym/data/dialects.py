"""Settle a text table's separator, header and first row from the head of the file."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.columns import Column, named_in

# A tie goes to the earlier one, so that `1;2;3,5` has a decimal comma.
SEPARATORS = ("::", "\t", ";", "|", ",", " ")
HEAD_CHARACTERS = 1 << 18
HEAD_ROWS = 300


@dataclass(frozen=True)
class Dialect:
    """How a text table is laid out.

    Attributes:
        separator: What stands between cells.
        width: Cells in a row.
        skip: Rows before the first row of data, the header included.
        header: The columns' names, if the file has them.
        preamble: Rows of titles and comments above the table.
    """

    separator: str
    width: int
    skip: int
    header: tuple[str, ...] | None
    preamble: int


def is_gzip(path: Path) -> bool:
    """Tell whether the file starts with gzip's signature."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_text(path: Path, encoding: str = "utf-8-sig") -> TextIO:
    """Open a text file, gzipped or plain."""
    return gzip.open(path, "rt", encoding=encoding) if is_gzip(path) else path.open(encoding=encoding)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's last line number and its trimmed cells."""
    if len(separator) > 1:  # csv takes one character
        lines, separator = (line.replace("::", "\x1f") for line in lines), "\x1f"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def settle_dialect(path: Path, source: str, columns: Sequence[Column]) -> Dialect:
    """Choose the separator under which the head names most columns and is most regular."""
    with open_text(path) as file:
        lines = file.read(HEAD_CHARACTERS).split("\n")
        if file.read(1):
            lines.pop()  # cut short
    if any("\0" in line for line in lines[:3]):
        raise InputError(f"{source} is not UTF-8 text; save it as CSV, or give --encoding (utf-16?)")
    lines = [line + "\n" for line in lines]
    # One text column is a table too: nothing splits it, or its header is found whole.
    least = sum(column.needed for column in columns)
    best: tuple[tuple[int, bool, float], Dialect] | None = None
    for separator in SEPARATORS if least > 1 else SEPARATORS[:-1]:
        rows = [row for _, row in islice(split_rows(lines, separator), HEAD_ROWS)]
        widths = Counter(len(row) for row in reversed(rows) if any(row) and not _is_comment(row))
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        named, dialect = _find_table(rows, separator, width, columns)
        share = count / widths.total()
        score = (named if width > 1 else 0, width >= max(least, 2) and share > 0.5, share)
        if best is None or score > best[0]:
            best = score, dialect
    if best is None:
        raise InputError(f"{source} has no rows")
    return best[1]


def _is_comment(row: list[str]) -> bool:
    """`# words` is a comment, and `#7` is an id."""
    return bool(row) and (row[0].strip("#") == "" != row[0] or row[0].startswith("# "))


def _find_table(rows: list[list[str]], separator: str, width: int, columns: Sequence[Column]) -> tuple[int, Dialect]:
    """Return how many of the columns the header names, and the layout."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    data = [at for at in filled if not _is_comment(rows[at])]
    wanted = [column for column in columns if not str(column.given).isdecimal()]
    named, first = 0, None
    for at in filled:
        row = rows[at]
        if _is_comment(row) and (len(row) != width or separator == " "):
            continue
        count = len({place for column in wanted for place in named_in(row, column)})
        if count > named and (count > 1 or at == _first_full(rows, data, width)):
            named, first = count, at
    if first is None:
        first = _first_full(rows, data, width)
        below = [rows[at] for at in data if at > first and len(rows[at]) == width]
        if not _looks_like_header(rows[first], below):
            return 0, Dialect(separator, width, first, None, filled.index(first))
    header = tuple(rows[first])
    return named, Dialect(separator, len(header), first + 1, header, filled.index(first))


def _first_full(rows: list[list[str]], data: list[int], width: int) -> int:
    """Find the first row that is no title, which a spreadsheet pads to `Title,,`."""
    for at in data:
        cells = sum(map(bool, rows[at]))
        if cells >= min(width, 2) and (len(rows[at]) >= width or _has_no_words(rows[at])):
            return at
    return data[0]


def _has_no_words(row: list[str]) -> bool:
    return not any(re.search(r"[^\W\d]", cell) for cell in row)


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    """Tell whether a row has no number, and a word above a column that always has digits."""
    if not below or any(cell and _has_no_words([cell]) for cell in row):
        return False
    return any(
        cell and not re.search(r"\d", cell) and all(re.search(r"\d", other[at]) for other in below)
        for at, cell in enumerate(row[: len(below[0])])
    )
