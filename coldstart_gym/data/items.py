"""Files about items: their titles, and lists of their ids."""

import os
from pathlib import Path
from typing import Any

from coldstart_gym.data import names
from coldstart_gym.data.jester import holds_jokes, read_jokes
from coldstart_gym.data.netflix_prize import read_netflix_titles
from coldstart_gym.data.tables import Column, read_table

_NETFLIX_TITLES = ("movie_titles.txt", "movie_titles.csv")
_IN_FOLDERS = ("u.item", "movies.csv", "movies.dat", "books.csv", *_NETFLIX_TITLES, "*joke*.zip")


def find_items_file(ratings: Any) -> Path | None:
    """Return the file of titles in a published data set's folder, if `ratings` is one."""
    if not isinstance(ratings, str | os.PathLike) or not Path(ratings).is_dir():
        return None
    return next((file for name in _IN_FOLDERS for file in Path(ratings).glob(name)), None)


def read_titles(
    source: Any,
    *,
    item: str | int | None = None,
    title: str | int | None = None,
    encoding: str = "utf-8",
) -> dict[str, str]:
    """Map item ids, as text, to titles.

    Args:
        source: A table or frame of ids and titles, a mapping from id to title, Netflix's
            `movie_titles.txt`, or Jester's zip of jokes.
        item: The ids' column, by header or number from 1, if it has none of the usual names.
        title: Likewise, the titles' column.
        encoding: A text file's encoding.
    """
    if hasattr(source, "items") and not hasattr(source, "columns"):
        pairs = (source.dropna() if hasattr(source, "dropna") else source).items()
        return {str(key): str(value) for key, value in pairs if value is not None}
    if isinstance(source, str | os.PathLike) and (path := Path(source)).is_file():
        if holds_jokes(path):
            return read_jokes(path)
        with path.open("rb") as file:
            if path.name in _NETFLIX_TITLES and file.read(1).isdigit() and title is None:
                return read_netflix_titles(path)
        if path.name == "u.item":
            encoding = "latin-1"
    columns = [
        Column("item-id", (*names.ITEM, "id"), position=0, given=item),
        Column("title", names.TITLE, position=1, given=title),
    ]
    table = read_table(source, columns, encoding=encoding)
    pairs = zip(table.ids["item-id"].tolist(), table.ids["title"].tolist(), strict=True)
    return {str(key): str(text) for key, text in pairs if key is not None and text is not None}


def read_item_list(source: Any, *, encoding: str = "utf-8") -> list[Any]:
    """Read item ids, one a row, with or without a header."""
    column = Column("item", (*names.ITEM, "id", "askable"), position=0)
    return list(read_table(source, [column], encoding=encoding).ids["item"].values)
