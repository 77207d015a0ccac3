"""Run a backtest: in every fold and split of the items, each method interviews the same test users."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.experiments.backtest import linear
from coldstart_gym.experiments.backtest.findings import NOTHING, Curves, Findings
from coldstart_gym.experiments.backtest.methods import METHODS, OURS, Workshop
from coldstart_gym.experiments.backtest.protocol import SCORING_SHARE, Fold, Protocol
from coldstart_gym.experiments.backtest.scoring import Scorer
from coldstart_gym.experiments.backtest.training import Training
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.groups import GroupResult
from coldstart_gym.experiments.reporting import report
from coldstart_gym.fitting.groups.assignment import assign_groups
from coldstart_gym.fitting.groups.validators import filled
from coldstart_gym.fitting.pipeline import fit_in_detail
from coldstart_gym.fitting.tastes import add_tastes
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of
from coldstart_gym.models.groups.replayed import ReplayedGroupUsers
from coldstart_gym.users.replayed import ReplayedUsers

MAX_BUDGET = 100


class Round(NamedTuple):
    """One method's interviews of the test `users` (rows of the whole file), in one split of one fold."""

    method: str
    users: Ints
    model: UserModel
    result: GroupResult
    believes: bool
    dense: bool


def run_backtest(
    ratings: Any,
    protocol: Protocol | None = None,
    *,
    budget: int = 25,
    groups: int | None = None,
    methods: Iterable[str] = METHODS,
    workers: int | None = None,
    progress: bool = False,
) -> Findings:
    """Compare ways to interview new users, on held-out users of `ratings`.

    Args:
        ratings: anything that `read_ratings` takes.
        protocol: by default, five folds and four splits of the items.
        budget: the most questions to ask. A catalogue too small for that gets fewer.
        groups: as in `fit`.
        methods: names from `METHODS`. `most-rated` always runs: before its first question, it is "no questions".
    """
    settings, budget = protocol or Protocol(), whole_number("budget", budget, 1, MAX_BUDGET)
    wanted = {"most-rated", *(one_of("a method", name, METHODS) for name in methods)}
    names, data = [name for name in METHODS if name in wanted], read_ratings(ratings, times=settings.split == "time")
    folds = list(settings.divide(data))
    budget = min(budget, *(len(fold.items) - round(SCORING_SHARE * len(fold.items)) for fold in folds))
    tested = np.unique(np.concatenate([fold.users for fold in folds]))
    curves = {name: Curves(len(tested), budget) for name in (NOTHING, *names)}
    dense, group_counts = True, set()
    with report.progress("backtest", len(folds) * settings.item_splits * len(names), show=progress) as advance:
        for done in (done for fold in folds for done in rounds(fold, settings, names, budget, groups, workers)):
            rows = np.searchsorted(tested, done.users)
            measured = {name: done.result.measures[name] for name in ("ndcg", "top5", "squared_error", "answered")}
            claims = {"claimed": done.result.confidence, "accuracy": done.result.correct} if done.believes else {}
            curves[done.method].add(rows, measured | claims)
            if done.method == "most-rated":
                curves[NOTHING].add(rows, {name: values[:, :1] for name, values in measured.items()})
            dense &= done.dense
            group_counts.add(group_model_of(done.model).groups)
            advance(1)
    questionnaire = _questionnaire(data, settings, budget, liked_from := done.model.questions.liked_from)
    return Findings(curves, settings, budget, data.chosen, dense, liked_from, sorted(group_counts), questionnaire)


def rounds(
    fold: Fold, protocol: Protocol, methods: list[str], budget: int, groups: int | None, workers: int | None = None
) -> Iterator[Round]:
    """Fit once, and evaluate every method in every split of the fold's items."""
    fit = fit_in_detail(fold.train, groups, protocol.seed, independent=True)
    independent = group_model_of(fit.model)
    fitted = add_tastes(independent, fold.train, fit.labels, seed=protocol.seed) if {*methods} & {*OURS} else fit.model
    true_groups = assign_groups(fit.model, fold.test)
    known = true_groups >= 0
    if not known.any():
        raise InputError("no test user has rated any item that the training users rated, so there is nothing to score")
    matrix = fold.test.matrix[known]
    for split in range(protocol.item_splits):
        shop = Workshop(independent, fitted, fold.train.matrix, protocol.scoring_items(fold, split), budget)
        truth = filled(matrix[:, shop.scoring])
        for name in methods:
            agent, recommend, believes = METHODS[name](shop)
            users = ReplayedGroupUsers(ReplayedUsers(agent.model, matrix), true_groups[known], fit.model.groups)
            task = Scorer(agent.model, recommend, truth)
            results = evaluate(agent.model, {name: agent}, budget, users, protocol.seed, task=task, workers=workers)
            yield Round(name, fold.users[known], agent.model, results[name], believes, shop.data.dense)


def _questionnaire(data: Ratings, protocol: Protocol, budget: int, liked_from: float) -> list[Any]:
    """The ids of the best fixed list, learnt from all users for all items."""
    train = protocol.training(data, protocol.users(data))[0]
    items = np.arange(train.items)
    return list(train.item_ids[linear.best_list(Training.of(train.matrix, items, items, liked_from), budget)])
