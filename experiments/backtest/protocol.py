"""Who is trained on, who is tested, and which items are set aside for scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.data.ratings import Ratings

SPLITS = ("users", "time")
SCORING_SHARE = 0.3
MOST_TESTED = 3000  # users in a fold
MOST_RATINGS, MOST_CELLS = 3_000_000, 100_000_000  # of a fold's training users, for every method alike
LEAST_USERS, LEAST_ITEMS = 100, 10


class Fold(NamedTuple):
    """Training and test users over the same items. `users` [test users] and `items` are positions in the whole file."""

    train: Ratings
    test: Ratings
    users: Ints
    items: Ints


@dataclass(frozen=True)
class Protocol:
    """The settings of a backtest.

    Attributes:
        split: `users` tests each of `folds` random parts in turn; `time` tests only the newest part.
        item_splits: how many times each fold draws its scoring items.
        catalogue: how many of the training users' most-rated items take part.
        min_ratings: users with fewer are left out altogether.
    """

    split: str = "users"
    folds: int = 5
    item_splits: int = 4
    catalogue: int = 1000
    min_ratings: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        one_of("split", self.split, SPLITS)
        whole_number("folds", self.folds, 2, 20)
        whole_number("item_splits", self.item_splits, 1, 100)
        whole_number("catalogue", self.catalogue, LEAST_ITEMS, 20_000)
        whole_number("min_ratings", self.min_ratings, 1)
        whole_number("seed", self.seed, 0)

    @property
    def tested_folds(self) -> int:
        """How many folds `divide` yields."""
        return 1 if self.split == "time" else self.folds

    def users(self, ratings: Ratings) -> Ints:
        """Those who take part, in random order."""
        users = np.random.default_rng([self.seed, 0]).permutation(ratings.users)
        users = users[np.diff(ratings.matrix.indptr)[users] >= self.min_ratings]
        if len(users) < LEAST_USERS:
            raise InputError(
                f"a backtest needs {LEAST_USERS} users with {self.min_ratings} ratings or more, not {len(users)}"
            )
        return users

    def divide(self, ratings: Ratings) -> Iterator[Fold]:
        """The folds. Nothing in a fold but its `test` depends on what the test users rated."""
        users = self.users(ratings)
        for fold in range(self.tested_folds):
            tested = (
                self._newest(ratings, users) if self.split == "time" else np.arange(len(users)) % self.folds == fold
            )
            train, items = self.training(ratings, users[~tested])
            test = np.sort(users[tested][:MOST_TESTED])
            yield Fold(train, ratings.select_users(test).select_items(items), test, items)

    def training(self, ratings: Ratings, users: Ints) -> tuple[Ratings, Ints]:
        """As many of `users` as the limits allow, over their most-rated items; and those items' positions."""
        counts = np.bincount(ratings.matrix[users].indices, minlength=ratings.items)
        items = np.sort(np.argsort(-counts, kind="stable")[: min(self.catalogue, np.count_nonzero(counts))])
        if len(items) < LEAST_ITEMS:
            raise InputError(f"a backtest needs {LEAST_ITEMS} rated items or more, not {len(items)}")
        cut = ratings.select_items(items)
        sizes = np.diff(cut.matrix.indptr)
        users = users[sizes[users] > 0][: MOST_CELLS // len(items)]
        return cut.select_users(np.sort(users[sizes[users].cumsum() <= MOST_RATINGS])), items

    def scoring_items(self, fold: Fold, number: int) -> Flags:
        """[items] which of a fold's items one split sets aside. Each fold draws its own."""
        places = np.random.default_rng([self.seed, 1, number, int(fold.users[0])]).permutation(len(fold.items))
        return np.asarray(places < round(SCORING_SHARE * len(places)))

    def _newest(self, ratings: Ratings, users: Ints) -> Flags:
        arrival = np.nan_to_num(cast(Floats, ratings.first_seen)[users], nan=-np.inf)
        newest = arrival > np.quantile(arrival, 1 - 1 / self.folds, method="lower")
        if not newest.any():
            raise InputError("too many users arrived at the same moment to split by time; use --split users")
        return np.asarray(newest)
