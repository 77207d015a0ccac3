"""The Jester layout: zipped sheets with a row a user, and a zip of joke texts."""

import html
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import duckdb
import fastexcel
import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.rating_matrix import Ratings, assemble

MAX_UNPACKED_BYTES = 200_000_000
MAX_SHEET_CELLS = 30_000_000
_UNRATED = 99
_SHEET = re.compile(r"(?:^|/)[^/.]*jester[^/]*\.xlsx?$", re.IGNORECASE)
_XML = re.compile(r"\.xml$", re.IGNORECASE)
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{0,12})""")
_JOKE = re.compile(r"(?:^|/)init(\d+)\.html$")


def find_jester(path: Path) -> list[Path]:
    """Return the Jester sheets, zipped or not, that a path is or holds."""
    if not path.is_dir():
        return [path] if _SHEET.search(path.name) or _holds(path, _SHEET) else []
    zips = [file for file in sorted(path.glob("*.zip")) if _holds(file, _SHEET)]
    return zips or [file for file in sorted(path.iterdir()) if _SHEET.search(file.name)]


def holds_jokes(path: Path) -> bool:
    """Tell whether a file is Jester's zip of joke texts."""
    return _holds(path, _JOKE)


def read_jester(files: list[Path]) -> Ratings:
    """Read sheets of [count, a rating or 99 for each joke]. Users and jokes count from 1."""
    sheets = []
    for file in files:
        if _SHEET.search(file.name):
            sheets.append(_read_sheet(file.read_bytes(), str(file)))
        else:
            sheets += [_read_sheet(data, str(file)) for _, data in _members(file, _SHEET)]
    if len({sheet.shape[1] for sheet in sheets}) > 1:
        raise InputError("these Jester sheets have different numbers of jokes; fit them apart")
    table = np.concatenate(sheets)
    users, items = (index.astype(np.int32) for index in np.nonzero(table != _UNRATED))
    user_ids, item_ids = (np.arange(1, n + 1).astype(str).astype(object) for n in table.shape)
    notes = [f"Jester layout: {len(sheets)} sheet(s), a row a user, 99 for unrated"]
    return assemble(users, items, table[users, items], user_ids, item_ids, notes=notes)


def read_jokes(path: Path) -> dict[str, str]:
    """Map each joke's number to its text."""
    jokes = {}
    for match, data in _members(path, _JOKE):
        page = data.decode("latin-1")
        joke = page.partition("begin of joke -->")[2].partition("<!--end")[0]
        jokes[match[1]] = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", joke)).split())
    return jokes


def _holds(path: Path, pattern: re.Pattern[str]) -> bool:
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return any(map(pattern.search, archive.namelist()))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _members(
    path: Path, pattern: re.Pattern[str], content: bytes | None = None
) -> Iterator[tuple[re.Match[str], bytes]]:
    """The matching members of the zip file at `path`, or of the one in `content` that came from there."""
    try:
        with zipfile.ZipFile(path if content is None else io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks past the limit of {MAX_UNPACKED_BYTES:,} bytes")
            for member in archive.infolist():
                if match := pattern.search(member.filename):
                    with archive.open(member) as file:
                        yield match, file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
        raise InputError(f"{path} is a damaged zip file ({error}); download it again") from error


def _check_extent(workbook: bytes, name: str) -> None:
    """fastexcel allocates every cell up to the furthest of an .xlsx, and aborts the process if it cannot."""
    rows = columns = 1
    for _, xml in _members(Path(name), _XML, workbook):
        for place in _PLACE.finditer(xml):
            column = sum(26**power * (letter - 64) for power, letter in enumerate(place[1].upper()[::-1]))
            rows, columns = max(rows, int(place[2] or 0)), max(columns, column)
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(f"{name} reaches row {rows:,} and column {columns:,}; delete the cells beyond the ratings")


def _read_sheet(data: bytes, name: str) -> NDArray[np.float32]:
    """Return [users, jokes], checked against the layout."""
    if data.startswith(b"PK"):
        _check_extent(data, name)
    try:
        sheet = fastexcel.read_excel(data).load_sheet(0, header_row=None, dtypes="float")
        with duckdb.connect() as database:
            columns = database.from_arrow(sheet).fetchnumpy().values()
    except (fastexcel.FastExcelError, duckdb.Error) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} holds no readable Jester sheet: {reason}") from error
    if len(columns) < 2:
        raise InputError(f"{name} is no Jester sheet: it needs a count and a column for each joke")
    table = np.column_stack([np.ma.filled(column, np.nan) for column in columns])[:, 1:]
    bad = np.argwhere(~((np.abs(table) <= 10) | (table == _UNRATED)))
    if len(bad):
        row, column = bad[0]
        raise InputError(
            f"{name}, row {row + 1}, column {column + 2}: a Jester rating lies between -10 and 10, or is 99 for unrated"
        )
    return table.astype(np.float32)
