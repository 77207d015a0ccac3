"""One draw of a fold's scoring items. An asker interviews the test users, and a recommender then gets their answers."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.entrants import as_agent, is_factory
from coldstart_gym.agents.groups.greedy import Greedy
from coldstart_gym.agents.groups.rule import SHORTLIST
from coldstart_gym.agents.recommend.fixed_lists import FixedList
from coldstart_gym.agents.recommend.golbandi import Golbandi
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.agents.registry import agent_class
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.histories import CASES, Case
from coldstart_gym.experiments.backtest.methods import FIXED_LISTS, GROUP_ASKERS, Pairing, Part
from coldstart_gym.experiments.backtest.recommenders.models import PlainModel, ScorerModel, TreeModel
from coldstart_gym.experiments.backtest.replay import (
    FunctionAsker,
    OnlyAsk,
    RecommendInDetail,
    Script,
    UsersWithFavourites,
)
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.interviews import aliases
from coldstart_gym.fitting.groups.assignment import with_true_groups
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.fitting.linear import fit_linear_model
from coldstart_gym.fitting.training_set import TrainingSet, entries_where, with_values
from coldstart_gym.interfaces import Measures, UserModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.questions import changed_questions
from coldstart_gym.users import ReplayedUsers

OPENING_INTERVIEWS = 4000
OPENING_HORIZON = 5  # questions: the first one matters most to the shortest interview that is reported
INTERVIEW_CASE = CASES.index(Case(3))  # ten questions get about so many ratings, so a baseline is tuned as for them


class Rules(NamedTuple):
    """`turns` of `screen` questions each, after the test users have named any `favourites` [users, I]."""

    turns: int
    screen: int = 1
    favourites: csr_array | None = None

    @property
    def questions(self) -> int:
        """How many there are in all."""
        return self.turns * self.screen


class Asked(NamedTuple):
    """What an asker asked each user [users, T], and its own measures [users, turns + 1]."""

    items: Ints
    measures: Measures


class ScoringRound:
    """Runs methods on the `test` users' ratings [users, I], under the same rules and with the same items set aside."""

    def __init__(
        self, models: FoldModels, test: csr_array, is_scoring: Flags, rules: Rules, workers: int | None
    ) -> None:
        self.models = models
        self.test = test
        self.scoring = np.flatnonzero(is_scoring)
        self.open = np.flatnonzero(~is_scoring)
        self.rules = rules
        self.workers = workers
        self.questions = changed_questions(models.questions, {"askable": self.open})
        self.plain = PlainModel(models.catalogue, self.questions)
        self._asked: dict[Part, Asked] = {}

    def run(self, method: Pairing) -> Measures:
        """The measures [users, turns + 1] of one method, and its `lists` [users, turns + 1, places]."""
        asked = self.ask(method.asker)
        model = self._recommender(method.recommender, asked.items)
        users = self._users(model)
        turns = asked.items.shape[1] // self.rules.screen
        agent = Script(model, asked.items, aliases(users.count, self.models.seed, turns, self.rules.screen, None))
        measures = self._evaluate(agent, users, RecommendInDetail(model, users, self.scoring), turns).measures
        measures["ndcg"] = measures.pop("score")

        known = ~np.isnan(users.look_up(np.arange(users.count), asked.items))
        shares = known.cumsum(1) / np.arange(1, known.shape[1] + 1)
        after_each_turn = shares[:, self.rules.screen - 1 :: self.rules.screen]
        measures["answered"] = np.column_stack([np.full(users.count, np.nan), after_each_turn])
        # A list that has run out stays where it is.
        columns = np.arange(self.rules.turns + 1).clip(max=turns)
        return {name: values[:, columns] for name, values in measures.items()} | asked.measures

    def ask(self, asker: Part) -> Asked:
        """Interview the test users, unless this asker has done so already."""
        if asker not in self._asked:
            self._asked[asker] = self._ask(asker)
        return self._asked[asker]

    @cached_property
    def training(self) -> TrainingSet:
        """What the classic questionnaires learn from. For screens, that is only the taps."""
        ratings = self.models.train.matrix
        if self.rules.screen > 1:
            likes = entries_where(ratings, ratings.data >= self.questions.liked_from)
            ratings = with_values(likes, self.questions.screen_answers(np.ones(likes.nnz, np.bool_)))
        return TrainingSet(self.models.catalogue, self.questions, ratings, self.scoring)

    def _ask(self, asker: Part) -> Asked:
        if isinstance(asker.own, tuple) or asker.is_one_of(*FIXED_LISTS):
            return Asked(np.tile(self._fixed_list(asker), (self.test.shape[0], 1)), {})
        agent = self._agent(asker)
        users = self._users(agent.model)
        if not asker.is_one_of(*GROUP_ASKERS):
            return Asked(agent.model.askable[self._evaluate(agent, users, OnlyAsk()).questions], {})
        result = self._evaluate(agent, with_true_groups(agent.model, users), None)
        claims = {"claimed": result.confidence, "accuracy": result.correct.astype(np.float32)}
        return Asked(agent.model.askable[result.questions], claims)

    def _fixed_list(self, asker: Part) -> Ints:
        if isinstance(asker.own, tuple):
            return self.models.catalogue.known(asker.own)[: self.rules.questions]
        model = self._asking_tastes if asker.is_one_of("tuned-list") else self.plain
        agent = agent_class(asker.name)(model, self.rules.questions, ratings=self.training)  # type: ignore[call-arg]
        assert isinstance(agent, FixedList)
        return agent.items

    def _agent(self, asker: Part) -> Agent:
        budget = self.rules.questions
        if callable(asker.own) and not is_factory(asker.own):
            return FunctionAsker(self.plain, budget, asker.own, np.searchsorted(self.open, self.training.by_popularity))
        if asker.is_one_of("golbandi"):
            return self._golbandi
        if asker.is_one_of("paper"):
            return _QuickGreedy(self._independent_groups, budget)
        if asker.is_one_of("greedy"):
            return _QuickGreedy(self.models.correlated_groups.replace(askable=self._independent_groups.askable), budget)
        if asker.is_one_of("taste"):
            return Taste(self._asking_tastes, budget).aimed_at(self.scoring)
        return as_agent(asker.own or asker.name, self._asking_tastes, budget, self.models.seed)

    def _recommender(self, recommender: Part, asked: Ints) -> UserModel:
        if recommender.is_one_of("linear"):
            items, counts = np.unique(asked, return_counts=True)
            return fit_linear_model(self.training, items, items[np.argsort(-counts, kind="stable")[: asked.shape[1]]])
        if recommender.is_one_of("tree"):
            return TreeModel(self._golbandi, self.training)
        if recommender.is_one_of("groups"):
            return self._group_recommender()
        if recommender.is_one_of("taste"):
            return self._tastes
        return ScorerModel(
            self.models.catalogue, self.questions, self.models.recommender(recommender)[INTERVIEW_CASE].scorer
        )

    def _group_recommender(self) -> GroupModel:
        """Ranks by the probability of knowing and liking an item, or on dense data by the groups' mean ratings."""
        model = self._independent_groups
        return model.replace(seen=None, unseen=False) if self.training.dense else model

    @cached_property
    def _tastes(self) -> UserModel:
        return self.models.tastes.replace(askable=self.open)

    @cached_property
    def _asking_tastes(self) -> UserModel:
        """With the questions that `fit` would give it, but for the items set aside."""
        well_known = np.setdiff1d(self.models.questions.askable, self.scoring)
        enough = self.training.by_popularity[: self.rules.questions]
        return self.models.tastes.replace(askable=np.union1d(well_known, enough))

    @cached_property
    def _golbandi(self) -> Golbandi:
        return Golbandi(self.plain, self.rules.questions, ratings=self.training)

    @cached_property
    def _independent_groups(self) -> GroupModel:
        """With the distinguishers among the open items as its questions."""
        model = self.models.independent_groups
        assert model.seen is not None
        mean, variance, seen = (table[:, self.open] for table in (model.mean, model.variance, model.seen))
        return model.replace(askable=self.open[distinguishers(mean, variance, seen, self.rules.questions)])

    def _users(self, model: UserModel) -> ReplayedUsers:
        if self.rules.favourites is None:
            return ReplayedUsers(model, self.test)
        return UsersWithFavourites(model, self.test, self.rules.favourites)

    def _evaluate(self, agent: Agent, users: Any, task: Any, turns: int | None = None) -> Any:
        results = evaluate(
            agent.model,
            {"method": agent},
            turns or self.rules.turns,
            users,
            self.models.seed,
            task=task,
            screen=self.rules.screen,
            workers=self.workers,
        )
        return results["method"]


class _QuickGreedy(Greedy):
    """`greedy` with a short search for its first question: a backtest makes forty of them."""

    def __init__(self, model: UserModel, budget: int) -> None:
        super().__init__(model, min(budget, OPENING_HORIZON))
        self.budget = budget

    def opening_effort(self) -> tuple[int, int]:
        return SHORTLIST, OPENING_INTERVIEWS
