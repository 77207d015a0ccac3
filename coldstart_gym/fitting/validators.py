"""Validation users, who sit through a random interview so that a setting can be judged by what it makes of them."""

from collections.abc import Iterator

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.interfaces import Beliefs, UserModel

QUESTIONS = 25


class Validators:
    """V users with `ratings` [V, C] and `labels` [V]. Their questions favour items with high seen-rates `seen` [C]."""

    def __init__(self, ratings: Matrix, labels: Ints, seen: Floats, rng: np.random.Generator) -> None:
        self.ratings, self.labels, self.rows = filled(ratings).astype(np.float64), labels, np.arange(len(labels))
        order = np.argsort(rng.exponential(size=ratings.shape) / seen**2, axis=1)
        self.questions = order[:, : min(QUESTIONS, max(len(seen) // 2, 1))]

    def interview(self, model: UserModel) -> Iterator[Beliefs]:
        """The beliefs after each answer, under a model of the C items."""
        beliefs = model.beliefs(len(self.rows))
        beliefs.reset(self.rows)
        for questions in self.questions.T.copy():
            beliefs.update(questions, model.questions.from_ratings(self.ratings[self.rows, questions, None]))
            yield beliefs

    def error(self, model: UserModel) -> float:
        """The squared error of the final scores, against having rated and liked each item that was not asked."""
        *_, beliefs = self.interview(model)
        errors = beliefs.scores(np.arange(model.items)) - (self.ratings >= model.questions.liked_from)
        errors[self.rows[:, None], self.questions] = 0
        return float(np.square(errors).sum())

    def surprise(self, model: UserModel) -> float:
        """The log loss of the belief in each user's own group, summed over the turns."""
        chances = [beliefs.summary()[self.rows, self.labels] for beliefs in self.interview(model)]
        return -float(np.log(np.add(chances, 1e-9)).sum())


def filled(matrix: Matrix) -> Floats32:
    """As a dense array, with NaN where nothing is stored."""
    array, entries = np.full(matrix.shape, np.nan, np.float32), matrix.tocoo()
    array[entries.coords] = entries.data
    return array
