"""Screens of tiles, chosen as a set."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.agents.recommend.conditioning import Conditioned, condition, covariances_of, observed_by
from coldstart_gym.agents.recommend.information import Leaders, Prospects, after_answer, quality, slope_of, stretches_of
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, forget, noise_of
from coldstart_gym.models.tastes.parameters import LIKED
from coldstart_gym.models.tastes.tables import TasteTables

SIBLING_GAIN = 0.6  # the share of the best gain for which a better-known sibling is shown instead

# Each of these outweighs any gain, and all the smaller ones.
SIBLING_PENALTY = 1e6
CLOSED_PENALTY = 1e9
SHOWN_PENALTY = 1e12


@kernel
def choose_tiles(tables: TasteTables, evidence: Evidence, room: Observations, prospects: Prospects, size: int) -> Ints:
    """[B, size] which of the N questions, each about one item, to show together. Those of probability 0 come last.

    The covariances do not depend on what the answers turn out to be. Each tile is therefore chosen as if those before
    it had been answered, and adds little if it resembles one of them. Siblings of a tile are passed over.
    """
    chosen = np.empty((len(prospects.items), size), np.int64)
    for row in range(len(chosen)):
        user = observed_by(tables, evidence, room, row)
        targets = condition(tables, user, LIKED, prospects.targets[row])
        tiles = condition(tables, user, LIKED, prospects.items[row, :, 0].copy())
        scores = prospects.scores[row]
        tapped = prospects.probabilities[row]
        leaders = Leaders(scores, stretches_of(tables, LIKED, targets.items, scores), prospects.is_dense)
        own_stretches = stretches_of(tables, LIKED, tiles.items, tapped)
        with_targets = covariances_of(tables, tiles, targets)
        with_tiles = covariances_of(tables, tiles, tiles)
        present = quality(leaders, scores, np.float32(0), scores, np.float32(0))

        penalties = np.where(tapped > 0, 0.0, CLOSED_PENALTY)
        gains = np.empty(len(tapped))
        for slot in range(size):
            for tile in range(len(tapped)):
                slope = slope_of(tables, user, tiles, tile, own_stretches[tile])
                gain = after_answer(leaders, tapped[tile], with_targets[tile], slope, scores[:0]) - present
                gains[tile] = gain * prospects.bonuses[row, tile] - penalties[tile]
            tile = _best_known_sibling(tables, tiles, gains, tapped)
            chosen[row, slot] = tile
            penalties[tile] = SHOWN_PENALTY
            for sibling in tables.siblings[tiles.items[tile]]:
                if sibling >= 0 and tiles.places[sibling] >= 0:
                    penalties[tiles.places[sibling]] += SIBLING_PENALTY
            noise = noise_of(tables, LIKED, tiles.items[tile], user.size + size)
            _take_as_answered(tile, noise, tiles.variances, with_tiles, with_targets)
        forget(room, user.size)
    return chosen


@subroutine
def _best_known_sibling(tables: TasteTables, tiles: Conditioned, gains: Floats, tapped: Floats32) -> int:
    """The tile with the greatest gain, or a sibling that more would tap: people expect the first book of a series."""
    best = int(np.argmax(gains))
    chosen = best
    for sibling in tables.siblings[tiles.items[best]]:
        place = tiles.places[sibling] if sibling >= 0 else -1
        if place >= 0 and gains[place] > SIBLING_GAIN * abs(gains[best]) and tapped[place] > tapped[chosen]:
            chosen = place
    return chosen


@kernel(fastmath=True)
def _take_as_answered(
    tile: int, noise: float, variances: Floats32, with_tiles: Floats32, with_targets: Floats32
) -> None:
    """Condition the other tiles' variances [N] and covariances, [N, N] and [N, M], on one tile."""
    variance = max(variances[tile], 0) + noise
    to_tiles = with_tiles[tile].copy()
    to_targets = with_targets[tile].copy()
    for other in range(len(variances)):
        slope = np.float32(to_tiles[other] / variance)
        variances[other] -= slope * to_tiles[other]
        for place in range(len(to_tiles)):
            with_tiles[other, place] -= slope * to_tiles[place]
        for place in range(len(to_targets)):
            with_targets[other, place] -= slope * to_targets[place]
