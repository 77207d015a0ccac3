"""Real users who were sorted into a model's groups, so that the paper's task can be played on them."""

from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys
from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import below, fold
from coldstart_gym.interfaces import Cohort, Panel, Scores
from coldstart_gym.models.groups.users import KEY, GroupUsers, cohort_of, true_groups
from coldstart_gym.users import ReplayedUsers

MISSING = ("unseen", "fill")


class ReplayedGroupUsers(GroupUsers):
    """Replayed users, each with a true group. A user's key is their row of the ratings.

    Args:
        groups: [users] each one's group, from 0 to `group_count` - 1.
        missing: what an unrated item gets: "haven't seen it" (`unseen`), or the rating of a random user of the same
            group (`fill`, the paper's water-filling).
    """

    count: int

    def __init__(self, users: ReplayedUsers, groups: Ints, group_count: int, *, missing: str = "unseen") -> None:
        self.users = users
        self.count = users.count
        self.made_for = users.made_for
        self.groups = np.asarray(groups, dtype=np.int64)
        if self.groups.shape != (users.count,) or self.groups.min() < 0 or self.groups.max() >= group_count:
            raise InputError(f"each of the {users.count:,} replayed users needs a group from 0 to {group_count - 1}")
        self._sizes = np.bincount(self.groups, minlength=group_count)
        self._by_group = self.groups.argsort(kind="stable")
        self._group_starts = self._sizes.cumsum() - self._sizes
        super().__init__(self._sizes / users.count)
        fills = one_of("missing", missing, MISSING) == "fill"
        self._donors = self._ratings_by_cell() if fills else None
        self.description = "replayed, gaps filled" if fills else "replayed"

    def sample(self, keys: Keys) -> Cohort:
        groups = true_groups(super().sample(keys))
        members = keys.astype(np.int64) % self._sizes[groups]
        return cohort_of(self._by_group[self._group_starts[groups] + members], groups)

    def panel(self, count: int, seed: int) -> Panel:
        rows, weights = self.users.panel(count, seed)
        return Panel(cohort_of(rows, self.groups[rows]), weights)

    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        items = self.users.questions.items[questions]
        ratings = self.users.look_up(_rows(cohort), items)
        if self._donors is not None:
            cells = items * len(self.shares) + true_groups(cohort)[:, None]
            _fill_gaps(ratings, *self._donors, cohort, cells)
        return self.users.questions.from_ratings(ratings)

    def ratings(self, cohort: Cohort, items: Ints) -> Scores:
        return self.users.ratings(_rows(cohort), items)

    def _has_members(self) -> Any:
        return self._sizes > 0

    def _ratings_by_cell(self) -> tuple[Ints, Floats32]:
        """Where each (item, group) cell starts, and all the ratings in the order of their cells."""
        matrix = self.users.matrix
        group_count = len(self.shares)
        cells = matrix.indices.astype(np.int64) * group_count + np.repeat(self.groups, np.diff(matrix.indptr))
        counts = np.bincount(cells + 1, minlength=matrix.shape[1] * group_count + 1)
        return counts.cumsum(), matrix.data.astype(np.float32)[cells.argsort(kind="stable")]


def _rows(cohort: Cohort) -> Ints:
    return cohort[:, KEY].astype(np.int64)


@kernel
def _fill_gaps(ratings: Floats, cell_starts: Ints, values: Floats32, cohort: Cohort, cells: Ints) -> None:
    for row in range(len(cells)):
        for side, cell in enumerate(cells[row]):
            donors = cell_starts[cell + 1] - cell_starts[cell]
            if np.isnan(ratings[row, side]) and donors > 0:
                key = fold(fold(cohort[row, KEY], 0), cell)
                ratings[row, side] = values[cell_starts[cell] + below(key, donors)]
