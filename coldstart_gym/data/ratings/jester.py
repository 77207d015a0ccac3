"""The Jester layout: zipped sheets with a row a user."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.rows import RatingRows
from coldstart_gym.data.tables import workbooks, zips

_UNRATED = 99
_LARGEST_RATING = 10
_SHEET = re.compile(r"(?:^|/)[^/.]*jester[^/]*\.xlsx?$", re.IGNORECASE)


def find_jester(path: Path) -> list[Path]:
    """Return the Jester sheets, zipped or not, that a path is or holds."""
    if not path.is_dir():
        return [path] if _SHEET.search(path.name) or _holds(path, _SHEET) else []
    zips = [file for file in sorted(path.glob("*.zip")) if _holds(file, _SHEET)]
    return zips or [file for file in sorted(path.iterdir()) if _SHEET.search(file.name)]


def read_jester(files: list[Path]) -> Ratings:
    """Read sheets of [count, a rating or 99 for each joke]. Users and jokes count from 1."""
    sheets = []
    for file in files:
        if _SHEET.search(file.name):
            sheets.append(_read_sheet(file.read_bytes(), str(file)))
        else:
            sheets += [_read_sheet(data, str(file)) for _, data in zips.read_members(file, _SHEET, str(file))]
    if len({sheet.shape[1] for sheet in sheets}) > 1:
        raise InputError("these Jester sheets have different numbers of jokes; fit them apart")
    table = np.concatenate(sheets)
    users, items = (index.astype(np.int32) for index in np.nonzero(table != _UNRATED))
    user_ids, item_ids = (np.arange(1, n + 1).astype(str).astype(object) for n in table.shape)
    rows = RatingRows(users, items, user_ids, item_ids, values=table[users, items])
    ratings = rows.assemble([f"Jester layout: {len(sheets)} sheet(s), a row a user, 99 for unrated"])
    return replace(ratings, has_user_ids=False)


def _holds(path: Path, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.search, zips.member_names(path)))


def _read_sheet(data: bytes, name: str) -> Floats32:
    """Return [users, jokes], checked against the layout."""
    cells = workbooks.read_numbers(data, name)
    if cells.shape[1] < 2:
        raise InputError(f"{name} is no Jester sheet: it needs a count and a column for each joke")
    table = cells[:, 1:]
    is_valid = (np.abs(table) <= _LARGEST_RATING) | (table == _UNRATED)
    if not is_valid.all():
        row, column = np.argwhere(~is_valid)[0]
        raise InputError(
            f"{name}, row {row + 1}, column {column + 2}: a Jester rating lies between -10 and 10, or is 99 for unrated"
        )
    return table.astype(np.float32)
