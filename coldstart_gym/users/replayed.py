"""Real users, who answer from the ratings that they gave."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.interfaces import Cohort, Panel, UserModel, Users

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NOT_WANTED = -1


class ReplayedUsers(Users):
    """Users whose cohorts are rows of `ratings`. An item that they did not rate is one that they have not seen.

    Args:
        ratings: [users, I] sparse, over the model's items. A stored zero is a rating.
    """

    description = "replayed"
    count: int

    def __init__(self, model: UserModel, ratings: "csr_array") -> None:
        if ratings.shape[1] != model.items or not ratings.shape[0]:
            raise InputError(f"replayed ratings must be [one user or more, {model.items} items], not {ratings.shape}")
        self.questions = model.questions
        self.made_for = model.fingerprint
        self.count = ratings.shape[0]
        self.matrix = ratings.tocsr().sorted_indices()
        self.matrix.check_format()
        self._rows = np.arange(self.count)  # indexing it checks a cohort for the kernels
        self._row_starts = self.matrix.indptr.astype(np.int64)
        self._rated_items = self.matrix.indices.astype(np.int32, copy=False)
        self._values = self.matrix.data.astype(np.float32, copy=False)

    def sample(self, keys: Keys) -> Cohort:
        return (keys % np.uint64(self.count)).astype(np.int64)

    def panel(self, count: int, seed: int) -> Panel:
        """Everybody, in order; or a random sample, if `count` is smaller."""
        shuffled = fold_each(seed_key(seed), np.arange(self.count)).argsort()
        rows = np.sort(shuffled[:count])
        return Panel(rows, np.ones(len(rows)))

    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.questions.from_ratings(self.look_up(cohort, self.questions.items.take(questions, axis=0)))

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.questions.from_tile_ratings(self.look_up(cohort, self.questions.items.take(questions)))

    def ratings(self, cohort: Cohort, items: Ints) -> Floats32:
        columns = np.full(self.matrix.shape[1], NOT_WANTED)
        columns[items] = np.arange(len(items))
        ratings = np.full((len(cohort), len(items)), np.nan, np.float32)
        _scatter(ratings, self._row_starts, self._rated_items, self._values, self._rows[cohort], columns)
        if np.count_nonzero(columns != NOT_WANTED) < len(items):  # an item stands twice, and only its last is filled
            return ratings[:, columns[items]]
        return ratings

    def ratings_of_lists(self, cohort: Cohort, items: Ints) -> Floats:
        return self.look_up(self._rows[cohort], np.ascontiguousarray(items, np.int64))

    def look_up(self, rows: Ints, items: Ints) -> Floats:
        """[B, S] the ratings that each of `rows` [B] gave to their own `items` [B, S]. NaN is unrated."""
        return _look_up(self._row_starts, self._rated_items, self._values, rows, items)


@kernel
def _look_up(row_starts: Ints, rated_items: NDArray[np.int32], values: Floats32, rows: Ints, items: Ints) -> Floats:
    ratings = np.empty(items.shape)
    for user in range(len(rows)):
        start = row_starts[rows[user]]
        end = row_starts[rows[user] + 1]
        for side in range(items.shape[1]):
            item = items[user, side]
            entry = start + np.searchsorted(rated_items[start:end], item)
            ratings[user, side] = values[entry] if entry < end and rated_items[entry] == item else np.nan
    return ratings


@kernel(lean=True)
def _scatter(
    ratings: Floats32, row_starts: Ints, rated_items: NDArray[np.int32], values: Floats32, rows: Ints, columns: Ints
) -> None:
    """Write the ratings of each of `rows` [B] into `ratings` [B, M], at the item's entry in `columns` [I]."""
    for user, row in enumerate(rows):
        for entry in range(row_starts[row], row_starts[row + 1]):
            column = columns[rated_items[entry]]
            if column != NOT_WANTED:
                ratings[user, column] = values[entry]
