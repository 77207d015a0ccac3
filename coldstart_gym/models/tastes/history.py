"""Volunteered ratings: a sample of what the user knows, which says nothing about the items that it leaves out.

Each item points the way in which its raters differ from everybody else. A history's taste is the mean of those
directions, times weights that depend on its length. So a long history never reads as "has seen everything".
"""

import math
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, larger, smaller
from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.jit import subroutine
from coldstart_gym.models.tastes import history_weights as signal
from coldstart_gym.models.tastes.evidence import FAVOURED, NEUTRAL, VOLUNTEERED, Evidence
from coldstart_gym.models.tastes.history_weights import HISTORY_LENGTHS, SIGNALS
from coldstart_gym.models.tastes.parameters import OPINION, SEEN
from coldstart_gym.models.tastes.tables import LIGHT_POPULARITY_COLUMN, POPULARITY_COLUMN, TasteTables


class HistorySize(NamedTuple):
    """How many items a user has volunteered: in all, without the low ratings, and by their summed weight."""

    entries: int
    length: int
    weight: float


@subroutine
def history_size(tables: TasteTables, evidence: Evidence, row: int) -> HistorySize:
    """Of one user."""
    entries = 0
    length = 0
    weight = 0.0
    for entry in range(evidence.counts[row]):
        if evidence.arrivals[row, entry] == VOLUNTEERED:
            entries += 1
            if evidence.verdicts[row, entry] >= NEUTRAL:
                length += 1
                weight += _weight(tables, evidence.verdicts[row, entry])
    return HistorySize(entries, length, weight)


@subroutine
def interpolate_weights(weights: Floats32, tables: TasteTables, length: int) -> None:
    """Fill in the history `weights` for this length. Between the table's rows they are linear in its logarithm."""
    upper = 1
    while upper + 1 < len(HISTORY_LENGTHS) and length > HISTORY_LENGTHS[upper]:
        upper += 1
    shorter = HISTORY_LENGTHS[upper - 1]
    share = smaller(math.log(larger(length, 1) / shorter) / math.log(HISTORY_LENGTHS[upper] / shorter), 1.0)
    table = tables.history_weights
    for column in range(len(weights)):
        weights[column] = (1 - share) * table[upper - 1, column] + share * table[upper, column]


@subroutine
def set_popularity(taste: Floats32, weights: Floats32, size: HistorySize) -> None:
    """Write the weights of the two kinds of popularity into a taste vector."""
    share = smaller(size.weight, 1.0)
    taste[POPULARITY_COLUMN] = (1 - share) + share * weights[signal.POPULARITY]
    taste[LIGHT_POPULARITY_COLUMN] = share * weights[signal.LIGHT_POPULARITY]


@subroutine
def add_volunteered(
    taste: Floats32,
    link_weights: Floats32,
    tables: TasteTables,
    evidence: Evidence,
    row: int,
    entry: int,
    weights: Floats32,
    size: HistorySize,
) -> None:
    """Add one entry of a history to a `taste` vector [D], and set its `link_weights` [2]."""
    item = evidence.items[row, entry]
    share = _weight(tables, evidence.verdicts[row, entry]) / larger(size.weight, 1.0)
    seen = np.float32(share * tables.rarity[item])
    opinion = np.float32(0)
    if tables.tells_opinion:
        opinion = np.float32(evidence.opinions[row, entry] * math.sqrt(tables.rarity[item]) / size.entries)

    rank = tables.rank
    _add_weighted(taste, tables.columns[SEEN, item], weights[SIGNALS : SIGNALS + rank], seen)
    _add_weighted(taste, tables.columns[OPINION, item], weights[SIGNALS + rank :], opinion)
    vector = tables.feature_vectors[item]
    add_scaled(taste[rank:], vector, weights[signal.FEATURES] * share, len(vector))
    link_weights[SEEN] = weights[signal.SEEN_LINKS] * seen
    link_weights[OPINION] = weights[signal.OPINION_LINKS] * opinion


@subroutine
def _add_weighted(taste: Floats32, loadings: Floats32, weights: Floats32, scale: np.float32) -> None:
    for factor in range(len(weights)):
        taste[factor] += scale * weights[factor] * loadings[factor]


@subroutine
def _weight(tables: TasteTables, verdict: int) -> float:
    if verdict == FAVOURED:
        return 1.0
    return tables.settings.neutral_weight if verdict == NEUTRAL else 0.0
