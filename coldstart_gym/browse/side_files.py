"""The optional files beside a log: links, page categories and visitor demographics."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.click_tables import PAGE, VISIT, VISITOR
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.urls import is_address
from coldstart_gym.data.tables.reader import Column, Ids, read_table

AGE_BAND = 10  # years
_SOURCE = ("source", "from", "linksource", "sourceurl", "frompage", "fromurl", "src", *PAGE)
_TARGET = ("target", "to", "linktarget", "destination", "targeturl", "topage", "tourl", "dst", "link")
_CATEGORY = ("category", "categories", "categoryid", "section", "topic", "topics", "genre", "genres", "tag", "tags")
_GENRE_FLAGS = range(5, 24)  # the columns of MovieLens 100K's u.item


def read_site(links: Any = None, categories: Any = None, *, pages: Any = None, encoding: str = "utf-8") -> Site:
    """Read what is known of the pages. Each source is a path or a data frame.

    Args:
        links: A table of (source, target).
        categories: A table of (page, category), with `|` between several categories; or MovieLens's `u.item`.
        pages: A table with a column of pages, or a list of them without a header.
        encoding: Of text files.
    """
    link_pairs = () if links is None else _pairs(links, ("source", _SOURCE), ("target", _TARGET), encoding)
    labels = () if categories is None else _labels(categories, encoding)
    return Site.from_pairs(link_pairs, labels, () if pages is None else _listed_pages(pages, encoding))


def read_profiles(source: Any, visitors: Sequence[str], encoding: str) -> Ints:
    """[visitors, 3] codes of age band, gender and job, from a table of the four. 0 is unknown."""
    columns = [
        Column("visitor", (*VISITOR, *VISIT, "id"), position=0),
        Column("age", ("age", "ageband", "agegroup"), position=1),
        Column("gender", ("gender", "sex"), position=2),
        Column("job", ("job", "occupation", "profession"), position=3),
    ]
    ids = _read(source, columns, encoding)
    row_of = {str(visitor): row for row, visitor in enumerate(ids["visitor"].tolist())}
    rows = np.array([row_of.get(visitor, -1) for visitor in visitors])
    if (rows < 0).all():
        raise InputError("the demographics name none of the log's visitors; choose their column with --visit")
    codes = []
    for role in "age", "gender", "job":
        bands = np.array([_band(str(value), role) for value in ids[role].values], object)
        _, band_of_value = np.unique(bands, return_inverse=True)
        # Each appended 0 is read at position -1: by a blank cell, and by a visitor without a row.
        code_of_value = np.append(band_of_value + 1, 0)
        code_of_row = np.append(code_of_value[ids[role].codes], 0)
        codes.append(code_of_row[rows])
    return np.column_stack(codes)


def _band(text: str, role: str) -> str:
    """An age in years as its decade, and any other text without its case."""
    if role == "age" and (age := re.fullmatch(r"(?P<years>\d{1,3})([.,]\d+)?", text)):
        return str(int(age["years"]) // AGE_BAND)
    return text.casefold()


def _read(source: Any, columns: Sequence[Column], encoding: str) -> dict[str, Ids]:
    try:
        return read_table(source, columns, encoding=encoding).ids
    except InputError as error:
        # These files have no column flags, so the reader's advice does not apply.
        header = ", ".join(column.role for column in columns)
        raise InputError(
            re.sub(r"; [^;]* with --(?!enc)[\w-]+$", f"; give it the header {header}", str(error))
        ) from error


def _pairs(
    source: Any, first: tuple[str, Sequence[str]], second: tuple[str, Sequence[str]], encoding: str
) -> list[tuple[str, str]]:
    ids = _read(source, [Column(*first, position=0), Column(*second, position=1)], encoding)
    rows = zip(ids[first[0]].tolist(), ids[second[0]].tolist(), strict=True)
    pairs = [(str(one), str(other)) for one, other in rows if one is not None and other is not None]
    if not pairs:
        raise InputError(f"no row of the {first[0]} and {second[0]} table has both; fill in the empty column")
    return pairs


def _listed_pages(source: Any, encoding: str) -> list[str]:
    column = _read(source, [Column("page", (*PAGE, "loc"), position=0)], encoding)["page"]
    names = [str(name) for name in column.values]
    # In a single column, nothing but its contents tells a title or an unusual header from a page.
    strays = [name for name in names if not is_address(name)]
    if 0 < len(strays) < len(names) / 2:
        raise InputError(
            f"the list of pages holds addresses and also {strays[0][:40]!r}; "
            "keep one address a line, under no header or the header url"
        )
    return names


def _labels(source: Any, encoding: str) -> Iterator[tuple[str, str]]:
    if isinstance(source, str | os.PathLike) and Path(source).name == "u.item":
        flags = [Column(f"genre {at}", position=at) for at in _GENRE_FLAGS]
        ids = _read(source, [Column("page", position=0), *flags], "latin-1")
        pages = ids.pop("page").tolist()
        for genre, column in ids.items():
            yield from ((page, genre) for page, flag in zip(pages, column.tolist(), strict=True) if flag == "1")
        return
    for page, cell in _pairs(source, ("page", (*PAGE, "id")), ("category", _CATEGORY), encoding):
        yield from ((page, category) for category in map(str.strip, cell.split("|")) if category)
