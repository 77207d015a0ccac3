"""Settle a text table's separator, header and first row from the head of the file."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables.columns import Column, named_in

# A tie goes to the earlier one, so that `1;2;3,5` has a decimal comma.
SEPARATORS = ("::", "\t", ";", "|", ",", " ")
HEAD_CHARACTERS = 1 << 18
HEAD_ROWS = 300
BLOCK_SIZE = 1 << 22
UNQUOTED_SEPARATORS = ("::", "\t", "|")
QUOTED_CELL = '"([^"]|"")*"'
COMMENT = r"#+(\s|$)"  # `# words` is a comment, and `#7` is an id
# How exports keep a spreadsheet from taking an id for a number: Goodreads writes ="007", and Shopify '007.
GUARDED_DIGITS = r"""^(?:="([^"]*)"|'(\d+))$"""
_WIDEST_LONG_TABLE = 4  # without a header: user, item, rating and time


@dataclass(frozen=True)
class Dialect:
    """How a text table is laid out.

    Attributes:
        separator: What stands between cells.
        width: Cells in a row.
        skip: Rows before the first row of data, the header included.
        header: The columns' names, if the file has them.
        preamble: Rows of titles and comments above the table.
        guards_digits: Whether its first rows have cells of `GUARDED_DIGITS`.
    """

    separator: str
    width: int
    skip: int
    header: tuple[str, ...] | None
    preamble: int
    guards_digits: bool = False


def is_gzip(path: Path) -> bool:
    """Tell whether the file starts with gzip's signature."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_text(path: Path, encoding: str = "utf-8-sig") -> TextIO:
    """Open a text file, gzipped or plain."""
    return gzip.open(path, "rt", encoding=encoding) if is_gzip(path) else path.open(encoding=encoding)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's last line number and its trimmed cells."""
    if separator in UNQUOTED_SEPARATORS:
        for number, line in enumerate(lines, 1):
            yield number, [_unquoted(cell.strip()) for cell in line.split(separator)]
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(QUOTED_CELL, cell) else cell


def quotes_span_cells(path: Path, dialect: Dialect) -> bool:
    """Tell whether quotes can hide a separator or a line end.

    They can in CSV. Most programs write tabs without quoting anything, so there a quote is part of the text, as in
    `12" single`, unless some line with a quote has the wrong number of cells.
    """
    if dialect.separator not in UNQUOTED_SEPARATORS:
        return True
    with open_text(path) as file:
        for _ in range(dialect.skip):
            file.readline()
        while block := file.read(BLOCK_SIZE) + file.readline():
            if '"' not in block:
                continue
            for line in block.split("\n"):
                if '"' in line and line.count(dialect.separator) != dialect.width - 1 and not _is_comment([line]):
                    return True
    return False


class _Candidate(NamedTuple):
    """A way to split the head of a file, with what speaks for it, most telling first."""

    named_columns: int
    is_table: bool
    regular_share: float
    dialect: Dialect


def settle_dialect(path: Path, source: str, columns: Sequence[Column]) -> Dialect:
    """Choose the separator under which the head names most columns and is most regular."""
    with open_text(path) as file:
        lines = file.readlines(HEAD_CHARACTERS)
    if any("\0" in line for line in lines[:3]):
        raise InputError(f"{source} is not UTF-8 text; save it as CSV, or give --encoding (utf-16?)")
    # A list of single ids is a table too, and spaces do not split its ids.
    is_list = sum(column.needed for column in columns) <= 1
    separators = [separator for separator in SEPARATORS if not (is_list and separator == " ")]
    candidates = list(filter(None, (_try_separator(lines, separator, columns) for separator in separators)))
    if not candidates:
        raise InputError(f"{source} has no rows")
    dialect = max(candidates, key=lambda one: (one.named_columns, one.is_table, one.regular_share)).dialect
    return replace(dialect, guards_digits=any(re.search(r"""(^|[,;|\t])"?(="|'\d)""", line) for line in lines))


def _try_separator(lines: list[str], separator: str, columns: Sequence[Column]) -> _Candidate | None:
    rows = []
    with suppress(csv.Error):  # under the wrong separator, one quote can run on past the csv module's limit
        for _, row in islice(split_rows(lines, separator), HEAD_ROWS):
            rows.append(row)
    # Counted from the end, so that a tie goes to the data and not to a title above it.
    widths = Counter(len(row) for row in reversed(rows) if any(row) and not _is_comment(row))
    if not widths:
        return None
    width, count = widths.most_common(1)[0]
    named, dialect = _find_table(rows, separator, width, columns)
    share = count / widths.total()
    least_width = max(2, sum(column.needed for column in columns))
    return _Candidate(named if dialect.width > 1 else 0, width >= least_width and share > 0.5, share, dialect)


def _is_comment(row: list[str]) -> bool:
    return bool(row) and re.match(COMMENT, row[0]) is not None


def _find_table(rows: list[list[str]], separator: str, width: int, columns: Sequence[Column]) -> tuple[int, Dialect]:
    """Return how many of the columns the header names, and the layout."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    data = [at for at in filled if not _is_comment(rows[at])]
    wanted = [column for column in columns if not str(column.given).isdecimal()]
    first_full = _first_full_row(rows, data, width)
    named = 0
    start = first_full
    for at in filled:
        row = rows[at]
        if _is_comment(row) and (len(row) != width or separator == " "):
            continue
        count = len({place for column in wanted for place in named_in(row, column)})
        # One usual name could be a word in a title or in the data, unless it stands where a header would.
        could_be_header = count > 1 or at == first_full
        # A comment can be the header, but gives way to a real one that names as many columns.
        is_better = count > named or (count == named > 1 and _is_comment(rows[start]))
        if could_be_header and is_better:
            named = count
            start = at
    if not named:
        below = [rows[at] for at in data if at > start and len(rows[at]) == width]
        if not _looks_like_header(rows[start], below):
            return 0, Dialect(separator, width, start, None, filled.index(start))
    header = tuple(rows[start])
    return named, Dialect(separator, len(header), start + 1, header, filled.index(start))


def _first_full_row(rows: list[list[str]], data: list[int], width: int) -> int:
    """Find the first row that is no title, which a spreadsheet pads to `Title,,`."""
    for at in data:
        filled_cells = len([cell for cell in rows[at] if cell])
        if filled_cells >= min(width, 2) and (len(rows[at]) >= width or _has_no_words(rows[at])):
            return at
    return data[0]


def _has_no_words(row: list[str]) -> bool:
    return not any(re.search(r"[^\W\d]", cell) for cell in row)


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    """Tell whether a row has no number and a word above a column of digits, or heads a matrix."""
    if not below:
        return False
    if _heads_a_matrix(row, below):
        return True
    if any(cell and _has_no_words([cell]) for cell in row):
        return False
    return any(
        cell and not re.search(r"\d", cell) and all(re.search(r"\d", other[at]) for other in below)
        for at, cell in enumerate(row[: len(below[0])])
    )


def _heads_a_matrix(row: list[str], below: list[list[str]]) -> bool:
    """A matrix has an empty corner, an id above each column, and an id before each row."""
    has_corner = len(row) > _WIDEST_LONG_TABLE and not row[0] and all(row[1:])
    return has_corner and len(set(row)) == len(row) and all(other[0] for other in below)
