"""`TrainingSet`: what the fixed questionnaires, Golbandi's tree and the linear model learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.models.linear import AnswerScale
from coldstart_gym.questions import Questions

DENSE = 0.9  # the share of cells with a rating from which "nearly everybody has rated everything"
MOST_CANDIDATES = 1000  # few users can answer about a rarer item, so no fixed question is worth spending on it
PSEUDO_RATINGS = 5.0  # that pull an item's mean towards the mean of all
VALIDATION_EVERY = 4  # users
MOST_VALIDATION_USERS = 5000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The ratings of U users.

    Attributes:
        questions: what may be asked, and how a rating becomes an answer.
        ratings: [U, I] sparse. A stored zero is a rating.
        targets: [M] the positions of the items that will be recommended from.
    """

    catalogue: Catalogue
    questions: Questions
    ratings: "csr_array[np.float32]"
    targets: Ints

    @property
    def users(self) -> int:
        """How many there are."""
        return int(self.ratings.shape[0])

    @cached_property
    def counts(self) -> Ints:
        """[I] how many users have rated each item."""
        return np.bincount(self.ratings.indices, minlength=len(self.catalogue))

    @cached_property
    def by_popularity(self) -> Ints:
        """The askable items, the most rated first."""
        askable = self.questions.askable
        return askable[np.argsort(-self.counts[askable], kind="stable")]

    @property
    def candidates(self) -> Ints:
        """[Q] the items that questions are chosen from."""
        return self.by_popularity[:MOST_CANDIDATES]

    @cached_property
    def own_targets(self) -> Ints:
        """[Q] each candidate's place among the targets, or -1. Predicting an item from its own answer is no gain."""
        places = np.full(len(self.catalogue), -1)
        places[self.targets] = np.arange(len(self.targets))
        return places[self.candidates]

    @cached_property
    def dense(self) -> bool:
        """Whether nearly everybody has rated every target. Items are then ranked by rating, and otherwise by likes."""
        cells = self.users * len(self.targets)
        return not self.questions.implicit and bool(self.counts[self.targets].sum() >= DENSE * cells)

    @cached_property
    def mean_ratings(self) -> Floats32:
        """[I]"""
        return self._item_means(self.ratings)

    @cached_property
    def centred_ratings(self) -> "csr_array[np.float32]":
        """[U, I] each rating minus its item's mean."""
        return with_values(self.ratings, self.ratings.data - self.mean_ratings[self.ratings.indices])

    @cached_property
    def utilities(self) -> "csr_array[np.float32]":
        """[U, I] what recommendations should be ranked by, once `utility_offsets` are added."""
        if self.dense:
            return self.centred_ratings
        return indicator(self.ratings, self.ratings.data >= self.questions.liked_from)

    @property
    def utility_offsets(self) -> Floats32:
        """[I] the utility of an item that the user has not rated."""
        return self.mean_ratings if self.dense else np.zeros_like(self.mean_ratings)

    @cached_property
    def popularity(self) -> Floats32:
        """[I] each item's mean utility: the share of users who like it, or on dense data its mean rating."""
        return np.asarray(self.utility_offsets + self.utilities.sum(0) / self.users, np.float32)

    @cached_property
    def target_utilities(self) -> "csr_array[np.float32]":
        """[U, M]"""
        return self.utilities[:, self.targets]

    @cached_property
    def answers(self) -> "csr_array[np.float32]":
        """[U, I] what the users would answer about the items that they know."""
        return with_values(self.ratings, self.questions.from_ratings(self.ratings.data.astype(np.float64)[:, None]))

    @cached_property
    def candidate_answers(self) -> "csr_array[np.float32]":
        """[U, Q]"""
        return self.answers[:, self.candidates]

    @cached_property
    def answer_scale(self) -> AnswerScale:
        """A unit of two deviations gives an opinion the spread of a flag, so that one ridge suits every feature."""
        deviation = float(self.answers.data.std()) or 1.0
        return AnswerScale(self._item_means(self.answers), 2 * deviation)

    @cached_property
    def validation_split(self) -> tuple[Self, Self]:
        """Users to learn from, and validation users to choose a setting by."""
        is_held_out = np.zeros(self.users, np.bool_)
        is_held_out[:: max(VALIDATION_EVERY, self.users // MOST_VALIDATION_USERS)] = True
        parts = replace(self, ratings=self.ratings[~is_held_out]), replace(self, ratings=self.ratings[is_held_out])
        for part in parts:
            vars(part)["dense"] = self.dense  # near the threshold, a part must not be ranked by something else
        return parts

    def _item_means(self, values: "csr_array[np.float32]") -> Floats32:
        totals = np.bincount(values.indices, values.data, len(self.catalogue))
        overall = totals.sum() / max(values.nnz, 1)
        return np.asarray((totals + PSEUDO_RATINGS * overall) / (self.counts + PSEUDO_RATINGS), np.float32)


def with_values(matrix: csr_array, values: ArrayLike) -> "csr_array[np.float32]":
    """The cells of `matrix`, holding other `values`."""
    return csr_array((np.asarray(values, np.float32), matrix.indices, matrix.indptr), matrix.shape)


def indicator(matrix: csr_array, mask: ArrayLike) -> "csr_array[np.float32]":
    """Ones in those cells of `matrix` where the `mask` over its entries is true, and nothing elsewhere."""
    ones = with_values(matrix, mask).copy()
    ones.eliminate_zeros()
    return ones


def sample_of_rows(matrix: csr_array, size: int, rng: np.random.Generator, merits: ArrayLike | None = None) -> Flags:
    """[entries] `size` of each row, or all if it has fewer: those of most merit, and among equals at random."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    # One number orders the entries by row, by merit and by luck. That sorts many times faster than three keys.
    tiers = rows
    if merits is not None:
        levels, level_of = np.unique(merits, return_inverse=True)
        tiers = rows * len(levels) - level_of
    order = np.argsort(2 * tiers + rng.random(matrix.nnz))
    is_sampled = np.empty(matrix.nnz, np.bool_)
    is_sampled[order] = np.arange(matrix.nnz) - matrix.indptr[rows] < size
    return is_sampled


def entries_where(ratings: csr_array, mask: Flags) -> csr_array:
    """The entries under a `mask` over `ratings.data`. A stored zero stays a rating."""
    kept = np.flatnonzero(mask)
    return csr_array((ratings.data[kept], ratings.indices[kept], np.searchsorted(kept, ratings.indptr)), ratings.shape)


def as_dense(matrix: csr_array, missing: float = np.nan) -> Floats32:
    """With `missing` wherever nothing is stored."""
    array = np.full(matrix.shape, missing, np.float32)
    entries = matrix.tocoo()
    array[entries.coords] = entries.data
    return array
