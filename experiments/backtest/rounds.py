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
from coldstart_gym.experiments.backtest.histories import FAVOURITES, Case
from coldstart_gym.experiments.backtest.methods import (
    FIXED_LISTS,
    FIXED_TOPICS,
    GROUP_ASKERS,
    MIXED_SCREENS,
    TASTE,
    Pairing,
    Part,
)
from coldstart_gym.experiments.backtest.protocol import NO_ITEMS
from coldstart_gym.experiments.backtest.recommenders.models import PlainModel, ScorerModel, TreeModel
from coldstart_gym.experiments.backtest.replay import (
    FunctionAsker,
    OnlyAsk,
    RecommendInDetail,
    Script,
    UsersWithFavourites,
)
from coldstart_gym.experiments.backtest.topic_tiles import MixedScreens, TopicTiles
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
INTERVIEW_CASE = Case(3)  # ten questions get about so many ratings, so a baseline is tuned as for them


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
    """Runs methods on the `test` users' ratings [users, I], under the same rules and with the same items set aside.

    Args:
        in_detail: whether the errors of the predicted ratings are measured too.
    """

    def __init__(
        self,
        models: FoldModels,
        test: csr_array,
        is_scoring: Flags,
        rules: Rules,
        workers: int | None,
        *,
        in_detail: bool = True,
    ) -> None:
        self.models = models
        self.test = test
        self.is_scoring = is_scoring
        self.scoring = np.flatnonzero(is_scoring)
        self.open = np.flatnonzero(~is_scoring)
        self.rules = rules
        self.workers = workers
        self.in_detail = in_detail
        self.questions = changed_questions(models.questions, {"askable": self.open})
        self.plain = PlainModel(models.catalogue, self.questions)
        self._asked: dict[Part, Asked] = {}
        self._lists: dict[tuple[Part, int, int], Ints] = {}

    def with_rules(self, rules: Rules) -> "ScoringRound":
        """The same users and items under other rules. The two share the fixed lists that they make."""
        other = ScoringRound(self.models, self.test, self.is_scoring, rules, self.workers, in_detail=self.in_detail)
        other._lists = self._lists
        return other

    def run(self, method: Pairing) -> Measures:
        """The measures [users, turns + 1] of one method, and its `lists` [users, turns + 1, places]."""
        if method.asker in (TASTE, MIXED_SCREENS) and method.recommender == TASTE:  # one pass asks and recommends
            agent, own_measures, turns = self._agent(method.asker), {}, self.rules.turns
        else:
            asked = self.ask(method.asker)
            agent, own_measures = self._script(asked.items, method.recommender), asked.measures
            turns = asked.items.shape[1] // self.rules.screen
        users = self.users(agent.model)
        task = RecommendInDetail(agent.model, users, self.scoring, errors=self.in_detail)
        result = self.evaluate(agent, users, task, turns)
        measures = result.measures
        measures["ndcg"] = measures.pop("score")
        measures["hit"] = np.sign(measures["ndcg"])
        measures |= self._answer_counts(users, agent.model.askable[result.questions])
        # A list that has run out stays where it is.
        columns = np.arange(self.rules.turns + 1).clip(max=turns)
        return {name: values[:, columns] for name, values in measures.items()} | own_measures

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

    @cached_property
    def tiles(self) -> TopicTiles:
        """The taste model, with its topics as further items."""
        return TopicTiles(self.models.tastes_with_topics.replace(askable=self._asking_tastes.askable))

    def users(self, model: UserModel) -> ReplayedUsers:
        """The test users, as they answer the questions of `model`."""
        ratings = self._test_with_taps if isinstance(model, TopicTiles) else self.test
        if self.rules.favourites is None:
            return ReplayedUsers(model, ratings)
        return UsersWithFavourites(model, ratings, self.rules.favourites)

    def evaluate(self, agent: Agent, users: Any, task: Any, turns: int | None = None) -> Any:
        """One agent's result under the rules."""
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

    def _answer_counts(self, users: ReplayedUsers, items: Ints) -> Measures:
        """After each turn, the share of the asked `items` [users, T] that were known, and the likes told so far."""
        ratings = users.look_up(np.arange(users.count), items)
        after_each_turn = slice(self.rules.screen - 1, None, self.rules.screen)
        shares = (~np.isnan(ratings)).cumsum(1) / np.arange(1, ratings.shape[1] + 1)
        is_new_like = ratings >= self.questions.liked_from
        named = np.zeros(len(ratings))
        if (favourites := self.rules.favourites) is not None:
            named += np.diff(favourites.indptr)
            for user, own in enumerate(np.split(favourites.indices, favourites.indptr[1:-1])):
                is_new_like[user] &= (items[user, :, None] != own).all(1)
        return {
            "answered": np.column_stack([np.full(len(ratings), np.nan), shares[:, after_each_turn]]),
            "likes_told": np.column_stack([named, named[:, None] + is_new_like.cumsum(1)[:, after_each_turn]]),
        }

    def _ask(self, asker: Part) -> Asked:
        if isinstance(asker.own, tuple) or asker.is_one_of(*FIXED_LISTS) or asker == FIXED_TOPICS:
            key = asker, self.rules.turns, self.rules.screen
            if key not in self._lists:
                self._lists[key] = self._fixed_list(asker)
            return Asked(np.tile(self._lists[key], (self.test.shape[0], 1)), {})
        agent = self._agent(asker)
        users = self.users(agent.model)
        if not asker.is_one_of(*GROUP_ASKERS):
            return Asked(agent.model.askable[self.evaluate(agent, users, OnlyAsk()).questions], {})
        result = self.evaluate(agent, with_true_groups(agent.model, users), None)
        claims = {"claimed": result.confidence, "accuracy": result.correct.astype(np.float32)}
        return Asked(agent.model.askable[result.questions], claims)

    def _fixed_list(self, asker: Part) -> Ints:
        if isinstance(asker.own, tuple):
            return self.models.catalogue.known(asker.own)[: self.rules.questions]
        if asker == FIXED_TOPICS:  # where the topics run out, the most-rated items follow
            has_topics = bool(self.models.tastes_with_topics.topics)
            topics = self.tiles.fixed_topics(self.scoring, self.rules.questions) if has_topics else NO_ITEMS
            return np.concatenate([topics, self.training.by_popularity])[: self.rules.questions]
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
        if asker == MIXED_SCREENS and self.models.tastes_with_topics.topics:
            return MixedScreens(self.tiles, Taste(self.tiles.tastes, budget).aimed_at(self.scoring))
        if asker.is_one_of("taste", MIXED_SCREENS.name):
            return Taste(self._asking_tastes, budget).aimed_at(self.scoring)
        return as_agent(asker.own or asker.name, self._asking_tastes, budget, self.models.seed)

    def _script(self, items: Ints, recommender: Part) -> Script:
        """Asks about the `items` [users, T] again, for a recommender to hear. Only the taste model knows topics."""
        model = self.tiles if items.max() >= self.plain.items else self._recommender(recommender, items)
        turns = items.shape[1] // self.rules.screen
        return Script(model, items, aliases(len(items), self.models.seed, turns, self.rules.screen, None))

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
        case = INTERVIEW_CASE if self.rules.favourites is None else FAVOURITES
        tuned = self.models.recommender(recommender)[self.models.cases.index(case)]
        return ScorerModel(self.models.catalogue, self.questions, tuned.scorer)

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

    @cached_property
    def _test_with_taps(self) -> csr_array:
        return self.tiles.with_taps(self.test, self.models.train.matrix, ~self.is_scoring)


class _QuickGreedy(Greedy):
    """`greedy` with a short search for its first question: a backtest makes forty of them."""

    def __init__(self, model: UserModel, budget: int) -> None:
        super().__init__(model, min(budget, OPENING_HORIZON))
        self.budget = budget

    def opening_effort(self) -> tuple[int, int]:
        return SHORTLIST, OPENING_INTERVIEWS
