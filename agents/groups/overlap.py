"""The greedy rule: ask what best separates the pairs of groups that are still in doubt.

Two groups overlap on a question by `sum over answers of P[a | g]^s P[a | h]^(1 - s)`: 1 if the answer cannot tell
them apart, 0 if it always does. A question's cost is its overlap, summed over the pairs by their weight in the belief.

Between two equally likely groups the tilt s is a half. Once one leads, an error needs answers that look like the
leader's from a member of the other group, and s moves as it does in Chernoff's bound.
"""

import itertools
import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.groups.tables import running_sums
from coldstart_gym.models.groups.model import GroupModel

MAX_OVERLAPS = 1_000_000_000  # pairs of groups times questions, at four bytes each
TILTS = (0.8, 0.65, 0.5, 0.35, 0.2)  # from h far ahead to g far ahead
MAX_TILTED = 20_000_000  # a model with more overlaps than this keeps the middle tilt alone
PAIRS = 512  # at most this many are read for one question
SHORTLIST = 32  # of the cheapest questions, for the exact last one
DEAD = 1e-4  # of the runner-up's doubt: a group below it is dropped
CLOSED = np.float32(2)  # the cost of a question that may not be asked; the others cost from 0 to about 1


class Tables(NamedTuple):
    """What the rule knows of a model. Pair (g, h), with h < g, has the row `g (g - 1) / 2 + h`."""

    chances: Floats32  # [Q, G, A]
    cumulative: Floats32  # [Q, G, A]
    overlap: Floats32  # [pairs, tilts, Q]
    reach: Floats32  # [pairs] the Bhattacharyya distance that one of the pair's best questions gives


class Scratch(NamedTuple):
    """The rule's working arrays. A thread needs its own."""

    costs: Floats32  # [Q]
    shortlist: Ints  # [SHORTLIST]
    doubt: Floats  # [G]
    log_belief: Floats  # [G]
    rows: Ints  # [pairs]
    tilts: Ints  # [pairs]
    weights: Floats  # [pairs]
    top: Floats32  # [A]


_TABLES: WeakKeyDictionary[GroupModel, Tables] = WeakKeyDictionary()


def tables_for(model: GroupModel) -> Tables:
    """The model's tables, built once for as long as it lives."""
    if model not in _TABLES:
        if model.groups * (model.groups - 1) // 2 * model.feedback.questions > MAX_OVERLAPS:
            raise InputError(f"{model.name} has too many groups and askable items to plan over: make fewer askable")
        _TABLES[model] = _build(model.feedback.table)
    return _TABLES[model]


def _build(table: Floats32) -> Tables:
    questions, _, groups = table.shape
    chances = np.ascontiguousarray(table.transpose(0, 2, 1))
    one, other = np.tril_indices(groups, -1)
    tilts = TILTS if len(one) * questions <= MAX_TILTED else (0.5,)
    overlap = np.empty((len(one), len(tilts), questions), np.float32)
    for start, (index, tilt) in itertools.product(range(0, questions, 64), enumerate(tilts)):
        part = chances[start : start + 64]
        sums = (part**tilt @ part.transpose(0, 2, 1) ** (1 - tilt))[:, one, other].T
        # The power puts all tilts on one scale, that of the squared overlap, which favours settling a pair.
        overlap[:, index, start : start + 64] = sums ** (0.5 / tilt / (1 - tilt))
    best, even = min(10, questions), overlap[:, len(tilts) // 2]
    reach = [-np.log(np.partition(row, best - 1)[:best].clip(1e-30, 1)).mean() / 2 for row in even]
    return Tables(chances, running_sums(table), overlap, np.array(reach, np.float32))


@kernel
def new_scratch(tables: Tables) -> Scratch:
    """Working arrays to fit `tables`."""
    questions, groups, answers = tables.chances.shape
    pairs = len(tables.reach)
    return Scratch(
        costs=np.empty(questions, np.float32),
        shortlist=np.empty(SHORTLIST, np.int64),
        doubt=np.empty(groups),
        log_belief=np.empty(groups),
        rows=np.empty(pairs, np.int64),
        tilts=np.empty(pairs, np.int64),
        weights=np.empty(pairs),
        top=np.empty(answers, np.float32),
    )


@kernel(lean=True)
def choose(scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int) -> int:
    """The rule's question: the cheapest or, as the last, the one of the cheapest that leaves the least error."""
    fill_costs(scratch, tables, belief, mask, left)
    count = shortlist(scratch, 1 if left > 1 else SHORTLIST)
    best, least = scratch.shortlist[0], np.inf
    for place in range(count if left == 1 else 0):
        error = final_error(scratch, tables, belief, scratch.shortlist[place])
        if error < least:
            best, least = scratch.shortlist[place], error
    return int(best)


@kernel(lean=True, fastmath=True, forceinline=True)
def fill_costs(scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int) -> None:
    """Fill `scratch.costs` with each question's weighted overlap."""
    costs = scratch.costs
    for question in range(len(costs)):
        costs[question] = 0 if mask[question] else CLOSED
    for pair in range(_thin(scratch, _weigh_pairs(scratch, tables, belief, left))):
        row, tilt, weight = scratch.rows[pair], scratch.tilts[pair], np.float32(scratch.weights[pair])
        for question in range(len(costs)):
            costs[question] += weight * tables.overlap[row, tilt, question]


@kernel(lean=True, forceinline=True)
def _weigh_pairs(scratch: Scratch, tables: Tables, belief: Floats, left: int) -> int:
    """List the pairs of live groups with their weights, and return how many there are.

    The questions left count twice. With many, an outsider can still come back, so the belief is flattened. And a
    pair that later questions will part with ease matters less now.
    """
    doubt, power, first, second, count = scratch.doubt, 0.6 + 0.4 / math.sqrt(left), 0.0, 0.0, 0
    for group in range(len(belief)):
        scratch.log_belief[group] = math.log(belief[group] + 1e-100)
        doubt[group] = math.exp(power * scratch.log_belief[group])
        first, second = max(first, doubt[group]), max(second, min(first, doubt[group]))
    for g in range(len(belief)):
        for h in range(g if doubt[g] > DEAD * second else 0):
            row = g * (g - 1) // 2 + h
            lead = (scratch.log_belief[g] - scratch.log_belief[h]) / (0.5 + 0.4 * left * tables.reach[row])
            scratch.rows[count], scratch.tilts[count] = row, _tilt(lead, tables.overlap.shape[1])
            scratch.weights[count] = doubt[g] * doubt[h] / (1 + 0.5 * (left - 1) * tables.reach[row])
            count += doubt[h] > DEAD * second
    return count


@kernel(lean=True, forceinline=True)
def _tilt(lead: float, tilts: int) -> int:
    """The place among the tilts for a lead in log-odds, measured against what the questions left can overturn."""
    return (lead > -3) + (lead > -1) + (lead >= 1) + (lead >= 3) if tilts > 1 else 0


@kernel(lean=True, forceinline=True)
def _thin(scratch: Scratch, count: int) -> int:
    """Cut the list to at most `PAIRS`, with weights that sum to about one. Heavy pairs stay as they are; light ones
    pool their weight until it is worth a row, which keeps the sum unbiased."""
    total, pooled, kept = 0.0, 0.5 / PAIRS, 0
    for pair in range(count):
        total += scratch.weights[pair]
    for pair in range(count):
        share = scratch.weights[pair] / total
        if share < 1 / PAIRS:
            pooled += share
            share = 1 / PAIRS if pooled >= 1 / PAIRS else 0.0
            pooled -= share
        scratch.rows[kept], scratch.tilts[kept], scratch.weights[kept] = scratch.rows[pair], scratch.tilts[pair], share
        kept += share > 0
    return kept


@kernel(lean=True, forceinline=True)
def shortlist(scratch: Scratch, count: int) -> int:
    """Put the `count` cheapest open questions first in `scratch.shortlist`. Returns how many there are."""
    costs, best, size, worst = scratch.costs, scratch.shortlist, 0, CLOSED
    best[0] = 0
    for question in range(len(costs)):
        if costs[question] < worst:
            size = min(size + 1, count)
            place = size - 1
            while place and costs[best[place - 1]] > costs[question]:
                best[place], place = best[place - 1], place - 1
            best[place] = question
            worst = costs[best[size - 1]] if size == count else worst
    return size


@kernel(lean=True, fastmath=True, forceinline=True)
def final_error(scratch: Scratch, tables: Tables, belief: Floats, question: int) -> float:
    """The exact chance of naming the wrong group after one more answer."""
    top, lost = scratch.top, np.float32(0)  # summing the losers keeps the digits that 1 - sum(top) would drop
    for answer in range(len(top)):
        top[answer] = 0
    for group in range(len(belief)):
        weight = np.float32(belief[group])
        for answer in range(len(top) if weight > 1e-12 else 0):
            joint = weight * tables.chances[question, group, answer]
            lost += min(top[answer], joint)
            top[answer] = max(top[answer], joint)
    return float(lost)
