"""What a taste model works out once: its questions and items in terms of the normal variables behind them."""

from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.models.answer_tables import AnswerTables
from coldstart_gym.models.factors.measurements import RATED, SEEN, SURE, Factors, Measurements, measurements_of
from coldstart_gym.models.tastes.parameters import Tastes


class Candidates(NamedTuple):
    """M items as things to recommend.

    Attributes:
        loadings, noise, rows: [2, R, M], [M] and [2, M]: as in `Tastes`; the noise is that of "seen".
        known: [M] the probit of the share of users who know each.
        mean, deviation: [M] of the ratings.
        liked_from, width: the chance of liking is `Phi((expected rating - liked_from) / width)`. With one width for
            all items, those that everybody knows are ranked by their expected rating.
        items: [M] their positions in the model.
    """

    loadings: Floats32
    noise: Floats32
    rows: Ints
    known: Floats32
    mean: Floats32
    deviation: Floats32
    liked_from: np.float32
    width: np.float32
    items: Ints


class TasteTables:
    """`answers` are those of all users as one group, and `shares` [K] those of the clusters of taste."""

    def __init__(self, answers: AnswerTables, tastes: Tastes, shares: Floats) -> None:
        self.answers = answers
        self.tastes = tastes
        self.shares = shares

    @cached_property
    def measurements(self) -> Measurements:
        """The model's questions."""
        return self.measurements_about(self.answers.questions.items)

    def measurements_about(self, items: Ints) -> Measurements:
        """Questions about any items [Q, S]."""
        variance = self.answers.ratings.variance[0]
        return measurements_of(self.answers.about(items), self._factors, variance, self.tastes.variables)

    @cached_property
    def _factors(self) -> Factors:
        return Factors(self.tastes.loadings, np.eye(self.tastes.rank))

    def candidates(self, items: Ints) -> Candidates:
        """The items at these positions [M]."""
        everything = self._everything
        return everything if np.array_equal(items, everything.items) else self._candidates(items)

    @cached_property
    def _everything(self) -> Candidates:
        return self._candidates(np.arange(self.tastes.items))

    def _candidates(self, items: Ints) -> Candidates:
        from scipy.special import ndtri

        tastes = self.tastes
        population = self.answers.ratings
        questions = self.answers.questions
        seen = cast(Floats, population.seen)[0]
        deviation = np.sqrt(population.variance[0])
        width = np.sqrt(np.average(deviation**2 * (1 + tastes.noise[RATED]) / 2, weights=seen))
        liked_from = -SURE * width if questions.implicit else questions.liked_from  # whatever is chosen is liked
        return Candidates(
            np.ascontiguousarray(tastes.loadings[:, items].transpose(0, 2, 1)),
            tastes.noise[SEEN, items],
            np.ascontiguousarray(tastes.variables[:, items]),
            ndtri(seen[items]).astype(np.float32),
            population.mean[0, items].astype(np.float32),
            deviation[items].astype(np.float32),
            np.float32(liked_from),
            np.float32(width),
            np.array(items),
        )
