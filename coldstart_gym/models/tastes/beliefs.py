"""Beliefs about users who have tastes."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.models.groups.beliefs import Beliefs
from coldstart_gym.models.groups.feedback import SKIPPED
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.filter import Mixtures
from coldstart_gym.models.tastes.forecast import forecast
from coldstart_gym.models.tastes.tables import Catalogue


class TasteBeliefs(Beliefs):
    """The same answers go through one filter twice: over the groups, for `probabilities`, and over the finer clusters
    of taste, for recommending. An environment never needs the second, so it runs only when somebody asks for it."""

    def __init__(self, model: GroupModel, size: int) -> None:
        super().__init__(model, size)
        tastes = model.taste_tables.tastes
        origins = np.zeros((model.groups, tastes.rank), np.float32)
        self._groups = Mixtures(origins, tastes.within, self.log_odds, self.probabilities)
        self._clusters: Mixtures | None = None
        # What the clusters have yet to hear: a restart from a prior, and then a number of answers.
        self._restarted, self._priors = np.zeros(size, np.bool_), np.zeros((size, model.groups))
        self._waiting = np.zeros(size, np.int64)
        self._questions, self._answers = np.zeros((1, size), np.int64), np.zeros((1, size))

    def reset(self, rows: Ints, prior: Floats) -> None:
        super().reset(rows, prior)
        self._groups.reset(rows)
        self._restarted[rows], self._priors[rows], self._waiting[rows] = True, prior, 0

    def update(self, questions: Ints, answers: Floats) -> None:
        self._groups.update(self.model.taste_tables.of_groups, questions, answers)
        if self._waiting.max() == len(self._answers):
            self._questions, self._answers = np.tile(self._questions, (2, 1)), np.tile(self._answers, (2, 1))
        place = self._waiting, np.arange(len(answers))
        self._questions[place], self._answers[place] = questions, answers
        self._waiting += ~np.isnan(answers)

    def hear(self, items: Ints, answers: Floats) -> None:
        tables, questions = self.model.taste_tables, np.arange(len(items))
        self._groups.update(tables.group_probes(items), questions, answers)
        self._caught_up().update(tables.population_probes(items), questions, answers)

    def ratings(self) -> Floats:
        return self.forecast(self.model.taste_tables.everything)[1].astype(np.float64)

    def scores(self) -> Floats:
        return self.forecast(self.model.taste_tables.everything)[0].astype(np.float64)

    def forecast(self, catalogue: Catalogue) -> tuple[Floats32, Floats32]:
        """`scores` and `ratings`, each [B, M], for a part of the catalogue."""
        scores, ratings = forecast(*self.taste(), catalogue)
        if share := float(self.model.taste_tables.tastes.groups_share):
            scores += share * (self.probabilities @ self.model.appeal[:, catalogue.items] - scores)
        return scores, scores if self.model.answers == "chosen" else ratings.clip(*self.model.scale, out=ratings)

    def taste(self) -> tuple[Floats32, Floats32, Floats32]:
        """Each taste's mean [B, R] and covariance [B, R, R], and the shifts [B, V] of the linked variables."""
        clusters = self._caught_up()
        return *clusters.moments(), clusters.shifts

    def _caught_up(self) -> Mixtures:
        tables, tastes = self.model.taste_tables, self.model.taste_tables.tastes
        if self._clusters is None:
            log_odds, shares = np.zeros((2, len(self._waiting), len(tastes.centres)))
            self._clusters = Mixtures(tastes.centres, tastes.spread, log_odds, shares, tastes.links)
        clusters = self._clusters
        if (rows := np.flatnonzero(self._restarted)).size:
            shares = np.maximum(self._priors[rows] @ tastes.members, np.finfo(float).tiny)
            clusters.reset(rows)
            clusters.probabilities[rows], clusters.log_odds[rows], self._restarted[rows] = shares, np.log(shares), False
        for turn in range(self._waiting.max()):
            answers = np.where(turn < self._waiting, self._answers[turn], SKIPPED)
            clusters.update(tables.of_population, self._questions[turn], answers)
        self._waiting[:] = 0
        return clusters
