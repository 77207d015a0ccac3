"""The task that the questions are for: recommend items that the user likes."""

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import Beliefs, Cohort, Task, UserModel, Users
from coldstart_gym.metrics import LIST_LENGTH, ndcg


class Recommend(Task):
    """Scores the NDCG@10 of the recommendations, over items that are never asked. Relevant means liked, or chosen.

    Args:
        users: whose true ratings are the judge.
        items: the positions of the items to rank. By default, all that the model cannot ask about.
    """

    metric = f"NDCG@{LIST_LENGTH}"

    def __init__(self, model: UserModel, users: Users, items: ArrayLike | None = None) -> None:
        if items is None:
            items = np.setdiff1d(np.arange(model.items), model.questions.items)
        self.items = checked_numbers("items", items, (None,), 0, model.items - 1, np.int64)
        if not self.items.size or np.isin(self.items, model.questions.items).any():
            raise InputError(
                f"recommendations are judged on items that {model.name} cannot ask about: "
                "leave some out of its askable items"
            )
        self.users = users
        self.liked_from = model.questions.liked_from

    def score(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        liked = self.users.ratings(cohort, self.items) >= self.liked_from
        return ndcg(beliefs.scores(self.items), liked)
