"""What the baselines learn from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.fitting.groups.validators import filled

DENSE = 0.9  # share of the cells that hold a rating
MOST_QUESTIONS = 1000
PSEUDO_RATINGS = 5.0  # that pull an item's mean to the mean of all
VALIDATION_EVERY = 4  # users


class Predictor(Protocol):
    """From the ratings [B, T] of its own first T questions, NaN where not seen, to [B, M] scores and ratings."""

    def __call__(self, given: Floats) -> tuple[Floats32, Floats32]: ...


@dataclass(frozen=True)
class Training:
    """U users' ratings [U, I], of which the items `askable` [Q] are questions and `scoring` [M] are to be predicted."""

    matrix: Matrix
    askable: Ints
    scoring: Ints
    liked_from: float

    @classmethod
    def of(cls, matrix: Matrix, askable: Ints, scoring: Ints, liked_from: float) -> Self:
        """With the questions most-rated first, and no more than `MOST_QUESTIONS` of them."""
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])[askable]
        return cls(matrix, askable[np.argsort(-counts, kind="stable")[:MOST_QUESTIONS]], scoring, liked_from)

    @property
    def dense(self) -> bool:
        """Whether nearly everybody has rated everything. The rating is then the target, and otherwise the like."""
        return bool(self.matrix.nnz >= DENSE * np.prod(self.matrix.shape))

    @cached_property
    def means(self) -> Floats32:
        """[I] each item's mean rating."""
        counts = np.bincount(self.matrix.indices, minlength=self.matrix.shape[1]) + PSEUDO_RATINGS
        return np.asarray((self.matrix.sum(0) + PSEUDO_RATINGS * self.matrix.data.mean()) / counts, np.float32)

    @cached_property
    def deviation(self) -> float:
        """Of all ratings, or 1 if they are all alike."""
        return float(self.matrix.data.std()) or 1.0

    @cached_property
    def truth(self) -> Floats32:
        """[U, M] the scoring items' ratings, NaN where there is none."""
        return filled(self.matrix[:, self.scoring])

    @cached_property
    def targets(self) -> Floats32:
        """[U, M] what recommendations should be ranked by."""
        if self.dense:
            return np.where(np.isnan(self.truth), self.means[self.scoring], self.truth)
        return (self.truth >= self.liked_from).astype(np.float32)

    @cached_property
    def halves(self) -> tuple[Self, Self]:
        """Users to learn from, and validation users to choose a setting by."""
        held = np.arange(self.matrix.shape[0]) % VALIDATION_EVERY == 0
        return replace(self, matrix=self.matrix[~held]), replace(self, matrix=self.matrix[held])

    def errors(self, predictions: tuple[Floats32, Floats32]) -> tuple[float, float]:
        """The squared errors of scores and of ratings, each [U, M]."""
        scores, ratings = predictions
        return float(np.square(scores - self.targets).sum()), float(np.nansum(np.square(ratings - self.truth)))


def tuned(errors: Callable[[float], tuple[float, float]], settings: Iterable[float]) -> tuple[float, float]:
    """The setting with the least error of scores, and that with the least error of ratings."""
    found = {setting: errors(setting) for setting in settings}
    return min(found, key=lambda setting: found[setting][0]), min(found, key=lambda setting: found[setting][1])


def with_values(matrix: Matrix, values: np.typing.ArrayLike) -> Matrix:
    """The same cells, holding other values."""
    return csr_array((np.asarray(values, np.float32), matrix.indices, matrix.indptr), matrix.shape)
