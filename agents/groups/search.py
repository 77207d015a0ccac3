"""The search that `greedy` runs once and `lookahead` at every turn: try questions by simulating whole interviews."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import Key, fold, pick, uniform
from coldstart_gym.agents.groups.overlap import Scratch, Tables, choose, fill_costs, final_error, new_scratch, shortlist
from coldstart_gym.agents.groups.tables import draw_answer

# Steps of the R2 sequence, whose points spread the users evenly over groups and first answers.
GROUP_STEP, ANSWER_STEP = 0.7548776662466927, 0.5698402909980532


def search(tables: Tables, belief: Floats, mask: Masks, left: int, *, width: int, interviews: int, key: Key) -> int:
    """The best of the rule's `width` favourite questions, for the work of about `interviews` simulated interviews.

    If that covers every way for the interview to go, all are followed. Otherwise sequential halving decides: every
    candidate meets the same simulated users, and the rule asks the rest of each interview.
    """
    scratch = new_scratch(tables)
    if left == 1:
        return choose(scratch, tables, belief, mask, left)
    candidates = _candidates(scratch, tables, belief, mask, left, width)
    if (len(candidates) * tables.chances.shape[2]) ** (left - 1) <= interviews:
        return int(candidates[_exact_errors(scratch, tables, belief, mask, left, candidates).argmin()])
    errors, rounds, met = np.zeros(len(candidates)), math.ceil(math.log2(len(candidates))), 0
    for _ in range(rounds):
        users = np.arange(met, met + max(1, interviews // rounds // len(candidates)))
        errors += _total_errors(scratch, tables, belief, mask, left, candidates, key, users)
        better = errors.argsort(kind="stable")[: (len(candidates) + 1) // 2]
        candidates, errors, met = candidates[better], errors[better], met + len(users)
    return int(candidates[0])


def _candidates(scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int, width: int) -> Ints:
    fill_costs(scratch, tables, belief, mask, left)
    return scratch.shortlist[: shortlist(scratch, width)].copy()


def _exact_errors(scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int, firsts: Ints) -> Floats:
    """The expected error after each of `firsts`, if every later question is the best of as many candidates."""
    errors = np.zeros(len(firsts))
    for index, first in enumerate(firsts):
        rest, joint = mask.copy(), tables.chances[first].T * belief
        rest[first], chances = 0, joint.sum(1)
        beliefs = np.ascontiguousarray(joint / chances[:, None])
        if left == 2:
            errors[index] = chances @ _last_errors(scratch, tables, beliefs, rest)
            continue
        for chance, after in zip(chances, beliefs, strict=True):
            seconds = _candidates(scratch, tables, after, rest, left - 1, len(firsts))
            errors[index] += chance * _exact_errors(scratch, tables, after, rest, left - 1, seconds).min(initial=1)
    return errors


@kernel
def _last_errors(scratch: Scratch, tables: Tables, beliefs: Floats, mask: Masks) -> Floats:
    errors = np.empty(len(beliefs))
    for row, belief in enumerate(beliefs):
        errors[row] = final_error(scratch, tables, belief, choose(scratch, tables, belief, mask, 1))
    return errors


@kernel
def _total_errors(
    scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int, firsts: Ints, key: Key, users: Ints
) -> Floats:
    errors = np.zeros(len(firsts))
    for index, first in enumerate(firsts):
        for user in users:
            errors[index] += _interview(scratch, tables, belief.copy(), mask.copy(), left, first, key, user)
    return errors


@kernel(lean=True)
def _interview(
    scratch: Scratch, tables: Tables, belief: Floats, mask: Masks, left: int, question: int, key: Key, user: int
) -> float:
    """The expected error of one simulated interview that starts with `question`. Overwrites `belief` and `mask`."""
    group = pick((uniform(key) + user * GROUP_STEP) % 1, belief)
    quantile = (uniform(fold(key, -2)) + user * ANSWER_STEP) % 1
    for remaining in range(left - 1, 0, -1):
        answer, total = draw_answer(tables.cumulative, question, group, quantile), 0.0
        for other in range(len(belief)):
            belief[other] *= tables.chances[question, other, answer]
            total += belief[other]
        for other in range(len(belief)):
            belief[other] /= total
        mask[question] = 0
        question = choose(scratch, tables, belief, mask, remaining)
        quantile = uniform(fold(fold(key, user), question))
    return final_error(scratch, tables, belief, question)
