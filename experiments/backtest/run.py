"""`run_backtest`: checks what was asked for, runs the folds side by side, and gathers the findings."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.recommend.fixed_lists import USUAL_LENGTH, BestList
from coldstart_gym.agents.recommend.tuned_list import TunedList
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.backtest.curves import join_folds
from coldstart_gym.experiments.backtest.findings import Findings
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.folds import SCREEN_SIZE, SCREEN_TURNS, FoldJob, reserved_items
from coldstart_gym.experiments.backtest.histories import FAVOURITES
from coldstart_gym.experiments.backtest.methods import Pairing, history_recommenders, pairings_of
from coldstart_gym.experiments.backtest.protocol import NO_ITEMS, Protocol
from coldstart_gym.experiments.backtest.recommenders.models import PlainModel
from coldstart_gym.experiments.evaluation.shards import Runner
from coldstart_gym.experiments.reporting import report
from coldstart_gym.fitting.groups.estimates import rating_levels
from coldstart_gym.fitting.pipeline import MAX_GROUPS
from coldstart_gym.fitting.side_inputs import SideInputs
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import Questions, changed_questions, make_questions

MAX_BUDGET = 100


def run_backtest(
    ratings: Any,
    protocol: Protocol | None = None,
    *,
    budget: int = 25,
    groups: int | None = None,
    settings: TasteSettings | Mapping[str, Any] | None = None,
    methods: Iterable[Any] | None = None,
    recommenders: Iterable[Any] | None = None,
    screens: bool | None = None,
    items: Any = None,
    embeddings: Any = None,
    encoding: str = "utf-8",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Findings:
    """Compare ways to interview new users and to recommend to them, on held-out users of `ratings`.

    Args:
        ratings: anything that `read_ratings` takes.
        protocol: by default, five folds and four splits of the items.
        budget: the most questions to ask. A catalogue too small for that gets fewer.
        methods: each a `Method`, its asker alone, or the text `"asker+recommender"`. By default, `METHODS`.
        recommenders: those to try on known histories, each as in `Method`. By default all, or if `methods` are
            given, the ones that they use.
        screens: whether `taste` and `best-list` also show screens of tiles. By default, unless `methods` are given.
        groups, settings, items, embeddings, encoding: as in `fit`.
        workers, scheduler: as in `Runner`. Each fold is a shard.
    """
    protocol = protocol or Protocol()
    budget = whole_number("budget", budget, 1, MAX_BUDGET)
    if groups is not None:
        groups = whole_number("groups", groups, 1, MAX_GROUPS)
    settings = TasteSettings.of(settings)
    pairings = pairings_of(methods, encoding)
    on_histories = history_recommenders(recommenders, pairings, use_all=methods is None)
    reading = ReadingOptions(encoding=encoding)
    side = SideInputs.read(
        ratings, items=items, embeddings=embeddings, labels=None, contexts=None, askable=None, reading=reading
    )
    data = read_ratings(ratings, times=protocol.split == "time", encoding=encoding)
    rated, catalogue = side.catalogues_of(data, report=lambda _: None)
    _check_lists(pairings, rated)
    if len(catalogue) > len(rated):
        data = data.align_items(catalogue.ids)
    listed = NO_ITEMS if side.items is None else catalogue.known(side.items.ids)
    questions = questions_of(data)
    if not data.chosen:
        data = replace(data, scale=questions.scale)  # so that every fold has the same idea of liking

    folds = list(protocol.divide(data, listed[catalogue.published[listed]]))
    askable = min(
        int((~protocol.scoring_items(fold, 0, reserved_items(pairings, Catalogue(fold.train.item_ids)))).sum())
        for fold in folds
    )
    wants_screens = methods is None if screens is None else screens
    job = FoldJob(
        protocol,
        catalogue,
        questions,
        pairings,
        on_histories,
        budget=min(budget, askable),
        screens=wants_screens and askable >= SCREEN_TURNS * SCREEN_SIZE + FAVOURITES.size,
        groups=groups,
        settings=settings,
        workers=workers if len(folds) == 1 else 1,
    )
    with (
        Runner(_threads_for(len(folds)) if workers is None else workers, scheduler=scheduler) as runner,
        report.progress("backtest", len(folds) * job.steps, show=progress) as advance,
    ):
        if scheduler is None:
            shards = runner.map(replace(job, advance=advance), folds)
        else:
            shards = runner.map(job, folds, done=lambda _: advance(job.steps))

    everybody, kept = protocol.training(data, protocol.users(data))
    models = FoldModels(everybody, catalogue.select(kept), questions, groups, protocol.seed, settings)
    training = _training_set_of_all(models)
    findings = Findings(
        studies=join_folds(shards),
        methods=pairings,
        protocol=protocol,
        budget=job.budget,
        chosen=data.chosen,
        dense=training.dense,
        liked_from=questions.liked_from,
        groups=sorted({int(count) for shard in shards for count in shard["groups"]}),
        tuned=[json.loads(shard["tuned"].item()) for shard in shards],
        questionnaire=[],
        titles=_titles_by_id(catalogue),
    )
    with one_blas_thread():
        if findings.best_fixed_list(min(USUAL_LENGTH, job.budget)).startswith("tuned-list"):
            best: BestList = TunedList(models.tastes.replace(askable=training.targets), job.budget, ratings=training)
        else:
            best = BestList(PlainModel(training.catalogue, training.questions), job.budget, ratings=training)
    return replace(findings, questionnaire=training.catalogue.ids[best.items].tolist())


def questions_of(data: Ratings) -> Questions:
    """About every item, with the kind of answer that `fit` would choose."""
    items = np.arange(data.items)
    if data.chosen:
        return make_questions("chosen", items, (0, 1))
    scale = data.scale or (float(data.matrix.data.min()), float(data.matrix.data.max()))
    levels = rating_levels(data.matrix.data, scale)
    if levels is None:
        return make_questions("ratings", items, scale, unseen=True, liked_from=data.liked_from)
    scale = (levels[0], levels[-1])
    return make_questions("stars", items, scale, levels=levels, unseen=True, liked_from=data.liked_from)


def _threads_for(folds: int) -> int:
    """Enough that no core idles at the end: on two cores, five folds run as three and two, not as two, two and one."""
    return math.ceil(folds / max(folds // int(joblib.cpu_count()), 1))


def _check_lists(pairings: list[Pairing], catalogue: Catalogue) -> None:
    for name, own in (pairing.asker for pairing in pairings):
        if not isinstance(own, tuple):
            continue
        for item in own:
            if not len(catalogue.known([item])):
                raise InputError(f"{name} lists {item!r}, which nobody has rated: use ids such as {catalogue.ids[0]!r}")
        if not own or len(np.unique(catalogue.known(own))) < len(own):
            raise InputError(f"{name} must list one item or more, each once")


def _training_set_of_all(models: FoldModels) -> TrainingSet:
    """The users of `models`, with every item both askable and a target."""
    items = np.arange(models.train.items)
    questions = changed_questions(models.questions, {"askable": items})
    return TrainingSet(models.catalogue, questions, models.train.matrix, items)


def _titles_by_id(catalogue: Catalogue) -> dict[str, str]:
    return {} if catalogue.titles is None else dict(zip(map(str, catalogue.ids), catalogue.titles, strict=True))
