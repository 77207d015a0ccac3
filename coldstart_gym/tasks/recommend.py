"""The task that the questions are for: recommend items that the user likes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import Beliefs, Cohort, Measures, Scores, Task, UserModel, Users
from coldstart_gym.metrics import LIST_LENGTH, ndcg

# From the scores [B, M] of the judged items and the users' true ratings [B, M], NaN where unrated, to a number [B].
Metric = Callable[[Scores, Scores], ArrayLike]

FIRST_LOOK = 32  # items; most users like one of so many favourites, and each later look is twice as long


class Recommend(Task):
    """Scores the NDCG@10 of the recommendations, over items that are never asked. Relevant means liked, or chosen.

    Args:
        users: whose true ratings are the judge.
        items: the positions of the items to rank. By default, all that the model cannot ask about.
        metric: what to score instead of the NDCG.
    """

    metric = f"NDCG@{LIST_LENGTH}"

    def __init__(
        self, model: UserModel, users: Users, items: ArrayLike | None = None, *, metric: Metric | None = None
    ) -> None:
        if items is None:
            items = np.setdiff1d(np.arange(model.items), model.questions.items)
        self.items = checked_numbers("items", items, (None,), 0, model.items - 1, np.int64)
        if not self.items.size or np.isin(self.items, model.questions.items).any():
            raise InputError(
                f"recommendations are judged on items that {model.name} cannot ask about: "
                "leave some out of its askable items"
            )
        self.users = users
        self.catalogue = model.catalogue
        self.liked_from = model.questions.liked_from
        self._own_metric = metric
        if metric is not None:
            self.metric = getattr(metric, "__name__", "score")
        beliefs = model.beliefs(1)
        beliefs.reset(np.arange(1))
        self._favourites_first = self.items[np.argsort(-beliefs.scores(self.items)[0], kind="stable")]

    def score(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        ratings = self.users.ratings(cohort, self.items)
        if self._own_metric is None:
            return ndcg(beliefs.scores(self.items), ratings >= self.liked_from)
        scores = np.array(self._own_metric(beliefs.scores(self.items), ratings), np.float64)
        if scores.shape != (len(cohort),):
            raise InputError(
                f"{self.metric} must give one number for each of {len(cohort)} users, from their scores and ratings "
                f"[users, items], not an array of shape {scores.shape}"
            )
        return scores

    def outcome(self, cohort: Cohort, scores: NDArray[Any]) -> Measures:
        """A success is a positive score: for the NDCG, a liked item among the ten."""
        return {"score": scores.copy(), "is_success": scores > 0}

    def can_judge(self, cohort: Cohort) -> Flags:
        """[B] whether each user likes any of the items. For the others, no ranking is better than another."""
        return self._count_liked(cohort, 1) > 0

    def describe(self, beliefs: Beliefs, cohort: Cohort, row: int) -> list[str]:
        best = self.items[np.argsort(-beliefs.scores(self.items)[row], kind="stable")[:LIST_LENGTH]]
        liked = self.users.ratings(cohort[row : row + 1], best)[0] >= self.liked_from
        lines = [f"recommended, {self.metric} {self.score(beliefs, cohort)[row]:.3f} (* = liked):"]
        for item, is_liked in zip(best, liked, strict=True):
            lines.append(f"{'*' if is_liked else ' '} {self.catalogue.label(item)}")
        return lines

    def _count_liked(self, cohort: Cohort, enough: int) -> Ints:
        """[B] how many of the items each user likes. The count stops some way past `enough`."""
        counts = np.zeros(len(cohort), np.int64)
        rows = np.arange(len(cohort))
        start = 0
        while len(rows) and start < len(self.items):
            end = 2 * start + FIRST_LOOK
            ratings = self.users.ratings(cohort[rows], self._favourites_first[start:end])
            counts[rows] += np.count_nonzero(ratings >= self.liked_from, axis=1)
            rows = rows[counts[rows] < enough]
            start = end
        return counts
