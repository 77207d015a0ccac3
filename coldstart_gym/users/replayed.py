"""Real users, who answer from the ratings that they gave."""

from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys
from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import below, fold, fold_each, seed_key
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.users.simulated import Panel, Users

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MISSING = ("unseen", "fill")


class ReplayedUsers(Users):
    """Users whom the model was not fitted on. `who` is a row of `ratings`.

    Args:
        ratings: [users, I] sparse, over the model's items. A stored zero is a rating.
        groups: [users] each one's true group.
        missing: what an unrated item gets: "haven't seen it" (`unseen`), or the rating of a random user of the same
            group (`fill`, the paper's water-filling).
    """

    def __init__(self, model: GroupModel, ratings: "csr_array", groups: Ints, *, missing: str = "unseen") -> None:
        self.model, self.groups = model, np.asarray(groups, dtype=np.int64)
        if ratings.shape != (len(self.groups), model.items) or not len(self.groups):
            raise InputError(f"replayed ratings must be [{len(self.groups)} users, {model.items} items]")
        if self.groups.min() < 0 or self.groups.max() >= model.groups:
            raise InputError(f"replayed users' groups must lie from 0 to {model.groups - 1}")
        ratings = ratings.tocsr().sorted_indices()
        ratings.check_format()
        self._own = ratings.indptr.astype(np.int64), ratings.indices.astype(np.int64), ratings.data.astype(np.float32)
        self._donors = self._by_cell() if one_of("missing", missing, MISSING) == "fill" else None
        self._members, self._sizes = self.groups.argsort(kind="stable"), np.bincount(groups, minlength=model.groups)
        self.shares = self._sizes / len(self.groups)
        self.description = "replayed" if self._donors is None else "replayed, gaps filled"

    def __len__(self) -> int:
        return len(self.groups)

    def seat(self, who: Keys, groups: Ints, rows: Ints) -> None:
        first, sizes = (self._sizes.cumsum() - self._sizes)[groups[rows]], self._sizes[groups[rows]]
        who[rows] = self._members[first + who[rows].astype(np.int64) % sizes]

    def panel(self, count: int, seed: int) -> Panel:
        """Everybody, in order; or a random sample, if `count` is smaller."""
        rows = np.sort(fold_each(seed_key(seed), np.arange(len(self))).argsort()[:count])
        return Panel(rows.astype(np.uint64), self.groups[rows], np.ones(len(rows)))

    def answer(self, who: Keys, groups: Ints, questions: Ints) -> Floats:
        items = self.model.feedback.items[questions]
        ratings = _look_up(*self._own, who, items)
        if self._donors is not None:
            _fill(ratings, *self._donors, who, items * self.model.groups + groups[:, None])
        return self.model.feedback.from_ratings(ratings)

    def _by_cell(self) -> tuple[Ints, Floats32]:
        """All ratings in the order of their (item, group) cell, and where each cell starts."""
        starts, items, values = self._own
        cells = items * self.model.groups + np.repeat(self.groups, np.diff(starts))
        counts = np.bincount(cells + 1, minlength=self.model.items * self.model.groups + 1)
        return counts.cumsum(), values[cells.argsort(kind="stable")]


@kernel
def _look_up(starts: Ints, rated: Ints, values: Floats32, who: Keys, items: Ints) -> Floats:
    ratings = np.full(items.shape, np.nan)
    for row, side in np.ndindex(items.shape):
        user = np.int64(who[row])
        at = starts[user] + np.searchsorted(rated[starts[user] : starts[user + 1]], items[row, side])
        if at < starts[user + 1] and rated[at] == items[row, side]:
            ratings[row, side] = values[at]
    return ratings


@kernel
def _fill(ratings: Floats, starts: Ints, values: Floats32, who: Keys, cells: Ints) -> None:
    for row in range(len(cells)):
        for side, cell in enumerate(cells[row]):
            donors = starts[cell + 1] - starts[cell]
            if np.isnan(ratings[row, side]) and donors:
                ratings[row, side] = values[starts[cell] + below(fold(fold(who[row], 0), cell), donors)]
