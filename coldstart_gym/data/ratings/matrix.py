"""`Ratings`, the sparse user-by-item matrix that every layout of ratings is read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue.ids import IdIndex, plain_id

MAX_RATINGS = 1_000_000_000
MAX_USERS = 100_000_000
MAX_ITEMS = 2_000_000


@dataclass(frozen=True, eq=False)
class Ratings:
    """Which user gave which item what rating.

    Attributes:
        matrix: [users, items], sorted, without repeats. Every stored entry is a rating, a stored zero too.
        user_ids: [users], as typed in a text file, or as a frame stores them.
        item_ids: [items], likewise.
        chosen: Whether the source only says who chose what. Every entry is then 1.
        first_seen: [users], the time of each user's first row in seconds since 1970 (NaN if unknown), when
            `read_ratings` was asked for times.
        notes: What was read, and what was left out.
        times: [ratings], likewise the time of each entry of `matrix.data`. For a choice, when it was first made.
        has_user_ids: Whether `user_ids` are the source's own. If not, they only number its rows.
        scale: The lowest and the highest possible rating, if the user gave them.
        liked_from: The lowest rating that counts as liking an item, if the user gave it.
        titles: Titles by item id as text, if the table has a column of them.
    """

    matrix: "csr_array[np.float32]"
    user_ids: NDArray[np.object_]
    item_ids: NDArray[np.object_]
    chosen: bool = False
    first_seen: Floats | None = None
    notes: tuple[str, ...] = ()
    times: Floats | None = None
    has_user_ids: bool = True
    scale: tuple[float, float] | None = None
    liked_from: float | None = None
    titles: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        # Kernels index by this matrix and check no bounds.
        if self.matrix.format != "csr" or self.matrix.shape != (self.users, self.items):
            raise InputError("Ratings needs a CSR matrix with a row for each user id and a column for each item id")
        self.matrix.check_format(full_check=True)
        if self.times is not None and len(self.times) != self.matrix.nnz:
            raise InputError("Ratings needs one time for each stored rating, or none")

    @property
    def users(self) -> int:
        """The number of users."""
        return len(self.user_ids)

    @property
    def items(self) -> int:
        """The number of items."""
        return len(self.item_ids)

    def with_note(self, note: str) -> Self:
        """The same ratings, with one more line on how they were read."""
        return replace(self, notes=(*self.notes, note))

    def select_users(self, which: ArrayLike) -> Self:
        """Keep the users at these positions, or under this mask, and all items."""
        rows = np.arange(self.users)[np.asarray(which)]
        first_seen = None if self.first_seen is None else self.first_seen[rows]
        return self._rearranged(lambda matrix: matrix[rows], user_ids=self.user_ids[rows], first_seen=first_seen)

    def select_items(self, which: ArrayLike) -> Self:
        """Keep the items at these positions, or under this mask, and all users."""
        columns = np.arange(self.items)[np.asarray(which)]
        return self._rearranged(lambda matrix: matrix[:, columns], item_ids=self.item_ids[columns])

    def select_ratings(self, mask: Flags) -> Self:
        """Keep the entries of `matrix.data` under this mask, and all users and items."""
        kept = np.flatnonzero(mask)
        starts = np.searchsorted(kept, self.matrix.indptr).astype(self.matrix.indptr.dtype)
        parts = self.matrix.data[kept], self.matrix.indices[kept], starts
        matrix = csr_array(parts, shape=self.matrix.shape, dtype=np.float32)
        return replace(self, matrix=matrix, times=None if self.times is None else self.times[kept])

    def before(self, time: float) -> Self:
        """Keep the ratings that are known to have been given before `time`, and all users and items."""
        if self.times is None:
            raise InputError("these ratings have no times; read them with times=True")
        return self.select_ratings(self.times < time)

    def without_empty(self) -> Self:
        """Drop the users and the items that have no rating."""
        has_ratings = np.diff(self.matrix.indptr) > 0
        is_rated = np.zeros(self.items, dtype=bool)
        is_rated[self.matrix.indices] = True
        ratings = self if has_ratings.all() else self.select_users(has_ratings)
        return ratings if is_rated.all() else ratings.select_items(is_rated)

    def align_items(self, item_ids: Sequence[Any] | NDArray[Any]) -> Self:
        """Put the columns in the order of another catalogue, such as a model's.

        Ids match as they do in a `Catalogue`. Items that it lacks are dropped, and its others stay empty.
        """
        matches = IdIndex(list(map(plain_id, item_ids))).match(self.item_ids.tolist())
        targets = np.array([-1 if position is None else position for position in matches], dtype=np.int32)
        is_shared = targets >= 0
        if not is_shared.any():
            raise InputError(
                f"the ratings share no item with the model: their ids look like "
                f"{self.item_ids[0]!r}, and the model's like {item_ids[0]!r}"
            )

        def renumber(matrix: Any) -> Any:
            parts = matrix.data, targets[is_shared][matrix.indices], matrix.indptr
            return csr_array(parts, shape=(self.users, len(item_ids)))

        return self.select_items(is_shared)._rearranged(renumber, item_ids=np.array(list(item_ids), dtype=object))

    def _rearranged(self, rearrange: Callable[[Any], Any], **changes: Any) -> Self:
        """Apply one change of rows or columns to the ratings and to their times alike."""
        times = None
        if self.times is not None:
            layout = self.matrix.indices, self.matrix.indptr
            time_matrix = rearrange(csr_array((self.times, *layout), shape=self.matrix.shape))
            time_matrix.sort_indices()
            times = time_matrix.data
        matrix = rearrange(self.matrix)
        matrix.sort_indices()
        return replace(self, matrix=matrix, times=times, **changes)


def check_size(users: int, items: int, ratings: int) -> None:
    """Refuse a matrix past the stated limits."""
    limits = (users, MAX_USERS, "users"), (items, MAX_ITEMS, "items"), (ratings, MAX_RATINGS, "ratings")
    for size, limit, what in limits:
        if size > limit:
            raise InputError(f"{size:,} {what} is past the limit of {limit:,}; fit a sample")
