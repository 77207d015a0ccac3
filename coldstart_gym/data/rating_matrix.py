"""`Ratings`, the sparse user-by-item matrix that every layout of ratings is read into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csr_array

from coldstart_gym._util.errors import InputError

MAX_RATINGS = 1_000_000_000
MAX_USERS = 100_000_000
MAX_ITEMS = 2_000_000
MAX_MAGNITUDE = 1e6


@dataclass(frozen=True, eq=False)
class Ratings:
    """Who rated what.

    Attributes:
        matrix: [users, items], sorted, without repeats. Every stored entry is a rating, a
            stored zero too.
        user_ids: [users], as typed in a text file, or as a frame stores them.
        item_ids: [items], likewise.
        chosen: Whether the source only says who chose what. Every entry is then 1.
        first_seen: [users], the time of each user's first row in seconds since 1970 (NaN if
            unknown), when `read_ratings` was asked for times.
        notes: What was read, and what was done with blanks and repeats.
    """

    matrix: "csr_array[np.float32]"
    user_ids: NDArray[np.object_]
    item_ids: NDArray[np.object_]
    chosen: bool = False
    first_seen: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # Kernels index by this matrix and check no bounds.
        if self.matrix.format != "csr" or self.matrix.shape != (self.users, self.items):
            raise InputError("Ratings needs a CSR matrix with a row for each user id and a column for each item id")
        self.matrix.check_format(full_check=True)

    @property
    def users(self) -> int:
        """The number of users."""
        return len(self.user_ids)

    @property
    def items(self) -> int:
        """The number of items."""
        return len(self.item_ids)

    def select_users(self, which: ArrayLike) -> Self:
        """Keep the users at these positions, or under this mask, and all items."""
        rows = np.arange(self.users)[np.asarray(which)]
        first_seen = None if self.first_seen is None else self.first_seen[rows]
        return replace(self, matrix=self.matrix[rows], user_ids=self.user_ids[rows], first_seen=first_seen)

    def select_items(self, which: ArrayLike) -> Self:
        """Keep the items at these positions, or under this mask, and all users."""
        columns = np.arange(self.items)[np.asarray(which)]
        matrix = self.matrix[:, columns]
        matrix.sort_indices()
        return replace(self, matrix=matrix, item_ids=self.item_ids[columns])

    def align_items(self, item_ids: Sequence[Any] | NDArray[Any]) -> Self:
        """Put the columns in the order of another catalogue, such as a model's.

        Ids are compared as text. Items that it lacks are dropped, and its others stay empty.
        """
        places = {str(item): at for at, item in enumerate(item_ids)}
        target = np.array([places.get(str(item), -1) for item in self.item_ids], dtype=np.int32)
        if (target < 0).all():
            raise InputError(
                f"the ratings share no item with the model: their ids look like "
                f"{self.item_ids[0]!r}, and the model's like {item_ids[0]!r}"
            )
        known = self.select_items(target >= 0).matrix
        parts = known.data, target[target >= 0][known.indices], known.indptr
        matrix = csr_array(parts, shape=(self.users, len(item_ids)), dtype=np.float32)
        matrix.sort_indices()
        return replace(self, matrix=matrix, item_ids=np.array(list(item_ids), dtype=object))


def check_size(users: int, items: int, ratings: int) -> None:
    """Refuse a matrix past the stated limits."""
    sizes = (users, MAX_USERS, "users"), (items, MAX_ITEMS, "items")
    for size, limit, what in (*sizes, (ratings, MAX_RATINGS, "ratings")):
        if size > limit:
            raise InputError(f"{size:,} {what} is past the limit of {limit:,}; fit a sample")


def assemble(
    users: NDArray[np.int32],
    items: NDArray[np.int32],
    values: NDArray[np.floating] | None,
    user_ids: NDArray[np.object_],
    item_ids: NDArray[np.object_],
    *,
    notes: Sequence[str],
    times: NDArray[np.float64] | None = None,
    read_times: Callable[[], NDArray[np.float64] | None] = lambda: None,
) -> Ratings:
    """Build `Ratings` from rows of (user, item, value).

    Args:
        users: [rows], positions in `user_ids`, or -1 where blank.
        items: [rows], positions in `item_ids`, or -1 where blank.
        values: [rows], NaN where blank, or None if the rows only say what was chosen.
        user_ids: [users]
        item_ids: [items]
        notes: What the reader has to say so far.
        times: [rows], to record when each user was first seen.
        read_times: Gives the rows' times if they turn out to be needed, to settle repeats.
    """
    shape = len(user_ids), len(item_ids)
    check_size(*shape, len(users))
    notes = list(notes)
    kept = (users >= 0) & (items >= 0)
    _note_skipped(notes, len(kept) - int(kept.sum()), "with a blank user or item")
    if values is not None:
        blank = kept & np.isnan(values)
        _note_skipped(notes, int(blank.sum()), "with a blank rating")
        kept &= ~blank
    if not kept.any():
        raise InputError("no row has a user, an item and a rating; check the columns")
    rows: Any = slice(None) if kept.all() else kept
    users, items = users[rows], items[rows]
    data = np.ones(len(users), np.float32) if values is None else _as_float32(values[rows])
    chosen = bool(data.min() == data.max())
    matrix = coo_array((data, (users, items)), shape=shape).tocsr()
    if repeats := len(users) - matrix.nnz:
        how = "counted each once"
        if not chosen:
            when = read_times() if times is None else times
            _keep_last(matrix, users, items, data, None if when is None else when[rows])
            how = "kept the last in the file" if when is None else "kept the latest by time"
        notes.append(f"{repeats:,} row(s) repeat a (user, item) pair: {how}")
    if chosen:
        matrix.data[:] = 1
    first_seen = None
    if times is not None:
        first_seen = np.full(shape[0], np.nan)
        np.fmin.at(first_seen, users, times[rows])
    ratings = Ratings(matrix, user_ids, item_ids, chosen, first_seen)
    return replace(ratings, notes=tuple(notes))


def _note_skipped(notes: list[str], count: int, why: str) -> None:
    if count:
        notes.append(f"skipped {count:,} row(s) {why}")


def _as_float32(values: NDArray[np.floating]) -> NDArray[np.float32]:
    extreme = max(float(values.max()), -float(values.min()))
    if extreme > MAX_MAGNITUDE:
        raise InputError(
            f"a rating of size {extreme:g} is past the limit of {MAX_MAGNITUDE:,.0f}; check the rating column"
        )
    return values.astype(np.float32, copy=False)


def _keep_last(
    matrix: "csr_array[np.float32]",
    users: NDArray[np.int32],
    items: NDArray[np.int32],
    values: NDArray[np.float32],
    times: NDArray[np.float64] | None,
) -> None:
    """Replace the sums that SciPy made of repeated pairs, sorting only the users who have any."""
    stored = np.diff(matrix.indptr)
    repeating = np.bincount(users, minlength=len(stored)) > stored
    rows = np.flatnonzero(repeating[users])
    pair = users[rows].astype(np.int64) * matrix.shape[1] + items[rows]
    order = np.lexsort((pair,) if times is None else (np.nan_to_num(times[rows]), pair))
    is_last = np.diff(pair[order], append=-1) != 0
    matrix.data[np.repeat(repeating, stored)] = values[rows[order[is_last]]]
