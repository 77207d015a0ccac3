"""`fixed`: the best list that ignores the answers. What the other planners add to it is the worth of adapting."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.groups.overlap import (
    Scratch,
    Tables,
    fill_costs,
    final_error,
    new_scratch,
    shortlist,
    tables_for,
)
from coldstart_gym.models.groups.beliefs import Beliefs, likeliest
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.users.simulated import SimulatedUsers

TRAINING_SEED = 0xF1 << 40  # far from any seed that an evaluation would use
WORK = 2_500_000  # users times groups times budget, in each pass
CANDIDATES = 24
SHORTLISTING_USERS = 1000
SWAP_PASSES = 2


class Fixed(Agent):
    """Grows a list by whichever question most lowers the error on simulated users, then tries to swap each one."""

    def __init__(self, model: GroupModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.questions, tables = _best_list(model, budget, TRAINING_SEED + seed), tables_for(model)
        scratch = new_scratch(tables)
        fill_costs(scratch, tables, model.prior.copy(), np.ones(model.feedback.questions, np.int8), budget)
        scratch.costs[self.questions] = np.arange(-budget, 0)
        self.order = scratch.costs.argsort(kind="stable")  # the list, then stand-ins for excluded items

    def act(self, state: State) -> Ints:
        return np.asarray(self.order[state.mask[:, self.order].argmax(1)])


def _best_list(model: GroupModel, budget: int, seed: int) -> list[int]:
    users, tables = SimulatedUsers(model), tables_for(model)
    count = int(np.clip(WORK // (model.groups * budget), 2 * model.groups, 20_000))
    who, groups, weights = users.panel(count, seed)
    beliefs, scratch = Beliefs(model, count), new_scratch(tables)

    def best_beside(others: list[int], incumbent: list[int]) -> int:
        beliefs.reset(np.arange(count), model.prior)
        for question in others:
            beliefs.update(np.full(count, question), users.answer(who, groups, np.full(count, question)))
        mask = np.ones(model.feedback.questions, np.int8)
        mask[others] = 0
        scratch.costs[:] = _mean_costs(scratch, tables, beliefs.probabilities[:SHORTLISTING_USERS], weights, mask)
        candidates = np.array([*incumbent, *scratch.shortlist[: shortlist(scratch, CANDIDATES)]])
        return int(candidates[_errors(scratch, tables, beliefs.probabilities, weights, candidates).argmin()])

    chosen: list[int] = []
    for _ in range(budget):
        chosen.append(best_beside(chosen, []))
    for slot in list(range(budget)) * SWAP_PASSES:
        chosen[slot] = best_beside(chosen[:slot] + chosen[slot + 1 :], [chosen[slot]])
    return chosen


@kernel
def _mean_costs(scratch: Scratch, tables: Tables, beliefs: Floats, weights: Floats, mask: Masks) -> Floats:
    """[Q] the overlap rule's costs, averaged over the beliefs [B, G] by how much doubt each holds."""
    total, mass = np.zeros(len(mask)), 0.0
    for row in range(len(beliefs)):
        fill_costs(scratch, tables, beliefs[row], mask, 1)
        doubt = weights[row] * (1 - beliefs[row, likeliest(beliefs[row])]) + 1e-12
        mass += doubt
        for question in range(len(mask)):
            total[question] += doubt * scratch.costs[question]
    return total / mass


@kernel
def _errors(scratch: Scratch, tables: Tables, beliefs: Floats, weights: Floats, candidates: Ints) -> Floats:
    """The error that each candidate would leave as the last question, summed over the beliefs [B, G]."""
    errors = np.zeros(len(candidates))
    for row in range(len(beliefs)):
        for index, question in enumerate(candidates):
            errors[index] += weights[row] * final_error(scratch, tables, beliefs[row], question)
    return errors
