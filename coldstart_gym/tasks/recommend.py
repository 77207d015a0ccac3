"""The task that the questions are for: recommend items that the user likes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import Beliefs, Cohort, Measures, Scores, Task, UserModel, Users
from coldstart_gym.metrics import LIST_LENGTH, ndcg_of_hits, ranking

# From the scores [B, M] of the judged items and the users' true ratings [B, M], NaN where unrated, to a number [B].
Metric = Callable[[Scores, Scores], ArrayLike]

FIRST_LOOK = 8  # items for each liked one that is sought. Later looks grow with the number of items passed.
LEAST_RATINGS = 384  # in one look, over all users: fewer take less time than asking for them does
USERS_PER_BLOCK = 512  # enough to be worth a thread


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
        if metric is None:
            self.users_per_block = USERS_PER_BLOCK
        else:
            self.metric = getattr(metric, "__name__", "score")
        self._favourites_first = model.favourites(self.items)

    def score(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        if self._own_metric is None:
            hits = self.users.ratings_of_lists(cohort, self._lists(beliefs)) >= self.liked_from
            return ndcg_of_hits(hits, self._count_liked(cohort, LIST_LENGTH))
        ratings = self.users.ratings(cohort, self.items)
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
        """The list alone. Which of it the user likes is the truth, which no agent may read from a frame."""
        return ["recommended:", *(f"  {self.catalogue.label(item)}" for item in self._lists(beliefs)[row])]

    def _lists(self, beliefs: Beliefs) -> Ints:
        """[B, 10] each user's recommendations."""
        return self.items.take(ranking(beliefs.scores(self.items)))

    def _count_liked(self, cohort: Cohort, enough: int) -> Ints:
        """[B] how many of the items each user likes. The count stops some way past `enough`.

        Looking at the likeliest items first saves drawing most of a simulated user's ratings.
        """
        counts = np.zeros(len(cohort), np.int64)
        rows = np.arange(len(cohort))
        start = 0
        while len(rows) and start < len(self.items):
            end = start + max(FIRST_LOOK * enough, start // 2, LEAST_RATINGS // len(rows))
            ratings = self.users.ratings(cohort[rows], self._favourites_first[start:end])
            counts[rows] += (ratings >= self.liked_from).sum(axis=1)
            rows = rows[counts[rows] < enough]
            start = end
        return counts
