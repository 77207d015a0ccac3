"""The search that `greedy` runs once and `lookahead` at every turn: try questions by simulating whole interviews."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import Key, fold, uniform
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.agents.groups.costs import question_costs
from coldstart_gym.agents.groups.overlap import OverlapTables
from coldstart_gym.agents.groups.rule import (
    cheapest_questions,
    choose_last_questions,
    choose_questions,
    first_least,
    users_per_block,
)
from coldstart_gym.agents.groups.tables import draw_answer

# Steps of the R2 sequence, whose points spread the users evenly over groups and first answers.
GROUP_STEP = 0.7548776662466927
ANSWER_STEP = 0.5698402909980532
FIRST_ANSWER_STREAM = -2  # a counter that no simulated user has


def search(
    tables: OverlapTables, belief: Floats, mask: Masks, *, left: int, width: int, interviews: int, key: Key
) -> int:
    """The best of the rule's favourite questions for one user.

    Args:
        belief: [G] the probability of each group.
        mask: [Q] 1 where a question may be asked.
        left: the questions left, this one included.
        width: how many questions to try.
        interviews: the work to spend, in simulated interviews. If that covers every way for the interview to go,
            all are followed and none is simulated.
        key: of the simulated users.
    """
    if left == 1:
        return int(choose_questions(tables, belief[None], mask[None], left)[0])
    candidates = _favourites(tables, belief, mask, left, width)
    answers = tables.probabilities.shape[2]
    if (len(candidates) * answers) ** (left - 1) <= interviews:
        return int(candidates[first_least(_exact_errors(tables, belief, mask, left, candidates))])
    return _sequential_halving(tables, belief, mask, left, candidates, interviews, key)


def _favourites(tables: OverlapTables, belief: Floats, mask: Masks, left: int, width: int) -> Ints:
    """The `width` cheapest questions, or as many as are open."""
    costs = question_costs(tables, belief[None], mask[None], left)
    return cheapest_questions(costs, width)[0, : np.count_nonzero(mask)]


def _exact_errors(tables: OverlapTables, belief: Floats, mask: Masks, left: int, candidates: Ints) -> Floats:
    """[K] the expected error after each of the candidates [K], if every later question is the best of K too."""
    errors = np.zeros(len(candidates))
    for index, candidate in enumerate(candidates):
        joint = tables.probabilities[candidate].T * belief  # [A, G]
        answer_probabilities = joint.sum(axis=1)
        posteriors = np.ascontiguousarray(joint / answer_probabilities[:, None])
        next_mask = mask.copy()
        next_mask[candidate] = 0
        if left == 2:
            _, last_errors = choose_last_questions(tables, posteriors, np.tile(next_mask, (len(posteriors), 1)))
            errors[index] = answer_probabilities @ last_errors
        else:
            for probability, posterior in zip(answer_probabilities, posteriors, strict=True):
                next_candidates = _favourites(tables, posterior, next_mask, left - 1, len(candidates))
                next_errors = _exact_errors(tables, posterior, next_mask, left - 1, next_candidates)
                errors[index] += probability * next_errors.min(initial=1)
    return errors


def _sequential_halving(
    tables: OverlapTables, belief: Floats, mask: Masks, left: int, candidates: Ints, interviews: int, key: Key
) -> int:
    """In each round all the candidates meet the same new users, and the worse half is dropped."""
    rounds = math.ceil(math.log2(len(candidates)))
    errors = np.zeros(len(candidates))
    users_met = 0
    for _ in range(rounds):
        users = range(users_met, users_met + max(1, interviews // rounds // len(candidates)))
        errors += _total_errors(tables, belief, mask, left, candidates, users, key)
        better_half = errors.argsort(kind="stable")[: (len(candidates) + 1) // 2]
        candidates = candidates[better_half]
        errors = errors[better_half]
        users_met = users.stop
    return int(candidates[0])


def _total_errors(
    tables: OverlapTables, belief: Floats, mask: Masks, left: int, candidates: Ints, users: range, key: Key
) -> Floats:
    """[K] the error after each of the candidates [K], summed over the simulated `users`."""
    block_size = max(1, users_per_block(tables) // len(candidates))
    block_totals = np.empty((math.ceil(len(users) / block_size), len(candidates)))

    def interview(block: slice) -> None:
        numbers = np.array(users[block])
        first_questions = np.tile(candidates, len(numbers))
        errors = _simulate_interviews(tables, belief, mask, left, first_questions, numbers.repeat(len(candidates)), key)
        block_totals[block.start // block_size] = errors.reshape(len(numbers), -1).sum(axis=0)

    for_each_block(interview, len(users), block_size=block_size)
    return np.asarray(block_totals.sum(axis=0))


def _simulate_interviews(
    tables: OverlapTables, belief: Floats, mask: Masks, left: int, questions: Ints, users: Ints, key: Key
) -> Floats:
    """[B] the expected errors of interviews that start with `questions` [B], and in which the rule asks the rest.

    The `users` [B] are numbers. One number has the same group and the same answers in every interview.
    """
    group_quantiles = (uniform(key) + users * GROUP_STEP) % 1
    groups = np.searchsorted(belief.cumsum()[:-1], group_quantiles, side="right")
    quantiles = (uniform(np.uint64(fold(key, FIRST_ANSWER_STREAM))) + users * ANSWER_STEP) % 1
    beliefs = belief[None].repeat(len(users), axis=0)
    masks = mask[None].repeat(len(users), axis=0)

    _answer(tables.probabilities, tables.cumulative, questions, groups, quantiles, beliefs, masks)
    for remaining in range(left - 1, 1, -1):
        questions = choose_questions(tables, beliefs, masks, remaining)
        _draw_quantiles(key, users, questions, quantiles)
        _answer(tables.probabilities, tables.cumulative, questions, groups, quantiles, beliefs, masks)
    return choose_last_questions(tables, beliefs, masks)[1]


@kernel(lean=True)
def _draw_quantiles(key: Key, users: Ints, questions: Ints, quantiles: Floats) -> None:
    """Fill `quantiles` [B] with where each user's answer lies among those of the user's group."""
    for row in range(len(users)):
        quantiles[row] = uniform(fold(fold(key, users[row]), questions[row]))


@kernel(lean=True)
def _answer(
    probabilities: Floats32,
    cumulative: Floats32,
    questions: Ints,
    groups: Ints,
    quantiles: Floats,
    beliefs: Floats,
    masks: Masks,
) -> None:
    """Have simulated users of `groups` [B] answer `questions` [B]. Updates `beliefs` [B, G] and `masks` [B, Q]."""
    for row in range(len(questions)):
        question = questions[row]
        answer = draw_answer(cumulative, question, groups[row], quantiles[row])
        total = 0.0
        for group in range(beliefs.shape[1]):
            beliefs[row, group] *= probabilities[question, group, answer]
            total += beliefs[row, group]
        for group in range(beliefs.shape[1]):
            beliefs[row, group] /= total
        masks[row, question] = 0
