"""The search that `greedy` runs once and `lookahead` at every turn: try questions by simulating whole interviews."""

import numpy as np

from coldstart_gym.agents.overlap import Tables, cheapest, choose, fill_costs, final_errors
from coldstart_gym.agents.tables import draw_answer
from coldstart_gym.arrays import Floats, Floats32, Masks
from coldstart_gym.jit import kernel
from coldstart_gym.randomness import Key, fold, pick, uniform

# Steps of the R2 sequence (Roberts, 2018), which spreads users evenly over groups and first answers.
GROUP_STEP, ANSWER_STEP = 0.7548776662466927, 0.5698402909980532


@kernel
def search(tables: Tables, belief: Floats, mask: Masks, left: int, width: int, interviews: int, key: Key) -> int:
    """The best of the rule's `width` favourite questions, by sequential halving over about `interviews` in all.

    Every candidate meets the same simulated users, and the rule asks the rest of each interview.
    """
    costs = np.empty(len(mask), np.float32)
    if left == 1:
        return choose(costs, tables, belief, mask, left)
    fill_costs(costs, tables, belief, mask, left)
    candidates = cheapest(costs, width)
    errors, rounds, met = np.zeros(len(candidates)), max(1, int(np.ceil(np.log2(len(candidates))))), 0
    while len(candidates) > 1:
        users = max(1, interviews // rounds // len(candidates))
        for index, first in enumerate(candidates):
            for user in range(met, met + users):
                errors[index] += _interview(costs, tables, belief, mask, left, first, key, user)
        better = errors.argsort(kind="mergesort")[: (len(candidates) + 1) // 2]
        candidates, errors, met = candidates[better], errors[better], met + users
    return int(candidates[0])


@kernel
def _interview(
    costs: Floats32, tables: Tables, belief: Floats, mask: Masks, left: int, question: int, key: Key, user: int
) -> float:
    """The expected error of one simulated interview that starts with `question`."""
    group = pick((uniform(key) + user * GROUP_STEP) % 1, belief)
    quantile = (uniform(fold(key, -2)) + user * ANSWER_STEP) % 1
    belief, mask = belief.copy(), mask.copy()
    for remaining in range(left - 1, 0, -1):
        answer, total = draw_answer(tables.cumulative, question, group, quantile), 0.0
        for other in range(len(belief)):
            belief[other] *= tables.chances[question, other, answer]
            total += belief[other]
        belief /= total
        mask[question] = 0
        question = choose(costs, tables, belief, mask, remaining)
        quantile = uniform(fold(fold(key, user), question))
    return float(final_errors(tables.chances, belief, np.array([question]))[0])
