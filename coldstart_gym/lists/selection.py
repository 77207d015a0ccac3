"""Fills a list place by place, from candidates in the order of their scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger, smaller
from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference
from coldstart_gym.lists.calibration import Calibration
from coldstart_gym.lists.relations import Relations

Forms = NDArray[np.int32]  # [I] the item to show for each product

# In the place of a product's form:
CLOSED = -1  # the product may not be shown, or the list or the user has it already
REFUSED = -2  # the user does not want it, and so does not want its sequels either

UNRATED = -1  # the last count of a list's families is that of its unrated items

FAMILY_PLACES = 3  # of every ten, that one series or maker may fill
WINDOW = 150  # how many of the best candidates compete for a place
# A taste that no item serves yet counts as served by this much of one. The less, the more urgent its first item is.
HEAD_START = 0.25
TOLERATED_LAG = 1.5  # a taste may be due so many times what it has. The top of a list then goes by the scores.


class Variety(NamedTuple):
    """What a list gives up in score for the sake of variety.

    Attributes:
        repeat_discount: multiplies a candidate's worth once for each listed item of its series or maker.
        calibration_weight: multiplies the needs of the tastes that a candidate serves, to give its bonus.
    """

    repeat_discount: float
    calibration_weight: float


@by_reference
class Candidates(NamedTuple):
    """M allowed items, best first.

    Attributes:
        items: [M] positions.
        worth: [M] their scores, on a scale from 0 to 1.
        unrated_places: [M] how many of ten places may go to unrated items, this one included. -1 for a rated item.
    """

    items: Ints
    worth: Floats32
    unrated_places: Ints


@kernel(lean=True)
def open_forms(forms: Forms, items: Ints, scores: Floats32, had: Ints, refused: Ints, relations: Relations) -> None:
    """Write the item to show for each product into `forms`, which are all closed: the best-scored one that may be.

    Args:
        items, scores: [M] the positions of the items that may be shown, in rising order, and their scores.
        had, refused: the positions of items that the user has, or does not want. No form of those is shown.
    """
    for place in range(len(items)):
        product = relations.products[items[place]]
        if forms[product] == CLOSED or scores[place] > scores[forms[product]]:
            forms[product] = place
    # Backwards, so that no position that has been written is taken for a place that is still to come.
    for place in range(len(items) - 1, -1, -1):
        product = relations.products[items[place]]
        if forms[product] == place:
            forms[product] = items[place]
    for item in had:
        _close(relations.products[item], forms, relations)
    for item in refused:
        _close(relations.products[item], forms, relations)
        forms[relations.products[item]] = REFUSED


@kernel
def select(
    count: int, candidates: Candidates, forms: Forms, relations: Relations, tastes: Calibration, variety: Variety
) -> tuple[Ints, bool]:
    """Up to `count` items, and whether all keep to the limits. A limit gives way only if no candidate is within it.

    Args:
        forms: from `open_forms`. It is overwritten.
    """
    chosen = np.empty(count, np.int64)
    listed = np.zeros(relations.family_count + 1, np.int32)
    served = np.zeros(len(tastes.targets), np.float32)
    needs = np.empty(len(tastes.targets), np.float32)
    is_within_limits = True
    first = 0
    for place in range(count):
        while first < len(candidates.items) and forms[relations.products[candidates.items[first]]] < 0:
            first += 1
        if first == len(candidates.items):
            return chosen[:place], False

        # A taste's need grows with the square of how far it lags, so that the last places go to what is missing.
        for taste in range(len(needs)):
            lag = tastes.targets[taste] * (place + 1) / (served[taste] + HEAD_START)
            needs[taste] = larger(lag - TOLERATED_LAG, 0) ** 2
        best, has_kept_limits = _best(place, first, candidates, forms, relations, listed, needs, tastes, variety)
        is_within_limits &= has_kept_limits

        product = relations.products[candidates.items[best]]
        item = _first_unread(product, forms, relations)
        if item == REFUSED:
            item = forms[product]
        chosen[place] = item
        _close(relations.products[item], forms, relations)
        for member in range(relations.families.starts[item], relations.families.starts[item + 1]):
            listed[relations.families.members[member]] += 1
        listed[UNRATED] += candidates.unrated_places[best] >= 0
        for taste in range(len(served)):
            served[taste] += tastes.shares[best, taste]
    return chosen, is_within_limits


@kernel
def first_unread_forms(forms: Forms, items: Ints, relations: Relations) -> Flags:
    """[I] whether an item is one of the `items` and stands in `forms`, while no earlier part of its series does."""
    is_first = np.zeros(len(forms), np.bool_)
    for item in items:
        product = relations.products[item]
        if forms[product] == item:
            earlier = relations.previous[product]
            while earlier >= 0 and forms[earlier] == CLOSED:
                earlier = relations.previous[earlier]
            is_first[item] = earlier < 0
    return is_first


@subroutine
def _best(
    place: int,
    first: int,
    candidates: Candidates,
    forms: Forms,
    relations: Relations,
    listed: NDArray[np.int32],
    needs: Floats32,
    tastes: Calibration,
    variety: Variety,
) -> tuple[int, bool]:
    """The candidate for a place, and whether it keeps to the limits. `listed` counts each family's places so far."""
    length = larger(place + 1, 10)
    best = -1
    best_merit = -1.0
    fallback = -1
    weighed = 0
    for candidate in range(first, len(candidates.items)):
        product = relations.products[candidates.items[candidate]]
        item = _first_unread(product, forms, relations)
        if item < 0:
            continue
        repeats = 0
        for member in range(relations.families.starts[item], relations.families.starts[item + 1]):
            repeats = larger(repeats, listed[relations.families.members[member]])
        if repeats >= length * FAMILY_PLACES // 10:
            continue
        # A sequel's score gets its series into the list. After that, each part must earn its own place.
        is_lending = repeats > 0 and item != forms[product]
        if is_lending or 0 <= length * candidates.unrated_places[candidate] // 10 <= listed[UNRATED]:
            if fallback < 0:
                fallback = candidate
            continue

        need = 0.0
        for taste in range(len(needs)):
            need += needs[taste] * tastes.shares[candidate, taste]
        merit = candidates.worth[candidate] * variety.repeat_discount**repeats * (1 + variety.calibration_weight * need)
        if merit > best_merit:
            best, best_merit = candidate, merit
        weighed += 1
        if weighed == WINDOW:
            break
    return (best if best >= 0 else larger(fallback, first)), best >= 0


@subroutine
def _first_unread(product: int, forms: Forms, relations: Relations) -> int:
    """The item to show in place of a product: the earliest open part of its series. Negative if there is none."""
    item = forms[product]
    earlier = relations.previous[product]
    while item >= 0 and earlier >= 0:
        if forms[earlier] != CLOSED:
            item = forms[earlier]
        earlier = relations.previous[earlier]
    return int(item)


@subroutine
def _close(product: int, forms: Forms, relations: Relations) -> None:
    forms[product] = smaller(forms[product], CLOSED)
    for member in range(relations.overlaps.starts[product], relations.overlaps.starts[product + 1]):
        overlapping = relations.overlaps.members[member]
        forms[overlapping] = smaller(forms[overlapping], CLOSED)
