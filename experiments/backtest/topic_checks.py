"""What two screens gain with topics and without, on held-out users.

    python -m coldstart_gym.experiments.backtest.topic_checks toys
    python -m coldstart_gym.experiments.backtest.topic_checks ratings.csv --items movies.csv

The folds and the scoring items are the backtest's. Every user goes through an `Interview`, and taps a topic by the rule
in `users/taps.py`, from which the scoring items are kept.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.agents.recommend.topic_screens import Tiles, forward_selection, target_weights
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.catalogue import Catalogue, ItemId
from coldstart_gym.data.datasets.sparse_sets import SPARSE_SETS, load_sparse_set
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.experiments.backtest.curves import Sample
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.folds import SCREEN_SIZE, SCREEN_TURNS
from coldstart_gym.experiments.backtest.item_checks import read_rated_catalogue
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.run import questions_of
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.fitting.topics import add_topics
from coldstart_gym.fitting.topics.pipeline import likes_in
from coldstart_gym.metrics import ndcg_of_hits, ranking
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.users.taps import LEAST_LIFT, topic_shares, topic_taps

MOVED_SHARE = 0.25  # of the taps on topics, in the test of careless users
ITEMS = "items"
TOPICS = "items and topics"
MOVED = "the same, a quarter of the taps on topics moved"
FIXED_TARGETS = (64, 256, 4096)  # fixed screens are tried for each, and the best on the test users is reported

# From an interview and the number of its turn to a screen.
Asker = Callable[[Interview, int], list[ItemId]]
Screen = tuple[tuple[ItemId, ...], tuple[ItemId, ...]]  # what was shown, and what was tapped


class Outcome(NamedTuple):
    """Each user's `gains` in NDCG@10 and number of `taps`, and the processor time that each screen took to choose."""

    gains: Floats
    taps: Floats
    seconds: list[float]


class TopicRound:
    """One draw of the scoring items, for a `model` with topics that was fitted to `train`.

    Args:
        train, test: ratings [users, I].
        lift: as for `topic_taps`.
    """

    def __init__(
        self, model: TasteModel, train: csr_array, test: csr_array, is_scoring: Flags, lift: float = LEAST_LIFT
    ) -> None:
        self.scoring = np.flatnonzero(is_scoring)
        self.model = model.replace(askable=np.setdiff1d(model.askable, self.scoring))
        self.agent = Taste(self.model, SCREEN_TURNS).aimed_at(self.scoring)
        likes = likes_in(test, model.questions, model.items)
        self.is_judged = likes[:, is_scoring].sum(axis=1) > 0
        likes = likes[self.is_judged]
        self._relevant = likes[:, is_scoring].toarray() > 0
        topics = list(self.model.topics.values())
        members = self.model.topics.members
        shares = topic_shares(likes_in(train, model.questions, model.items), members, ~is_scoring)
        taps = topic_taps(likes, members, shares, ~is_scoring, lift)
        self._tappable = [
            {*model.item_ids[items], *(topics[number].id for number in np.flatnonzero(own))}
            for items, own in zip(np.split(likes.indices, likes.indptr[1:-1]), taps, strict=True)
        ]

    def replay(self, ask: Asker, rng: np.random.Generator | None = None) -> Outcome:
        """Interview every user who likes a scoring item. With `rng`, some taps on topics land on others."""
        # Many users give the same answers, and share the work.
        screens: dict[tuple[Screen, ...], list[ItemId]] = {}
        lists: dict[tuple[Screen, ...], Any] = {(): self._best(())}
        histories = []
        seconds = []
        for tappable in self._tappable:
            history: tuple[Screen, ...] = ()
            for turn in range(SCREEN_TURNS):
                if history not in screens:
                    interview = self._interview(history)
                    start = time.process_time()
                    screens[history] = ask(interview, turn)
                    seconds.append(time.process_time() - start)
                history += ((tuple(screens[history]), self._tapped(screens[history], tappable, rng)),)
            if history not in lists:
                lists[history] = self._best(history)
            histories.append(history)
        taps = np.array([sum(len(tapped) for _, tapped in history) for history in histories], np.float64)
        gains = self._ndcg([lists[history] for history in histories]) - self._ndcg([lists[()]] * len(histories))
        return Outcome(gains, taps, seconds)

    def fixed_screens(self, targets: int) -> Asker:
        """The same topics for everybody: those that tell most about so many of the best-known scoring items."""
        reader = self.model.beliefs(1).topic_reader
        assert reader is not None
        likes = reader.parameters.like_probabilities
        aimed = self.scoring[np.argsort(-likes[self.scoring], kind="stable")[:targets]]
        with_targets = reader.parameters.with_items(aimed).T * target_weights(
            likes[aimed], likes[aimed], self.model.tastes.settings.target_likes
        )
        covariances = reader.parameters.covariances.copy()
        tiles = Tiles(np.ascontiguousarray(with_targets), covariances, reader.noise, np.full((0, 1), -1))
        numbers = forward_selection(tiles, min(SCREEN_TURNS * SCREEN_SIZE, len(covariances)))
        ids: list[ItemId] = [self.model.topics.numbered(number).id for number in numbers.tolist()]
        return lambda _, turn: ids[turn * SCREEN_SIZE : (turn + 1) * SCREEN_SIZE]

    def _tapped(
        self, shown: list[ItemId], tappable: set[ItemId], rng: np.random.Generator | None
    ) -> tuple[ItemId, ...]:
        tapped = tappable.intersection(shown)
        if rng is not None:
            topics = [tile for tile in shown if tile in self.model.topics]
            for topic in [topic for topic in topics if topic in tapped]:
                others = [other for other in topics if other not in tapped]
                if others and rng.random() < MOVED_SHARE:
                    tapped = tapped - {topic} | {others[rng.integers(len(others))]}
        return tuple(tile for tile in shown if tile in tapped)

    def _interview(self, history: tuple[Screen, ...]) -> Interview:
        interview = Interview(self.agent)
        for shown, tapped in history:
            if shown:
                interview.answer_many(shown, tapped)
        return interview

    def _best(self, history: tuple[Screen, ...]) -> Any:
        return ranking(self._interview(history).beliefs.scores(self.scoring))[0]

    def _ndcg(self, lists: list[Any]) -> Floats:
        hits = np.take_along_axis(self._relevant, np.array(lists), axis=1)
        return ndcg_of_hits(hits, self._relevant.sum(axis=1))


def measure_topics(
    data: Ratings, catalogue: Catalogue, protocol: Protocol, first_fold: int = 0, lift: float = LEAST_LIFT
) -> tuple[dict[str, Sample], dict[str, list[str]]]:
    """Each method's gain, and what else is worth printing about it. The folds before `first_fold` are left out."""
    by_user: dict[str, list[Floats]] = defaultdict(list)
    by_round: dict[str, list[float]] = defaultdict(list)
    silent: dict[str, list[float]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    for fold in islice(protocol.divide(data), first_fold, None):
        tastes = FoldModels(fold.train, catalogue.select(fold.items), questions_of(data), None, protocol.seed).tastes
        model = add_topics(tastes, fold.train.matrix, seed=protocol.seed)
        if not model.topics:
            raise InputError("these ratings give no topics: they need more users, or an item file with labels")
        gains: dict[str, Floats] = {}
        for draw in range(protocol.draws):
            this = TopicRound(model, fold.train.matrix, fold.test.matrix, protocol.scoring_items(fold, draw), lift)
            askers: dict[str, Asker] = {ITEMS: _items_alone, TOPICS: _with_topics, MOVED: _with_topics}
            askers |= {f"fixed topics for {targets} items": this.fixed_screens(targets) for targets in FIXED_TARGETS}
            for name, ask in askers.items():
                rng = np.random.default_rng([protocol.seed, fold.number, draw]) if name == MOVED else None
                outcome = this.replay(ask, rng)
                gains.setdefault(name, np.full((protocol.draws, fold.test.users), np.nan))[draw, this.is_judged] = (
                    outcome.gains
                )
                by_round[name].append(outcome.gains.mean())
                silent[name].append(np.mean(outcome.taps == 0))
                seconds[name] += outcome.seconds
        for name, by_draw in gains.items():
            by_user[name].append(np.ma.masked_invalid(by_draw).mean(axis=0).filled(np.nan))
    samples = {name: Sample(np.concatenate(by_user[name]), np.array(by_round[name])) for name in by_user}
    remarks = {name: [f"{np.mean(silent[name]):.0%}", f"{np.median(seconds[name]) * 1000:.2f}"] for name in samples}
    return samples, remarks


def _items_alone(interview: Interview, turn: int) -> list[ItemId]:
    return interview.ask_many(SCREEN_SIZE)


def _with_topics(interview: Interview, turn: int) -> list[ItemId]:
    return interview.ask_many(SCREEN_SIZE, topics=True)


def main(
    ratings: Annotated[str, typer.Argument(help=f"A ratings file, or one of {', '.join(SPARSE_SETS)}.")],
    items: Path | None = None,
    seed: int = 0,
    item_splits: int = 2,
    test_users: int = 1000,
    first_fold: Annotated[int, typer.Option(help="The defaults were chosen on fold 0 of seed 0.")] = 1,
    lift: Annotated[float, typer.Option(help="With 0, one liked item is enough for a tap on a topic.")] = LEAST_LIFT,
) -> None:
    """Print what two screens gain with items alone, with topics, and with fixed screens of topics."""
    data, catalogue = load_sparse_set(ratings) if ratings in SPARSE_SETS else read_rated_catalogue(Path(ratings), items)
    protocol = Protocol(seed=seed, item_splits=item_splits, test_users=test_users)
    samples, remarks = measure_topics(data, catalogue, protocol, first_fold, lift)
    best_fixed = max(samples.keys() - {ITEMS, TOPICS, MOVED}, key=lambda name: samples[name].mean)
    rows = [
        (
            name,
            f"{samples[name].estimate():+.4f}",
            f"{samples[name].mean / samples[ITEMS].mean:.2f}",
            f"{(samples[TOPICS] - samples[name]).estimate():+.4f}",
            *remarks[name],
        )
        for name in (ITEMS, TOPICS, MOVED, best_fixed)
    ]
    print_table(
        ["screens", "gain in NDCG@10", "times items", "lead of items and topics", "tap nothing", "ms a screen"],
        rows,
        title=f"{ratings}: {samples[ITEMS].users:,} users, {len(samples[ITEMS].by_round)} rounds, seed {seed}",
    )


if __name__ == "__main__":
    typer.run(main)
