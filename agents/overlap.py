"""The greedy rule: ask what best separates the pairs of groups that are still in doubt.

Two groups overlap on a question by `sum over answers of sqrt(P[a | g] P[a | h])`: 1 if the answer cannot tell them
apart, 0 if it always does. A question's cost is its overlap, summed over the pairs by their weight in the belief.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym.agents.tables import running_sums
from coldstart_gym.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym.errors import InputError
from coldstart_gym.jit import kernel
from coldstart_gym.model import GroupModel

MAX_OVERLAPS = 1_000_000_000  # pairs of groups times questions, at four bytes each
PAIRS = 128  # at most this many are read for one question
SHORTLIST = 32  # of the cheapest questions, for the exact last one
DEAD = 1e-4  # of the runner-up's doubt: a group below it is dropped
CLOSED = np.float32(2)  # the cost of a question that may not be asked; the others cost from 0 to about 1


class Tables(NamedTuple):
    """What the rule knows of a model. Pair (g, h), with h < g, has the row `g (g - 1) / 2 + h`."""

    chances: Floats32  # [Q, G, A]
    cumulative: Floats32  # [Q, G, A]
    overlap: Floats32  # [pairs, Q] squared, which favours the questions that settle a pair
    reach: Floats32  # [pairs] the Bhattacharyya distance that one of the pair's best questions gives


class Scratch(NamedTuple):
    """The rule's working arrays. A thread needs its own."""

    costs: Floats32  # [Q]
    shortlist: Ints  # [SHORTLIST]
    doubt: Floats  # [G]
    rows: Ints  # [pairs]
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
    overlap = np.empty((len(one), questions), np.float32)
    for start in range(0, questions, 64):
        roots = np.sqrt(chances[start : start + 64])
        overlap[:, start : start + 64] = (roots @ roots.transpose(0, 2, 1))[:, one, other].T
    best = min(10, questions)
    reach = np.array([-np.log(np.partition(row, best - 1)[:best]).mean() for row in overlap], np.float32).clip(0)
    return Tables(chances, running_sums(table), np.square(overlap, out=overlap), reach)


@kernel
def new_scratch(tables: Tables) -> Scratch:
    """Working arrays to fit `tables`."""
    questions, groups, answers = tables.chances.shape
    costs, top, pairs = np.empty(questions, np.float32), np.empty(answers, np.float32), len(tables.reach)
    return Scratch(
        costs, np.empty(SHORTLIST, np.int64), np.empty(groups), np.empty(pairs, np.int64), np.empty(pairs), top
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


@kernel(lean=True, fastmath=True)
def fill_costs(scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int) -> None:
    """Fill `scratch.costs` with each question's weighted overlap."""
    costs = scratch.costs
    for question in range(len(costs)):
        costs[question] = 0 if mask[question] else CLOSED
    for pair in range(_thin(scratch, _weigh_pairs(scratch, tables.reach, belief, left))):
        row, weight = scratch.rows[pair], np.float32(scratch.weights[pair])
        for question in range(len(costs)):
            costs[question] += weight * tables.overlap[row, question]


@kernel(lean=True)
def _weigh_pairs(scratch: Scratch, reach: Floats32, belief: Floats, left: int) -> int:
    """List the pairs of live groups with their weights, and return how many there are.

    The questions left count twice. With many, an outsider can still come back, so the belief is flattened. And a
    pair that later questions will part with ease matters less now.
    """
    doubt, power, first, second, count = scratch.doubt, 0.6 + 0.4 / math.sqrt(left), 0.0, 0.0, 0
    for group in range(len(belief)):
        doubt[group] = belief[group] ** power
        first, second = max(first, doubt[group]), max(second, min(first, doubt[group]))
    for g in range(len(belief)):
        for h in range(g if doubt[g] > DEAD * second else 0):
            row = g * (g - 1) // 2 + h
            scratch.rows[count] = row
            scratch.weights[count] = doubt[g] * doubt[h] / (1 + 0.5 * (left - 1) * reach[row])
            count += doubt[h] > DEAD * second
    return count


@kernel(lean=True)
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
        scratch.rows[kept], scratch.weights[kept] = scratch.rows[pair], share
        kept += share > 0
    return kept


@kernel(lean=True)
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


@kernel(lean=True, fastmath=True)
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
