"""Beliefs about users who have tastes."""

import copy
from typing import Self

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.interfaces import Arrival, Beliefs, Scores
from coldstart_gym.models.factors.filter import Mixtures
from coldstart_gym.models.tastes.forecast import forecast
from coldstart_gym.models.tastes.tables import TasteTables


class TasteBeliefs(Beliefs):
    """Each user's taste, as a mixture over the clusters of taste."""

    def __init__(self, tables: TasteTables, size: int) -> None:
        super().__init__(tables.answers.questions, size)
        self.tables = tables
        tastes = tables.tastes
        log_odds, shares = np.zeros((2, size, len(tastes.centres)))
        self.clusters = Mixtures(tastes.centres, tastes.spread, log_odds, shares, tastes.links)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        shares = np.maximum(self.tables.shares if prior is None else prior, np.finfo(float).tiny)
        self.clusters.reset(rows)
        self.clusters.probabilities[rows] = shares
        self.clusters.log_odds[rows] = np.log(shares)

    def update(self, questions: Ints, answers: Floats) -> None:
        self.clusters.update(self.tables.measurements, questions, answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        self.clusters.update(self.tables.measurements_about(items), np.arange(len(items)), answers)

    def scores(self, items: Ints) -> Scores:
        return forecast(*self.taste(), self.tables.candidates(items))[0]

    def ratings(self, items: Ints) -> Scores:
        scores, ratings = forecast(*self.taste(), self.tables.candidates(items))
        return scores if self.questions.implicit else ratings.clip(*self.questions.scale)

    def summary(self) -> Scores:
        return self.clusters.moments()[0]

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected.clusters = self.clusters.select(rows, self.clusters.log_odds[rows], self.clusters.probabilities[rows])
        return selected

    def taste(self) -> tuple[Floats32, Floats32, Floats32]:
        """Each taste's mean [B, R] and covariance [B, R, R], and the shifts [B, V] of the linked variables."""
        return *self.clusters.moments(), self.clusters.shifts
