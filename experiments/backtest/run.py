"""`run_backtest`, the full study: checks what was asked for, runs the folds side by side, and gathers the findings."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.recommend.fixed_lists import USUAL_LENGTH
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.experiments.backtest.contenders import (
    QUESTIONS,
    Contender,
    flows_within,
    longest_effort,
    rivals_within,
)
from coldstart_gym.experiments.backtest.curves import join_folds
from coldstart_gym.experiments.backtest.findings import Findings
from coldstart_gym.experiments.backtest.folds import SCREEN_SIZE, SCREEN_TURNS, FoldJob, reserved_items
from coldstart_gym.experiments.backtest.histories import FAVOURITES
from coldstart_gym.experiments.backtest.inputs import MAX_BUDGET, Inputs
from coldstart_gym.experiments.backtest.interruption import FinishedRounds, Interrupted
from coldstart_gym.experiments.backtest.methods import Pairing, Part, history_recommenders, pairings_of
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.verdict import FlowFigures
from coldstart_gym.experiments.evaluation.shards import Runner
from coldstart_gym.experiments.reporting import report
from coldstart_gym.fitting.pipeline import MAX_GROUPS
from coldstart_gym.models.tastes.settings import TasteSettings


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
        screens: whether `taste` and `best-list` also show screens of tiles, and the flows of `choose_flow` are
            compared. By default, unless `methods` are given.
        groups, settings, items, embeddings, encoding: as in `fit`.
        workers, scheduler: as in `Runner`. Each fold is a shard.

    Raises:
        Interrupted: after Ctrl-C, if a round had finished. Its `result` is the `Findings` so far.
    """
    protocol = protocol or Protocol()
    budget = whole_number("budget", budget, 1, MAX_BUDGET)
    if groups is not None:
        groups = whole_number("groups", groups, 1, MAX_GROUPS)
    settings = TasteSettings.of(settings)
    pairings = pairings_of(methods, encoding)
    on_histories = history_recommenders(recommenders, pairings, use_all=methods is None)
    inputs = Inputs.read(ratings, protocol, settings, items, embeddings, encoding)
    _check_lists(pairings, inputs.rated)
    folds = list(inputs.folds())
    askable = min(
        int((~protocol.scoring_items(fold, 0, reserved_items(pairings, Catalogue(fold.train.item_ids)))).sum())
        for fold in folds
    )
    wants_screens = methods is None if screens is None else screens
    job = FoldJob(
        protocol,
        inputs.catalogue,
        inputs.questions,
        pairings,
        on_histories,
        budget=min(budget, askable),
        screens=wants_screens and askable >= SCREEN_TURNS * SCREEN_SIZE + FAVOURITES.size,
        contenders=_contenders(min(budget, QUESTIONS), askable, pairings, on_histories) if wants_screens else (),
        groups=groups,
        settings=settings,
        workers=workers if len(folds) == 1 else 1,
    )
    questionnaire = inputs.questionnaire(job.budget)
    finished = FinishedRounds()
    with (
        Runner(_threads_for(len(folds)) if workers is None else workers, scheduler=scheduler) as runner,
        report.progress("backtest", len(folds) * job.steps, show=progress) as advance,
    ):

        def run_folds() -> None:
            if scheduler is None:
                runner.map(replace(job, advance=advance, keep=finished.keep), folds)
                return
            for number, arrays in runner.as_finished(job, dict(enumerate(folds))):
                finished.keep(number, arrays)
                advance(job.steps)

        finished.wait_for(run_folds)

    if not finished.folds():
        raise KeyboardInterrupt
    findings = _findings_of(finished, job, inputs, questionnaire)
    if finished.was_interrupted:
        raise Interrupted(findings)
    if findings.best_fixed_list(min(USUAL_LENGTH, job.budget)).startswith("tuned-list"):

        def tune_list() -> None:
            """Until this is done, the findings hold `best-list`'s questions."""
            questionnaire[:] = inputs.questionnaire(job.budget, tuned=True)

        finished.wait_for(tune_list)
        if finished.was_interrupted:
            raise Interrupted(findings)
    return findings


def _contenders(budget: int, askable: int, pairings: list[Pairing], recommenders: list[Part]) -> list[Contender]:
    """The flows, and their rivals with every baseline and `tuned-list`, where the study has those anyway."""
    most = longest_effort(budget, askable)
    baselines = [part for part in recommenders if part.is_one_of("ease", "item-knn", "als")]
    lists = list({pairing.asker for pairing in pairings if pairing.asker.is_one_of("tuned-list")})
    return flows_within(most) + rivals_within(most, baselines, lists)


def _findings_of(finished: FinishedRounds, job: FoldJob, inputs: Inputs, questionnaire: list[Any]) -> Findings:
    shards = finished.folds()
    return Findings(
        studies=join_folds(shards),
        methods=job.methods,
        protocol=job.protocol,
        budget=job.budget,
        chosen=inputs.ratings.chosen,
        dense=inputs.dense,
        liked_from=job.questions.liked_from,
        groups=sorted({int(count) for shard in shards for count in shard["groups"]}),
        tuned=[json.loads(shard["tuned"].item()) for shard in shards],
        questionnaire=questionnaire,
        titles=inputs.titles,
        flows=FlowFigures.of(shards, job.contenders, inputs.dense),
        interrupted=finished.was_interrupted,
    )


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
