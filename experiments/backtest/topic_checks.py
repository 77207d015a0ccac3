"""How far the gain of topics rests on careful taps, and on choosing the screens for each user.

    python -m coldstart_gym.experiments.backtest.topic_checks toys
    python -m coldstart_gym.experiments.backtest.topic_checks ratings.csv --items movies.csv

Held-out users answer two screens, with the folds and the scoring items of the full study.
"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.datasets.sparse_sets import SPARSE_SETS, load_sparse_set
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.experiments.backtest.curves import FoldTotals, MethodCurves, join_folds
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.folds import SCREEN_SIZE, SCREEN_TURNS, SCREENS
from coldstart_gym.experiments.backtest.inputs import questions_of
from coldstart_gym.experiments.backtest.item_checks import read_rated_catalogue
from coldstart_gym.experiments.backtest.methods import MIXED_SCREENS, TASTE, Pairing
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.replay import RecommendInDetail, Script
from coldstart_gym.experiments.backtest.rounds import Rules, ScoringRound
from coldstart_gym.experiments.backtest.topic_tiles import MixedScreens, TopicTiles
from coldstart_gym.experiments.evaluation.interviews import aliases
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.interfaces import Cohort, Measures
from coldstart_gym.users import ReplayedUsers

MOVED_SHARE = 0.25  # of the taps on topics, in the test of careless users
ITEMS = "items"
TOPICS = "items and topics"
MOVED = "the same, a quarter of the taps on topics moved"
FIXED_TARGETS = (64, 256, 4096)  # fixed screens are tried for each, and the best on the test users is reported


class CarelessUsers(ReplayedUsers):
    """The same users, but some of their taps on topics land on other topics of the screen."""

    def __init__(self, model: TopicTiles, users: ReplayedUsers, seed: int) -> None:
        super().__init__(model, users.matrix)
        self.first_topic = len(model.tastes.questions)
        self.seed = seed

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        answers = super().answer_screen(cohort, questions)
        for user, tiles, taps in zip(cohort, questions, answers, strict=True):
            rng = np.random.default_rng([self.seed, user, *tiles])
            is_topic = tiles >= self.first_topic
            for tapped in np.flatnonzero(is_topic & self.questions.is_liking(taps)):
                others = np.flatnonzero(is_topic & ~self.questions.is_liking(taps))
                if len(others) and rng.random() < MOVED_SHARE:
                    other = rng.choice(others)
                    taps[[tapped, other]] = taps[[other, tapped]]
        return answers


def measure_round(this: ScoringRound) -> dict[str, Measures]:
    """Each method's `ndcg` [users, turns + 1]. For the first two, also whether the user has been `silent` so far."""
    measures = {}
    for name, asker in (ITEMS, TASTE), (TOPICS, MIXED_SCREENS):
        measured = this.run(Pairing(name, asker, TASTE))
        silent = np.where(np.isnan(measured["ndcg"]), np.nan, measured["likes_told"] == 0)
        measures[name] = {"ndcg": measured["ndcg"], "silent": silent}

    tiles, rules = this.tiles, this.rules
    users = this.users(tiles)

    def ndcg_of(agent: Agent, users: ReplayedUsers) -> Measures:
        task = RecommendInDetail(tiles, users, this.scoring, errors=False)
        return {"ndcg": this.evaluate(agent, users, task).measures["score"]}

    mixed = MixedScreens(tiles, Taste(tiles.tastes, rules.questions).aimed_at(this.scoring))
    measures[MOVED] = ndcg_of(mixed, CarelessUsers(tiles, users, this.models.seed))
    numbers = aliases(users.count, this.models.seed, rules.turns, rules.screen, None)
    for targets in FIXED_TARGETS:
        topics = np.resize(tiles.fixed_topics(this.scoring, rules.questions, targets), rules.questions)
        fixed = Script(tiles, np.tile(topics, (users.count, 1)), numbers)
        measures[f"fixed topics for {targets} items"] = ndcg_of(fixed, users)
    return measures


def measure_topics(
    data: Ratings, catalogue: Catalogue, protocol: Protocol, first_fold: int = 0
) -> dict[str, MethodCurves]:
    """The curves of each method. The folds before `first_fold` are left out."""
    folds = []
    for fold in islice(protocol.divide(data), first_fold, None):
        models = FoldModels(fold.train, catalogue.select(fold.items), questions_of(data), None, protocol.seed)
        if not models.tastes_with_topics.topics:
            raise InputError("these ratings give no topics: they need more users, or an item file with labels")
        totals = FoldTotals()
        for draw in range(protocol.draws):
            is_scoring = protocol.scoring_items(fold, draw)
            rules = Rules(SCREEN_TURNS, SCREEN_SIZE)
            this = ScoringRound(models, fold.test.matrix, is_scoring, rules, None, in_detail=False)
            for name, measures in measure_round(this).items():
                totals.add(SCREENS, name, measures)
        folds.append(totals.arrays())
    return join_folds(folds)[SCREENS]


def main(
    ratings: Annotated[str, typer.Argument(help=f"A ratings file, or one of {', '.join(SPARSE_SETS)}.")],
    items: Path | None = None,
    seed: int = 0,
    item_splits: int = 2,
    test_users: int = 1000,
    first_fold: Annotated[int, typer.Option(help="The defaults were chosen on fold 0 of seed 0.")] = 1,
) -> None:
    """Print what two screens gain with items alone, with topics, and with fixed screens of topics."""
    data, catalogue = load_sparse_set(ratings) if ratings in SPARSE_SETS else read_rated_catalogue(Path(ratings), items)
    protocol = Protocol(seed=seed, item_splits=item_splits, test_users=test_users)
    curves = measure_topics(data, catalogue, protocol, first_fold)
    gains = {name: own.at("ndcg", -1) - own.at("ndcg", 0) for name, own in curves.items()}
    best_fixed = max(gains.keys() - {ITEMS, TOPICS, MOVED}, key=lambda name: gains[name].mean)
    rows = [
        (
            name,
            f"{gains[name].estimate():+.4f}",
            f"{gains[name].mean / gains[ITEMS].mean:.2f}",
            f"{(gains[TOPICS] - gains[name]).estimate():+.4f}",
            f"{curves[name].at('silent', -1).mean:.0%}" if name in (ITEMS, TOPICS) else "",
        )
        for name in (ITEMS, TOPICS, MOVED, best_fixed)
    ]
    print_table(
        ["screens", "gain in NDCG@10", "times items", "lead of items and topics", "tap nothing"],
        rows,
        title=f"{ratings}: {gains[ITEMS].users:,} users, {len(gains[ITEMS].by_round)} rounds, seed {seed}",
    )


if __name__ == "__main__":
    typer.run(main)
