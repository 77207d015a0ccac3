"""The cost of a question: its overlap, summed over the pairs of groups by how much doubt each pair holds.

The constants are the same for every model, and were tuned on the embedded ones. Ranking the best candidates by
information gain or by Gini impurity made no fewer errors there, and took longer.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger, smaller
from coldstart_gym._util.arrays import Floats, Floats32, Masks
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.agents.groups.overlap import OverlapTables

CLOSED = np.float32(2)  # the cost of a question that may not be asked; the others cost from 0 to about 1
MAX_PAIRS_READ = 512  # for one user's costs, which bounds the time on a model with many groups

# A group's weight is its probability to a power. The power is 1 at the last question, and falls towards this with
# more left, since an outsider can then still come back.
FLATTEST_POWER = 0.6
RULED_OUT = 1e-4  # a group with less than this share of the runner-up's weight is dropped
LEAST_PROBABILITY = 1e-100  # keeps the logarithms finite
LATER_DISCOUNT = 0.5  # how much less a pair matters for each unit of separability in the later questions

# A lead in log-odds is measured against what the questions left can overturn: this base, plus a share of their
# separability. The tilt moves one step at a clear lead, and another at a decisive one.
OVERTURN_BASE = 0.5
OVERTURN_SHARE = 0.4
CLEAR_LEAD = 1.0
DECISIVE_LEAD = 3.0

_GROUP = np.dtype([("log_probability", np.float64), ("weight", np.float64)])
_PAIR = np.dtype([("number", np.int64), ("tilt", np.int64), ("weight", np.float64)])


def question_costs(tables: OverlapTables, beliefs: Floats, masks: Masks, left: int) -> Floats32:
    """[B, Q] the cost of each question, under the beliefs [B, G] and masks [B, Q] of users with `left` to go."""
    costs = np.zeros(masks.shape, np.float32)
    groups = np.empty(beliefs.shape[1], _GROUP)
    pairs = np.empty(len(tables.separability), _PAIR)
    _add_costs(tables.overlaps, tables.separability, beliefs, masks, left, groups, pairs, costs)
    return costs


@kernel(lean=True, fastmath=True)
def _add_costs(
    overlaps: Floats32,
    separability: Floats32,
    beliefs: Floats,
    masks: Masks,
    left: int,
    groups: NDArray[Any],
    pairs: NDArray[Any],
    costs: Floats32,
) -> None:
    """Fill `costs` [B, Q], which start at zero. `groups` and `pairs` are working space."""
    _, tilts, questions = overlaps.shape
    for user in range(len(beliefs)):
        least_weight = _weigh_groups(beliefs[user], left, groups)
        count = _weigh_pairs(groups, least_weight, separability, left, pairs)
        count = _thin_pairs(pairs, count)
        for index in range(count):
            number = pairs[index].number
            tilt = pairs[index].tilt if tilts > 1 else 0
            weight = np.float32(pairs[index].weight)
            for question in range(questions):
                costs[user, question] += weight * overlaps[number, tilt, question]
        for question in range(questions):
            costs[user, question] = costs[user, question] if masks[user, question] else CLOSED


@subroutine
def _weigh_groups(belief: Floats, left: int, groups: NDArray[Any]) -> float:
    """Fill `groups` [G]. Returns the weight that a group must exceed to be still in doubt."""
    power = FLATTEST_POWER + (1 - FLATTEST_POWER) / math.sqrt(left)
    leader = 0.0
    runner_up = 0.0
    for index in range(len(belief)):
        group = groups[index]
        group.log_probability = math.log(belief[index] + LEAST_PROBABILITY)
        group.weight = math.exp(power * group.log_probability)
        runner_up = larger(runner_up, smaller(leader, group.weight))
        leader = larger(leader, group.weight)
    return RULED_OUT * runner_up


@subroutine
def _weigh_pairs(
    groups: NDArray[Any], least_weight: float, separability: Floats32, left: int, pairs: NDArray[Any]
) -> int:
    """List in `pairs` those whose groups are both still in doubt. Returns how many there are."""
    count = 0
    for g in range(len(groups)):
        if groups[g].weight <= least_weight:
            continue
        for h in range(g):
            if groups[h].weight <= least_weight:
                continue
            number = g * (g - 1) // 2 + h
            lead = groups[g].log_probability - groups[h].log_probability
            can_overturn = OVERTURN_BASE + OVERTURN_SHARE * left * separability[number]
            discount = 1 + LATER_DISCOUNT * (left - 1) * separability[number]
            pair = pairs[count]
            pair.number = number
            pair.tilt = _tilt_for(lead / can_overturn)
            pair.weight = groups[g].weight * groups[h].weight / discount
            count += 1
    return count


@subroutine
def _tilt_for(lead: float) -> int:
    """The position in `TILTS` for g's lead over h, which is the number of thresholds that the lead has passed."""
    return (lead > -DECISIVE_LEAD) + (lead > -CLEAR_LEAD) + (lead >= CLEAR_LEAD) + (lead >= DECISIVE_LEAD)


@subroutine
def _thin_pairs(pairs: NDArray[Any], count: int) -> int:
    """Cut the first `count` pairs to at most `MAX_PAIRS_READ`, whose weights sum to about one. Returns the new count.

    Heavy pairs stay as they are. Light ones pool their weight, and the one that fills the pool stands for them all.
    This is systematic resampling, which keeps the sum unbiased.
    """
    total = 0.0
    for index in range(count):
        total += pairs[index].weight

    least_share = 1 / MAX_PAIRS_READ
    pool = least_share / 2
    kept = 0
    for index in range(count):
        share = pairs[index].weight / total
        if share < least_share:
            pool += share
            share = least_share if pool >= least_share else 0.0
            pool -= share
        # Every pair is written, and a dropped one is then overwritten. That leaves no branch to mispredict.
        pairs[kept].number = pairs[index].number
        pairs[kept].tilt = pairs[index].tilt
        pairs[kept].weight = share
        if share > 0:
            kept += 1
    return kept
