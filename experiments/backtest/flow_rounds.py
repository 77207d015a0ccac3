"""Replays every contender on a fold's test users, one block of users and one draw of the scoring items at a time."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.experiments.backtest.contenders import TILES, Contender, Effort
from coldstart_gym.experiments.backtest.curves import FoldTotals
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.histories import FAVOURITES, draw_favourites
from coldstart_gym.experiments.backtest.protocol import FAVOURITES_STREAM, Fold, Protocol
from coldstart_gym.experiments.backtest.rounds import Rules, ScoringRound
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.interfaces import Measures

FLOWS_STUDY = "flows"
USERS_PER_ROUND = 400  # in smaller rounds, making the rivals' lists would take most of the time
EXAMPLE_USERS = 3


class FlowRounds:
    """The rounds of one fold. The test users are dealt into so many `blocks`, which take turns."""

    def __init__(self, fold: Fold, models: FoldModels, protocol: Protocol, blocks: int) -> None:
        self.fold = fold
        self.models = models
        self.protocol = protocol
        self.blocks = blocks
        self._totals = FoldTotals()
        self._examples: list[dict[str, Any]] = []

    def block(self, draw: int) -> Ints:
        """The test users of a round."""
        return np.arange(draw % self.blocks, self.fold.test.users, self.blocks)

    def play(self, draw: int, is_scoring: Flags, contenders: Sequence[Contender]) -> None:
        """Add one round. Users who have rated no scoring item cannot be judged, and are not replayed."""
        users = self.block(draw)
        users = users[np.diff(self.fold.test.matrix[users][:, is_scoring].indptr) > 0]
        if not len(users):
            return
        test = self.fold.test.matrix[users]
        rng = self.protocol.generator(FAVOURITES_STREAM, self.fold, draw)
        favourites = draw_favourites(test, ~is_scoring, self.models.questions.liked_from, rng)
        # Screens with topics are chosen in Python, so more threads would only wait for each other.
        first = ScoringRound(self.models, test, is_scoring, Rules(1), workers=1, in_detail=False)
        rounds: dict[Effort, ScoringRound] = {}
        results: dict[Contender, Measures] = {}
        for contender in sorted(contenders, key=lambda contender: -contender.effort.turns):
            effort = contender.effort
            longer = [measures for other, measures in results.items() if _begins_as(other, contender)]
            if effort not in rounds:
                rounds[effort] = first.with_rules(_rules_of(effort, favourites))
            measures = longer[0] if longer else rounds[effort].run(contender.pairing)
            results[contender] = {name: values[:, : effort.turns + 1] for name, values in measures.items()}

        if not self._examples:
            lists = {one.name: measures["lists"][:, -1] for one, measures in results.items() if one.is_flow}
            self._examples = self._examples_of(test, favourites, lists)
        for contender, measures in results.items():
            del measures["lists"]
            self._totals.add(FLOWS_STUDY, contender.name, _among_all(measures, users, self.fold.test.users))

    def arrays(self) -> Arrays:
        """What the rounds so far have measured, for `join_folds`, and the `examples` as JSON."""
        return self._totals.arrays() | {"examples": np.array(json.dumps(self._examples))}

    def _examples_of(self, test: csr_array, favourites: csr_array, lists: dict[str, Ints]) -> list[dict[str, Any]]:
        """Each flow's list for the first few users, however well it went. Those with enough favourites come first."""
        label = self.models.catalogue.label
        examples = []
        for user in np.argsort(np.diff(favourites.indptr) < FAVOURITES.size, kind="stable")[:EXAMPLE_USERS]:
            ratings = test[[user]]
            liked = ratings.indices[ratings.data >= self.models.questions.liked_from]
            shown = {
                name: {
                    "items": [label(item) for item in items[user]],
                    "liked": np.flatnonzero(np.isin(items[user], liked)).tolist(),
                }
                for name, items in lists.items()
            }
            named = [label(item) for item in favourites[[user]].indices.tolist()]
            examples.append({"favourites": named, "lists": shown})
        return examples


def usual_blocks(fold: Fold) -> int:
    """How many blocks of the usual size a fold's test users make."""
    return math.ceil(fold.test.users / USERS_PER_ROUND)


def _rules_of(effort: Effort, favourites: csr_array) -> Rules:
    """An episode has at least one turn. A contender without any is measured before it."""
    return Rules(max(effort.turns, 1), TILES if effort.screens else 1, favourites if effort.favourites else None)


def _begins_as(longer: Contender, other: Contender) -> bool:
    """Whether `other` is what `longer` gives before its first turn."""
    return longer.effort.after(0) == other.effort and longer.recommender == other.recommender


def _among_all(measures: Measures, users: Ints, count: int) -> Measures:
    """Each measure [users, C] as [count, C], with NaN for the others."""
    spread = {name: np.full((count, values.shape[1]), np.nan) for name, values in measures.items()}
    for name, values in measures.items():
        spread[name][users] = values
    return spread
