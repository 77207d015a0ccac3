"""The parts of an episode that a backtest brings to the evaluator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent
from coldstart_gym.interfaces import Beliefs, Cohort, Measures, State, Task, UserModel
from coldstart_gym.metrics import mean_squared_error, ndcg_of_hits, ranking, top_rating
from coldstart_gym.questions import SKIPPED
from coldstart_gym.tasks import Recommend
from coldstart_gym.users import ReplayedUsers

SCORES_PER_BLOCK = 2**22  # of a block of users, which then stay in the processor's cache
TOP_RATED = 5  # the items behind the "top-5 rating"


class UsersWithFavourites(ReplayedUsers):
    """Replayed users who begin by naming their `favourites`: some of their ratings [users, I]."""

    def __init__(self, model: UserModel, ratings: csr_array, favourites: csr_array) -> None:
        super().__init__(model, ratings)
        counts = np.diff(favourites.indptr)
        is_named = np.arange(counts.max()) < counts[:, None]
        self._items = np.zeros(is_named.shape, np.int64)
        self._items[is_named] = favourites.indices
        self._answers = np.full(is_named.shape, SKIPPED)
        self._answers[is_named] = self.questions.from_ratings(favourites.data.astype(np.float64)[:, None])

    def volunteered(self, cohort: Cohort) -> tuple[Ints, Floats]:
        return self._items[cohort], self._answers[cohort]


class Script(Agent):
    """Asks each user about the `items` [users, T] that an asker chose for them, under a recommender's model.

    Args:
        numbers: [users] what the evaluator calls them.
    """

    def __init__(self, model: UserModel, items: Ints, numbers: Ints) -> None:
        super().__init__(model, items.shape[1])
        question_of = np.zeros(model.items, np.int64)
        question_of[model.askable] = np.arange(len(model.askable))
        self.numbers = np.sort(numbers)
        self.questions = question_of[items[numbers.argsort()]]
        self.block = min(Agent.block, max(SCORES_PER_BLOCK // model.items, 1))  # type: ignore[misc]

    def act(self, state: State) -> Ints:
        return self.screen(state, 1)[:, 0]

    def screen(self, state: State, size: int) -> Ints:
        asked = state.questions.shape[1]
        return self.questions[self.numbers.searchsorted(state.users), asked : asked + size]


class FunctionAsker(Agent):
    """Calls the user's `ask(answers, candidates)` for each person. `order` holds the questions, best known first."""

    stateless = False  # as far as we know

    def __init__(self, model: UserModel, budget: int, ask: Callable[..., Any], order: Ints) -> None:
        super().__init__(model, budget)
        self.ask = ask
        self.order = order
        self.ids = model.item_ids[model.askable]

    def act(self, state: State) -> Ints:
        return np.array([self._question(state, row) for row in range(len(state.mask))])

    def _question(self, state: State, row: int) -> int:
        is_known = self.model.questions.is_answered(state.answers[row])
        ratings = np.where(is_known, state.answers[row].astype(object), None)
        answers = dict(zip(self.ids[state.questions[row]], ratings, strict=True))
        item = self.ask(answers, self.ids[self.order[state.mask[row, self.order] > 0]].tolist())
        is_id = isinstance(item, str | int | np.integer)
        question = self.model.questions.numbers.get(tuple(self.model.catalogue.known([item]))) if is_id else None
        if question is None or not state.mask[row, question]:
            raise InputError(f"the function that asks must return one of its candidates, not {item!r}")
        return question


class OnlyAsk(Task):
    """Judges nothing: the questions are all that is wanted."""

    def score(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        return np.zeros(len(cohort))


class RecommendInDetail(Recommend):
    """Also records the lists and how well the ratings are predicted, in time that follows the users' ratings.

    Args:
        errors: whether the squared error is wanted, which takes as long as all the rest.
    """

    users: ReplayedUsers

    def __init__(self, model: UserModel, users: ReplayedUsers, items: Ints, *, errors: bool = True) -> None:
        super().__init__(model, users, items)
        self.errors = errors
        self.truth = users.matrix[:, items]
        rows = np.repeat(np.arange(users.count), np.diff(self.truth.indptr))
        self.liked_counts = np.bincount(rows[self.truth.data >= self.liked_from], minlength=users.count)

    def measures(self, state: State, cohort: Cohort) -> Measures:
        scores = state.beliefs.scores(self.items)
        lists = self.items[ranking(scores)]
        hits = self.users.ratings_of_lists(cohort, lists) >= self.liked_from
        measures: Measures = {"score": ndcg_of_hits(hits, self.liked_counts[cohort]), "lists": lists.astype(np.int32)}
        if not self.users.questions.implicit:
            measures["top5"] = top_rating(scores, self.truth, cohort, TOP_RATED)
            if self.errors:
                measures["squared_error"] = self._squared_errors(state.beliefs, cohort)
        return measures

    def _squared_errors(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        """Only the items that some user of the cohort has rated are predicted. In a large catalogue they are few."""
        truth = self.truth[cohort]
        rated, columns = np.unique(truth.indices, return_inverse=True)
        if not len(rated):
            return np.full(len(cohort), np.nan)
        truth = csr_array((truth.data, columns, truth.indptr), (len(cohort), len(rated)))
        return mean_squared_error(beliefs.ratings(self.items[rated]), truth, np.arange(len(cohort)))
