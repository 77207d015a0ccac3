"""`fixed`: the best list that ignores the answers. What the other planners add to it is the worth of adapting."""

import numpy as np

from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.overlap import Tables, cheapest, fill_costs, final_errors, tables_for
from coldstart_gym.arrays import Floats, Ints
from coldstart_gym.beliefs import Beliefs
from coldstart_gym.jit import kernel
from coldstart_gym.model import GroupModel
from coldstart_gym.users import SimulatedUsers

TRAINING_SEED = 0xF1 << 40  # far from any seed that an evaluation would use
WORK = 2_500_000  # users times groups times budget, in each pass
CANDIDATES = 24
SWAP_PASSES = 2


class Fixed(Agent):
    """Grows a list by whichever question most lowers the error on simulated users, then tries to swap each one."""

    def __init__(self, model: GroupModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.questions = _best_list(model, budget, TRAINING_SEED + seed)
        costs, everything = np.empty(model.feedback.questions, np.float32), np.ones(model.feedback.questions, np.int8)
        fill_costs(costs, tables_for(model), model.prior.copy(), everything, budget)
        costs[self.questions] = np.arange(-budget, 0)
        self.order = costs.argsort(kind="stable")  # the list, then stand-ins for excluded items

    def act(self, state: State) -> Ints:
        return np.asarray(self.order[state.mask[:, self.order].argmax(1)])


def _best_list(model: GroupModel, budget: int, seed: int) -> list[int]:
    users, tables = SimulatedUsers(model), tables_for(model)
    count = int(np.clip(WORK // (model.groups * budget), 2 * model.groups, 20_000))
    who, groups, weights = users.panel(count, seed)
    beliefs = Beliefs(model, count)

    def best_beside(others: list[int], incumbent: list[int]) -> int:
        beliefs.reset(np.arange(count), model.prior)
        for question in others:
            beliefs.update(np.full(count, question), users.answer(who, groups, np.full(count, question)))
        return _best_addition(tables, beliefs.probabilities, weights, *map(_ints, (others, incumbent)))

    chosen: list[int] = []
    for _ in range(budget):
        chosen.append(best_beside(chosen, []))
    for slot in list(range(budget)) * SWAP_PASSES:
        chosen[slot] = best_beside(chosen[:slot] + chosen[slot + 1 :], [chosen[slot]])
    return chosen


def _ints(values: list[int]) -> Ints:
    return np.array(values, np.int64)


@kernel
def _best_addition(tables: Tables, beliefs: Floats, weights: Floats, taken: Ints, incumbent: Ints) -> int:
    """The one question that leaves the least error over all the beliefs [B, G]. Overlap makes the shortlist."""
    mask = np.ones(len(tables.chances), np.int8)
    for question in taken:
        mask[question] = 0
    costs, total, mass = np.empty(len(mask), np.float32), np.zeros(len(mask)), 0.0
    for row in range(min(len(beliefs), 1000)):
        fill_costs(costs, tables, beliefs[row], mask, 1)
        doubt = weights[row] * (1 - beliefs[row].max()) + 1e-12
        mass += doubt
        for question in range(len(mask)):
            total[question] += doubt * costs[question]
    for question in range(len(mask)):
        costs[question] = total[question] / mass if mask[question] else 2
    candidates = np.concatenate((incumbent, cheapest(costs, CANDIDATES)))
    errors = np.zeros(len(candidates))
    for row in range(len(beliefs)):
        for index, error in enumerate(final_errors(tables.chances, beliefs[row], candidates)):
            errors[index] += weights[row] * error
    return int(candidates[errors.argmin()])
