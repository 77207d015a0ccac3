"""The job behind a backtest's shards: every method, in every round of one fold."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.experiments.backtest.contenders import Contender
from coldstart_gym.experiments.backtest.curves import FoldTotals
from coldstart_gym.experiments.backtest.flow_rounds import FlowRounds, usual_blocks
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.histories import (
    CASES,
    best_unknown,
    draw_favourites,
    draw_histories,
)
from coldstart_gym.experiments.backtest.methods import GROUP_ASKERS, NOTHING, Pairing, Part
from coldstart_gym.experiments.backtest.protocol import FAVOURITES_STREAM, HISTORIES_STREAM, Fold, Protocol
from coldstart_gym.experiments.backtest.rounds import Rules, ScoringRound
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.fitting.training_set import with_values
from coldstart_gym.interfaces import Measures
from coldstart_gym.models.tastes.settings import DEFAULT_SETTINGS, TasteSettings
from coldstart_gym.questions import Questions

# The studies.
QUESTIONS = "questions"
SCREENS = "screens"
AFTER_FAVOURITES = "favourites"
HISTORIES = "histories"

SCREEN_TURNS = 2
SCREEN_SIZE = 12
HISTORY_DRAWS = 2
NICHE_SHARE = 0.25


@dataclass(frozen=True)
class FoldJob:
    """Called with a `Fold`, it returns a `FoldTotals`'s arrays and what the fold's models chose.

    Attributes:
        catalogue, questions: of the whole file.
        recommenders: those that get known histories.
        screens: whether screens and favourites are tried too.
        contenders: the flows and their rivals, if those are compared too.
        workers: the threads of each evaluation.
        advance: is told of each step. `steps` counts them.
        keep: gets the fold's number and its arrays so far, whenever every method has finished a round.
    """

    protocol: Protocol
    catalogue: Catalogue
    questions: Questions
    methods: list[Pairing]
    recommenders: list[Part]
    budget: int
    screens: bool
    contenders: Sequence[Contender] = ()
    groups: int | None = None
    settings: TasteSettings = DEFAULT_SETTINGS
    workers: int | None = 1
    advance: Callable[[float], None] | None = None
    keep: Callable[[int, Arrays], None] | None = None

    @property
    def steps(self) -> int:
        """Of one fold."""
        return self.protocol.draws * (len(self.methods) + bool(self.contenders)) + len(self.recommenders)

    def __call__(self, fold: Fold) -> Arrays:
        models = self.models_of(fold)
        is_niche = least_mainstream(fold)
        totals = FoldTotals()
        flows = FlowRounds(fold, models, self.protocol, min(usual_blocks(fold), self.protocol.draws))
        has_groups = any(method.asker.is_one_of(*GROUP_ASKERS) for method in self.methods)

        def hand_in(tuned: dict[str, Any]) -> Arrays:
            groups = np.array([models.independent_groups.groups] if has_groups else [], np.int64)
            arrays = totals.arrays() | flows.arrays() | {"groups": groups, "tuned": np.array(json.dumps(tuned))}
            if self.keep is not None:
                self.keep(fold.number, arrays)
            return arrays

        for draw in range(self.protocol.draws):
            is_scoring = self.protocol.scoring_items(fold, draw, reserved_items(self.methods, models.catalogue))
            rounds = {}
            for study, (rules, methods) in self._studies(fold, draw, is_scoring).items():
                rounds[study] = ScoringRound(models, fold.test.matrix, is_scoring, rules, self.workers)
                for method in methods:
                    measures = _with_diversity(rounds[study].run(method), is_niche, int(is_scoring.sum()))
                    if study == QUESTIONS:
                        self._report_step()
                        if method is self.methods[0]:
                            totals.add(study, NOTHING, {name: values[:, :1] for name, values in measures.items()})
                    totals.add(study, method.name, measures)
            if self.contenders:
                flows.play(draw, is_scoring, [_with_list_of(rounds[QUESTIONS], one) for one in self.contenders])
                self._report_step()
            hand_in({})

        settings = {}
        for recommender in self.recommenders:
            for draw in range(HISTORY_DRAWS):
                measures = self._known_histories(models, fold, recommender, draw)
                totals.add(HISTORIES, recommender.name, _with_diversity(measures, is_niche, fold.train.items))
            settings[recommender.name] = [tuned.settings for tuned in models.recommender(recommender)]
            self._report_step()
        return hand_in(settings)

    def models_of(self, fold: Fold) -> FoldModels:
        """What the fold's training users give."""
        catalogue = self.catalogue.select(fold.items)
        return FoldModels(fold.train, catalogue, self.questions, self.groups, self.protocol.seed, self.settings)

    def _studies(self, fold: Fold, draw: int, is_scoring: Flags) -> dict[str, tuple[Rules, list[Pairing]]]:
        studies = {QUESTIONS: (Rules(self.budget), self.methods)}
        if not self.screens:
            return studies
        on_screens = [method for method in self.methods if method.name in ("best-list", "taste")]
        studies[SCREENS] = Rules(SCREEN_TURNS, SCREEN_SIZE), on_screens

        rng = self.protocol.generator(FAVOURITES_STREAM, fold, draw)
        favourites = draw_favourites(fold.test.matrix, ~is_scoring, self.questions.liked_from, rng)
        # A linear model knows only the items of its list, so it can make nothing of a favourite.
        after_favourites = [method for method in on_screens if not method.recommender.is_one_of("linear")]
        studies[AFTER_FAVOURITES] = Rules(SCREEN_TURNS, SCREEN_SIZE, favourites), after_favourites
        return studies

    def _known_histories(self, models: FoldModels, fold: Fold, recommender: Part, draw: int) -> Measures:
        """The `ndcg` [users, cases] and the `lists` [users, cases, places], which hold -1 for a user without one."""
        rng = self.protocol.generator(HISTORIES_STREAM, fold, draw)
        ndcg = np.full((fold.test.users, len(CASES)), np.nan)
        lists = []
        for column, (case, tuned) in enumerate(zip(CASES, models.recommender(recommender), strict=True)):
            histories = draw_histories(fold.test.matrix, case, self.questions.liked_from, rng)
            (best,) = best_unknown(tuned.scorer, histories.told)
            ndcg[histories.users, column] = histories.ndcg(best)
            lists.append(np.full((fold.test.users, best.shape[1]), -1))
            lists[-1][histories.users] = best
        return {"ndcg": ndcg, "lists": np.stack(lists, axis=1)}

    def _report_step(self) -> None:
        if self.advance is not None:
            self.advance(1)


def reserved_items(methods: list[Pairing], catalogue: Catalogue) -> Ints:
    """The positions of the items on the user's own lists. They must stay askable, so no method is scored on them."""
    reserved = [np.zeros(0, np.int64)]
    for method in methods:
        if isinstance(method.asker.own, tuple):
            reserved.append(catalogue.known(method.asker.own))
            if not reserved[-1].size:
                raise InputError(f"the training users of a fold have rated no item of {method.asker.name}")
    return np.unique(np.concatenate(reserved))


def least_mainstream(fold: Fold) -> Flags:
    """[test users] the quarter whose items are rated by the fewest training users, in the geometric mean."""
    log_counts = np.log(np.bincount(fold.train.matrix.indices, minlength=fold.train.items).clip(min=1))
    test = fold.test.matrix
    mainstream: Floats = with_values(test, log_counts[test.indices]).sum(1) / np.diff(test.indptr)
    return np.asarray(mainstream <= np.quantile(mainstream, NICHE_SHARE))


def _with_list_of(questions: ScoringRound, contender: Contender) -> Contender:
    """`tuned-list` takes seconds to make, so as a rival it asks the list that it has made for the round's questions."""
    if not contender.asker.is_one_of("tuned-list"):
        return contender
    ids = questions.models.catalogue.ids[questions.ask(contender.asker).items[0]]
    return contender._replace(asker=Part(contender.asker.name, tuple(ids)))


def _with_diversity(measures: Measures, is_niche: Flags, items: int) -> Measures:
    """`measures` with the NDCG of the niche users, and with the `lists` replaced by the share of `items` on any."""
    measures = dict(measures)
    lists = measures.pop("lists")
    distinct = np.array([np.count_nonzero(np.bincount(column[column >= 0])) for column in lists.swapaxes(0, 1)])
    measures["coverage"] = np.where(lists[..., 0] >= 0, distinct / items, np.nan)
    measures["niche"] = np.where(is_niche[:, None], measures["ndcg"], np.nan)
    return measures
