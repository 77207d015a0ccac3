"""The greedy rule: ask what best separates the pairs of groups that are still in doubt.

Two groups overlap on a question by `sum over answers of sqrt(P[a | g] P[a | h])`: 1 if the answer cannot tell them
apart, 0 if it always does. A question's cost is its overlap, summed over the pairs by their weight in the belief.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym.agents.tables import running_sums
from coldstart_gym.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym.errors import InputError
from coldstart_gym.jit import kernel
from coldstart_gym.model import GroupModel

MAX_OVERLAPS = 1_000_000_000  # pairs of groups times questions, at four bytes each
SHARPNESS = 1.5  # the power of the overlap
PAIRS = 128  # at most this many are read for one question
SHORTLIST = 16  # of the cheapest questions, for the exact last one
DEAD = 1e-4  # of the runner-up's weight: a group below it is dropped


class Tables(NamedTuple):
    """What the rule knows of a model. Pair (g, h), with h < g, has the row `g (g - 1) / 2 + h`."""

    chances: Floats32  # [Q, G, A]
    cumulative: Floats32  # [Q, G, A]
    overlap: Floats32  # [pairs, Q]
    reach: Floats32  # [pairs] the Bhattacharyya distance that one of the pair's best questions gives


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
    return Tables(chances, running_sums(table), np.power(overlap, SHARPNESS, out=overlap), reach)


@kernel(fastmath=True)
def fill_costs(costs: Floats32, tables: Tables, belief: Floats, mask: Masks, left: int) -> None:
    """Fill `costs` [Q] with each question's weighted overlap, from 0 to 1; or 2, where the question is closed."""
    rows, weights = _pairs_in_doubt(tables.reach, belief, left)
    for question in range(len(costs)):
        costs[question] = 0
    for pair in range(len(rows)):
        row, weight = rows[pair], weights[pair]
        for question in range(len(costs)):
            costs[question] += weight * tables.overlap[row, question]
    for question in range(len(costs)):
        costs[question] = costs[question] if mask[question] else np.float32(2)


@kernel
def _pairs_in_doubt(reach: Floats32, belief: Floats, left: int) -> tuple[Ints, Floats32]:
    doubt = belief**0.85
    floor = DEAD * np.partition(doubt, -min(2, len(doubt)))[-min(2, len(doubt))]
    alive = np.flatnonzero(doubt > floor)
    count = len(alive) * (len(alive) - 1) // 2
    rows, weights = np.empty(count, np.int64), np.empty(count)
    count = 0
    for index, g in enumerate(alive):
        for h in alive[:index]:
            rows[count], weights[count] = g * (g - 1) // 2 + h, doubt[g] * doubt[h]
            count += 1
    return _thinned(rows, weights)


@kernel
def _thinned(rows: Ints, weights: Floats) -> tuple[Ints, Floats32]:
    """At most `PAIRS` pairs, with weights that sum to about one. Heavy pairs stay as they are; light ones pool their
    weight until it is worth a row, which keeps the sum unbiased."""
    shares, total, pooled, kept = np.empty(PAIRS + 1, np.float32), weights.sum(), 0.5 / PAIRS, 0
    for pair in range(len(rows)):
        share = weights[pair] / total
        if share < 1 / PAIRS:
            pooled += share
            share = 1 / PAIRS if pooled >= 1 / PAIRS else 0.0
            pooled -= share
        if share > 0:
            rows[kept], shares[kept], kept = rows[pair], share, kept + 1
    return rows[:kept], shares[:kept]


@kernel
def cheapest(costs: Floats32, count: int) -> Ints:
    """The `count` cheapest open questions, or all that are open, cheapest first."""
    best, size, worst = np.zeros(count, np.int64), 0, np.float32(2)
    for question in range(len(costs)):
        if costs[question] < worst:
            size = min(size + 1, count)
            place = size - 1
            while place and costs[best[place - 1]] > costs[question]:
                best[place], place = best[place - 1], place - 1
            best[place] = question
            worst = costs[best[-1]] if size == count else worst
    return best[: max(size, 1)]


@kernel(fastmath=True)
def final_errors(chances: Floats32, belief: Floats, questions: Ints) -> Floats:
    """For each of `questions`, the exact chance of naming the wrong group after one more answer."""
    errors, top = np.empty(len(questions)), np.empty(chances.shape[2], np.float32)
    for index, question in enumerate(questions):
        top[:] = 0
        lost = np.float32(0)  # summing the losers keeps the digits that 1 - sum(top) would drop
        for group in range(len(belief)):
            weight = np.float32(belief[group])
            for answer in range(len(top) * (weight > 1e-12)):
                joint = weight * chances[question, group, answer]
                lost += min(top[answer], joint)
                top[answer] = max(top[answer], joint)
        errors[index] = lost
    return errors


@kernel
def choose(costs: Floats32, tables: Tables, belief: Floats, mask: Masks, left: int) -> int:
    """The rule's question: the cheapest or, as the last, the one of the cheapest that leaves the least error."""
    fill_costs(costs, tables, belief, mask, left)
    shortlist = cheapest(costs, 1 if left > 1 else SHORTLIST)
    return int(shortlist[0 if left > 1 else final_errors(tables.chances, belief, shortlist).argmin()])
