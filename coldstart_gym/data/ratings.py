"""Read ratings from a long table, a published data set's layout, a frame or a sparse matrix."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from coldstart_gym._util.errors import InputError
from coldstart_gym.data import names
from coldstart_gym.data.columns import Column, header_key
from coldstart_gym.data.jester import find_jester, read_jester
from coldstart_gym.data.netflix_prize import find_netflix, read_netflix
from coldstart_gym.data.rating_matrix import Ratings, assemble, check_size
from coldstart_gym.data.tables import Table, read_table, small_number_columns

__all__ = ["Ratings", "read_ratings"]

_TABLES_IN_FOLDERS = ("u.data", "ratings.dat", "ratings.csv", "ratings*.csv")
_LARGEST_USUAL_RATING = 10
_WIDEST_WITHOUT_HEADER = 12
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")  # how a spreadsheet saves a barcode


def read_ratings(
    source: Any,
    *,
    user: str | int | None = None,
    item: str | int | None = None,
    rating: str | int | None = None,
    time: str | int | None = None,
    chosen: bool = False,
    times: bool = False,
    encoding: str = "utf-8",
    date_format: str | None = None,
) -> Ratings:
    """Read who rated, or chose, what.

    Args:
        source: A long table (text, gzip or Parquet); a Jester zip or Netflix Prize file; a data
            set's folder; a pandas or polars frame; a SciPy sparse [users, items] matrix; or
            `Ratings`, which are passed through.
        user: The users' column, by header or number from 1, if it has none of the usual names.
        item: Likewise, the items' column.
        rating: Likewise, the ratings' column.
        time: Likewise, the times' column. The latest of repeated ratings counts.
        chosen: Ignore any ratings and read only who chose what.
        times: Also record when each user was first seen. The source must have times.
        encoding: A text file's encoding.
        date_format: A `strptime` format for dates that are otherwise ambiguous.
    """
    if chosen and rating is not None:
        raise InputError("give either --rating or --chosen, not both")
    if isinstance(source, Ratings):
        ratings = source
    elif issparse(source):
        ratings = _read_sparse(source)
    elif (published := _read_published(source, times)) is not None:
        ratings = published
    else:
        columns = [
            Column("user", names.USER, position=0, given=user),
            Column("item", names.ITEM + names.ITEM_NAME, position=1, given=item),
            Column(
                "rating", names.RATING, "number", required=False, position=2, given=rating, refuse_strays=rating is None
            ),
            Column("time", names.TIME, "time", times, position=2 if chosen else 3, given=time),
        ]
        ratings = _read_long(_table_in(source), columns, chosen, encoding, date_format)
    if times and (ratings.first_seen is None or np.isnan(ratings.first_seen).all()):
        raise InputError("these ratings have no times; use a file with a time column")
    if chosen and not ratings.chosen:
        matrix = ratings.matrix.copy()
        matrix.data[:] = 1
        ratings = replace(ratings, matrix=matrix, chosen=True)
    if isinstance(source, Ratings):
        return ratings
    return replace(ratings, notes=(*ratings.notes, _summary(ratings)))


def _summary(ratings: Ratings) -> str:
    data = ratings.matrix.data
    what = "choices (chosen / not chosen)"
    if not ratings.chosen:
        what = f"ratings from {data.min():g} to {data.max():g}"
    return f"read {len(data):,} {what}: {ratings.users:,} users, {ratings.items:,} items"


def _read_sparse(source: Any) -> Ratings:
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
    return assemble(users, items, values, user_ids, item_ids, notes=[])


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
    """Find the ratings table in a MovieLens or goodbooks folder."""
    if not isinstance(source, str | os.PathLike) or not Path(source).is_dir():
        return source
    for pattern in _TABLES_IN_FOLDERS:
        if len(files := list(Path(source).glob(pattern))) == 1:
            return files[0]
    raise InputError(f"{source} is a folder with no data set that is known; give the ratings file")


def _read_long(source: Any, columns: list[Column], chosen: bool, encoding: str, date_format: str | None) -> Ratings:
    read = partial(read_table, source, encoding=encoding, date_format=date_format)
    user, item, rating, time = columns
    # Times are slow to parse and may be ambiguous, so they are read only when they matter.
    wanted = [user, item, *([] if chosen else [rating]), *([time] if time.needed else [])]
    table = read(wanted)
    _refuse_doubtful_ids(table, user, item)
    values = table.numbers.pop("rating", None)
    if values is None and not chosen:
        _refuse_renamed_rating(table, source, wanted, encoding)
    elif values is not None and table.header is None and rating.given is None:
        _refuse_unless_rating_like(table, values)
    users, items = table.ids["user"], table.ids["item"]
    ratings = assemble(
        users.codes,
        items.codes,
        values,
        users.values,
        items.values,
        notes=table.notes,
        times=table.numbers.get("time"),
        read_times=lambda: _times_of(read([*wanted, time])),
    )
    return _without_empty(ratings)


def _times_of(table: Table) -> NDArray[np.float64] | None:
    return table.numbers.get("time")


def _looks_like_ratings(values: NDArray[np.float64]) -> bool:
    """Ratings are small whole or half numbers; counts of things are mostly 1, and tail off."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) < 2:
        return len(levels) == 1 and abs(levels[0]) <= _LARGEST_USUAL_RATING
    is_count = levels[0] == 1 and counts.argmax() == 0 and counts[0] > 1.5 * counts[-1] + 3
    return bool(np.abs(levels).max() <= _LARGEST_USUAL_RATING and (levels % 0.5 == 0).all() and not is_count)


def _refuse_doubtful_ids(table: Table, user: Column, item: Column) -> None:
    """Refuse columns that were found unasked and are probably no ids. Naming a column keeps it."""
    if item.given is None and table.header is None and table.width > _WIDEST_WITHOUT_HEADER:
        raise InputError(
            f"{table.name} has {table.width:,} columns and no header; if there is a column for each item, save a row "
            "for each rating instead, or else give the columns' numbers with --user, --item and --rating"
        )
    is_of_reviews = any(header_key(name) in names.REVIEW_TEXT for name in table.header or ())
    if item.given is None and header_key(table.found["item"]) == "title" and is_of_reviews:
        raise InputError(f"{table.name}: {table.found['item']} may be the review's; name the items' column with --item")
    for role in (column.role for column in (user, item) if column.given is None):
        if rounded := next(filter(_ROUNDED_ID.fullmatch, map(str, table.ids[role].values)), None):
            raise InputError(
                f"{table.name}: a spreadsheet has rounded ids in {table.found[role]}, such as {rounded!r}, so "
                f"different ones look alike; export that column as text, or keep it by naming it with --{role}"
            )


def _refuse_unless_rating_like(table: Table, values: NDArray[np.float64]) -> None:
    if not _looks_like_ratings(values):
        raise InputError(
            f"{table.name} has no header, and its third column may be a quantity, a price or a "
            "time; give --rating with the ratings' column number, or --chosen if it has none"
        )


def _refuse_renamed_rating(table: Table, source: Any, wanted: list[Column], encoding: str) -> None:
    """Do not take a table for a purchase export if one of its other columns may be the rating."""
    others = [
        name
        for name in table.header or ()
        if repr(name) not in table.found.values()
        and header_key(name) not in ("", *names.TIME)
        and not any(word in header_key(name) for word in names.OTHER_WORDS)
    ]
    suspects = [n for n in others if any(word in header_key(n) for word in names.RATING_WORDS)]
    if others and not suspects:
        # Among several columns, one of two values is more likely a flag.
        fewest = 2 if len(others) == 1 else 3
        small = small_number_columns(source, wanted, _LARGEST_USUAL_RATING, encoding=encoding)
        candidates = [name for name in others if name in small and not header_key(name).endswith("id")]
        suspects = [name for name in candidates if _holds_ratings(source, wanted, name, fewest, encoding)]
    if suspects:
        raise InputError(
            f"{table.name}: is {suspects[0]!r} the rating? If so give --rating {suspects[0]!r}, "
            "and if the rows only say who chose what, give --chosen"
        )


def _holds_ratings(source: Any, wanted: list[Column], header: str, fewest_levels: int, encoding: str) -> bool:
    try:
        table = read_table(source, [*wanted[:2], Column("other", kind="number", given=header)], encoding=encoding)
    except InputError:  # not numbers, so not ratings
        return False
    values = table.numbers["other"]
    return _looks_like_ratings(values) and len(np.unique(values[~np.isnan(values)])) >= fewest_levels


def _without_empty(ratings: Ratings) -> Ratings:
    """Drop the users and items that appeared only in skipped rows."""
    has_ratings = np.diff(ratings.matrix.indptr) > 0
    if not has_ratings.all():
        ratings = ratings.select_users(has_ratings)
    is_rated = np.zeros(ratings.items, dtype=bool)
    is_rated[ratings.matrix.indices] = True
    return ratings if is_rated.all() else ratings.select_items(is_rated)
