"""Known histories: a user tells some of their ratings, and the rest of the catalogue is ranked against their likes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.threads import blocks_of
from coldstart_gym.fitting.training_set import entries_where, indicator, sample_of_rows
from coldstart_gym.metrics import LIST_LENGTH, ndcg_of_hits, ranking

# From the ratings [B, I] that some users have told, to a new array of scores [B, I].
Scorer = Callable[[csr_array], Floats32]

SCORES_AT_ONCE = 2**23  # 32 MB
SCORES_IN_CACHE = 2**16


class Case(NamedTuple):
    """A kind of history: the user's best-rated likes, or else ratings at random."""

    size: int
    favourites: bool = False

    @property
    def label(self) -> str:
        """What the results call it."""
        return f"{self.size} {'favourites' if self.favourites else 'ratings'}"


FAVOURITES = Case(3, favourites=True)
CASES = (FAVOURITES, Case(3), Case(10), Case(30))


class Histories(NamedTuple):
    """N `users`, the ratings [N, I] that they have `told`, and ones [N, I] for the other items that they like."""

    users: Ints
    told: csr_array
    hidden_likes: csr_array

    def first(self, count: int) -> "Histories":
        """The first so many."""
        return Histories(self.users[:count], self.told[:count], self.hidden_likes[:count])

    def ndcg(self, lists: Ints) -> Floats:
        """[N] of each user's recommended items [N, places]."""
        if not len(lists):
            return np.empty(0)
        rows = np.repeat(np.arange(len(lists)), lists.shape[1])
        hits = self.hidden_likes[rows, lists.ravel()].reshape(lists.shape) > 0
        return ndcg_of_hits(hits, np.diff(self.hidden_likes.indptr))


def draw_histories(ratings: csr_array, case: Case, liked_from: float, rng: np.random.Generator) -> Histories:
    """Of those users in `ratings` [U, I] who have enough to tell, and like something else too."""
    is_told = choose_told(ratings, case, liked_from, rng)
    told = entries_where(ratings, is_told)
    hidden_likes = indicator(ratings, ~is_told & (ratings.data >= liked_from))
    users = np.flatnonzero((np.diff(told.indptr) == case.size) & (np.diff(hidden_likes.indptr) > 0))
    return Histories(users, told[users], hidden_likes[users])


def choose_told(ratings: csr_array, case: Case, liked_from: float, rng: np.random.Generator) -> Flags:
    """[entries] which ratings are told: `case.size` of each user's, or all that qualify if those are fewer."""
    is_told = sample_of_rows(ratings, case.size, rng, ratings.data if case.favourites else None)
    return is_told & (ratings.data >= liked_from) if case.favourites else is_told


def draw_favourites(ratings: csr_array, is_open: Flags, liked_from: float, rng: np.random.Generator) -> csr_array:
    """[U, I] the ratings of the favourites that each user names, among the items that are open [I]."""
    nameable = entries_where(ratings, is_open[ratings.indices])
    return entries_where(nameable, choose_told(nameable, FAVOURITES, liked_from, rng))


def best_unknown(scorer: Scorer, told: csr_array, weightings: Sequence[Floats32 | None] = (None,)) -> Ints:
    """[weightings, N, places] the best items that each user has not told, once the scores are weighted by item [I]."""
    users, items = told.shape
    lists = np.empty((len(weightings), users, min(LIST_LENGTH, items)), np.int64)
    for rows in blocks_of(users, SCORES_AT_ONCE // items):
        block = told[rows]
        known = block.tocoo(copy=True).coords
        scores = scorer(block)
        scores[known] = -np.inf
        for part in blocks_of(len(scores), SCORES_IN_CACHE // items):
            for index, weights in enumerate(weightings):
                lists[index, rows][part] = ranking(scores[part] if weights is None else scores[part] * weights)
    return lists
