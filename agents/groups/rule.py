"""The greedy rule: ask the question of least cost and, as the last one, the question that leaves the least error."""

import numpy as np

from coldstart_gym._util.arithmetic import larger, smaller
from coldstart_gym._util.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.groups.costs import CLOSED, MAX_PAIRS_READ, question_costs
from coldstart_gym.agents.groups.overlap import OverlapTables

SHORTLIST = 32  # of the cheapest questions, whose exact errors decide the last one
NEGLIGIBLE_PROBABILITY = 1e-12  # of a group, which then adds nothing to an error in single precision
ROUNDING = 1e-5  # the share of an error that may differ from one processor to another
BLOCK_NANOSECONDS = 400_000  # long beside a call from Python, and short enough for a block's costs to stay in cache


def choose_questions(tables: OverlapTables, beliefs: Floats, masks: Masks, left: int) -> Ints:
    """[B] the rule's question, under the beliefs [B, G] and masks [B, Q] of users with `left` to go."""
    if left == 1:
        return choose_last_questions(tables, beliefs, masks)[0]
    return np.asarray(question_costs(tables, beliefs, masks, left).argmin(axis=1))


def choose_last_questions(tables: OverlapTables, beliefs: Floats, masks: Masks) -> tuple[Ints, Floats]:
    """The rule's last questions [B], and the probabilities [B] of naming the wrong group after them."""
    candidates = cheapest_questions(question_costs(tables, beliefs, masks, left=1), SHORTLIST)
    errors = final_errors(tables, beliefs, candidates)
    best = np.arange(len(errors)), first_least(errors)
    return candidates[best], errors[best]


def first_least(errors: Floats) -> Ints:
    """The place of the least of the `errors` [..., K], and of equal ones the first.

    Once no answer can change the guess, all errors are equal but for rounding, which must not decide.
    """
    is_least = errors <= (1 + ROUNDING) * errors.min(axis=-1, keepdims=True)
    return np.asarray(is_least.argmax(axis=-1))


def cheapest_questions(costs: Floats32, count: int) -> Ints:
    """[B, count] each user's cheapest open questions, in order. Where fewer are open, the cheapest fills the rest."""
    cheapest = np.zeros((len(costs), min(count, costs.shape[1])), np.int64)
    _fill_cheapest(costs, cheapest)
    return cheapest


def final_errors(tables: OverlapTables, beliefs: Floats, candidates: Ints) -> Floats:
    """[B, K] the exact probability of naming the wrong group, if each of the candidates [B, K] were asked last."""
    errors = np.empty(candidates.shape)
    likeliest = np.empty(tables.probabilities.shape[2], np.float32)
    _fill_final_errors(tables.probabilities, beliefs, candidates, likeliest, errors)
    return errors


def interview_nanoseconds(tables: OverlapTables, budget: int) -> float:
    """Roughly the time in which the rule asks all the questions but the first of one simulated interview."""
    groups: int = tables.probabilities.shape[1]
    last_question = SHORTLIST * (40 + 5 * groups)
    return (budget - 1) * _question_nanoseconds(tables) + last_question


def users_per_block(tables: OverlapTables) -> int:
    """How many users to give the rule at once."""
    return max(1, int(BLOCK_NANOSECONDS / _question_nanoseconds(tables)))


def _question_nanoseconds(tables: OverlapTables) -> float:
    """A formula that was fitted to timings. It stands in for a clock, so that every machine plans alike."""
    questions, groups, _ = tables.probabilities.shape
    pairs = len(tables.separability)
    weighing = 150 + 15 * groups + 4 * pairs
    summing = questions * (0.6 + 0.04 * min(pairs, MAX_PAIRS_READ))
    return float(weighing + summing)


@kernel(lean=True)
def _fill_cheapest(costs: Floats32, cheapest: Ints) -> None:
    """An insertion sort that keeps only the front. Most questions cost too much, and take one comparison."""
    count = cheapest.shape[1]
    for user in range(len(costs)):
        found = 0
        cost_to_beat = CLOSED
        for question in range(costs.shape[1]):
            cost = costs[user, question]
            if cost >= cost_to_beat:
                continue
            if found < count:
                found += 1
            place = found - 1
            while place > 0 and costs[user, cheapest[user, place - 1]] > cost:
                cheapest[user, place] = cheapest[user, place - 1]
                place -= 1
            cheapest[user, place] = question
            if found == count:
                cost_to_beat = costs[user, cheapest[user, count - 1]]
        for place in range(found, count):
            cheapest[user, place] = cheapest[user, 0]


@kernel(lean=True, fastmath=True)
def _fill_final_errors(
    probabilities: Floats32, beliefs: Floats, candidates: Ints, likeliest: Floats32, errors: Floats
) -> None:
    """The error is the joint probability of each answer and group, summed over all but each answer's likeliest group.

    Summing those keeps the digits that one minus the likeliest would drop. `likeliest` [A] is working space.
    """
    _, groups, answers = probabilities.shape
    for user in range(len(beliefs)):
        for place in range(candidates.shape[1]):
            question = candidates[user, place]
            error = np.float32(0)
            for answer in range(answers):
                likeliest[answer] = 0
            for group in range(groups):
                belief = np.float32(beliefs[user, group])
                if belief <= NEGLIGIBLE_PROBABILITY:
                    continue
                for answer in range(answers):
                    joint = belief * probabilities[question, group, answer]
                    error += smaller(likeliest[answer], joint)
                    likeliest[answer] = larger(likeliest[answer], joint)
            errors[user, place] = error
