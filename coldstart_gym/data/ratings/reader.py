"""Read ratings from a table, a published data set's layout, a frame or a sparse matrix."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue.ids import spelled_as_in
from coldstart_gym.data.items.reader import read_item_list
from coldstart_gym.data.ratings.jester import find_jester, read_jester
from coldstart_gym.data.ratings.long_tables import read_long_table, usual_columns
from coldstart_gym.data.ratings.matrix import Ratings, check_size
from coldstart_gym.data.ratings.netflix_prize import find_netflix, read_netflix
from coldstart_gym.data.ratings.options import ItemList, ReadingOptions
from coldstart_gym.data.ratings.rows import RatingRows
from coldstart_gym.data.ratings.scales import interpret
from coldstart_gym.data.ratings.wide_tables import find_wide_layout, read_wide_table
from coldstart_gym.data.tables import zips
from coldstart_gym.data.tables.columns import ColumnChoice
from coldstart_gym.data.tables.reader import open_table

# What published data sets call their table of ratings.
_USUAL_NAMES = ("u.data", "ratings.dat", "ratings.csv", "ratings*.csv", "ratings.*", "*.inter", "*rating*.csv")


def read_ratings(
    source: Any,
    *,
    times: bool = False,
    user: ColumnChoice = None,
    item: ColumnChoice = None,
    rating: ColumnChoice = None,
    time: ColumnChoice = None,
    quantity: ColumnChoice = None,
    event: ColumnChoice = None,
    events: Collection[str] | None = None,
    chosen: bool = False,
    scale: tuple[float, float] | None = None,
    liked: float | None = None,
    unrated: float | None = None,
    exclude_items: ItemList = None,
    encoding: str = "utf-8",
    date_format: str | None = None,
) -> Ratings:
    """Read which user rated, or chose, which item.

    Args:
        source: A long or wide table (text, gzip, zip, workbook or Parquet); a Jester zip or Netflix Prize file; a
            data set's folder; a pandas or polars frame; a SciPy sparse [users, items] matrix; or `Ratings`.
        times: Also keep the time of each rating. The source must have times.

    `ReadingOptions` describes the other keywords.
    """
    options = ReadingOptions.among(locals())
    if isinstance(source, Ratings):
        ratings = interpret(source, options, None, zeros_are_ratings=True)
    elif issparse(source):
        ratings = _read_sparse(source, options)
    elif (published := _read_published(source, times)) is not None:
        ratings = interpret(published, options, None, zeros_are_ratings=True)
    else:
        ratings = _read_table(_table_in(source), options, times)
    if exclude_items is not None:
        excluded = spelled_as_in(ratings.item_ids, read_item_list(exclude_items, encoding=encoding))
        # Ratings that are passed through may have had the same items left out already.
        if not (isinstance(source, Ratings) and excluded.isdisjoint(map(str, ratings.item_ids))):
            ratings = _without_items(ratings, excluded)
    if times and (ratings.first_seen is None or np.isnan(ratings.first_seen).all()):
        raise InputError("these ratings have no times; use a file with a time column")
    return ratings if isinstance(source, Ratings) else ratings.with_note(_summary(ratings))


def _summary(ratings: Ratings) -> str:
    values = ratings.matrix.data
    what = "choices (chosen / not chosen)" if ratings.chosen else f"ratings from {values.min():g} to {values.max():g}"
    return f"read {len(values):,} {what}: {ratings.users:,} users, {ratings.items:,} items"


def _read_table(source: Any, options: ReadingOptions, times: bool) -> Ratings:
    columns = usual_columns(options, times)
    with open_table(source, columns, encoding=options.encoding, members=_USUAL_NAMES) as reader:
        if layout := find_wide_layout(reader, options):
            ratings, locate = read_wide_table(reader, *layout)
        else:
            ratings, locate = read_long_table(reader, options, times)
        return interpret(ratings, options, locate, zeros_are_ratings=False).without_empty()


def _read_sparse(source: Any, options: ReadingOptions) -> Ratings:
    if source.ndim != 2 or source.dtype.kind not in "biuf":
        raise InputError("a sparse matrix of ratings must be [users, items] and hold real numbers")
    check_size(source.shape[0], source.shape[1], source.nnz)
    # Block and diagonal formats pad with zeros that are no ratings.
    if source.format in ("bsr", "dia"):
        source = source.tocsr(copy=True)
        source.eliminate_zeros()
    entries = source.tocoo()
    values = entries.data if entries.dtype.kind == "f" else entries.data.astype(np.float32)
    users, items = (index.astype(np.int32, copy=False) for index in (entries.row, entries.col))
    user_ids, item_ids = (np.arange(size).astype(object) for size in source.shape)
    ratings = RatingRows(users, items, user_ids, item_ids, values).assemble([])

    def locate(value: float) -> str:
        at = np.isclose(values, value).argmax()
        return f"the matrix, row {users[at]}, column {items[at]}: {value:g}"

    return interpret(replace(ratings, has_user_ids=False), options, locate, zeros_are_ratings=True)


def _read_published(source: Any, times: bool) -> Ratings | None:
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        if files := find_jester(Path(source)):
            return read_jester(files)
        if files := find_netflix(Path(source)):
            return read_netflix(files, times=times)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from error
    return None


def _table_in(source: Any) -> Any:
    """Find the table of ratings in a data set's folder."""
    if not isinstance(source, str | os.PathLike) or not Path(source).is_dir():
        return source
    if name := zips.only_match([file.name for file in Path(source).iterdir()], _USUAL_NAMES):
        return Path(source, name)
    raise InputError(f"{source} is a folder with no data set that is known; give the ratings file")


def _without_items(ratings: Ratings, excluded: set[str]) -> Ratings:
    is_kept = np.array([str(item) not in excluded for item in ratings.item_ids])
    if not is_kept.any():
        raise InputError("--exclude-items leaves no item; list only those to leave out")
    note = f"left out {np.count_nonzero(~is_kept):,} excluded item(s)"
    if absent := excluded.difference(map(str, ratings.item_ids)):
        note += f"; {len(absent):,} more, such as {min(absent)!r}, had no ratings to leave out"
    ratings = ratings.select_items(is_kept).with_note(note)
    return ratings.without_empty() if ratings.has_user_ids else ratings
