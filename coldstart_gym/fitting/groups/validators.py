"""Validation users, who sit through a random interview so that a setting can be judged by what it makes of them."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.models.groups.model import GroupModel

QUESTIONS = 25


class Validators:
    """V users with `ratings` [V, C] and `labels` [V]. Their questions favour items with high seen-rates `seen` [C]."""

    def __init__(self, ratings: Matrix, labels: Ints, seen: Floats, rng: np.random.Generator) -> None:
        self.labels = labels
        order = np.argsort(rng.exponential(size=ratings.shape) / seen**2, axis=1)
        questions = order[:, : min(QUESTIONS, max(len(seen) // 2, 1))]
        self._questions = questions.T.copy()
        self._ratings = np.take_along_axis(filled(ratings), questions, axis=1).T.astype(np.float64)

    def log_loss(self, model: GroupModel) -> float:
        """Of the belief in each user's own group, summed over the turns. `model` asks about each of the C items."""
        rows = np.arange(len(self.labels))
        beliefs = model.beliefs(len(rows))
        beliefs.reset(rows)
        loss = 0.0
        for questions, ratings in zip(self._questions, self._ratings, strict=True):
            beliefs.update(questions, model.questions.from_ratings(ratings[:, None]))
            loss -= np.log(beliefs.summary()[rows, self.labels] + 1e-9).sum()
        return float(loss)


def filled(matrix: Matrix) -> Floats32:
    """As a dense array, with NaN where nothing is stored."""
    entries = matrix.tocoo()
    array = np.full(matrix.shape, np.nan, np.float32)
    array[entries.coords] = entries.data
    return array
