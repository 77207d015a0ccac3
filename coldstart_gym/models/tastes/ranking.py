"""The top of many long lists of scores, found without looking twice at most of them."""

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.models.tastes.evidence import Evidence

STRETCH = 128  # scores that are compared with the list's last in one go, by vector instructions


@kernel(lean=True)
def best_unrated(positions: Ints, best: Floats32, scores: Floats32, items: Ints, evidence: Evidence) -> None:
    """Fill `positions` and `best` [B, count] with each user's best items that have no entry, and with their scores.

    Args:
        best: must start at minus infinity.
        scores: [B, M] of the sorted `items` [M]. They are overwritten.
    """
    if best.shape[1] == 0:
        return
    for row in range(len(scores)):
        for entry in range(evidence.counts[row]):
            place = np.searchsorted(items, evidence.items[row, entry])
            if place < len(items) and items[place] == evidence.items[row, entry]:
                scores[row, place] = -np.inf
        for start in range(0, len(items), STRETCH):
            stretch = scores[row, start : start + STRETCH]
            if _count_above(stretch, best[row, -1]):
                for place in range(len(stretch)):
                    if stretch[place] > best[row, -1]:
                        _insert(positions[row], best[row], items[start + place], stretch[place])


@subroutine
def _count_above(values: Floats32, threshold: np.float32) -> int:
    count = np.int32(0)
    for position in range(len(values)):
        count += np.int32(values[position] > threshold)
    return int(count)


@subroutine
def _insert(positions: Ints, best: Floats32, item: int, score: np.float32) -> None:
    place = len(best) - 1
    while place > 0 and best[place - 1] < score:
        best[place] = best[place - 1]
        positions[place] = positions[place - 1]
        place -= 1
    best[place] = score
    positions[place] = item
