"""A file with a visit a row, as in Wikispeedia: `a;b;<;c`, where `<` is a click on Back."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.click_tables import TIME
from coldstart_gym.browse.lines import read_head, read_lines
from coldstart_gym.browse.page_views import MAX_SECONDS
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.visits import number_pages
from coldstart_gym.data.columns import header_key
from coldstart_gym.data.tables import Column, read_table

BACK = "<"
_SNAP_HEADER = "# FORMAT:"


def looks_like_paths(head: Sequence[str]) -> bool:
    """Whether a file's first lines hold a back click, or a `path` column that is SNAP's or has several pages a cell."""
    if "path" in _snap_columns(head) or any(re.search(r';<(;|"|,|\s|$)', line) for line in head):
        return True
    several = sum(re.search(r'\S;[^\s;=]+(;|"|,|\t|$)', line) is not None for line in head)
    return _names_path(head, r"[,\t|]") and several > len(head) / 4


def _names_path(head: Sequence[str], separators: str) -> bool:
    return any("path" in map(header_key, re.split(separators, line)) for line in head[:5])


def read_path_file(
    source: Any, given: Mapping[str, str | int | None], encoding: str, date_format: str | None
) -> Clicks:
    """Read bare paths, one a line, or a table with a `path` column (or that of `--page`) and perhaps a time."""
    if any(given[role] is not None for role in ("visit", "dwell", "rating")):
        raise InputError("each row of a paths file is one visit without times; give only --page and --time")
    page, time = given["page"], given["time"]
    if isinstance(source, str | os.PathLike):
        head = read_head(source, encoding)
        if snap := _snap_columns(head):
            page = _number(page or "path", snap)
            time = _number(time or "timestamp", snap) if "timestamp" in snap else time
        elif page is None and not _names_path(head, r"[,;\t|]"):
            if any("\t" in line for line in head) or (len(head) > 1 and all("," in line for line in head)):
                raise InputError(f"{source} has several columns, and none named path; choose it with --page")
            lines = [line for line in read_lines(source, encoding) if line and not line.startswith("# ")]
            return _clicks(lines, np.arange(len(lines)), str(source), ())
    columns = [Column("page", ("path",), given=page), Column("time", TIME, "time", required=False, given=time)]
    table = read_table(source, columns, encoding=encoding, date_format=date_format)
    seconds = table.numbers.get("time", np.arange(table.rows) / 1000)
    if not (np.abs(seconds) < MAX_SECONDS).all():
        raise InputError(f"{table.name}: a path has no usable time; give every row one, or remove the column")
    rows = [str(path or "") for path in table.ids["page"].tolist()]
    return _clicks(rows, np.rint(1000 * seconds).astype(np.int64), table.name, table.notes)


def _snap_columns(head: Sequence[str]) -> list[str]:
    return next((line.removeprefix(_SNAP_HEADER).split() for line in head if line.startswith(_SNAP_HEADER)), [])


def _number(column: str | int, names: list[str]) -> str | int:
    return names.index(column) + 1 if isinstance(column, str) and column in names else column


def _clicks(rows: Sequence[str], start: Ints, name: str, notes: tuple[str, ...]) -> Clicks:
    order = sorted(range(len(rows)), key=lambda row: (start[row], rows[row]))
    paths = [list(_pages_opened(rows[row])) for row in order]
    visit = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    pages, page = number_pages(page for path in paths for page in path)
    visits = tuple(f"{name} {row:012}" for row in range(len(paths)))
    notes += (f"{name}: {len(paths):,} paths, without times on pages",)
    return Clicks(pages, visits, page, visit, start[order][visit], np.full(len(page), np.nan), "none", notes)


def _pages_opened(path: str) -> Iterator[str]:
    """Each page of a row in turn; a back click is the page that it returns to."""
    trail: list[str] = []
    for step in filter(None, map(str.strip, path.split(";"))):
        if step != BACK:
            trail.append(step)
        elif len(trail) > 1:
            trail.pop()
        else:
            continue
        yield trail[-1]
