"""The methods that a backtest compares: each a way to ask, and a way to recommend from the answers."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.groups.greedy import Greedy
from coldstart_gym.agents.groups.rule import SHORTLIST
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.experiments.backtest import linear
from coldstart_gym.experiments.backtest.golbandi import GolbandiTree
from coldstart_gym.experiments.backtest.training import Predictor, Training
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel

OPENING_INTERVIEWS = 4000

Recommender = Callable[[State], tuple[Floats32, Floats32]]  # [B, M] scores and ratings of the scoring items


class Method(NamedTuple):
    """An agent, and what recommends after it. `believes` if it also claims to know the user's group."""

    agent: Agent
    recommend: Recommender
    believes: bool = False


class Workshop:
    """Builds each method for one draw of the scoring items, from the training users alone."""

    def __init__(
        self, independent: GroupModel, fitted: GroupModel | FittedModel, matrix: Matrix, scoring: Flags, budget: int
    ) -> None:
        self.independent, self.fitted, self.budget = independent, fitted, budget
        self.open, self.scoring = np.flatnonzero(~scoring), np.flatnonzero(scoring)
        self.data = Training.of(matrix, self.open, self.scoring, independent.questions.liked_from)

    def listed(self, choose: Callable[[Training, int], Ints]) -> Method:
        """A fixed list with the linear predictor."""
        items = choose(self.data, self.budget)
        model = self.independent.replace(askable=items)
        return Method(
            _InOrder(model, self.budget), partial(_predict, model, linear.LinearPredictor.tuned(self.data, items))
        )

    def tree(self) -> Method:
        """Golbandi's tree."""
        tree, model = GolbandiTree.tuned(self.data, self.budget), self.independent.replace(askable=self.data.askable)
        return Method(_DownTheTree(model, self.budget, tree), partial(_predict, model, tree))

    def paper(self) -> Method:
        """Independent groups, `greedy` on the distinguishers, and the groups' means."""
        model = self.independent.replace(askable=self._distinguishers)
        ranking = model.mean if self.data.dense else model.item_scores
        tables = [table[:, self.scoring].astype(np.float32) for table in (ranking, model.mean)]

        def recommend(state: State) -> tuple[Floats32, Floats32]:
            belief = state.belief.astype(np.float32)
            return belief @ tables[0], belief @ tables[1]

        return Method(_QuickGreedy(model, self.budget), recommend, believes=True)

    def greedy(self) -> Method:
        """The same agent and questions to choose from, under the model with tastes."""
        return self._with_tastes(_QuickGreedy(self.fitted.replace(askable=self._distinguishers), self.budget))

    def taste(self) -> Method:
        """What `coldstart interview` does with a fitted model."""
        askable = np.union1d(np.setdiff1d(self.fitted.askable, self.scoring), self.data.askable[: self.budget])
        among = self.fitted.item_ids[self.scoring]
        return self._with_tastes(Taste(self.fitted.replace(askable=askable), self.budget, among=among))

    def _with_tastes(self, agent: Agent) -> Method:
        def recommend(state: State) -> tuple[Floats32, Floats32]:
            scores = state.beliefs.scores(self.scoring)
            return scores.astype(np.float32), state.beliefs.ratings(self.scoring).astype(np.float32)

        return Method(agent, recommend, believes=True)

    @cached_property
    def _distinguishers(self) -> Ints:
        tables = self.independent.mean, self.independent.variance, cast(Floats, self.independent.seen)
        mean, variance, seen = (table[:, self.open] for table in tables)
        return np.asarray(self.open[distinguishers(mean, variance, seen, self.budget)])


METHODS: dict[str, Callable[[Workshop], Method]] = {
    "most-rated": lambda shop: shop.listed(linear.most_rated),
    "entropy0": lambda shop: shop.listed(linear.entropy0),
    "helf": lambda shop: shop.listed(linear.helf),
    "best-list": lambda shop: shop.listed(linear.best_list),
    "golbandi": Workshop.tree,
    "paper": Workshop.paper,
    "greedy": Workshop.greedy,
    "taste": Workshop.taste,
}
OURS = ("greedy", "taste")  # the rest are baselines


class _QuickGreedy(Greedy):
    """`greedy` with a short search for its first question: a backtest makes forty of them."""

    def opening_effort(self) -> tuple[int, int]:
        return SHORTLIST, OPENING_INTERVIEWS


class _InOrder(Agent):
    def act(self, state: State) -> Ints:
        return np.full(len(state.mask), state.questions.shape[1])


class _DownTheTree(Agent):
    def __init__(self, model: GroupModel, budget: int, tree: GolbandiTree) -> None:
        super().__init__(model, budget)
        self.tree, self._questions = tree, np.zeros(model.items, np.int64)
        self._questions[model.askable] = np.arange(len(model.askable))

    def act(self, state: State) -> Ints:
        items = self.tree.items[self.tree.reach(given_ratings(self.model, state.answers))]
        # Past a leaf, the answers go unread.
        return np.asarray(np.where(items >= 0, self._questions[items], state.mask.argmax(1)))


def given_ratings(model: UserModel, answers: Floats) -> Floats:
    """`answers`, with NaN for an item that was not seen or not chosen."""
    return np.where(answers == model.questions.checked(None), np.nan, answers)


def _predict(model: UserModel, predictor: Predictor, state: State) -> tuple[Floats32, Floats32]:
    scores, ratings = predictor(given_ratings(model, state.answers))
    return scores, ratings.clip(*model.scale, out=ratings)
