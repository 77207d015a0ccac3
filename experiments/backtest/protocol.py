"""Who is trained on, who is tested, and which items are set aside for scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.data.ratings import Ratings

SPLITS = ("users", "time")
SCORING_SHARE = 0.3
MOST_TRAINING_RATINGS = 3_000_000  # in a fold, for every method alike
MOST_TEST_USERS = 100_000
LEAST_USERS = 100
LEAST_ITEMS = 10
NO_ITEMS = np.empty(0, np.int64)

# Each use of the seed has a stream of its own.
USERS_STREAM = 0
ITEMS_STREAM = 1
FAVOURITES_STREAM = 2
HISTORIES_STREAM = 3


class Fold(NamedTuple):
    """Training and test users over the same items. `items` are their positions in the whole file.

    Those that no training user has rated come last.
    """

    number: int
    train: Ratings
    test: Ratings
    items: Ints


@dataclass(frozen=True)
class Protocol:
    """The settings of a backtest.

    Attributes:
        split: `users` tests each of `folds` random parts in turn. `time` tests only the newest part, and trains on
            what was known when the first of them arrived.
        item_splits: how many times each fold draws its scoring items.
        catalogue: how many of the training users' most-rated items take part. By default all, and those that only
            an item file lists.
        min_ratings: users with fewer are left out altogether.
        test_users: the most that a fold tests.
    """

    split: str = "users"
    folds: int = 5
    item_splits: int = 4
    catalogue: int | None = None
    min_ratings: int = 1
    seed: int = 0
    test_users: int = 3000

    def __post_init__(self) -> None:
        one_of("split", self.split, SPLITS)
        whole_number("folds", self.folds, 2, 20)
        whole_number("item_splits", self.item_splits, 1, 100)
        if self.catalogue is not None:
            whole_number("catalogue", self.catalogue, LEAST_ITEMS)
        whole_number("min_ratings", self.min_ratings, 1)
        whole_number("seed", self.seed, 0)
        whole_number("test_users", self.test_users, 10, MOST_TEST_USERS)

    @property
    def least_draws(self) -> int:
        """How often a fold must draw what it scores on. Luck can be measured only with two draws in all."""
        return 2 if self.split == "time" else 1

    @property
    def draws(self) -> int:
        """How often each fold draws its scoring items."""
        return max(self.item_splits, self.least_draws)

    def generator(self, stream: int, fold: Fold, draw: int) -> np.random.Generator:
        """The random numbers for one use in one draw of a fold."""
        return np.random.default_rng([self.seed, stream, fold.number, draw])

    def users(self, ratings: Ratings) -> Ints:
        """Those who take part, in random order."""
        users = np.random.default_rng([self.seed, USERS_STREAM]).permutation(ratings.users)
        users = users[np.diff(ratings.matrix.indptr)[users] >= self.min_ratings]
        if len(users) < LEAST_USERS:
            raise InputError(
                f"a backtest needs {LEAST_USERS} users with {self.min_ratings} ratings or more, not {len(users)}"
            )
        return users

    def divide(self, ratings: Ratings, listed: Ints = NO_ITEMS) -> Iterator[Fold]:
        """The folds. Nothing in a fold but its `test` depends on what the test users rated.

        Args:
            listed: the positions of the items that a model would serve even if no training user had rated them.
        """
        users = self.users(ratings)
        if self.split == "time":
            is_new, date = self._newest(ratings, users)
            yield self._fold(0, ratings.before(date), users[~is_new], ratings, users[is_new], listed)
            return
        for number in range(self.folds):
            is_tested = np.arange(len(users)) % self.folds == number
            yield self._fold(number, ratings, users[~is_tested], ratings, users[is_tested], listed)

    def training(self, ratings: Ratings, users: Ints) -> tuple[Ratings, Ints]:
        """As many of `users` as the limit allows, over the items that they rated; and those items' positions."""
        items = self._most_rated(ratings, users)
        sizes = np.diff(ratings.matrix[:, items].indptr)
        users = users[sizes[users] > 0]
        users = users[sizes[users].cumsum() <= MOST_TRAINING_RATINGS]
        items = self._most_rated(ratings, users)
        return ratings.select_users(np.sort(users)).select_items(items), items

    def scoring_items(self, fold: Fold, draw: int, reserved: Ints | None = None) -> Flags:
        """[items] which of a fold's items one draw sets aside. The `reserved` positions never are.

        Any three or four items of neighbouring popularity hold one. No draw then gets all the bestsellers, or none.
        """
        counts = np.bincount(fold.train.matrix.indices, minlength=fold.train.items)
        ranked = np.argsort(-counts, kind="stable")
        if reserved is not None:
            ranked = ranked[~np.isin(ranked, reserved)]
        if len(ranked) < LEAST_ITEMS:
            raise InputError(f"the lists of questions leave fewer than {LEAST_ITEMS} items to score on: shorten them")
        edges = np.linspace(0, len(ranked), round(SCORING_SHARE * len(ranked)) + 1).astype(np.int64)
        is_scoring = np.zeros(fold.train.items, np.bool_)
        is_scoring[ranked[self.generator(ITEMS_STREAM, fold, draw).integers(edges[:-1], edges[1:])]] = True
        return is_scoring

    def _fold(self, number: int, known: Ratings, trained: Ints, ratings: Ratings, tested: Ints, listed: Ints) -> Fold:
        train, items = self.training(known, trained)
        tested = tested[np.diff(ratings.matrix[tested][:, items].indptr) > 0]
        if not tested.size:
            raise InputError("no test user has rated any item that the training users rated: there is nothing to score")
        if self.catalogue is None and len(unrated := np.setdiff1d(listed, items)):
            items = np.concatenate([items, unrated])
            train = train.align_items(ratings.item_ids[items])
        test = ratings.select_users(np.sort(tested[: self.test_users])).select_items(items)
        return Fold(number, train, test, items)

    def _most_rated(self, ratings: Ratings, users: Ints) -> Ints:
        counts = np.bincount(ratings.matrix[users].indices, minlength=ratings.items)
        ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if len(ranked) < LEAST_ITEMS:
            raise InputError(f"a backtest needs {LEAST_ITEMS} rated items or more, not {len(ranked)}")
        return np.sort(ranked[: self.catalogue])

    def _newest(self, ratings: Ratings, users: Ints) -> tuple[Flags, float]:
        """[users] who is among the newest, and when the first of those arrived."""
        if ratings.first_seen is None:
            raise InputError("these ratings have no times; read them with times=True, or use --split users")
        arrivals = np.nan_to_num(ratings.first_seen[users], nan=-np.inf)
        is_new = arrivals > np.quantile(arrivals, 1 - 1 / self.folds, method="lower")
        if not is_new.any():
            raise InputError("too many users arrived at the same moment to split by time; use --split users")
        return is_new, float(arrivals[is_new].min())
