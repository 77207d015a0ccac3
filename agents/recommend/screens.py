"""Screens of tiles, chosen as a set."""

import math

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, larger, position_of_largest
from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.agents.recommend.conditioning import Conditioned, condition, covariances_of, observed_by, zeros
from coldstart_gym.agents.recommend.information import (
    Candidates,
    TopScores,
    YesOrNo,
    after_answers,
    counting,
    deviation_ratios,
    quality,
    side_of,
    slopes_of,
)
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, noise_of
from coldstart_gym.models.tastes.parameters import LIKED
from coldstart_gym.models.tastes.tables import TasteTables

# Each of these outweighs any value, and all the smaller ones.
SIBLING_PENALTY = 1e6
CLOSED_PENALTY = 1e9
SHOWN_PENALTY = 1e12


@kernel
def choose_tiles(
    tables: TasteTables, evidence: Evidence, observations: Observations, candidates: Candidates, size: int
) -> Ints:
    """[B, size] which of the N questions, each about one item, to show together. Those of probability 0 come last.

    The covariances do not depend on what the answers turn out to be. Each tile is therefore chosen as if those before
    it had been answered, and adds little if it resembles one of them. Siblings of a tile are passed over.
    """
    chosen = np.empty((len(candidates.items), size), np.int64)
    every_tile = counting(candidates.items.shape[1])
    for row in range(len(chosen)):
        user = observed_by(tables, evidence, observations, row)
        targets = condition(tables, user, LIKED, candidates.targets[row])
        tiles = condition(tables, user, LIKED, side_of(candidates.items[row], every_tile, 0))
        scores = candidates.scores[row]
        tapped = candidates.probabilities[row]
        top = TopScores(scores, deviation_ratios(tables, LIKED, targets.items, scores), candidates.is_dense)
        own_ratios = deviation_ratios(tables, LIKED, tiles.items, tapped)
        with_targets = covariances_of(tables, tiles, targets)
        shown = np.empty((size, len(tapped)), np.float32)
        present = quality(top)

        penalties = np.empty(len(tapped))
        for tile in range(len(tapped)):
            penalties[tile] = 0.0 if tapped[tile] > 0 else CLOSED_PENALTY
        values = np.empty(len(tapped))
        for slot in range(size):
            answers = YesOrNo(tapped, with_targets, slopes_of(tables, user, tiles, own_ratios))
            expected = after_answers(top, answers, every_tile, with_targets[:0])
            for tile in range(len(tapped)):
                values[tile] = (expected[tile] - present) * candidates.bonuses[row, tile] - penalties[tile]
            tile = _best_known_sibling(tables, tiles, values, tapped)
            chosen[row, slot] = tile
            penalties[tile] = SHOWN_PENALTY
            for sibling in tables.siblings[tiles.items[tile]]:
                if sibling >= 0 and tiles.places[sibling] >= 0:
                    penalties[tiles.places[sibling]] += SIBLING_PENALTY
            noise = noise_of(tables, LIKED, tiles.items[tile], user.size + size)
            _take_as_answered(tables, tiles, tile, noise, shown[: slot + 1], with_targets)
    return chosen


@subroutine
def _best_known_sibling(tables: TasteTables, tiles: Conditioned, values: Floats, tapped: Floats32) -> int:
    """The tile with the greatest value, or a sibling that more would tap: people expect the first book of a series."""
    best = position_of_largest(values)
    least_value = tables.settings.sibling_swap_share * abs(values[best])
    chosen = best
    for sibling in tables.siblings[tiles.items[best]]:
        place = tiles.places[sibling] if sibling >= 0 else -1
        if place >= 0 and values[place] > least_value and tapped[place] > tapped[chosen]:
            chosen = place
    return chosen


@kernel(fastmath=True)
def _take_as_answered(
    tables: TasteTables, tiles: Conditioned, tile: int, noise: float, shown: Floats32, with_targets: Floats32
) -> None:
    """Condition the N tiles' variances, and their covariances `with_targets` [N, M], on one of them.

    `shown` [K, N] holds the tiles' whitened covariances with each that has been taken. Its last row is for this one.
    """
    rows = slice(tile, tile + 1)
    alone = Conditioned(tiles.variable, tiles.items[rows], tiles.coordinates[rows], tiles.variances[rows], tiles.places)
    covariances = covariances_of(tables, alone, tiles)[0]
    for earlier in range(len(shown) - 1):
        add_scaled(covariances, shown[earlier], -shown[earlier, tile], len(covariances))
    variance = larger(tiles.variances[tile], 0.0) + noise
    to_targets = zeros(1, with_targets.shape[1])[0]
    add_scaled(to_targets, with_targets[tile], 1, len(to_targets))
    for other in range(len(covariances)):
        covariance = covariances[other]
        shown[-1, other] = covariance / math.sqrt(variance)
        tiles.variances[other] -= covariance**2 / variance
        add_scaled(with_targets[other], to_targets, -covariance / variance, len(to_targets))
