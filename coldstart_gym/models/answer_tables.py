"""From tables of ratings to the probabilities of the answers to some questions."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.questions import Questions
from coldstart_gym.questions.distribution import RatingDistribution

LEAST_PROBABILITY = 1e-9  # no single answer rules a hypothesis out for good
QUESTIONS_PER_SLICE = 256  # keeps the float64 scratch of a large table small


class RatingTables(NamedTuple):
    """How I items are rated under each of H hypotheses about the user.

    Attributes:
        mean, variance: [H, I] of the ratings.
        seen: [H, I] the probability of knowing the item.
        histogram: [H, I, L] the probability of each rating level.
    """

    mean: Floats
    variance: Floats
    seen: Floats | None = None
    histogram: Floats | None = None

    def distribution(self, items: Ints) -> RatingDistribution:
        """The ratings of the items [Q, S] of some questions."""
        histogram = None if self.histogram is None else self.histogram[:, items[:, 0]]
        return RatingDistribution(self.mean.T[items], self.variance.T[items], histogram)

    def item_scores(self, questions: Questions) -> Floats:
        """[H, I] what recommendations are ranked by.

        That is the mean rating or, where users know only some of the items, the probability of knowing and liking
        one. A few raves then do not put an obscure item first.
        """
        if self.seen is None or not questions.unseen:
            return self.mean
        every_item = np.arange(self.mean.shape[1])[:, None]
        return np.asarray(self.seen * questions.probability_of_liking(self.distribution(every_item)).T)

    def pooled(self, shares: Floats, questions: Questions) -> "RatingTables":
        """The tables of the whole population, in which each hypothesis holds for its share [H] of the users."""
        seen = np.ones_like(self.mean) if self.seen is None else self.seen
        # A table of choices counts everybody, and one of ratings only those who know the item.
        raters = shares[:, None] * (np.ones_like(seen) if questions.implicit else np.maximum(seen, LEAST_PROBABILITY))
        raters /= raters.sum(0)
        mean = (raters * self.mean).sum(0, keepdims=True)
        variance = (raters * (self.variance + (self.mean - mean) ** 2)).sum(0, keepdims=True)
        histogram = None if self.histogram is None else np.einsum("hi,hil->il", raters, self.histogram)[None]
        return RatingTables(mean, variance, _clipped(shares @ seen)[None], histogram)


class AnswerTables:
    """The answers to Q questions under each of H hypotheses, laid out for updating, simulating and planning."""

    def __init__(self, questions: Questions, ratings: RatingTables) -> None:
        self.questions = questions
        self.ratings = ratings

    def about(self, items: Ints) -> "AnswerTables":
        """The same for questions about any `items` [Q, S]."""
        return AnswerTables(self.questions.about(items), self.ratings)

    @cached_property
    def log_likelihoods(self) -> Floats:
        """[Q, K, H] what the Bayes update needs. The last of the K rows is for "haven't seen it".

        Before it stand the log-probabilities of the A answers or, for continuous ratings, three rows m, c and z that
        make the log-density `c (answer - m)^2 + z`.
        """
        seen = self._seen()
        if self.questions.values.size:
            graded = np.log(self._graded() * seen)
        else:
            mean, variance, _ = self._distribution()
            graded = np.hstack([mean, -0.5 / variance, np.log(seen) - 0.5 * np.log(2 * np.pi * variance)])
        unseen = np.log1p(-seen) if self.questions.unseen else np.zeros_like(seen)
        return np.ascontiguousarray(np.hstack([graded, unseen]))

    @cached_property
    def sampling(self) -> Floats:
        """[Q, H, K] what simulating needs. The first of the K columns is the probability of having seen the items.

        After it stand the probabilities of the A answers or, for continuous ratings, the mean and standard deviation.
        """
        if self.questions.values.size:
            graded = self._graded()
        else:
            mean, variance, _ = self._distribution()
            graded = np.hstack([mean, np.sqrt(variance)])
        return np.ascontiguousarray(np.hstack([self._seen(), graded]).transpose(0, 2, 1))

    @cached_property
    def probabilities(self) -> Floats32:
        """[Q, A, H] the probability of each of the questions' outcomes: all that a planner needs."""
        graded = self.questions.graded_outcomes
        hypotheses = len(self.ratings.mean)
        # Stored answer by answer within a hypothesis, which is how the planners read it.
        table = np.empty((len(self.questions), hypotheses, self.questions.outcomes), np.float32).swapaxes(1, 2)
        for start in range(0, len(table), QUESTIONS_PER_SLICE):
            rows = slice(start, start + QUESTIONS_PER_SLICE)
            part = self.about(self.questions.items[rows])
            seen = part._seen()
            table[rows, :graded] = part._graded() * seen
            table[rows, graded:] = 1 - seen
        return table

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.questions, self.ratings)  # without the caches

    def _distribution(self) -> RatingDistribution:
        return self.ratings.distribution(self.questions.items)

    def _seen(self) -> Floats:
        """[Q, 1, H] the probability of knowing all of a question's items."""
        if self.ratings.seen is None or not self.questions.unseen:
            return np.ones((len(self.questions), 1, len(self.ratings.mean)))
        return _clipped(self.ratings.seen.T[self.questions.items].prod(1, keepdims=True))

    def _graded(self) -> Floats:
        """[Q, A, H] the probability of each answer from somebody who knows the items."""
        return np.maximum(self.questions.probabilities(self._distribution()), LEAST_PROBABILITY)


def _clipped(probabilities: Floats) -> Floats:
    return probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
