"""`choose_flow`: replays more and more users until it is clear which flow to serve."""

from collections.abc import Callable, Mapping
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.experiments.backtest.contenders import (
    QUESTIONS,
    Contender,
    flows_within,
    longest_effort,
    rivals_within,
)
from coldstart_gym.experiments.backtest.decision import Decision
from coldstart_gym.experiments.backtest.flow_rounds import FlowRounds, usual_blocks
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.histories import FAVOURITES
from coldstart_gym.experiments.backtest.inputs import MAX_BUDGET, Inputs
from coldstart_gym.experiments.backtest.interruption import FinishedRounds, Interrupted
from coldstart_gym.experiments.backtest.methods import Part
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.verdict import FlowFigures
from coldstart_gym.experiments.evaluation.shards import Arrays, Runner
from coldstart_gym.experiments.reporting import report
from coldstart_gym.models.tastes.settings import TasteSettings

QUICK_PROTOCOL = Protocol(folds=3, item_splits=2)
FIRST_LOOK = 4  # rounds: fewer say too little about the luck of the scoring items
QUICK_EASE_SIZE = 1500  # users or items, up to which tuning EASE takes about a second


class Round(NamedTuple):
    """One draw of the scoring items in a fold."""

    fold: FlowRounds
    draw: int


def choose_flow(
    ratings: Any,
    protocol: Protocol | None = None,
    *,
    budget: int = QUESTIONS,
    settings: TasteSettings | Mapping[str, Any] | None = None,
    items: Any = None,
    embeddings: Any = None,
    encoding: str = "utf-8",
    workers: int | None = None,
    progress: bool = False,
) -> Decision:
    """Compare the flows of `coldstart serve` with simple rivals, on held-out users, until the verdict is clear.

    Args:
        ratings: anything that `read_ratings` takes.
        protocol: by default, three folds. Each user is tested once, in one of `item_splits` or more rounds of their
            fold. `test_users` limits all folds together.
        budget: how many single questions the flow `questions` asks.
        settings, items, embeddings, encoding: as in `fit`.
        workers: how many folds may run at once. The figures do not depend on it.

    Raises:
        Interrupted: after Ctrl-C, if a round had finished. Its `result` is the `Decision` so far.
    """
    protocol = protocol or QUICK_PROTOCOL
    budget = whole_number("budget", budget, 1, MAX_BUDGET)
    runner = Runner(workers)
    inputs = Inputs.read(ratings, protocol, TasteSettings.of(settings), items, embeddings, encoding)
    rounds = _planned_rounds(inputs)
    most = longest_effort(budget, min(int((~protocol.scoring_items(fold.fold, 0)).sum()) for fold, _ in rounds))
    baseline = "ease" if min(rounds[0].fold.fold.train.matrix.shape) <= QUICK_EASE_SIZE else "item-knn"
    contenders = flows_within(most) + rivals_within(most, [Part(baseline)])
    looks = planned_looks(len(rounds))
    questionnaire = inputs.questionnaire(most.questions)
    finished = FinishedRounds()

    def figures_so_far() -> FlowFigures | None:
        return FlowFigures.of(finished.folds(), contenders, inputs.dense, len(looks))

    with report.progress("backtest", len(rounds), show=progress) as advance:

        def sample() -> None:
            for start, end in pairwise([0, *looks]):
                by_fold = [list(group) for _, group in groupby(rounds[start:end], lambda one: one.fold)]
                runner.map(lambda some: _play(some, contenders, finished, advance), by_fold)
                if (figures := figures_so_far()) and not figures.unsettled:
                    return

        finished.wait_for(sample)

    figures = figures_so_far()
    if figures is None:
        if finished.was_interrupted:
            raise KeyboardInterrupt
        raise InputError("too few test users like any of the items that were set aside: bring more ratings")
    decision = Decision(figures, protocol, questionnaire, inputs.titles, finished.was_interrupted)
    if finished.was_interrupted:
        raise Interrupted(decision)
    return decision


def planned_looks(rounds: int) -> list[int]:
    """After how many rounds the verdict is looked at: 4, 8, 16 and so on, and at the end."""
    looks = []
    look = FIRST_LOOK
    while look < rounds:
        looks.append(look)
        look *= 2
    return [*looks, rounds]


def _planned_rounds(inputs: Inputs) -> list[Round]:
    """One fold after another, until they hold the protocol's `test_users`. A fold is fitted when it is first played."""
    protocol = inputs.protocol
    rounds = []
    users = 0
    for fold in inputs.folds():
        catalogue = inputs.catalogue.select(fold.items)
        models = FoldModels(fold.train, catalogue, inputs.questions, None, protocol.seed, inputs.settings, [FAVOURITES])
        played = FlowRounds(fold, models, protocol, max(usual_blocks(fold), protocol.draws))
        for draw in range(played.blocks):
            rounds.append(Round(played, draw))
            users += len(played.block(draw))
            if users >= protocol.test_users:
                return rounds
    return rounds


def _play(
    rounds: list[Round], contenders: list[Contender], finished: FinishedRounds, advance: Callable[[float], None]
) -> Arrays:
    """Play some rounds of one fold. Their figures go to `finished`."""
    for played, draw in rounds:
        played.play(draw, played.protocol.scoring_items(played.fold, draw), contenders)
        finished.keep(played.fold.number, played.arrays())
        advance(1)
    return {}
