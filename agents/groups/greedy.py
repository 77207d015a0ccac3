"""`greedy`: the overlap rule, after an opening question that was searched for."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.groups.overlap import PAIRS, SHORTLIST, Tables, choose, fill_costs, new_scratch, tables_for
from coldstart_gym.agents.groups.search import search
from coldstart_gym.models.groups.model import GroupModel

OPENING_WORK = 1.3e9  # nanoseconds, by `_interview_cost`: a count, not a clock, so that every machine opens alike
OPENING_INTERVIEWS = 200_000
INTERVIEWS_EACH = 500  # with fewer for each candidate, noise would choose worse than the rule
SOFTNESS = 0.03  # a question whose gain is this much under the best's gets 1/e of its share


class Greedy(Agent):
    """The default agent. It draws nothing at random, so its seed makes no difference."""

    def __init__(self, model: GroupModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.tables = tables_for(model)
        width, interviews = self.opening_effort()
        start = model.prior.copy(), np.ones(model.feedback.questions, np.int8), budget
        self.opening = search(self.tables, *start, width=width, interviews=interviews, key=np.uint64(0))

    def opening_effort(self) -> tuple[int, int]:
        """The candidates for the first question, and the simulated interviews that decide among them."""
        interviews = min(int(OPENING_WORK / _interview_cost(self.tables, self.budget)), OPENING_INTERVIEWS)
        return max(1, min(SHORTLIST, interviews // INTERVIEWS_EACH)), interviews

    def act(self, state: State) -> Ints:
        if self.opens(state):
            return np.full(len(state.belief), self.opening)
        return self.choose(state)

    def opens(self, state: State) -> bool:
        """Whether every user stands where the opening was searched from."""
        if state.left != self.budget:
            return False
        return bool(state.mask[:, self.opening].all() and np.abs(state.belief - self.model.prior).max() < 1e-9)

    def choose(self, state: State) -> Ints:
        """[B] any question but the opening."""
        return _choose_each(self.tables, state.belief, state.mask, state.left)

    def preferences(self, state: State) -> Floats32:
        """[B, Q] half on the question asked, and half spread over those whose gain is nearly the greatest."""
        gains = (1 - _costs_each(self.tables, state.belief, state.mask, state.left)).clip(0)
        near = np.exp((gains / gains.max(1, keepdims=True).clip(1e-9) - 1) / SOFTNESS) * state.mask
        return np.asarray((super().preferences(state) + near / near.sum(1, keepdims=True)) / 2, np.float32)


def _interview_cost(tables: Tables, budget: int) -> float:
    """Roughly the nanoseconds of one simulated interview."""
    (questions, groups, _), pairs = tables.chances.shape, len(tables.reach)
    turn = 150 + 15 * groups + 4 * pairs + questions * (0.6 + 0.04 * min(pairs, PAIRS))
    return float((budget - 1) * turn + SHORTLIST * (40 + 5 * groups))


@kernel
def _choose_each(tables: Tables, belief: Floats, mask: Masks, left: int) -> Ints:
    questions, scratch = np.empty(len(mask), np.int64), new_scratch(tables)
    for row in range(len(mask)):
        questions[row] = choose(scratch, tables, belief[row], mask[row], left)
    return questions


@kernel
def _costs_each(tables: Tables, belief: Floats, mask: Masks, left: int) -> Floats32:
    costs, scratch = np.empty(mask.shape, np.float32), new_scratch(tables)
    for row in range(len(mask)):
        fill_costs(scratch, tables, belief[row], mask[row], left)
        for question in range(mask.shape[1]):
            costs[row, question] = scratch.costs[question]
    return costs
