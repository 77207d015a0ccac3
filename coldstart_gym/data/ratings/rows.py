"""From rows of (user, item, rating) to `Ratings`: blank rows are skipped, and repeated pairs settled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.matrix import Ratings, check_size


@dataclass(frozen=True)
class RatingRows:
    """Ratings or choices, a row each, in the order of their file.

    Attributes:
        users: [rows], positions in `user_ids`, or -1 where blank.
        items: [rows], positions in `item_ids`, or -1 where blank.
        user_ids: [users]
        item_ids: [items]
        values: [rows], NaN where blank, or None if the rows only say what was chosen.
        times: [rows], if the ratings are to keep their times.
    """

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    user_ids: NDArray[np.object_]
    item_ids: NDArray[np.object_]
    values: NDArray[np.floating] | None = None
    times: Floats | None = None

    def select(self, mask: Flags) -> Self:
        """Keep the rows under the mask."""
        if mask.all():
            return self
        values = None if self.values is None else self.values[mask]
        times = None if self.times is None else self.times[mask]
        return replace(self, users=self.users[mask], items=self.items[mask], values=values, times=times)

    def has_ids(self) -> Flags:
        """[rows] whether the row names both a user and an item."""
        return (self.users >= 0) & (self.items >= 0)

    def pairs(self) -> Ints:
        """[rows] a number for each (user, item) pair, which sorts as the entries of the matrix do."""
        return self.users.astype(np.int64) * len(self.item_ids) + self.items

    def assemble(self, notes: Sequence[str], read_times: Callable[[], Floats | None] = lambda: None) -> Ratings:
        """Build the matrix.

        Args:
            notes: What the reader has to say so far.
            read_times: Gives the rows' times, if they were not read and turn out to be needed to settle repeats.
        """
        shape = len(self.user_ids), len(self.item_ids)
        check_size(*shape, len(self.users))
        notes = list(notes)
        is_complete = self._complete_rows(notes)
        rows = self.select(is_complete)
        data = np.ones(len(rows.users), np.float32) if rows.values is None else _as_float32(rows.values)
        matrix = coo_array((data, (rows.users, rows.items)), shape=shape).tocsr()
        repeats = len(rows.users) - matrix.nnz
        is_constant = data.min() == data.max()
        if repeats and is_constant:
            matrix.data[:] = data[0]
            notes.append(f"{repeats:,} row(s) repeat a (user, item) pair: counted each once")
        elif repeats:
            all_times = read_times() if self.times is None else self.times
            _keep_latest(matrix, replace(rows, times=None if all_times is None else all_times[is_complete]), data)
            kept = "the last in the file" if all_times is None else "the latest by time"
            notes.append(f"{repeats:,} row(s) repeat a (user, item) pair: kept {kept}")
        ratings = Ratings(matrix, self.user_ids, self.item_ids, chosen=self.values is None, notes=tuple(notes))
        if rows.times is None:
            return ratings
        first_seen = np.full(len(self.user_ids), np.nan)
        np.fmin.at(first_seen, rows.users, rows.times)
        # A choice dates from when it was first made, and a rating from when it was last changed.
        times = _time_of_each_pair(rows.pairs(), rows.times, np.fmin if is_constant else np.fmax)
        return replace(ratings, first_seen=first_seen, times=times)

    def _complete_rows(self, notes: list[str]) -> Flags:
        """[rows] whether the row has all its cells. Those that do not are counted in the notes."""
        is_complete = self.has_ids()
        if blanks := np.count_nonzero(~is_complete):
            notes.append(f"skipped {blanks:,} row(s) with a blank user or item")
        if self.values is not None:
            is_unrated = is_complete & np.isnan(self.values)
            if blanks := np.count_nonzero(is_unrated):
                notes.append(f"skipped {blanks:,} row(s) with a blank rating")
            is_complete &= ~is_unrated
        if not is_complete.any():
            raise InputError("no row has a user, an item and a rating; check the columns")
        return is_complete


def _as_float32(values: NDArray[np.floating]) -> Floats32:
    with np.errstate(over="ignore"):  # the checks of the scale refuse what is that large
        return values.astype(np.float32, copy=False)


def _time_of_each_pair(pairs: Ints, times: Floats, pick: Any) -> Floats:
    """[distinct pairs] in the order of the matrix, the time that `pick` chooses among a pair's rows."""
    order = np.argsort(pairs)
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    return np.asarray(pick.reduceat(times[order], starts))


def _keep_latest(matrix: "csr_array[np.float32]", rows: RatingRows, data: Floats32) -> None:
    """Replace the sums that SciPy made of repeated pairs, sorting only the rows of the users who have any."""
    stored = np.diff(matrix.indptr)
    has_repeats = np.bincount(rows.users, minlength=len(stored)) > stored
    is_affected = has_repeats[rows.users]
    affected = rows.select(is_affected)
    pairs = affected.pairs()
    order = np.lexsort((pairs,) if affected.times is None else (np.nan_to_num(affected.times), pairs))
    is_last = np.diff(pairs[order], append=-1) != 0
    matrix.data[np.repeat(has_repeats, stored)] = data[is_affected][order[is_last]]
