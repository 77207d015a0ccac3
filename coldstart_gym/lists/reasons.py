"""Which of a user's answers to name as the reasons for an item.

A reason must be true and make sense: the item would score less without this very answer, and the two items are alike.
A bestseller gains a little from almost any answer, so a small lift counts only if the answers together add much.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.candidates import Scored
from coldstart_gym.lists.relations import Relations

MAX_REASONS = 3
MAX_SOURCES = 8  # answers that are tried as reasons for one list; each costs an update of the beliefs
# Closeness is the cosine of two items' audiences, and more if they have a series or a maker in common.
CLOSE = 0.5
DISTANT = 0.3  # anything less is no reason
FAMILY_CLOSENESS = 0.5
# What an answer must add, as a share of how far the item's score stands above the average item's:
DECISIVE_LIFT = 0.5  # if the two items are not close
LARGE_LIFT = 0.2  # if they are
SMALL_LIFT = 0.02  # if they are, and all answers together give a large lift
LEAST_SHARE = 0.25  # of the greatest lift; an answer that adds less is not worth naming


def closeness_of(sources: Ints, items: Ints, audiences: Audiences, relations: Relations) -> Floats32:
    """[T, M] how alike each of the `sources` is to each of the `items`. Without audiences, any two may be."""
    closeness = audiences.directions[sources] @ audiences.directions[items].T
    if not audiences.has_directions:
        closeness += CLOSE
    add_family_closeness(closeness, sources, items, relations)
    return closeness


@kernel(lean=True)
def add_family_closeness(closeness: Floats32, sources: Ints, items: Ints, relations: Relations) -> None:
    """Raise the `closeness` [T, M] of those `sources` and `items` that share a series or a maker."""
    starts, families = relations.families.starts, relations.families.members
    for row, source in enumerate(sources):
        for column, item in enumerate(items):
            is_related = False
            for own in range(starts[source], starts[source + 1]):
                for other in range(starts[item], starts[item + 1]):
                    is_related |= families[own] == families[other]
            closeness[row, column] += FAMILY_CLOSENESS * is_related


def likely_sources(closeness: Floats32) -> Ints:
    """The rows that are worth trying: each item's closest, then its second closest, and so on. Of equals, the last."""
    ranks = np.argsort(closeness, axis=0, kind="stable")[::-1][:MAX_SOURCES]
    is_close = np.take_along_axis(closeness, ranks, axis=0) >= DISTANT
    return np.array(list(dict.fromkeys(ranks[is_close].tolist()))[:MAX_SOURCES], np.int64)


def reasons_among(
    lifts: NDArray[Any], closeness: Floats32, scored: Scored, usual_scores: NDArray[Any], items: Ints
) -> list[list[int]]:
    """For each of the M `items`, the rows of its reasons, closest first.

    Args:
        lifts, closeness: [T, M] how much lower each item would score without each answer, and how alike they are.
        usual_scores: [I] a stranger's.
    """
    scores = scored.at(items)
    margins = np.abs(scores - scored.average())
    is_lifted = scores - usual_scores[items] > LARGE_LIFT * margins
    needed = np.where(closeness >= CLOSE, np.where(is_lifted, SMALL_LIFT, LARGE_LIFT), DECISIVE_LIFT)
    lifts = np.where((closeness >= DISTANT) & (lifts > needed * margins), lifts, 0)
    least = LEAST_SHARE * lifts.max(axis=0, initial=0)
    is_reason = (lifts > least).T.tolist()
    order = np.lexsort((-lifts, -closeness), axis=0).T.tolist()
    return [[row for row in rows if flags[row]][:MAX_REASONS] for rows, flags in zip(order, is_reason, strict=True)]
