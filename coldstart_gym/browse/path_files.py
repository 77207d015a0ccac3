"""A file with a visit a row, as in Wikispeedia: `a;b;<;c`, where `<` is a click on Back."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.click_tables import TIME, VISITOR, ColumnChoices
from coldstart_gym.browse.digests import text_digests
from coldstart_gym.browse.lines import read_head, read_lines
from coldstart_gym.browse.page_views import MAX_SECONDS, visitor_digests
from coldstart_gym.browse.sessions import Clicks
from coldstart_gym.browse.urls import number_pages
from coldstart_gym.data.tables.columns import header_key
from coldstart_gym.data.tables.reader import Column, Ids, read_table

BACK = "<"
OPENING_ROWS = 20  # by which a file without dates is recognised when it is given again
_HEADER_LINES = 5  # a header stands among the first few lines
_SNAP_HEADER = "# FORMAT:"
_BACK_CLICK = re.compile(r';<(;|"|,|\s|$)')
_SEVERAL_PAGES = re.compile(r'\S;[^\s;=]+(;|"|,|\t|$)')
_SEVERAL_PAGES_SHARE = 0.25  # of the lines; a `path` column with fewer such cells holds single addresses


def looks_like_paths(head: Sequence[str]) -> bool:
    """Whether a file's first lines hold a back click, or a `path` column that is SNAP's or has several pages a cell."""
    if "path" in _snap_columns(head) or any(map(_BACK_CLICK.search, head)):
        return True
    with_several_pages = [line for line in head if _SEVERAL_PAGES.search(line)]
    return _has_path_header(head, r"[,\t|]") and len(with_several_pages) > _SEVERAL_PAGES_SHARE * len(head)


def read_path_file(source: Any, given: ColumnChoices, encoding: str, date_format: str | None) -> Clicks:
    """Read bare paths, one a line, or a table with a `path` column and perhaps a time and a visitor."""
    if given.visit is not None or given.dwell is not None or given.rating is not None:
        raise InputError("each row of a paths file is one visit without times; give only --page, --time and --visitor")
    if isinstance(source, str | os.PathLike):
        head = read_head(source, encoding)
        if snap_columns := _snap_columns(head):
            given = _numbered_columns(given, snap_columns)
        elif given.page is None and not _has_path_header(head, r"[,;\t|]"):
            if any("\t" in line for line in head) or (len(head) > 1 and all("," in line for line in head)):
                raise InputError(f"{source} has several columns, and none named path; choose it with --page")
            lines = [line for line in read_lines(source, encoding) if line and not line.startswith("# ")]
            return _clicks(lines, None, None, str(source), ())

    columns = [
        Column("page", ("path",), given=given.page),
        Column("time", TIME, "time", required=False, given=given.time),
        Column("visitor", VISITOR, required=False, given=given.visitor),
    ]
    table = read_table(source, columns, encoding=encoding, date_format=date_format)
    began = None
    if "time" in table.numbers:
        if not (np.abs(table.numbers["time"]) < MAX_SECONDS).all():
            raise InputError(f"{table.name}: a path has no usable time; give every row one, or remove the column")
        began = np.rint(1000 * table.numbers["time"]).astype(np.int64)
    rows = [str(path or "") for path in table.ids["page"].tolist()]
    return _clicks(rows, began, table.ids.get("visitor"), table.name, table.notes)


def _has_path_header(head: Sequence[str], separators: str) -> bool:
    return any("path" in map(header_key, re.split(separators, line)) for line in head[:_HEADER_LINES])


def _snap_columns(head: Sequence[str]) -> list[str]:
    """The column names that the Stanford Network Analysis Project's files give in a comment."""
    for line in head:
        if line.startswith(_SNAP_HEADER):
            return line.removeprefix(_SNAP_HEADER).split()
    return []


def _numbered_columns(given: ColumnChoices, names: list[str]) -> ColumnChoices:
    """The columns by number, since the table reader does not take a comment for a header."""
    number_of: dict[str | int, int] = {name: place + 1 for place, name in enumerate(names)}

    def number(choice: str | int | None, usual: str) -> str | int | None:
        return number_of.get(choice or usual, choice)

    return ColumnChoices(
        page=number(given.page, "path"),
        time=number(given.time, "timestamp"),
        visitor=number(given.visitor, "hashedIpAddress"),
    )


def _clicks(rows: Sequence[str], began: Ints | None, visitors: Ids | None, name: str, notes: tuple[str, ...]) -> Clicks:
    """The clicks of `rows`, each with the time at which its visit `began` [rows]."""
    if began is None:
        began = np.arange(len(rows))
        [file_digest] = text_digests(["\n".join(rows[:OPENING_ROWS])])
        row_ids = [f"{file_digest} {number} {row}" for number, row in enumerate(rows)]
    else:
        row_ids = _numbered([f"{time} {row}" for time, row in zip(began, rows, strict=True)])
    sessions, session = np.unique(np.array(row_ids, object), return_inverse=True)
    visitor = visitor_digests(Ids(session.astype(np.int32), sessions), visitors)

    paths = [list(_pages_opened(row)) for row in rows]
    row = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    pages, page = number_pages(page for path in paths for page in path)
    return Clicks(
        pages=pages,
        sessions=tuple(sessions),
        page=page,
        session=session[row],
        visitor=visitor[row],
        time=began[row],
        value=np.full(len(page), np.nan),
        measure="none",
        notes=(*notes, f"{name}: {len(paths):,} paths, without times on pages"),
    )


def _numbered(texts: Sequence[str]) -> list[str]:
    """Each text with the number of its occurrence, which makes equal ones distinct."""
    occurrences: Counter[str] = Counter()
    numbered = []
    for text in texts:
        occurrences[text] += 1
        numbered.append(f"{text} {occurrences[text]}")
    return numbered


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
