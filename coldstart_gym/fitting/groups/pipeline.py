"""The steps of sorting users into groups, in order."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.fitting.groups.blc import Clusterer
from coldstart_gym.fitting.groups.tallies import NO_GROUP, Matrix
from coldstart_gym.fitting.groups.validation import HELD_OUT, MOST_GROUPS, choose_groups, held_out_error, hold_out

MAX_CELLS = 10_000_000  # groups x items

# The search for groups takes a hundred passes or so, and therefore uses a part of large data.
SEARCH_RATINGS = 2_000_000
SEARCH_USERS_PER_GROUP = 250  # even if those have more ratings
SEARCH_SHARE = 0.8  # of those users' ratings are kept, by leaving out the least-rated items
SEARCH_ITEMS = (2000, 20_000)  # the fewest and the most that are kept

# Then these few passes use everything.
PASSES_AFTER_SEARCH = 2
PASSES_WITH_HELD_OUT = 3


class Grouping(NamedTuple):
    """The number of `groups`, each user's label, and the held-out errors that `Fit` describes."""

    groups: int
    labels: Ints
    error: float
    one_group_error: float


def group_users(matrix: Matrix, chosen: bool, groups: int | None, given: Ints | None, seed: int) -> Grouping:
    """Label the users on nine tenths of the ratings, measure the errors on the rest, then let the rest count too.

    Args:
        matrix: [users, I] of users who each have ratings.
        groups: how many. By default, as validation users decide.
        given: [users] labels in the place of BLC's. A user with `NO_GROUP` joins the nearest group.
    """
    rng = np.random.default_rng(seed)
    kept, held = hold_out(matrix, HELD_OUT, rng)
    clusterer = Clusterer(kept, chosen, rng)
    if given is None:
        groups, labels = _search(clusterer, groups)
    else:
        assert groups is not None
        labels = given
    error = held_out_error(clusterer, labels, groups, held)
    one_group_error = held_out_error(clusterer, np.zeros_like(labels), 1, held)
    clusterer = Clusterer(matrix, chosen, rng)
    if given is None:
        labels = clusterer.settle(labels, groups, PASSES_WITH_HELD_OUT).labels
    else:
        labels = np.where(given >= 0, given, clusterer.profiles(given, groups).reassign(matrix, given, rng)[0])
    return Grouping(groups, labels, error, one_group_error)


def search_sample(matrix: Matrix, groups: int, rng: np.random.Generator) -> tuple[Ints, Matrix]:
    """Random users to search on, and their ratings of the items that they rated most."""
    all_users = matrix.shape[0]
    wanted = max(all_users * SEARCH_RATINGS // max(matrix.nnz, 1), groups * SEARCH_USERS_PER_GROUP)
    users = np.arange(all_users)
    if wanted < all_users:
        users = np.sort(rng.choice(all_users, wanted, replace=False))
        matrix = matrix[users]
    raters = np.bincount(matrix.indices, minlength=matrix.shape[1])
    by_raters = np.argsort(-raters, kind="stable")
    enough = np.searchsorted(raters[by_raters].cumsum(), SEARCH_SHARE * matrix.nnz) + 1
    return users, matrix[:, np.sort(by_raters[: np.clip(enough, *SEARCH_ITEMS)])]


def _search(clusterer: Clusterer, groups: int | None) -> tuple[int, Ints]:
    """The number of groups, and [users] everybody's label."""
    matrix, chosen, rng = clusterer.matrix, clusterer.chosen, clusterer.rng
    most = groups or min(MOST_GROUPS, MAX_CELLS // matrix.shape[1])
    users, sample = search_sample(matrix, most, rng)
    start = None
    if groups is None:
        groups, start = choose_groups(sample, chosen, most, rng)
    labels = np.full(matrix.shape[0], NO_GROUP)
    labels[users] = Clusterer(sample, chosen, rng).search(groups, start)
    if sample.shape != matrix.shape:
        labels = clusterer.settle(labels, groups, PASSES_AFTER_SEARCH).labels
    return groups, labels
